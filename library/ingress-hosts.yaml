description: >
  Each Ingress rule names one host in an approved domain, as does each `tls` host and each ingress-nginx server alias. A
  wildcard, a missing host or an Ingress without rules would receive the traffic of other teams. A `defaultBackend`
  beside rules is accepted; forbid it if your controller applies it to other hosts.
settings:
  fields:
    - name: ingress-hosts
      kinds: [Ingress.networking.k8s.io]
      allOf:
        - path: spec.rules[*].host
          required: true
          matches: &hosts '(([a-z0-9-]+\.)+example\.com[,\s]*)+' # The annotation is a comma-separated list.
        - {path: 'spec.tls[*].hosts', matches: *hosts}
        - {path: 'metadata.annotations["nginx.ingress.kubernetes.io/server-alias"]', matches: *hosts}
      message: use a subdomain of example.com without a wildcard, such as shop.example.com
    - name: ingress-rules
      kinds: [Ingress.networking.k8s.io]
      path: spec.rules
      required: true
      message: add a rule whose host is a subdomain of example.com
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
  - name: accepts subdomains under tls and as aliases
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata:
        name: web
        annotations: {nginx.ingress.kubernetes.io/server-alias: "www.example.com, store.example.com"}
      spec:
        rules: [{host: shop.example.com}]
        tls: [{hosts: [shop.example.com, www.example.com], secretName: tls}]
    expect: {outcome: accepted}
  - name: denies another domain and a wildcard under tls
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec:
        rules: [{host: a.example.com}]
        tls: [{hosts: [login.example.org, "*.example.com"], secretName: tls}]
    expect:
      outcome: denied
      violations:
        - {rule: fields/ingress-hosts, path: 'spec.tls[0].hosts[0]'}
        - {rule: fields/ingress-hosts, path: 'spec.tls[0].hosts[1]'}
  - name: denies another domain among the aliases
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata:
        name: web
        annotations: {nginx.ingress.kubernetes.io/server-alias: "login.example.org,www.example.com"}
      spec: {rules: [{host: shop.example.com}]}
    expect:
      outcome: denied
      violations:
        - {rule: fields/ingress-hosts, path: 'metadata.annotations["nginx.ingress.kubernetes.io/server-alias"]'}
  - name: accepts a challenge path that cert-manager adds to an old host
    oldObject:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec:
        rules:
          - host: shop.example.org
            http:
              paths:
                - {path: /, pathType: Prefix, backend: &backend {service: {name: web, port: {number: 80}}}}
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec:
        rules:
          - host: shop.example.org
            http:
              paths:
                - {path: /.well-known/acme-challenge/x7k2p, pathType: Prefix, backend: *backend}
                - {path: /, pathType: Prefix, backend: *backend}
    expect: {outcome: accepted}
  - name: denies replacing an old host with another one outside the domain
    oldObject:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {rules: [{host: shop.example.org}]}
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {rules: [{host: login.example.org}]}
    expect:
      outcome: denied
      violations: [{rule: fields/ingress-hosts, path: 'spec.rules[0].host'}]
  - name: accepts a subdomain beside an old tls host
    oldObject:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {rules: [{host: shop.example.org}], tls: [{hosts: [shop.example.org], secretName: tls}]}
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {rules: [{host: shop.example.org}], tls: [{hosts: [shop.example.org, shop.example.com], secretName: tls}]}
    expect: {outcome: accepted}
  - name: denies another domain beside an old tls host
    oldObject:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {rules: [{host: shop.example.org}], tls: [{hosts: [shop.example.org], secretName: tls}]}
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {rules: [{host: shop.example.org}], tls: [{hosts: [shop.example.org, login.example.org], secretName: tls}]}
    expect:
      outcome: denied
      violations: [{rule: fields/ingress-hosts, path: 'spec.tls[0].hosts[1]'}]
