# From `synchold manifests warden`. To write it again: REGENERATE=1 cargo test --test it generated::
apiVersion: v1
kind: ServiceAccount
metadata:
  name: synchold-warden
  namespace: "argocd"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: synchold-warden
rules:
- apiGroups: [argoproj.io]
  resources: [applications, applicationsets, applicationsets/status]
  verbs: [get, list, watch, patch]
- apiGroups: [argoproj.io]
  resources: [appprojects]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
# To tell a clean hold from a dirty one. A hold with a resource that it cannot read is never released, so add your own
# custom resources. Secrets are left out: for them, Argo CD's verdict is taken.
- apiGroups: [""]
  resources: [configmaps, limitranges, namespaces, persistentvolumeclaims, pods, resourcequotas, serviceaccounts, services]
  verbs: [get, list, watch]
- apiGroups: [apps, autoscaling, batch, networking.k8s.io, policy, rbac.authorization.k8s.io]
  resources: ["*"]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: synchold-warden
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: synchold-warden}
subjects:
- {kind: ServiceAccount, name: synchold-warden, namespace: "argocd"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: synchold-warden
  namespace: "argocd"
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [synchold-warden]
  verbs: [get, patch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [synchold-journal, synchold-warden]
  verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: synchold-warden
  namespace: "argocd"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: synchold-warden}
subjects:
- {kind: ServiceAccount, name: synchold-warden, namespace: "argocd"}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: synchold-warden
  namespace: "argocd"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: synchold-warden
  namespace: "argocd"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: synchold-warden
  namespace: "argocd"
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: synchold-warden}
  template:
    metadata:
      labels: {app.kubernetes.io/name: synchold-warden}
    spec:
      serviceAccountName: synchold-warden
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: warden
        image: "synchold:0.1.0"
        args: [warden, "--metrics=0.0.0.0:9464", "--serve=0.0.0.0:8080"]
        env:
        - {name: HOME, value: /tmp}
        # As for `argocd`. Argo CD's own certificate is self-signed; if it serves no TLS, write --plaintext.
        - {name: ARGOCD_SERVER, value: "argocd-server.argocd.svc"}
        - {name: ARGOCD_OPTS, value: --insecure}
        # SYNCHOLD_WEBHOOK, SYNCHOLD_SLACK_WEBHOOK and the other settings.
        envFrom:
        - secretRef: {name: synchold-warden, optional: true}
        ports:
        - {name: metrics, containerPort: 9464}
        livenessProbe:
          httpGet: {path: /metrics, port: metrics}
        resources:
          requests: {cpu: 10m, memory: 64Mi}
          limits: {memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - {name: tmp, emptyDir: {}}
---
# People with an Argo CD login reach the warden through Argo CD, once these are added to its own ConfigMaps.
# They are comments because applying a part of those would delete the rest.
#
#   argocd-cmd-params-cm, and then restart argocd-server:
#     server.enable.proxy.extension: "true"
#   argocd-cm:
#     extension.config: |
#       extensions:
#       - {name: synchold, backend: {services: [{url: 'http://synchold-warden.argocd.svc:8080'}]}}
#   argocd-rbac-cm:
#     policy.synchold.csv: |
#       p, role:synchold, extensions, invoke, synchold, allow
#       g, YOUR-GROUP, role:synchold
apiVersion: v1
kind: Service
metadata:
  name: synchold-warden
  namespace: "argocd"
spec:
  selector: {app.kubernetes.io/name: synchold-warden}
  ports:
  - {name: api, port: 8080}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: synchold-warden
  namespace: "argocd"
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: synchold-warden}
  policyTypes: [Ingress]
  ingress:
  - from:
    - podSelector:
        matchLabels: {app.kubernetes.io/name: argocd-server}
    ports: [{port: 8080}]
  - ports: [{port: 9464}]
