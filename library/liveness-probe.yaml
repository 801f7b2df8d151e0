description: A long-running container has a liveness probe. Jobs, init containers and native sidecars need none.
settings:
  fields:
    - name: liveness-probe
      each: container
      containerTypes: [regular]
      when:
        - anyOf: # The restart policy of a container overrides that of the pod.
            - {path: restartPolicy, oneOf: [Always]}
            - allOf: [{path: restartPolicy, forbidden: true}, {path: $.spec.restartPolicy, oneOf: [Always]}]
      path: livenessProbe
      required: true
      message: add a probe with httpGet, tcpSocket, grpc or exec, because this container always restarts
tests:
  - name: accepts a probe on the regular container alone
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        initContainers: [{name: migrate, image: app:1}]
        containers: [{name: app, image: app:1, livenessProbe: {tcpSocket: {port: 80}}}]
    expect: {outcome: patched}
  - name: accepts a Job without a probe
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: web}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app:1}]}}}
    expect: {outcome: accepted}
  - name: denies a long-running container without a probe
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1}]}
    expect:
      outcome: denied
      violations: [{rule: fields/liveness-probe, path: 'spec.containers[0].livenessProbe'}]
  - name: accepts a container that runs once in a long-running pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, restartPolicy: Never}]}
    expect: {outcome: patched}
  - name: denies a container that always restarts in a pod that does not
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {restartPolicy: Never, containers: [{name: app, image: app:1, restartPolicy: Always}]}
    expect:
      outcome: denied
      violations: [{rule: fields/liveness-probe, path: 'spec.containers[0].livenessProbe'}]
