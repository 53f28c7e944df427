# Makes a hold a lock: while it is on, the API server refuses every sync but synchold's. Needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: synchold-lock
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [argoproj.io], apiVersions: ["*"], resources: [applications], operations: [UPDATE]}
  matchConditions:
  # Status, the end of an operation and a release all pass.
  - name: starts-an-operation
    expression: >-
      has(object.operation) && (!has(oldObject.operation)
      || object.operation.?initiatedBy.orValue({}) != oldObject.operation.?initiatedBy.orValue({}))
  - name: is-no-dry-run
    expression: object.operation.?sync.?dryRun.orValue(false) != true
  variables:
  # A record counts only on the object that it was written for.
  - name: holders
    expression: >-
      [oldObject, object].map(o, o.metadata.?annotations.orValue({}))
      .filter(notes, notes[?'synchold.dev/hold'].orValue('').contains(oldObject.metadata.uid))
  - name: notice
    expression: variables.holders[0][?'notice.argocd.argoproj.io/content'].orValue('')
  - name: guards
    expression: oldObject.metadata.?annotations[?'synchold.dev/guards'].orValue('')
  validations:
  - expression: >-
      size(variables.holders) == 0 || object.operation.?info.orValue([])
      .exists(info, info.?name.orValue('') == 'via' && info.?value.orValue('') == 'synchold')
    reason: Forbidden
    message: "Held with synchold. `synchold status` says by whom, why and until when."
    messageExpression: >-
      variables.notice.startsWith('Held with synchold') ? variables.notice
      : 'Held with synchold: ' + variables.holders[0]['synchold.dev/hold'].find('"owner":.*"expires":"[^"]*"')
  # A parent's sync without this option would write its children's policies back.
  - expression: >-
      !variables.guards.contains(oldObject.metadata.uid)
      || 'RespectIgnoreDifferences=true' in object.operation.?sync.?syncOptions.orValue([])
    reason: Forbidden
    message: >-
      Held with synchold: an Application below this one is held, so its syncs need RespectIgnoreDifferences=true.
      `synchold list --held` says which.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: synchold-lock
spec:
  policyName: synchold-lock
  validationActions: [Deny]
