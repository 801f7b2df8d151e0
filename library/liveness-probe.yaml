description: A long-running container has a liveness probe. Jobs, init containers and native sidecars need none.
settings:
  fields:
    - name: liveness-probe
      each: container
      containerTypes: [regular]
      when: [{path: $.spec.restartPolicy, oneOf: [Always]}]
      path: livenessProbe
      required: true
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
