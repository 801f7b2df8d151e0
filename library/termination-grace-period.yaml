description: A pod takes at most 10 minutes to terminate, so that it cannot stall a node drain.
settings:
  fields:
    - {name: termination-grace-period, each: pod, path: spec.terminationGracePeriodSeconds, max: 600}
tests:
  - name: accepts the default of 30 seconds
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1}]}
    expect: {outcome: patched}
  - name: denies an hour
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {terminationGracePeriodSeconds: 3600, containers: [{name: app, image: app:1}]}
    expect:
      outcome: denied
      violations: [{rule: fields/termination-grace-period, path: spec.terminationGracePeriodSeconds}]
