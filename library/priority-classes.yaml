description: >
  Pods use only the listed priority classes, or none. List the class that has `globalDefault`, because the API server
  writes it to pods.
settings:
  fields:
    - {name: priority-classes, each: pod, path: spec.priorityClassName, oneOf: [low, normal, high]}
tests:
  - name: accepts a listed class
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {priorityClassName: high, containers: [{name: app, image: app:1}]}
    expect: {outcome: patched}
  - name: denies a system class
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {priorityClassName: system-node-critical, containers: [{name: app, image: app:1}]}
    expect:
      outcome: denied
      violations: [{rule: fields/priority-classes, path: spec.priorityClassName}]
