description: >
  Roles list their API groups, resources and verbs. The API server is exempt because it reconciles the built-in roles
  at start-up, and aggregated roles because a controller copies their rules from other roles.
settings:
  exemptions:
    - {users: ["system:apiserver"], rules: [fields/no-rbac-wildcards]}
  fields:
    - name: no-rbac-wildcards
      kinds: [Role.rbac.authorization.k8s.io, ClusterRole.rbac.authorization.k8s.io]
      forEach: rules
      when: [{path: $.aggregationRule, forbidden: true}]
      allOf: # A glob cannot match a literal asterisk.
        - {path: apiGroups, notMatches: '\*'}
        - {path: resources, notMatches: '\*(/.*)?'}
        - {path: verbs, notMatches: '\*'}
tests:
  - name: accepts explicit rules
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: web}
      rules: [{apiGroups: [""], resources: [pods], verbs: [get, list]}]
    expect: {outcome: accepted}
  - name: accepts a built-in role from the API server
    user: system:apiserver
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: cluster-admin}
      rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
    expect: {outcome: accepted}
  - name: denies wildcards
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: web}
      rules: [{apiGroups: [apps], resources: ["*"], verbs: [get, "*"]}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-rbac-wildcards, path: 'rules[0].resources[0]'}
        - {rule: fields/no-rbac-wildcards, path: 'rules[0].verbs[1]'}
  - name: denies another resource beside an old wildcard
    oldObject:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: web}
      rules: [{apiGroups: [""], resources: [pods], verbs: ["*"]}]
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: web}
      rules: [{apiGroups: [""], resources: [pods, secrets], verbs: ["*"]}]
    expect:
      outcome: denied
      violations: [{rule: fields/no-rbac-wildcards, path: 'rules[0].verbs[0]'}]
