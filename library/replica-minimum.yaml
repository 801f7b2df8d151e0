description: >
  A Deployment is stopped or has at least two replicas, so that it survives a node drain. An omitted `replicas` is 1,
  so a new Deployment needs the field even if an autoscaler manages it. Send deployments/scale too.
settings:
  fields:
    - name: replica-minimum
      kinds: [Deployment.apps]
      path: spec.replicas
      noneOf: [1]
      message: run at least 2 replicas
    - name: autoscaler-minimum
      kinds: [HorizontalPodAutoscaler.autoscaling]
      when: [{path: spec.scaleTargetRef.kind, oneOf: [Deployment]}]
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
