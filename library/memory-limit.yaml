description: >
  Each container has a memory limit above 0, unless the pod has one. An ephemeral container cannot have any. Remove
  `unless` if the feature gate PodLevelResources is off, as it is by default before Kubernetes 1.34.
settings:
  fields:
    - name: memory-limit
      each: container
      unless: [{path: $.spec.resources.limits.memory, min: 1}]
      path: resources.limits.memory
      required: true
      min: 1 # The kubelet treats 0 as no limit.
      message: set it to a size above 0, such as 512Mi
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
  - name: denies a pod-level limit of 0
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {limits: {memory: "0"}}
        containers: [{name: app, image: app:1}]
    expect:
      outcome: denied
      violations: [{rule: fields/memory-limit, path: 'spec.containers[0].resources.limits.memory'}]
  - name: denies a container limit of 0 with a unit
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {limits: {memory: 0Mi}}}]}
    expect:
      outcome: denied
      violations: [{rule: fields/memory-limit, path: 'spec.containers[0].resources.limits.memory'}]
  - name: denies a pod-level request without a limit
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {requests: {memory: 1Gi}}
        containers: [{name: app, image: app:1}]
    expect:
      outcome: denied
      violations: [{rule: fields/memory-limit, path: 'spec.containers[0].resources.limits.memory'}]
