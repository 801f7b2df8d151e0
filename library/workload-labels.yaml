description: >
  Workloads have the name and the team labels. ReplicaSets and Jobs are left out, because controllers create them
  with the labels of the template.
settings:
  fields:
    - name: workload-labels
      kinds: [Deployment.apps, StatefulSet.apps, DaemonSet.apps, CronJob.batch, ReplicationController]
      allOf:
        - {path: 'metadata.labels["app.kubernetes.io/name"]', required: true}
        - {path: metadata.labels.team, required: true}
tests:
  - name: accepts both labels
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, labels: {app.kubernetes.io/name: web, team: payments}}
    expect: {outcome: accepted}
  - name: denies an empty team
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, labels: {app.kubernetes.io/name: web, team: ""}}
    expect:
      outcome: denied
      violations: [{rule: fields/workload-labels, path: metadata.labels.team}]
  - name: denies a ReplicationController without the name label
    object:
      apiVersion: v1
      kind: ReplicationController
      metadata: {name: web, labels: {team: payments}}
    expect:
      outcome: denied
      violations: [{rule: fields/workload-labels, path: 'metadata.labels["app.kubernetes.io/name"]'}]
