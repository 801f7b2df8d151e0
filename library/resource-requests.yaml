description: >
  Each container requests more than 0 of CPU and memory, unless the pod does. A limit counts where the request is unset,
  because the API server copies it. A LimitRange default does not reach templates, so it does not satisfy this rule.
settings:
  fields:
    - name: cpu-request
      each: container
      unless:
        - {path: $.spec.resources.requests.cpu, min: 1m}
        - allOf: [{path: resources.requests.cpu, forbidden: true}, {path: resources.limits.cpu, min: 1m}]
        - allOf:
            - {path: resources.requests.cpu, forbidden: true}
            - {path: $.spec.resources.requests.cpu, forbidden: true}
            - {path: $.spec.resources.limits.cpu, min: 1m}
      path: resources.requests.cpu
      required: true
      min: 1m
      message: set it to an amount above 0, such as 100m
    - name: memory-request
      each: container
      unless:
        - {path: $.spec.resources.requests.memory, min: 1}
        - allOf: [{path: resources.requests.memory, forbidden: true}, {path: resources.limits.memory, min: 1}]
        - allOf:
            - {path: resources.requests.memory, forbidden: true}
            - {path: $.spec.resources.requests.memory, forbidden: true}
            - {path: $.spec.resources.limits.memory, min: 1}
      path: resources.requests.memory
      required: true
      min: 1
      message: set it to a size above 0, such as 128Mi
tests:
  - name: accepts a template with a CPU request and a memory limit
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        template:
          spec: {containers: [{name: app, image: app:1, resources: {requests: {cpu: 100m}, limits: {memory: 1Gi}}}]}
    expect: {outcome: accepted}
  - name: accepts pod-level requests
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 1Gi}}
        containers: [{name: app, image: app:1}]
    expect: {outcome: patched}
  - name: denies an init container without requests
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        initContainers: [{name: migrate, image: app:1}]
        containers: [{name: app, image: app:1, resources: {requests: {cpu: 100m, memory: 1Gi}}}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/cpu-request, path: 'spec.initContainers[0].resources.requests.cpu'}
        - {rule: fields/memory-request, path: 'spec.initContainers[0].resources.requests.memory'}
  - name: denies requests of 0
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {requests: {cpu: "0", memory: "0"}}}]}
    expect:
      outcome: denied
      violations:
        - {rule: fields/cpu-request, path: 'spec.containers[0].resources.requests.cpu'}
        - {rule: fields/memory-request, path: 'spec.containers[0].resources.requests.memory'}
  - name: denies requests of 0 beside limits
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
          - {name: app, image: app:1, resources: {requests: {cpu: 0m, memory: 0Mi}, limits: {cpu: 1, memory: 1Gi}}}
    expect:
      outcome: denied
      violations:
        - {rule: fields/cpu-request, path: 'spec.containers[0].resources.requests.cpu'}
        - {rule: fields/memory-request, path: 'spec.containers[0].resources.requests.memory'}
  - name: denies limits of 0, which become the requests
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {limits: {cpu: "0", memory: "0"}}}]}
    expect:
      outcome: denied
      violations:
        - {rule: fields/cpu-request, path: 'spec.containers[0].resources.requests.cpu'}
        - {rule: fields/memory-request, path: 'spec.containers[0].resources.requests.memory'}
  - name: accepts pod-level limits
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {limits: {cpu: 1, memory: 1Gi}}
        containers: [{name: app, image: app:1}]
    expect: {outcome: patched}
  - name: denies pod-level limits of 0
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {limits: {cpu: "0", memory: "0"}}
        containers: [{name: app, image: app:1}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/cpu-request, path: 'spec.containers[0].resources.requests.cpu'}
        - {rule: fields/memory-request, path: 'spec.containers[0].resources.requests.memory'}
  - name: denies pod-level requests of 0 beside limits
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {requests: {cpu: "0", memory: "0"}, limits: {cpu: 1, memory: 1Gi}}
        containers: [{name: app, image: app:1}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/cpu-request, path: 'spec.containers[0].resources.requests.cpu'}
        - {rule: fields/memory-request, path: 'spec.containers[0].resources.requests.memory'}
  - name: denies requests of 0 beside pod-level limits, which become the pod-level requests
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {limits: {cpu: 1, memory: 1Gi}}
        containers: [{name: app, image: app:1, resources: {requests: {cpu: "0", memory: "0"}}}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/cpu-request, path: 'spec.containers[0].resources.requests.cpu'}
        - {rule: fields/memory-request, path: 'spec.containers[0].resources.requests.memory'}
  - name: accepts a debug container
    subresource: ephemeralcontainers
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1, resources: {requests: {cpu: 1, memory: 1Gi}}}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1, resources: {requests: {cpu: 1, memory: 1Gi}}}]
        ephemeralContainers: [{name: debug, image: busybox:1}]
    expect: {outcome: patched}
