description: >
  Pods use only the listed volume types. Keep `projected`, which the API server adds for the ServiceAccount token,
  and `name`, which is a key of every volume.
settings:
  fields:
    - name: volume-types
      each: pod
      forEach: spec.volumes
      keys:
        oneOf: [name, configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected, secret]
      message: >-
        use a volume of type configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected
        or secret
tests:
  - name: accepts a claim and the token volume
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        volumes:
          - {name: data, persistentVolumeClaim: {claimName: data}}
          - {name: kube-api-access-x7k2p, projected: {sources: [{serviceAccountToken: {path: token}}]}}
    expect: {outcome: patched}
  - name: denies an inline NFS volume
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1}], volumes: [{name: data, nfs: {server: nas, path: /data}}]}
    expect:
      outcome: denied
      violations: [{rule: fields/volume-types, path: 'spec.volumes[0].nfs'}]
