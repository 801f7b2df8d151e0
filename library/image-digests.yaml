description: Containers and image volumes are pinned by digest. Debug containers may use a tag.
settings:
  fields:
    - name: image-digests
      each: container
      containerTypes: [regular, init, sidecar]
      path: image
      oneOf: &digests ["*@sha256:*", "*@sha512:*"]
      message: &digest-message add the digest of the image, as in app:1.2.3@sha256:<digest>
    - name: image-volume-digests
      each: pod
      path: spec.volumes[*].image.reference
      oneOf: *digests
      message: *digest-message
tests:
  - name: accepts a tag with a digest
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef}]
    expect: {outcome: patched}
  - name: denies tags
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1}], volumes: [{name: model, image: {reference: model:1}}]}
    expect:
      outcome: denied
      violations:
        - {rule: fields/image-digests, path: 'spec.containers[0].image'}
        - {rule: fields/image-volume-digests, path: 'spec.volumes[0].image.reference'}
  - name: accepts a SHA-512 digest
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
          - name: app
            image: "app@sha512:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\
              0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
    expect: {outcome: patched}
  - name: accepts a tag in a debug container
    subresource: ephemeralcontainers
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef}]
        ephemeralContainers: [{name: debug, image: busybox:1}]
    expect: {outcome: patched}
