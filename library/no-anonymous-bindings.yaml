description: >
  No role is bound to unauthenticated users. The API server is exempt because it reconciles system:public-info-viewer
  at start-up.
settings:
  exemptions:
    - {users: ["system:apiserver"], rules: [fields/no-anonymous-bindings]}
  fields:
    - name: no-anonymous-bindings
      kinds: [RoleBinding.rbac.authorization.k8s.io, ClusterRoleBinding.rbac.authorization.k8s.io]
      path: subjects[*].name
      noneOf: ["system:anonymous", "system:unauthenticated"]
      message: remove this subject, and bind the role to a named user, group or ServiceAccount
tests:
  - name: accepts a named group
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: web}
      roleRef: &role {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
      subjects: [{kind: Group, name: payments}]
    expect: {outcome: accepted}
  - name: denies unauthenticated users
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: web}
      roleRef: *role
      subjects: [{kind: Group, name: "system:unauthenticated"}]
    expect:
      outcome: denied
      violations: [{rule: fields/no-anonymous-bindings, path: 'subjects[0].name'}]
  - name: denies the anonymous user
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: web}
      roleRef: *role
      subjects: [{kind: User, name: "system:anonymous"}]
    expect:
      outcome: denied
      violations: [{rule: fields/no-anonymous-bindings, path: 'subjects[0].name'}]
