description: Where host ports are exempt from the baseline, they are from 9100 to 9199.
settings:
  exemptions:
    - {namespaces: [node-agents], rules: [podSecurity/hostPorts]}
  fields:
    - name: host-port-range
      each: container
      path: ports[*].hostPort
      min: 9100
      max: 9199
      message: use a port from 9100 to 9199, or remove it; with hostNetwork, change containerPort too
tests:
  - name: accepts a port in the range, and one that is not on the host
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec: {containers: [{name: app, image: app:1, ports: [{containerPort: 80, hostPort: 9100}, {containerPort: 81}]}]}
    expect: {outcome: patched}
  - name: denies another port
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec: {containers: [{name: app, image: app:1, ports: [{containerPort: 80, hostPort: 80}]}]}
    expect:
      outcome: denied
      violations: [{rule: fields/host-port-range, path: 'spec.containers[0].ports[0].hostPort'}]
  - name: accepts 0, which is no host port
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec: {containers: [{name: app, image: app:1, ports: [{containerPort: 80, hostPort: 0}]}]}
    expect: {outcome: patched}
  - name: denies a port of a sidecar
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: agent, namespace: node-agents}
      spec:
        initContainers:
          - {name: proxy, image: proxy:1, restartPolicy: Always, ports: [{containerPort: 80, hostPort: 9200}]}
        containers: [{name: app, image: app:1}]
    expect:
      outcome: denied
      violations: [{rule: fields/host-port-range, path: 'spec.initContainers[0].ports[0].hostPort'}]
