description: A LoadBalancer Service is internal. The annotation is that of GKE; replace it with your provider's.
settings:
  fields:
    - name: internal-load-balancers
      kinds: [Service]
      when: [{path: spec.type, oneOf: [LoadBalancer]}]
      path: metadata.annotations["networking.gke.io/load-balancer-type"]
      required: true
      oneOf: [Internal]
tests:
  - name: accepts an internal load balancer
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {networking.gke.io/load-balancer-type: Internal}}
      spec: {type: LoadBalancer, ports: [{port: 80}]}
    expect: {outcome: accepted}
  - name: denies a change to a public load balancer
    oldObject:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {ports: [{port: 80}]}
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {type: LoadBalancer, ports: [{port: 80}]}
    expect:
      outcome: denied
      violations:
        - {rule: fields/internal-load-balancers, path: 'metadata.annotations["networking.gke.io/load-balancer-type"]'}
