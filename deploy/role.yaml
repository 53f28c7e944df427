# From `synchold manifests role`. To write it again: REGENERATE=1 cargo test --test it generated::
# For on-call. Patching an Application can point it anywhere: bind this only as `synchold manifests role --group` does.
# Diffs also need get, list and watch on the workloads, which whoever makes the fix has already.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: synchold-break-glass
  namespace: "argocd"
rules:
- apiGroups: [argoproj.io]
  resources: [applications, applicationsets]
  verbs: [get, list, watch, patch]
# To have a set whose generator fails answer afresh.
- apiGroups: [argoproj.io]
  resources: [applicationsets/status]
  verbs: [patch]
# Sync windows.
- apiGroups: [argoproj.io]
  resources: [appprojects]
  verbs: [get]
# The journal.
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [synchold-journal]
  verbs: [get, patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
# Whether a warden is alive, and what it has seen.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [synchold-warden]
  verbs: [get]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [synchold-warden]
  verbs: [get]
---
# Made here because RBAC cannot limit `create` to one name.
apiVersion: v1
kind: ConfigMap
metadata:
  name: synchold-journal
  namespace: "argocd"
