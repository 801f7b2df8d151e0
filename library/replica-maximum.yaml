description: >
  A Deployment or StatefulSet has at most 50 replicas, by its manifest, `kubectl scale` or an autoscaler. Send
  deployments/scale and statefulsets/scale too. ReplicaSets are left out, because the Deployment controller sizes them.
  A KEDA ScaledObject needs `maxReplicaCount`, because the default of 100 is denied in its autoscaler.
settings:
  fields:
    - {name: replica-maximum, kinds: [Deployment.apps, StatefulSet.apps], path: spec.replicas, max: 50}
    - {name: autoscaler-maximum, kinds: [HorizontalPodAutoscaler.autoscaling], path: spec.maxReplicas, max: 50}
tests:
  - name: accepts a workload that moves toward the maximum
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 80}
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 60}
    expect: {outcome: accepted}
  - name: denies scaling past the maximum
    subresource: scale
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 50}
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 51}
    expect:
      outcome: denied
      violations: [{rule: fields/replica-maximum, path: spec.replicas}]
  - name: denies an autoscaler that could pass it
    object:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: web}
      spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 100}
    expect:
      outcome: denied
      violations: [{rule: fields/autoscaler-maximum, path: spec.maxReplicas}]
  - name: denies a large StatefulSet
    object:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: web}
      spec: {replicas: 51}
    expect:
      outcome: denied
      violations: [{rule: fields/replica-maximum, path: spec.replicas}]
