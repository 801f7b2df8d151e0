description: Removing one of two wildcards introduces no violation.
settings:
  exemptions:
  - users: ['system:apiserver']
    rules: [fields/no-rbac-wildcards]
  fields:
  - name: no-rbac-wildcards
    kinds: [Role.rbac.authorization.k8s.io, ClusterRole.rbac.authorization.k8s.io]
    forEach: rules
    when:
    - {path: $.aggregationRule, forbidden: true}
    allOf:
    - {path: apiGroups, notMatches: \*}
    - {path: resources, notMatches: '\*(/.*)?'}
    - {path: verbs, notMatches: \*}
  podDefaults: {}
tests:
- name: accepts the partial fix
  oldObject:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: web}
    rules:
    - apiGroups: [apps]
      resources: ['*']
      verbs: ['*']
  object:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: web}
    rules:
    - apiGroups: [apps]
      resources: ['*']
      verbs: [get]
  expect: {outcome: accepted}
