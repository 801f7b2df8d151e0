description: >
  Each container requests CPU and memory. A limit counts, because the API server copies it to the request of a pod,
  and so do pod-level resources. A LimitRange default does not reach templates, so it does not satisfy this rule.
settings:
  fields:
    - name: cpu-request
      each: container
      unless:
        - {path: resources.limits.cpu, required: true}
        - {path: $.spec.resources.requests.cpu, required: true}
        - {path: $.spec.resources.limits.cpu, required: true}
      path: resources.requests.cpu
      required: true
    - name: memory-request
      each: container
      unless:
        - {path: resources.limits.memory, required: true}
        - {path: $.spec.resources.requests.memory, required: true}
        - {path: $.spec.resources.limits.memory, required: true}
      path: resources.requests.memory
      required: true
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
