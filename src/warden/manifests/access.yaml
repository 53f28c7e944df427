# People with an Argo CD login reach the warden through Argo CD, once these are added to its own ConfigMaps.
# They are comments because applying a part of those would delete the rest.
#
#   argocd-cmd-params-cm, and then restart argocd-server:
#     server.enable.proxy.extension: "true"
#   argocd-cm:
#     extension.config: |
#       extensions:
#       - {name: synchold, backend: {services: [{url: 'http://synchold-warden.%NAMESPACE%.svc:8080'}]}}
#   argocd-rbac-cm:
#     policy.synchold.csv: |
#       p, role:synchold, extensions, invoke, synchold, allow
#       g, %GROUP%, role:synchold
apiVersion: v1
kind: Service
metadata:
  name: synchold-warden
  namespace: "%NAMESPACE%"
spec:
  selector: {app.kubernetes.io/name: synchold-warden}
  ports:
  - {name: api, port: 8080}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: synchold-warden
  namespace: "%NAMESPACE%"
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
