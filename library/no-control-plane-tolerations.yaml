description: >
  No pod tolerates the control-plane taint, by its key or by a toleration without a key. Exempt the DaemonSets that must
  run on every node. A pod that sets `nodeName` is not subject to NoSchedule taints. If your control-plane taint has
  another key or the effect NoExecute, edit `noneOf` or `unless`.
settings:
  fields:
    - name: no-control-plane-tolerations
      each: pod
      hostAccess: true # An editor of an old workload could otherwise run any image on the control plane.
      forEach: spec.tolerations
      unless: [{path: effect, oneOf: [NoExecute, PreferNoSchedule]}]
      path: key
      required: true
      noneOf: [node-role.kubernetes.io/control-plane, node-role.kubernetes.io/master]
      message: >-
        remove this toleration, or give it the key of a taint other than node-role.kubernetes.io/control-plane and
        node-role.kubernetes.io/master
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
  - name: denies the legacy key, and an empty key for NoSchedule
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        tolerations:
          - {key: node-role.kubernetes.io/master, effect: NoSchedule}
          - {key: "", operator: Exists, effect: NoSchedule}
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-control-plane-tolerations, path: 'spec.tolerations[0].key'}
        - {rule: fields/no-control-plane-tolerations, path: 'spec.tolerations[1].key'}
