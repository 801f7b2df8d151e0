description: Raising the request moves an old ratio toward its bound.
settings:
  fields:
  - name: memory-overcommit
    each: container
    path: resources.limits.memory
    max: {path: resources.requests.memory, times: 4}
  podDefaults: {}
tests:
- name: accepts a resize from 10 times to 5 times
  subresource: resize
  oldObject:
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
      - name: app
        image: example.com/app:1
        resources:
          requests: {memory: 100Mi}
          limits: {memory: 1000Mi}
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
      - name: app
        image: example.com/app:1
        resources:
          requests: {memory: 200Mi}
          limits: {memory: 1000Mi}
  expect: {outcome: accepted}
