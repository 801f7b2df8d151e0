description: >
  Containers and image volumes come from approved registries. List those of injected sidecars and debug images
  too.
settings:
  images:
    allow: ["registry.example.com/*", "registry.k8s.io/*"]
tests:
  - name: accepts an approved registry
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: registry.example.com/shop/app:1}]}
    expect: {outcome: patched}
  - name: denies Docker Hub and a host with the same prefix
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        initContainers: [{name: migrate, image: busybox:1}]
        containers: [{name: app, image: registry.example.com.test/app:1}]
    expect:
      outcome: denied
      violations:
        - {rule: images/allow, path: 'spec.initContainers[0].image'}
        - {rule: images/allow, path: 'spec.containers[0].image'}
  - name: denies an image volume from Docker Hub
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: registry.example.com/app:1}]
        volumes: [{name: model, image: {reference: model:1}}]
    expect:
      outcome: denied
      violations: [{rule: images/allow, path: 'spec.volumes[0].image.reference'}]
  - name: denies a debug container from Docker Hub
    subresource: ephemeralcontainers
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: registry.example.com/app:1}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        containers: [{name: app, image: registry.example.com/app:1}]
        ephemeralContainers: [{name: debug, image: busybox:1}]
    expect:
      outcome: denied
      violations: [{rule: images/allow, path: 'spec.ephemeralContainers[0].image'}]
