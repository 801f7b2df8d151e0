description: >
  Where host paths are exempt from the baseline, none is a container runtime's socket or named pipe, or a known parent
  directory of a socket. A read-only mount does not protect a socket. Other host paths can control a node too, so prefer
  host-paths.yaml.
settings:
  exemptions:
    - {namespaces: [node-agents], rules: [podSecurity/hostPathVolumes]}
  fields:
    - name: no-runtime-sockets
      each: pod
      path: spec.volumes[*].hostPath.path
      # The alternatives are a socket in any directory, a Windows named pipe, the host's root through /proc, and the
      # directories of sockets. `[/.]*` also matches the redundant separators `//` and `/./`.
      # `check --suggest-exemptions` is built with this pattern, and marks the paths that match it as unsafe.
      notMatches: "(?i).*(containerd|crio|docker|dockerd|dockershim|podman)[.]sock.*\
        |[^a-z]*pipe[^a-z]*((containerd|docker).*)?\
        |[/.]*proc/.*/(cwd|root)(/.*)?\
        |[/.]*(var[/.]*(snap[/.]*(microk8s[/.]*(common[/.]*)?)?|vcap[/.]*(data[/.]*)?(sys[/.]*)?)?)?\
        (run[/.]*(user[/.0-9]*)?((containerd|cri-dockerd|crio|docker|host-containerd|k0s|k3s|podman).*)?)?"
      message: this path exposes the container runtime; remove the volume, or use a path that contains no runtime socket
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
  - name: denies the MicroK8s socket and its parent directories
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1}]
        volumes:
          - {name: socket, hostPath: {path: /var/snap/microk8s/common/run/containerd.sock}}
          - {name: run, hostPath: {path: /var/snap/microk8s/common/run}}
          - {name: common, hostPath: {path: /var/snap/microk8s/common/}}
          - {name: snap, hostPath: {path: /var/snap}}
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[0].hostPath.path'}
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[1].hostPath.path'}
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[2].hostPath.path'}
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[3].hostPath.path'}
  - name: denies the sockets of other distributions and of rootless runtimes
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1}]
        volumes:
          - {name: bosh, hostPath: {path: /var/vcap/sys/run/containerd}}
          - {name: bottlerocket, hostPath: {path: /run/host-containerd}}
          - {name: rootless, hostPath: {path: /run/user/1000}}
          - {name: custom, hostPath: {path: /data/runtime/docker.sock}}
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[0].hostPath.path'}
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[1].hostPath.path'}
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[2].hostPath.path'}
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[3].hostPath.path'}
  - name: denies the host's root through /proc
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1}]
        volumes:
          - {name: run, hostPath: {path: /proc/1/root/run}}
    expect:
      outcome: denied
      violations: [{rule: fields/no-runtime-sockets, path: 'spec.volumes[0].hostPath.path'}]
  - name: denies Windows named pipes
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1}]
        volumes:
          - {name: containerd, hostPath: {path: '\\.\pipe\containerd-containerd'}}
          - {name: docker, hostPath: {path: //./PIPE/docker_engine}}
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[0].hostPath.path'}
        - {rule: fields/no-runtime-sockets, path: 'spec.volumes[1].hostPath.path'}
  - name: accepts other sockets, and directories beside those of a runtime
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        containers: [{name: app, image: app:1}]
        volumes:
          - {name: kubelet, hostPath: {path: /var/snap/microk8s/common/var/lib/kubelet/pods}}
          - {name: logs, hostPath: {path: /var/lib/docker/containers}}
          - {name: csi, hostPath: {path: /var/lib/kubelet/plugins/example/csi.sock}}
          - {name: proc, hostPath: {path: /proc}}
          - {name: pipe, hostPath: {path: '\\.\pipe\csi-proxy-disk-v1'}}
    expect: {outcome: patched}
