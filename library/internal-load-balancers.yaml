description: >
  A LoadBalancer Service is internal. The classes and annotations are those of GKE; replace them with your provider's.
  The class takes precedence over both annotations, and the current annotation over the legacy one.
settings:
  fields:
    - name: internal-load-balancers
      kinds: [Service]
      when: [{path: spec.type, oneOf: [LoadBalancer]}]
      unless: [{path: spec.loadBalancerClass, oneOf: [networking.gke.io/l4-regional-internal]}]
      allOf:
        - {path: spec.loadBalancerClass, oneOf: [networking.gke.io/l4-regional-internal-legacy]}
        - anyOf:
            - path: metadata.annotations["networking.gke.io/load-balancer-type"]
              required: true
              oneOf: [Internal, internal]
            - allOf:
                - {path: 'metadata.annotations["networking.gke.io/load-balancer-type"]', forbidden: true}
                - path: metadata.annotations["cloud.google.com/load-balancer-type"]
                  required: true
                  oneOf: [Internal, internal]
      message: >-
        a LoadBalancer must be internal; set the annotation networking.gke.io/load-balancer-type to Internal and omit
        spec.loadBalancerClass, or set that class to networking.gke.io/l4-regional-internal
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
  - name: denies the external class beside the annotation
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {networking.gke.io/load-balancer-type: Internal}}
      spec: {type: LoadBalancer, loadBalancerClass: networking.gke.io/l4-regional-external, ports: [{port: 80}]}
    expect:
      outcome: denied
      violations: [{rule: fields/internal-load-balancers, path: spec.loadBalancerClass}]
  - name: denies the class of another controller, which ignores the annotation
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {networking.gke.io/load-balancer-type: Internal}}
      spec: {type: LoadBalancer, loadBalancerClass: example.com/public, ports: [{port: 80}]}
    expect:
      outcome: denied
      violations: [{rule: fields/internal-load-balancers, path: spec.loadBalancerClass}]
  - name: accepts the internal class without an annotation
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {type: LoadBalancer, loadBalancerClass: networking.gke.io/l4-regional-internal, ports: [{port: 80}]}
    expect: {outcome: accepted}
  - name: accepts the legacy internal class beside the annotation
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {networking.gke.io/load-balancer-type: Internal}}
      spec: {type: LoadBalancer, loadBalancerClass: networking.gke.io/l4-regional-internal-legacy, ports: [{port: 80}]}
    expect: {outcome: accepted}
  - name: accepts the legacy annotation in lower case
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web, annotations: {cloud.google.com/load-balancer-type: internal}}
      spec: {type: LoadBalancer, ports: [{port: 80}]}
    expect: {outcome: accepted}
  - name: denies the legacy annotation if the current one overrides it
    object:
      apiVersion: v1
      kind: Service
      metadata:
        name: web
        annotations: {cloud.google.com/load-balancer-type: Internal, networking.gke.io/load-balancer-type: External}
      spec: {type: LoadBalancer, ports: [{port: 80}]}
    expect:
      outcome: denied
      violations:
        - {rule: fields/internal-load-balancers, path: 'metadata.annotations["networking.gke.io/load-balancer-type"]'}
  - name: accepts a new port on an old public load balancer
    oldObject:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {type: LoadBalancer, ports: [{name: http, port: 80}]}
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {type: LoadBalancer, ports: [{name: http, port: 80}, {name: https, port: 443}]}
    expect: {outcome: accepted}
