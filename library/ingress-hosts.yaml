description: >
  Each Ingress rule names one host in an approved domain. A wildcard, a missing host or an Ingress without rules would
  receive the traffic of other teams.
settings:
  fields:
    - name: ingress-hosts
      kinds: [Ingress.networking.k8s.io]
      path: spec.rules[*].host
      required: true
      matches: '([a-z0-9-]+\.)+example\.com'
    - {name: ingress-rules, kinds: [Ingress.networking.k8s.io], path: spec.rules, required: true}
tests:
  - name: accepts a subdomain
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {rules: [{host: shop.eu.example.com}]}
    expect: {outcome: accepted}
  - name: denies a wildcard, another domain and a missing host
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {rules: [{host: "*.example.com"}, {host: shop.example.org}, {}]}
    expect:
      outcome: denied
      violations:
        - {rule: fields/ingress-hosts, path: 'spec.rules[0].host'}
        - {rule: fields/ingress-hosts, path: 'spec.rules[1].host'}
        - {rule: fields/ingress-hosts, path: 'spec.rules[2].host'}
  - name: denies a default backend alone
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
    expect:
      outcome: denied
      violations: [{rule: fields/ingress-rules, path: spec.rules}]
