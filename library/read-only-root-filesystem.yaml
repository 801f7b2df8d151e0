description: >
  Containers have a read-only root filesystem. Windows does not support it, and debug containers need to write.
settings:
  fields:
    - name: read-only-root-filesystem
      each: container
      containerTypes: [regular, init, sidecar]
      unless: [{path: $.spec.os.name, oneOf: [windows]}]
      path: securityContext.readOnlyRootFilesystem
      required: true
      oneOf: [true]
tests:
  - name: accepts a read-only container
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, securityContext: {readOnlyRootFilesystem: true}}]}
    expect: {outcome: patched}
  - name: accepts a Windows pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {os: {name: windows}, containers: [{name: app, image: app:1}]}
    expect: {outcome: accepted}
  - name: denies an unset field and false
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        initContainers: [{name: migrate, image: app:1}]
        containers: [{name: app, image: app:1, securityContext: {readOnlyRootFilesystem: false}}]
    expect:
      outcome: denied
      violations:
        - rule: fields/read-only-root-filesystem
          path: spec.initContainers[0].securityContext.readOnlyRootFilesystem
        - rule: fields/read-only-root-filesystem
          path: spec.containers[0].securityContext.readOnlyRootFilesystem
