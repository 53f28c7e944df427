apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: synchold-break-glass-%SLUG%
  namespace: "%NAMESPACE%"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: synchold-break-glass}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "%GROUP%"}
