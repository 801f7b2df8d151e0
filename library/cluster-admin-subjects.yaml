description: >
  Only the listed groups are bound to cluster-admin. The rule is on the subjects and not on the role, so that a subject
  added to an old binding is a new violation.
settings:
  fields:
    - name: cluster-admin-subjects
      kinds: [RoleBinding.rbac.authorization.k8s.io, ClusterRoleBinding.rbac.authorization.k8s.io]
      when: [{path: roleRef.kind, oneOf: [ClusterRole]}, {path: roleRef.name, oneOf: [cluster-admin]}]
      allOf:
        - {path: 'subjects[kind=Group].name', oneOf: ["system:masters", "kubeadm:cluster-admins", platform-admins]}
        - {path: 'subjects[kind!=Group].name', noneOf: ["*"]}
      message: >-
        remove this subject or bind another role; cluster-admin is only for the groups system:masters,
        kubeadm:cluster-admins and platform-admins
tests:
  - name: accepts a listed group
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: web}
      roleRef: &role {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
      subjects: [{kind: Group, name: platform-admins}]
    expect: {outcome: accepted}
  - name: denies a ServiceAccount that is added to an old binding
    oldObject:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: web}
      roleRef: *role
      subjects: [{kind: ServiceAccount, namespace: ci, name: deployer}]
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: web}
      roleRef: *role
      subjects:
        - {kind: ServiceAccount, namespace: ci, name: deployer}
        - {kind: ServiceAccount, namespace: ci, name: web}
    expect:
      outcome: denied
      violations: [{rule: fields/cluster-admin-subjects, path: 'subjects[1].name'}]
  - name: denies another group, and a user with the name of a listed group
    object:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: web}
      roleRef: *role
      subjects: [{kind: Group, name: payments}, {kind: User, name: platform-admins}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/cluster-admin-subjects, path: 'subjects[0].name'}
        - {rule: fields/cluster-admin-subjects, path: 'subjects[1].name'}
