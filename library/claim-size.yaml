description: >
  A claim requests at most 500Gi, when it is created and when it is expanded. So does the claim template of a
  StatefulSet or an ephemeral volume. An old workload with a larger claim template needs an exemption to get new claims.
settings:
  fields:
    - {name: claim-size, kinds: [PersistentVolumeClaim], path: spec.resources.requests.storage, max: 500Gi}
    - name: stateful-set-claim-size
      kinds: [StatefulSet.apps]
      path: spec.volumeClaimTemplates[*].spec.resources.requests.storage
      max: 500Gi
    - name: ephemeral-claim-size
      each: pod
      path: spec.volumes[*].ephemeral.volumeClaimTemplate.spec.resources.requests.storage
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
  - name: accepts an ephemeral volume of the maximum size
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        volumes:
          - name: data
            ephemeral:
              volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 500Gi}}}}
    expect: {outcome: patched}
  - name: denies a large ephemeral volume, whose claim would be denied
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        volumes:
          - name: data
            ephemeral:
              volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Ti}}}}
    expect:
      outcome: denied
      violations:
        - rule: fields/ephemeral-claim-size
          path: spec.volumes[0].ephemeral.volumeClaimTemplate.spec.resources.requests.storage
  - name: denies a large ephemeral volume in a template
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        template:
          spec:
            containers: [{name: app, image: app:1}]
            volumes:
              - name: data
                ephemeral:
                  volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1T}}}}
    expect:
      outcome: denied
      violations:
        - rule: fields/ephemeral-claim-size
          path: spec.template.spec.volumes[0].ephemeral.volumeClaimTemplate.spec.resources.requests.storage
