description: >
  No container or pod has a request or a limit above 4 CPUs or 8Gi. Container values are not summed, except that a pod
  with any pod-level limit gets the sum of their requests as its default pod-level request.
settings:
  fields:
    - name: container-resource-maximums
      each: container
      allOf:
        - {path: resources.requests.cpu, max: 4}
        - {path: resources.limits.cpu, max: 4}
        - {path: resources.requests.memory, max: 8Gi}
        - {path: resources.limits.memory, max: 8Gi}
    - name: pod-resource-maximums
      each: pod
      allOf:
        - {path: spec.resources.requests.cpu, max: 4}
        - {path: spec.resources.limits.cpu, max: 4}
        - {path: spec.resources.requests.memory, max: 8Gi}
        - {path: spec.resources.limits.memory, max: 8Gi}
      message: use at most 4 CPUs and 8Gi of memory
tests:
  - name: accepts the maximum in other units
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {limits: {cpu: 4000m, memory: 8192Mi}}}]}
    expect: {outcome: patched}
  - name: denies a large request that has no limit
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {requests: {cpu: 4100m}}}]}
    expect:
      outcome: denied
      violations: [{rule: fields/container-resource-maximums, path: 'spec.containers[0].resources.requests.cpu'}]
  - name: denies a large pod-level request
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {resources: {requests: {memory: 9G}}, containers: [{name: app, image: app:1}]}
    expect:
      outcome: denied
      violations: [{rule: fields/pod-resource-maximums, path: spec.resources.requests.memory}]
  - name: denies large pod-level limits and requests
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {requests: {cpu: 8, memory: 16Gi}, limits: {cpu: 8, memory: 16Gi}}
        containers: [{name: app, image: app:1}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/pod-resource-maximums, path: spec.resources.requests.cpu}
        - {rule: fields/pod-resource-maximums, path: spec.resources.requests.memory}
        - {rule: fields/pod-resource-maximums, path: spec.resources.limits.cpu}
        - {rule: fields/pod-resource-maximums, path: spec.resources.limits.memory}
  - name: denies a large pod-level CPU request beside a memory limit
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {requests: {cpu: 8}, limits: {memory: 1Gi}}
        containers: [{name: app, image: app:1}]
    expect:
      outcome: denied
      violations: [{rule: fields/pod-resource-maximums, path: spec.resources.requests.cpu}]
  - name: denies a large limit of an init container
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        initContainers: [{name: migrate, image: app:1, resources: {requests: {memory: 1Gi}, limits: {memory: 9Gi}}}]
        containers: [{name: app, image: app:1}]
    expect:
      outcome: denied
      violations: [{rule: fields/container-resource-maximums, path: 'spec.initContainers[0].resources.limits.memory'}]
