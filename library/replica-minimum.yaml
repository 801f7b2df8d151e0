description: >
  A Deployment is stopped or has at least two replicas, so that it survives a node drain. An omitted `replicas` is 1, so
  a new Deployment needs the field even if an autoscaler manages it. Send deployments/scale too. For scale to zero, an
  update from 0 to 1 is ratcheted, and an autoscaler may have a minimum of 0 or belong to a KEDA ScaledObject. Its
  update from 2 to 1 is still denied; `minReplicaCount: 2` with `idleReplicaCount: 0` avoids that.
settings:
  fields:
    - name: replica-minimum
      kinds: [Deployment.apps]
      unless: [{path: spec.replicas, oneOf: [0]}]
      path: spec.replicas
      min: 2
      message: set it to at least 2, or to 0 to stop the Deployment
    - name: autoscaler-minimum
      kinds: [HorizontalPodAutoscaler.autoscaling]
      when: [{path: spec.scaleTargetRef.kind, oneOf: [Deployment]}]
      unless:
        - {path: spec.minReplicas, oneOf: [0]}
        # KEDA writes 1 for a `minReplicaCount` of 0, and the labels of the ScaledObject override its own.
        - {path: 'metadata.ownerReferences[*].kind', oneOf: [ScaledObject]}
      path: spec.minReplicas
      min: 2
tests:
  - name: accepts a stopped Deployment
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 0}
    expect: {outcome: accepted}
  - name: denies the default of one replica
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {template: {spec: {containers: [{name: app, image: app:1}]}}}
    expect:
      outcome: denied
      violations: [{rule: fields/replica-minimum, path: spec.replicas}]
  - name: denies an autoscaler with the default minimum
    object:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: web}
      spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 10}
    expect:
      outcome: denied
      violations: [{rule: fields/autoscaler-minimum, path: spec.minReplicas}]
  - name: accepts scaling from 0 to 1
    subresource: scale
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 0}
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 1}
    expect: {outcome: accepted}
  - name: accepts an update from 0 to 1
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 0}
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 1}
    expect: {outcome: accepted}
  - name: denies scaling from 2 to 1
    subresource: scale
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 2}
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 1}
    expect:
      outcome: denied
      violations: [{rule: fields/replica-minimum, path: spec.replicas}]
  - name: denies an update from 2 to 1
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 2}
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 1}
    expect:
      outcome: denied
      violations: [{rule: fields/replica-minimum, path: spec.replicas}]
  - name: accepts scaling from 2 to 0
    subresource: scale
    oldObject:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 2}
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {replicas: 0}
    expect: {outcome: accepted}
  - name: accepts the autoscaler of a KEDA ScaledObject
    object:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata:
        name: keda-hpa-web
        ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: web, uid: x7k2p, controller: true}]
      spec:
        scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
        minReplicas: 1
        maxReplicas: 10
    expect: {outcome: accepted}
  - name: accepts an autoscaler that scales to zero
    object:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: web}
      spec:
        scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
        minReplicas: 0
        maxReplicas: 10
    expect: {outcome: accepted}
