description: >
  A container that has no request or limit for CPU or memory gets a small request. Pods with pod-level resources are
  left unchanged. An explicit 0 is kept, so add resource-requests.yaml to deny every BestEffort pod.
settings:
  fields:
    - name: default-cpu-request
      each: container
      unless: [{path: resources.limits.cpu, required: true}, {path: $.spec.resources, required: true}]
      path: resources.requests.cpu
      default: 50m
    - name: default-memory-request
      each: container
      unless: [{path: resources.limits.memory, required: true}, {path: $.spec.resources, required: true}]
      path: resources.requests.memory
      default: 64Mi
tests:
  - name: adds both requests
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        securityContext: {seccompProfile: {type: RuntimeDefault}}
        containers: [{name: app, image: app:1, securityContext: {allowPrivilegeEscalation: false}}]
    expect:
      outcome: patched
      patch:
        - {op: add, path: /spec/containers/0/resources/requests, value: {cpu: 50m, memory: 64Mi}}
  - name: leaves a container with limits unchanged
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        securityContext: {seccompProfile: {type: RuntimeDefault}}
        containers:
          - name: app
            image: app:1
            resources: {limits: {cpu: 10m, memory: 32Mi}}
            securityContext: {allowPrivilegeEscalation: false}
    expect: {outcome: accepted}
  - name: leaves a pod with pod-level resources unchanged
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        resources: {requests: {cpu: 10m, memory: 32Mi}}
        securityContext: {seccompProfile: {type: RuntimeDefault}}
        containers: [{name: app, image: app:1, securityContext: {allowPrivilegeEscalation: false}}]
    expect: {outcome: accepted}
