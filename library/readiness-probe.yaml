description: >
  A long-running container that declares a port has a readiness probe. Jobs, init containers and native sidecars
  need none.
settings:
  fields:
    - name: readiness-probe
      each: container
      containerTypes: [regular]
      when:
        - {path: $.spec.restartPolicy, oneOf: [Always]}
        - {path: ports, required: true}
      path: readinessProbe
      required: true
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
