# Confines the group to what a hold and a sync write. Needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: synchold-confine-%SLUG%
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [argoproj.io]
      apiVersions: ["*"]
      resources: [applications, applications/status, applicationsets, applicationsets/status]
      operations: [UPDATE]
  matchConditions:
  - name: in-the-group
    expression: >-
      "%GROUP%" in request.userInfo.groups
  # The Role does not give `update`, so a member who has that is an administrator by another binding.
  - name: no-administrator
    expression: >-
      !authorizer.group('argoproj.io').resource(request.resource.resource).namespace(request.namespace)
      .name(request.name).check('update').allowed()
  variables:
  - name: both
    expression: "[oldObject, object]"
  # Each part: its name, what it was and is, and the keys in it that may change.
  - name: parts
    expression: >-
      [
        [dyn('spec'), dyn(variables.both.map(o, o.?spec.orValue({}))), dyn(request.kind.kind == 'Application'
          ? ['syncPolicy', 'ignoreDifferences']
          : ['ignoreApplicationDifferences', 'preservedFields', 'generators', 'strategy', 'template'])],
        [dyn('spec.syncPolicy'), dyn(variables.both.map(o, o.?spec.?syncPolicy.orValue({}))), dyn(['automated', 'syncOptions'])],
        [dyn('spec.template'), dyn(variables.both.map(o, o.?spec.?template.orValue({}))), dyn(['metadata'])],
        [dyn('spec.template.metadata'), dyn(variables.both.map(o, o.?spec.?template.?metadata.orValue({}))), dyn(['labels'])],
        [dyn('spec.template.metadata.labels'), dyn(variables.both.map(o, o.?spec.?template.?metadata.?labels.orValue({}))),
          dyn(['synchold.dev/name'])],
        [dyn('spec.strategy'), dyn(variables.both.map(o, o.?spec.?strategy.orValue({}))), dyn(['rollingSync'])],
        [dyn('metadata'), dyn(variables.both.map(o, o.metadata)),
          dyn(['annotations', 'labels', 'managedFields', 'generation', 'resourceVersion'])],
        [dyn('metadata.labels'), dyn(variables.both.map(o, o.metadata.?labels.orValue({}))), dyn(['synchold.dev/held'])],
        [dyn('metadata.annotations'), dyn(variables.both.map(o, o.metadata.?annotations.orValue({}))), dyn([
          'synchold.dev/hold', 'synchold.dev/expires', 'synchold.dev/guards',
          'notice.argocd.argoproj.io/content', 'notice.argocd.argoproj.io/severity', 'notice.argocd.argoproj.io/permanent',
          'argocd.argoproj.io/refresh', 'argocd.argoproj.io/hydrate', 'argocd.argoproj.io/application-set-refresh',
          'argocd.argoproj.io/skip-reconcile', 'kubectl.kubernetes.io/last-applied-configuration'])],
        [dyn('status'), dyn(variables.both.map(o, o.?status.orValue({}))),
          dyn(request.kind.kind == 'Application' ? ['operationState'] : ['conditions'])]
      ]
  - name: changed
    expression: >-
      variables.parts.filter(part, part[1].exists(side, side.exists(key, !(key in part[2])
      && !(key in part[1][0] && key in part[1][1] && part[1][0][key] == part[1][1][key])))).map(part, string(part[0]))
  - name: options
    expression: variables.both.map(o, o.?spec.?syncPolicy.?syncOptions.orValue([]).filter(one, one != 'RespectIgnoreDifferences=true'))
  - name: ignores
    expression: variables.both.map(o, o.?spec.?ignoreDifferences.orValue([]).filter(rule, rule.?group.orValue('') != 'argoproj.io'))
  - name: steps
    expression: >-
      variables.both.map(o, o.?spec.?strategy.?rollingSync.?steps.orValue([]).map(step, [dyn(step.?maxUpdate.orValue('')),
      dyn(step.?matchExpressions.orValue([]).filter(term, term.?key.orValue('') != 'synchold.dev/name'))]))
  - name: label
    expression: variables.both.map(o, o.?spec.?template.?metadata.?labels[?'synchold.dev/name'].orValue(''))
  # In answering a refresh the controller gives each generator this template, and a release takes that out again.
  - name: blank
    expression: "{'metadata': dyn({}), 'spec': dyn({'destination': dyn({}), 'project': dyn('')})}"
  - name: generators
    expression: variables.both.map(o, o.?spec.?generators.orValue([]))
  - name: places
    expression: >-
      [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31]
  # Each generator as it was and is, and then those of a matrix or a merge.
  - name: outer
    expression: >-
      variables.places.filter(n, variables.generators.all(side, n < size(side))).map(n, variables.generators.map(side, side[n]))
  - name: nested
    expression: >-
      variables.outer.map(pair, pair.map(one, one.?matrix.?generators.orValue([]) + one.?merge.?generators.orValue([])))
  - name: pairs
    expression: >-
      [variables.outer] + variables.nested.map(lists,
      variables.places.filter(n, lists.all(side, n < size(side))).map(n, lists.map(side, side[n])))
  - name: syncs
    expression: >-
      variables.both.map(o, [o.?operation.?sync.orValue({}), o.?status.?operationState.?operation.?sync.orValue({})]
      .map(sync, ['manifests', 'source', 'sources'].filter(key, key in sync).map(key, [dyn(key), dyn(sync[key])])))
  - name: states
    expression: variables.both.map(o, o.?status.?operationState.orValue({}))
  - name: runs
    expression: variables.states.map(state, size(state) > 0 && !(state.?phase.orValue('') in ['Succeeded', 'Failed', 'Error']))
  validations:
  - expression: size(variables.changed) == 0
    reason: Forbidden
    message: "synchold's Role allows only what a hold and a sync write"
    messageExpression: >-
      "synchold's Role allows only what a hold and a sync write, and this changes more of " + variables.changed.join(', ')
  - expression: variables.options[0] == variables.options[1] && variables.ignores[0] == variables.ignores[1]
    reason: Forbidden
    message: "synchold's Role allows only a guard's own sync option and ignore rules"
  - expression: >-
      variables.steps[0] == variables.steps[1] && (variables.label[1] in ['', variables.label[0]]
      || variables.label[1] == object.spec.template.metadata.?name.orValue(''))
    reason: Forbidden
    message: "synchold's Role allows only a guard's own label in a set's template and rollout"
  - expression: >-
      variables.generators[0] == variables.generators[1]
      || ([variables.generators] + variables.nested).all(lists, size(lists[0]) == size(lists[1]) && size(lists[0]) <= 32)
      && variables.pairs.all(level, level.all(pair, size(pair[0]) == size(pair[1]) && pair[1].all(kind, kind in pair[0]
        && pair.all(side, side[kind].all(key,
          key in pair[0][kind] && (key in pair[1][kind]
            ? pair[0][kind][key] == pair[1][kind][key]
              || key == 'generators' && kind in ['matrix', 'merge'] && level == variables.outer
                && size(pair[0][kind][key]) == size(pair[1][kind][key])
            : key == 'template' && pair[0][kind][key] == variables.blank))))))
    reason: Forbidden
    message: "synchold's Role allows no change to a set's generators"
  - expression: >-
      (size(variables.syncs[1][0]) == 0 || variables.syncs[1][0] == variables.syncs[0][0])
      && (size(variables.syncs[1][1]) == 0 || variables.syncs[1][1] in variables.syncs[0])
    reason: Forbidden
    message: "synchold's Role allows no manifests and no source in an operation"
  # The controller goes on with a running state from the source that its result names.
  - expression: >-
      (!variables.runs[1] || variables.runs[0]) && (!('syncResult' in variables.states[1])
      || 'syncResult' in variables.states[0] && variables.states[0].syncResult == variables.states[1].syncResult)
    reason: Forbidden
    message: "synchold's Role may end an operation's state, but not start one or change its result"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: synchold-confine-%SLUG%
spec:
  policyName: synchold-confine-%SLUG%
  validationActions: [Deny]
