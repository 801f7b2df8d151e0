description: >
  A long-running container that declares a port has a readiness probe. Jobs, init containers and native sidecars
  need none.
settings:
  fields:
    - name: readiness-probe
      each: container
      containerTypes: [regular]
      when:
        - anyOf: # The restart policy of a container overrides that of the pod.
            - {path: restartPolicy, oneOf: [Always]}
            - allOf: [{path: restartPolicy, forbidden: true}, {path: $.spec.restartPolicy, oneOf: [Always]}]
        - {path: ports, required: true}
      path: readinessProbe
      required: true
      message: add a probe with httpGet, tcpSocket, grpc or exec, because this container declares a port
tests:
  - name: accepts a server with a probe beside a worker without one
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
          - {name: app, image: app:1, ports: [{containerPort: 80}], readinessProbe: {httpGet: {port: 80}}}
          - {name: worker, image: worker:1}
    expect: {outcome: patched}
  - name: denies a server without a probe
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {template: {spec: {containers: [{name: app, image: app:1, ports: [{containerPort: 80}]}]}}}
    expect:
      outcome: denied
      violations: [{rule: fields/readiness-probe, path: 'spec.template.spec.containers[0].readinessProbe'}]
  - name: accepts a container that runs once in a long-running pod
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1, restartPolicy: Never, ports: [{containerPort: 80}]}]}
    expect: {outcome: patched}
  - name: denies a server that always restarts in a pod that does not
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        restartPolicy: Never
        containers: [{name: app, image: app:1, restartPolicy: Always, ports: [{containerPort: 80}]}]
    expect:
      outcome: denied
      violations: [{rule: fields/readiness-probe, path: 'spec.containers[0].readinessProbe'}]
