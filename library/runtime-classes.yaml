description: Pods use the node's default runtime or a listed sandbox. Add `required` to make the sandbox mandatory.
settings:
  fields:
    - {name: runtime-classes, each: pod, path: spec.runtimeClassName, oneOf: [gvisor, kata]}
tests:
  - name: accepts the default runtime
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1}]}
    expect: {outcome: patched}
  - name: denies another class
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {runtimeClassName: nvidia, containers: [{name: app, image: app:1}]}
    expect:
      outcome: denied
      violations: [{rule: fields/runtime-classes, path: spec.runtimeClassName}]
