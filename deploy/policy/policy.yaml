# From `synchold manifests policy`. To write it again: REGENERATE=1 cargo test --test it generated::
# A guard rail, not a security boundary: CEL has no clock, so the newest time in managedFields stands for now.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: synchold-pause-needs-expiry
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - {apiGroups: [argoproj.io], apiVersions: ["*"], resources: [applications], operations: [UPDATE]}
  matchConditions:
  # They write what Git declares.
  - name: not-argo-cd
    expression: >-
      !(request.userInfo.username in ['system:serviceaccount:argocd:argocd-application-controller',
      'system:serviceaccount:argocd:argocd-applicationset-controller'])
  variables:
  # Each is a list of two: before the change, and after.
  - name: syncs
    expression: >-
      [oldObject, object].map(o, o.?spec.?syncPolicy.?automated.hasValue()
      && o.?spec.?syncPolicy.?automated.?enabled.orValue(true) == true)
  - name: heals
    expression: "[oldObject, object].map(o, o.?spec.?syncPolicy.?automated.?selfHeal.orValue(false) == true)"
  - name: skips
    expression: >-
      [oldObject, object].map(o, o.metadata.?annotations[?'argocd.argoproj.io/skip-reconcile'].orValue('')
      in ['1', 't', 'T', 'true', 'TRUE', 'True'])
  - name: pauses
    expression: >-
      (variables.syncs[0] && (!variables.syncs[1] || (variables.heals[0] && !variables.heals[1])))
      || (!variables.skips[0] && variables.skips[1])
  - name: expires
    expression: object.metadata.?annotations[?'synchold.dev/expires'].orValue('')
  - name: times
    expression: object.metadata.managedFields.filter(entry, has(entry.time)).map(entry, timestamp(entry.time))
  validations:
  - expression: >-
      !variables.pauses || object.metadata.?annotations[?'synchold.dev/by-design'].orValue('') == 'true'
      || (variables.expires.matches('^[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])T([01][0-9]|2[0-3])(:[0-5][0-9]){2}Z$')
      && variables.times.all(at, at < timestamp(variables.expires))
      && variables.times.exists(at, timestamp(variables.expires) - at <= duration('86400s') + duration('1m')))
    message: "a pause needs an expiry: use `synchold hold APP --for 30m --reason TEXT`"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: synchold-pause-needs-expiry
spec:
  policyName: synchold-pause-needs-expiry
  validationActions: [Deny]
