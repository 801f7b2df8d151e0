description: >
  Each container runs with an explicit user ID from 1000 to 65535, its own or the pod's. A debug container needs one
  too, so set it on the pod. Windows has no user IDs.
settings:
  fields:
    - name: pod-user-id-range
      each: pod
      path: spec.securityContext.runAsUser
      min: 1000
      max: 65535
      message: &user-id-message use a user ID from 1000 to 65535
    - name: container-user-id-range
      each: container
      path: securityContext.runAsUser
      min: 1000
      max: 65535
      message: *user-id-message
    - name: user-id-required
      each: container
      unless: [{path: $.spec.securityContext.runAsUser, min: 0}, {path: $.spec.os.name, oneOf: [windows]}]
      path: securityContext.runAsUser
      required: true
      message: set it, or the pod's securityContext.runAsUser, to a user ID from 1000 to 65535
tests:
  - name: accepts an inherited user
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {securityContext: {runAsUser: 1000}, containers: [{name: app, image: app:1}]}
    expect: {outcome: patched}
  - name: denies system users at both levels
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        securityContext: {runAsUser: 999}
        containers: [{name: app, image: app:1, securityContext: {runAsUser: 0}}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/pod-user-id-range, path: spec.securityContext.runAsUser}
        - {rule: fields/container-user-id-range, path: 'spec.containers[0].securityContext.runAsUser'}
  - name: denies the user of the image
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1}]}
    expect:
      outcome: denied
      violations: [{rule: fields/user-id-required, path: 'spec.containers[0].securityContext.runAsUser'}]
  - name: accepts a Windows pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {os: {name: windows}, containers: [{name: app, image: app:1}]}
    expect: {outcome: accepted}
  - name: denies root in a debug container
    subresource: ephemeralcontainers
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        securityContext: {runAsUser: 1000}
        containers: [{name: app, image: app:1}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        securityContext: {runAsUser: 1000}
        containers: [{name: app, image: app:1}]
        ephemeralContainers: [{name: debug, image: busybox:1, securityContext: {runAsUser: 0}}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/container-user-id-range, path: 'spec.ephemeralContainers[0].securityContext.runAsUser'}
