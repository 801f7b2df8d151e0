description: Each emptyDir volume has a size limit of at most 10Gi. Check the volumes that your sidecar injectors add.
settings:
  fields:
    - name: empty-dir-size
      each: pod
      forEach: spec.volumes
      unless: [{path: emptyDir, forbidden: true}] # `required` would not hold for `emptyDir: {}`.
      path: emptyDir.sizeLimit
      required: true
      min: 1 # The kubelet treats 0 as no limit.
      max: 10Gi
      message: set it to a size above 0 and at most 10Gi
tests:
  - name: accepts a limit, and ignores other volumes
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        volumes: [{name: cache, emptyDir: {sizeLimit: 1Gi}}, {name: config, configMap: {name: web}}]
    expect: {outcome: patched}
  - name: denies a volume without a source, which the API server makes an emptyDir
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1}], volumes: [{name: cache}]}
    expect:
      outcome: denied
      violations: [{rule: fields/empty-dir-size, path: 'spec.volumes[0].emptyDir.sizeLimit'}]
  - name: denies a limit of 0, a large limit and a memory volume without one
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        volumes:
          - {name: zero, emptyDir: {sizeLimit: "0"}}
          - {name: large, emptyDir: {sizeLimit: 11Gi}}
          - {name: memory, emptyDir: {medium: Memory}}
    expect:
      outcome: denied
      violations:
        - {rule: fields/empty-dir-size, path: 'spec.volumes[0].emptyDir.sizeLimit'}
        - {rule: fields/empty-dir-size, path: 'spec.volumes[1].emptyDir.sizeLimit'}
        - {rule: fields/empty-dir-size, path: 'spec.volumes[2].emptyDir.sizeLimit'}
