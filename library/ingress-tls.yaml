description: >
  The host of each Ingress rule is listed under `tls`, exactly and not by a wildcard. A rule that serves only ACME
  HTTP-01 challenges needs no certificate.
settings:
  fields:
    - name: ingress-tls
      kinds: [Ingress.networking.k8s.io]
      forEach: spec.rules
      unless: [{path: 'http.paths[*].path', oneOf: [/.well-known/acme-challenge/*]}]
      path: host
      required: true
      oneOf: {path: '$.spec.tls[*].hosts'}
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
