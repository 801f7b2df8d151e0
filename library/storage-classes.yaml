description: >
  Claims and claim templates use a listed storage class, or "" for a static volume, in the field and in the legacy
  annotation that overrides it. List the default class, because the API server writes it to a claim that names none. An
  old workload with another class in its claim template needs an exemption to get new claims.
settings:
  fields:
    - name: storage-classes
      kinds: [PersistentVolumeClaim]
      allOf:
        - {path: spec.storageClassName, oneOf: &classes ["", standard, fast]}
        - {path: 'metadata.annotations["volume.beta.kubernetes.io/storage-class"]', oneOf: *classes}
    - name: stateful-set-storage-classes
      kinds: [StatefulSet.apps]
      allOf:
        - {path: 'spec.volumeClaimTemplates[*].spec.storageClassName', oneOf: *classes}
        - path: spec.volumeClaimTemplates[*].metadata.annotations["volume.beta.kubernetes.io/storage-class"]
          oneOf: *classes
    - name: ephemeral-storage-classes
      each: pod
      forEach: spec.volumes
      allOf:
        - {path: ephemeral.volumeClaimTemplate.spec.storageClassName, oneOf: *classes}
        - path: ephemeral.volumeClaimTemplate.metadata.annotations["volume.beta.kubernetes.io/storage-class"]
          oneOf: *classes
tests:
  - name: accepts a listed class
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: web}
      spec: {storageClassName: fast}
    expect: {outcome: accepted}
  - name: denies another class
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: web}
      spec: {storageClassName: premium}
    expect:
      outcome: denied
      violations: [{rule: fields/storage-classes, path: spec.storageClassName}]
  - name: denies another class in a claim template
    object:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: web}
      spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: premium}}]}
    expect:
      outcome: denied
      violations:
        - {rule: fields/stateful-set-storage-classes, path: 'spec.volumeClaimTemplates[0].spec.storageClassName'}
  - name: denies another class in an ephemeral volume
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        volumes: [{name: data, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: premium}}}}]
    expect:
      outcome: denied
      violations:
        - rule: fields/ephemeral-storage-classes
          path: spec.volumes[0].ephemeral.volumeClaimTemplate.spec.storageClassName
  - name: accepts a claim for a static volume
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: web}
      spec: {storageClassName: "", volumeName: data}
    expect: {outcome: accepted}
  - name: denies another class in the annotation of a claim
    object:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: web, annotations: {volume.beta.kubernetes.io/storage-class: premium}}
      spec: {storageClassName: fast}
    expect:
      outcome: denied
      violations:
        - {rule: fields/storage-classes, path: 'metadata.annotations["volume.beta.kubernetes.io/storage-class"]'}
  - name: denies another class in the annotation of a claim template
    object:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: web}
      spec:
        volumeClaimTemplates:
          - metadata: {name: data, annotations: {volume.beta.kubernetes.io/storage-class: premium}}
    expect:
      outcome: denied
      violations:
        - rule: fields/stateful-set-storage-classes
          path: spec.volumeClaimTemplates[0].metadata.annotations["volume.beta.kubernetes.io/storage-class"]
  - name: denies another class in the annotation of an ephemeral volume
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        volumes:
          - name: data
            ephemeral:
              volumeClaimTemplate:
                metadata: {annotations: {volume.beta.kubernetes.io/storage-class: premium}}
                spec: {accessModes: [ReadWriteOnce]}
    expect:
      outcome: denied
      violations:
        - rule: fields/ephemeral-storage-classes
          path:
            spec.volumes[0].ephemeral.volumeClaimTemplate.metadata.annotations["volume.beta.kubernetes.io/storage-class"]
