description: >
  The Jobs of a CronJob do not overlap, so that stalled ones cannot accumulate. The API server's default is
  Allow.
settings:
  fields:
    - {name: cron-job-concurrency, kinds: [CronJob.batch], path: spec.concurrencyPolicy, oneOf: [Forbid, Replace]}
tests:
  - name: accepts Forbid
    object:
      apiVersion: batch/v1
      kind: CronJob
      metadata: {name: web}
      spec: {schedule: "@hourly", concurrencyPolicy: Forbid}
    expect: {outcome: accepted}
  - name: denies the default
    object:
      apiVersion: batch/v1
      kind: CronJob
      metadata: {name: web}
      spec: {schedule: "@hourly"}
    expect:
      outcome: denied
      violations: [{rule: fields/cron-job-concurrency, path: spec.concurrencyPolicy}]
