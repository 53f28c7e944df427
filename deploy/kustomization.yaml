# The break-glass Role, the lock and the warden. docs/platform.md says how to use it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- role.yaml
- lock.yaml
- warden.yaml
# Argo CD never syncs a Lease, so here the warden makes its own. RBAC cannot limit `create` to one name.
patches:
- target: {kind: Lease}
  patch: |-
    $patch: delete
    apiVersion: coordination.k8s.io/v1
    kind: Lease
    metadata: {name: synchold-warden}
- target: {kind: Role, name: synchold-warden}
  patch: |-
    - op: add
      path: /rules/-
      value: {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
