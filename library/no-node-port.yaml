description: >
  No Service has the type NodePort. cert-manager's HTTP-01 solver uses it unless its `serviceType` is ClusterIP.
  A LoadBalancer Service still gets node ports.
settings:
  fields:
    - {name: no-node-port, kinds: [Service], path: spec.type, noneOf: [NodePort]}
tests:
  - name: accepts the default type
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {ports: [{port: 80}]}
    expect: {outcome: accepted}
  - name: denies NodePort
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {type: NodePort, ports: [{port: 80}]}
    expect:
      outcome: denied
      violations: [{rule: fields/no-node-port, path: spec.type}]
