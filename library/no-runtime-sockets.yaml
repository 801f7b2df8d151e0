description: >
  Where host paths are exempt from the baseline, none is a container runtime's socket or a parent directory of one.
  A read-only mount does not protect a socket. Other host paths can control a node too, so prefer host-paths.yaml.
settings:
  exemptions:
    - {namespaces: [node-agents], rules: [podSecurity/hostPathVolumes]}
  fields:
    - name: no-runtime-sockets
      each: pod
      path: spec.volumes[*].hostPath.path
      # `[/.]*` also matches the redundant separators `//` and `/./`.
      notMatches: '[/.]*(var[/.]*)?(run[/.]*((containerd|cri-dockerd|crio|docker|k0s|k3s|podman).*)?)?'
      message: this path exposes the container runtime
tests:
  - name: accepts other host paths
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1}]
        volumes: [{name: logs, hostPath: {path: /var/log}}, {name: journal, hostPath: {path: /run/log/journal}}]
    expect: {outcome: patched}
  - name: denies a socket and its parent directories
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1}]
        volumes:
          - {name: socket, hostPath: {path: /run//containerd/containerd.sock}}
          - {name: run, hostPath: {path: /var/./run/}}
          - {name: root, hostPath: {path: /}}
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[0].hostPath.path'}
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[1].hostPath.path'}
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[2].hostPath.path'}
