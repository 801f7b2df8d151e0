description: A memory limit is at most four times the request, which bounds how far a node can be overcommitted.
settings:
  fields:
    - name: memory-overcommit
      each: container
      path: resources.limits.memory
      max: {path: resources.requests.memory, times: 4}
tests:
  - name: accepts four times the request
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {requests: {memory: 256Mi}, limits: {memory: 1Gi}}}]}
    expect: {outcome: patched}
  - name: denies eight times the request
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {requests: {memory: 128Mi}, limits: {memory: 1Gi}}}]}
    expect:
      outcome: denied
      violations: [{rule: fields/memory-overcommit, path: 'spec.containers[0].resources.limits.memory'}]
