description: >
  A LoadBalancer Service admits only approved client ranges. They are compared as strings, not as networks. The field is
  required, because it takes precedence over the legacy annotation.
settings:
  fields:
    - name: load-balancer-source-ranges
      kinds: [Service]
      when: [{path: spec.type, oneOf: [LoadBalancer]}]
      path: spec.loadBalancerSourceRanges
      required: true
      oneOf: [10.0.0.0/8, 192.0.2.0/24]
      message: list the client ranges of this LoadBalancer, using only 10.0.0.0/8 and 192.0.2.0/24
tests:
  - name: accepts an approved range
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8], ports: [{port: 80}]}
    expect: {outcome: accepted}
  - name: denies a missing list, which admits every client
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {type: LoadBalancer, ports: [{port: 80}]}
    expect:
      outcome: denied
      violations: [{rule: fields/load-balancer-source-ranges, path: spec.loadBalancerSourceRanges}]
  - name: denies another range
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8, 0.0.0.0/0], ports: [{port: 80}]}
    expect:
      outcome: denied
      violations: [{rule: fields/load-balancer-source-ranges, path: 'spec.loadBalancerSourceRanges[1]'}]
  - name: denies the legacy annotation alone
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 0.0.0.0/0}}
      spec: {type: LoadBalancer, ports: [{port: 80}]}
    expect:
      outcome: denied
      violations: [{rule: fields/load-balancer-source-ranges, path: spec.loadBalancerSourceRanges}]
