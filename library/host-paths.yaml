description: >
  Where host paths are exempt from the baseline, they are under /var/log and every mount of them is read-only.
settings:
  exemptions:
    - {namespaces: [node-agents], rules: [podSecurity/hostPathVolumes]}
  fields:
    - name: host-paths
      each: pod
      path: spec.volumes[*].hostPath.path
      oneOf: [/var/log, /var/log/*]
      noneOf: ["*..*"] # The API server rejects `..` only between forward slashes.
    - name: read-only-host-paths
      each: pod
      hostAccess: true
      forEach: spec.volumes
      when: [{path: hostPath, required: true}]
      allOf:
        - {path: name, noneOf: {path: '$.spec.containers[*].volumeMounts[readOnly!=true].name'}}
        - {path: name, noneOf: {path: '$.spec.initContainers[*].volumeMounts[readOnly!=true].name'}}
        - {path: name, noneOf: {path: '$.spec.ephemeralContainers[*].volumeMounts[readOnly!=true].name'}}
      message: set readOnly to true in every volumeMounts item that names this hostPath volume
tests:
  - name: accepts read-only logs
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1, volumeMounts: [{name: logs, mountPath: /logs, readOnly: true}]}]
        volumes: [{name: logs, hostPath: {path: /var/log/pods}}]
    expect: {outcome: patched}
  - name: denies a writable mount and a path with the same prefix
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1, volumeMounts: [{name: logs, mountPath: /logs}]}]
        volumes: [{name: logs, hostPath: {path: /var/log}}, {name: other, hostPath: {path: /var/logins}}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/read-only-host-paths, path: 'spec.volumes[0].name'}
        - {rule: fields/host-paths, path: 'spec.volumes[1].hostPath.path'}
  - name: denies a parent directory with Windows separators
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1}]
        volumes: [{name: logs, hostPath: {path: '/var/log/..\..\Windows'}}]
    expect:
      outcome: denied
      violations: [{rule: fields/host-paths, path: 'spec.volumes[0].hostPath.path'}]
  - name: denies a writable mount in an init container
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        initContainers: [{name: migrate, image: app:1, volumeMounts: [{name: logs, mountPath: /logs}]}]
        containers: [{name: app, image: app:1}]
        volumes: [{name: logs, hostPath: {path: /var/log}}]
    expect:
      outcome: denied
      violations: [{rule: fields/read-only-host-paths, path: 'spec.volumes[0].name'}]
  - name: denies a writable mount in a debug container
    subresource: ephemeralcontainers
    oldObject:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1, volumeMounts: [{name: logs, mountPath: /logs, readOnly: true}]}]
        volumes: [{name: logs, hostPath: {path: /var/log}}]
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1, volumeMounts: [{name: logs, mountPath: /logs, readOnly: true}]}]
        volumes: [{name: logs, hostPath: {path: /var/log}}]
        ephemeralContainers: [{name: debug, image: busybox:1, volumeMounts: [{name: logs, mountPath: /logs}]}]
    expect:
      outcome: denied
      violations: [{rule: fields/read-only-host-paths, path: 'spec.volumes[0].name'}]
