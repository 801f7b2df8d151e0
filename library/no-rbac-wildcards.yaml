description: >
  Roles list their API groups, resources, verbs and non-resource URLs. The API server is exempt because it reconciles
  the built-in roles at start-up, and the aggregation controller because it copies the rules of other roles. So an
  aggregated role still gets the wildcards of the stored roles that it selects.
settings:
  exemptions:
    - users:
        - system:apiserver
        - system:serviceaccount:kube-system:clusterrole-aggregation-controller
        - system:kube-controller-manager # That controller, without --use-service-account-credentials.
      rules: [fields/no-rbac-wildcards]
  fields:
    - name: no-rbac-wildcards
      kinds: [Role.rbac.authorization.k8s.io, ClusterRole.rbac.authorization.k8s.io]
      forEach: rules
      allOf: # A glob cannot match a literal asterisk.
        - {path: apiGroups, notMatches: '\*'}
        - {path: resources, notMatches: '\*(/.*)?'}
        - {path: verbs, notMatches: '\*'}
        - {path: nonResourceURLs, notMatches: '/?\*+'}
      message: replace the wildcard with each name that the role needs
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
  - name: denies the author's wildcards in an aggregated role, which remain if it selects no role
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: web}
      aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/aggregate: "true"}}]}
      rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-rbac-wildcards, path: 'rules[0].apiGroups[0]'}
        - {rule: fields/no-rbac-wildcards, path: 'rules[0].resources[0]'}
        - {rule: fields/no-rbac-wildcards, path: 'rules[0].verbs[0]'}
  - name: accepts the wildcards that the aggregation controller copies
    user: system:serviceaccount:kube-system:clusterrole-aggregation-controller
    oldObject:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: web}
      aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/aggregate: "true"}}]}
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: web}
      aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/aggregate: "true"}}]}
      rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
    expect: {outcome: accepted}
  - name: accepts the wildcards that the controller manager copies
    user: system:kube-controller-manager
    oldObject:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: web}
      aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/aggregate: "true"}}]}
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: web}
      aggregationRule: {clusterRoleSelectors: [{matchLabels: {example.com/aggregate: "true"}}]}
      rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
    expect: {outcome: accepted}
  - name: accepts removing one of two old wildcards
    oldObject:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: web}
      rules: [{apiGroups: [apps], resources: ["*"], verbs: ["*"]}]
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: web}
      rules: [{apiGroups: [apps], resources: ["*"], verbs: [get]}]
    expect: {outcome: accepted}
  - name: accepts removing a verb beside an old wildcard
    oldObject:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: web}
      rules: [{apiGroups: [apps], resources: ["*"], verbs: [get, delete]}]
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: web}
      rules: [{apiGroups: [apps], resources: ["*"], verbs: [get]}]
    expect: {outcome: accepted}
  - name: denies another verb beside an old wildcard
    oldObject:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: web}
      rules: [{apiGroups: [apps], resources: ["*"], verbs: [get]}]
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: web}
      rules: [{apiGroups: [apps], resources: ["*"], verbs: [get, delete]}]
    expect:
      outcome: denied
      violations: [{rule: fields/no-rbac-wildcards, path: 'rules[0].resources[0]'}]
  - name: denies a subresource of every resource
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata: {name: web}
      rules: [{apiGroups: [apps], resources: ["*/scale"], verbs: [update]}]
    expect:
      outcome: denied
      violations: [{rule: fields/no-rbac-wildcards, path: 'rules[0].resources[0]'}]
  - name: denies every non-resource URL, and accepts a prefix
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: web}
      rules: [{nonResourceURLs: ["*", "/*", "/healthz/*"], verbs: [get]}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-rbac-wildcards, path: 'rules[0].nonResourceURLs[0]'}
        - {rule: fields/no-rbac-wildcards, path: 'rules[0].nonResourceURLs[1]'}
