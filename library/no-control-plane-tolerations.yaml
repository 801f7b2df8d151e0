description: >
  No pod tolerates the control-plane taint, by its key or by a toleration without a key. Exempt the DaemonSets that
  must run on every node. A pod that sets `nodeName` is not subject to NoSchedule taints.
settings:
  fields:
    - name: no-control-plane-tolerations
      each: pod
      forEach: spec.tolerations
      unless: [{path: effect, oneOf: [NoExecute, PreferNoSchedule]}]
      path: key
      required: true
      noneOf: [node-role.kubernetes.io/control-plane, node-role.kubernetes.io/master]
tests:
  - name: accepts another taint, and the tolerations that the API server adds
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1}], tolerations: [{key: gpu, operator: Exists}]}
    expect: {outcome: patched}
  - name: denies the key and a toleration of every taint
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}, {operator: Exists}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-control-plane-tolerations, path: 'spec.tolerations[0].key'}
        - {rule: fields/no-control-plane-tolerations, path: 'spec.tolerations[1].key'}
