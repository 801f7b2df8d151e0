description: >
  No new workload is in the namespace `default`. Pods, ReplicaSets and Jobs are left out, so that the workloads that
  are already there can replace theirs.
settings:
  fields:
    - name: no-default-namespace
      kinds: [Deployment.apps, StatefulSet.apps, DaemonSet.apps, CronJob.batch, ReplicationController]
      path: metadata.namespace
      noneOf: [default]
tests:
  - name: accepts another namespace
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, namespace: shop}
    expect: {outcome: accepted}
  - name: denies a manifest that names no namespace
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
    expect:
      outcome: denied
      violations: [{rule: fields/no-default-namespace, path: metadata.namespace}]
  - name: denies a ReplicationController
    object:
      apiVersion: v1
      kind: ReplicationController
      metadata: {name: web, namespace: default}
    expect:
      outcome: denied
      violations: [{rule: fields/no-default-namespace, path: metadata.namespace}]
