description: >
  A claim requests at most 500Gi, when it is created and when it is expanded. An old StatefulSet with a larger claim
  template cannot add replicas without an exemption.
settings:
  fields:
    - {name: claim-size, kinds: [PersistentVolumeClaim], path: spec.resources.requests.storage, max: 500Gi}
    - name: stateful-set-claim-size
      kinds: [StatefulSet.apps]
      path: spec.volumeClaimTemplates[*].spec.resources.requests.storage
      max: 500Gi
tests:
  - name: accepts the maximum
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: web}
      spec: {resources: {requests: {storage: 500Gi}}}
    expect: {outcome: accepted}
  - name: denies expanding a claim that is already too large
    oldObject:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: web}
      spec: {resources: {requests: {storage: 1Ti}}}
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: web}
      spec: {resources: {requests: {storage: 2Ti}}}
    expect:
      outcome: denied
      violations: [{rule: fields/claim-size, path: spec.resources.requests.storage}]
  - name: denies a large claim template
    object:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: web}
      spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 1Ti}}}}]}
    expect:
      outcome: denied
      violations:
        - {rule: fields/stateful-set-claim-size, path: 'spec.volumeClaimTemplates[0].spec.resources.requests.storage'}
