description: >
  No container uses the tag `latest`, whether written or implied, unless a digest pins it. This includes the images of
  `kubectl debug`. `images.deny: ["*:latest"]` covers image volumes too, but also denies the replacement pods of
  existing workloads.
settings:
  fields:
    - name: no-latest-tag
      each: container
      anyOf: # A colon before the first slash is a registry port, not a tag.
        - {path: image, oneOf: ["*/*:*"], noneOf: ["*:latest"]}
        - {path: image, oneOf: ["*:*"], noneOf: ["*/*", "*:latest"]}
      message: name a version or a digest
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
