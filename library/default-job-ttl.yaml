description: >
  A Job without an owner is deleted a day after it finishes. A GitOps controller recreates a deleted Job and so runs
  it again; exempt the user of such a controller.
settings:
  fields:
    - {name: default-job-ttl, kinds: [Job.batch], path: spec.ttlSecondsAfterFinished, default: 86400}
tests:
  - name: adds the TTL
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: web}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: app:1}]}}}
    expect:
      outcome: patched
      patch:
        - {op: add, path: /spec/ttlSecondsAfterFinished, value: 86400}
  - name: keeps the author's value
    object:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: web}
      spec:
        ttlSecondsAfterFinished: 0
        template: {spec: {restartPolicy: Never, containers: [{name: app, image: app:1}]}}
    expect: {outcome: accepted}
