description: An image exemption covers a volume that only the exempt sidecar mounts.
settings:
  fields:
  - name: empty-dir-size
    each: pod
    forEach: spec.volumes
    unless:
    - {path: emptyDir, forbidden: true}
    path: emptyDir.sizeLimit
    required: true
    min: 1
    max: 10Gi
  podDefaults: {}
  exemptions:
  - images: ['example.com/mesh/proxy:*']
    rules: [fields]
tests:
- name: accepts the pod
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
      - {name: app, image: 'example.com/app:1'}
      - name: proxy
        image: example.com/mesh/proxy:1
        volumeMounts:
        - {name: proxy, mountPath: /proxy}
      volumes:
      - name: proxy
        emptyDir: {medium: Memory}
  expect: {outcome: accepted}
