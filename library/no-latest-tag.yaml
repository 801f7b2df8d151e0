description: >
  No container or image volume uses the tag `latest`, whether written or implied, unless a digest pins it. This includes
  the images of `kubectl debug`. Unlike `images.deny: ["*:latest"]`, it does not deny the replacement pods of existing
  workloads.
settings:
  fields:
    - name: no-latest-tag
      each: container
      anyOf: # A colon before the first slash is a registry port, not a tag.
        - {path: image, oneOf: ["*/*:*"], noneOf: ["*:latest"]}
        - {path: image, oneOf: ["*:*"], noneOf: ["*/*", "*:latest"]}
      message: &tag-message use a tag other than latest, as in app:1.2.3, or a digest
    - name: no-latest-volume-tag
      each: pod
      forEach: spec.volumes
      anyOf:
        - {path: image.reference, oneOf: ["*/*:*"], noneOf: ["*:latest"]}
        - {path: image.reference, oneOf: ["*:*"], noneOf: ["*/*", "*:latest"]}
      message: *tag-message
tests:
  - name: accepts a version and a digest
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers:
          - {name: app, image: registry.example.com:5000/app:1.2}
          - {name: proxy, image: proxy@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef}
    expect: {outcome: patched}
  - name: denies latest, and a registry port without a tag
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:latest}, {name: proxy, image: registry.example.com:5000/proxy}]}
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-latest-tag, path: 'spec.containers[0].image'}
        - {rule: fields/no-latest-tag, path: 'spec.containers[1].image'}
  - name: accepts an image volume with a version, and ignores other volumes
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        volumes: [{name: model, image: {reference: model:1}}, {name: cache, emptyDir: {}}]
    expect: {outcome: patched}
  - name: denies a written and an implied latest in image volumes
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        volumes: [{name: model, image: {reference: model:latest}}, {name: data, image: {reference: shop/data}}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-latest-volume-tag, path: 'spec.volumes[0].image.reference'}
        - {rule: fields/no-latest-volume-tag, path: 'spec.volumes[1].image.reference'}
  - name: denies a debug container without a tag
    subresource: ephemeralcontainers
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: app:1}]
        ephemeralContainers: [{name: debug, image: busybox}]
    expect:
      outcome: denied
      violations: [{rule: fields/no-latest-tag, path: 'spec.ephemeralContainers[0].image'}]
