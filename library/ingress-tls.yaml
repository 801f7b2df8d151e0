description: >
  The host of each Ingress rule is listed under `tls`, exactly and not by a wildcard. A rule that serves only ACME
  HTTP-01 challenges needs no certificate. An Ingress without rules needs a `tls` item too.
settings:
  fields:
    - name: ingress-tls
      kinds: [Ingress.networking.k8s.io]
      forEach: spec.rules
      unless:
        - allOf:
            - path: http.paths[*].path
              oneOf: [/.well-known/acme-challenge/*]
              matches: '/\.well-known/acme-challenge/[\w-]*' # A controller can read the path as a regular expression.
            - {path: $.spec.defaultBackend, forbidden: true} # It would serve the other paths of the host.
      path: host
      required: true
      oneOf: {path: '$.spec.tls[*].hosts'}
      message: give the rule a host, and list that exact host in the hosts of a spec.tls item
    - name: default-backend-tls
      kinds: [Ingress.networking.k8s.io]
      unless: [{path: spec.rules, required: true}]
      path: spec.tls
      required: true
      message: add an item with the hosts and the secretName of a certificate
tests:
  - name: accepts a listed host
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {tls: [{hosts: [shop.example.com]}], rules: [{host: shop.example.com}]}
    expect: {outcome: accepted}
  - name: accepts an ACME solver
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec:
        rules:
          - host: shop.example.com
            http:
              paths:
                - path: /.well-known/acme-challenge/x7k2p
                  pathType: Exact
                  backend: {service: {name: solver, port: {number: 8089}}}
    expect: {outcome: accepted}
  - name: denies a host without a certificate
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {tls: [{hosts: [shop.example.com]}], rules: [{host: shop.example.com}, {host: api.example.com}]}
    expect:
      outcome: denied
      violations: [{rule: fields/ingress-tls, path: 'spec.rules[1].host'}]
  - name: denies a challenge path with an alternative that matches every path
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec:
        rules:
          - host: shop.example.com
            http:
              paths:
                - path: /.well-known/acme-challenge/x7k2p|/
                  pathType: ImplementationSpecific
                  backend: {service: {name: web, port: {number: 80}}}
    expect:
      outcome: denied
      violations: [{rule: fields/ingress-tls, path: 'spec.rules[0].host'}]
  - name: denies a challenge path beside a default backend
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec:
        defaultBackend: {service: {name: web, port: {number: 80}}}
        rules:
          - host: shop.example.com
            http:
              paths:
                - path: /.well-known/acme-challenge/x7k2p
                  pathType: Exact
                  backend: {service: {name: web, port: {number: 80}}}
    expect:
      outcome: denied
      violations: [{rule: fields/ingress-tls, path: 'spec.rules[0].host'}]
  - name: denies a default backend without a certificate
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
    expect:
      outcome: denied
      violations: [{rule: fields/default-backend-tls, path: spec.tls}]
  - name: accepts a default backend with a certificate
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {defaultBackend: {service: {name: web, port: {number: 80}}}, tls: [{secretName: tls}]}
    expect: {outcome: accepted}
