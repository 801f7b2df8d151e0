description: Each container has a memory limit, unless the pod has one. An ephemeral container cannot have any.
settings:
  fields:
    - name: memory-limit
      each: container
      unless: [{path: $.spec.resources.limits.memory, required: true}]
      path: resources.limits.memory
      required: true
      noneOf: ["0"] # The kubelet treats 0 as no limit.
tests:
  - name: accepts a pod-level limit
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {resources: {limits: {memory: 1Gi}}, containers: [{name: app, image: app:1}]}
    expect: {outcome: patched}
  - name: accepts a debug container
    subresource: ephemeralcontainers
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: &containers [{name: app, image: app:1, resources: {limits: {memory: 1Gi}}}]}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: *containers, ephemeralContainers: [{name: debug, image: busybox:1}]}
    expect: {outcome: patched}
  - name: denies a container without a limit
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1}]}
    expect:
      outcome: denied
      violations: [{rule: fields/memory-limit, path: 'spec.containers[0].resources.limits.memory'}]
