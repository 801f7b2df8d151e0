description: >
  The memory limit of a container or a pod is at most four times its request, which bounds how far a node can be
  overcommitted. A missing limit passes, so add memory-limit.yaml.
settings:
  fields:
    - name: memory-overcommit
      each: container
      path: resources.limits.memory
      max: {path: resources.requests.memory, times: 4}
    - name: pod-memory-overcommit
      each: pod
      path: spec.resources.limits.memory
      max: {path: spec.resources.requests.memory, times: 4}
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
  - name: denies a request of 0
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {requests: {memory: "0"}, limits: {memory: 1Gi}}}]}
    expect:
      outcome: denied
      violations: [{rule: fields/memory-overcommit, path: 'spec.containers[0].resources.limits.memory'}]
  - name: accepts a resize from 10 times to 5 times
    subresource: resize
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {requests: {memory: 100Mi}, limits: {memory: 1000Mi}}}]}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {requests: {memory: 200Mi}, limits: {memory: 1000Mi}}}]}
    expect: {outcome: accepted}
  - name: accepts a resize that raises both values and lowers the ratio
    subresource: resize
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {requests: {memory: 100Mi}, limits: {memory: 1000Mi}}}]}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {requests: {memory: 400Mi}, limits: {memory: 2000Mi}}}]}
    expect: {outcome: accepted}
  - name: denies a resize that lowers both values and raises the ratio
    subresource: resize
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {requests: {memory: 100Mi}, limits: {memory: 1000Mi}}}]}
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, resources: {requests: {memory: 50Mi}, limits: {memory: 900Mi}}}]}
    expect:
      outcome: denied
      violations: [{rule: fields/memory-overcommit, path: 'spec.containers[0].resources.limits.memory'}]
  - name: accepts a pod-level limit alone, which is also the request
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {limits: {memory: 1Gi}}
        containers: [{name: app, image: app:1}]
    expect: {outcome: patched}
  - name: denies eight times the pod-level request
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {requests: {memory: 128Mi}, limits: {memory: 1Gi}}
        containers: [{name: app, image: app:1}]
    expect:
      outcome: denied
      violations: [{rule: fields/pod-memory-overcommit, path: spec.resources.limits.memory}]
