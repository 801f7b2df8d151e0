description: An old host stays ratcheted when cert-manager adds its challenge path.
settings:
  fields:
  - name: ingress-hosts
    kinds: [Ingress.networking.k8s.io]
    path: spec.rules[*].host
    required: true
    matches: ([a-z0-9-]+\.)+example\.com
  - name: ingress-rules
    kinds: [Ingress.networking.k8s.io]
    path: spec.rules
    required: true
  podDefaults: {}
tests:
- name: accepts the renewal
  oldObject:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: web}
    spec:
      rules:
      - host: shop.example.org
        http:
          paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: web
                port: {number: 80}
  object:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: web}
    spec:
      rules:
      - host: shop.example.org
        http:
          paths:
          - path: /.well-known/acme-challenge/x7k2p
            pathType: Prefix
            backend:
              service:
                name: web
                port: {number: 80}
          - path: /
            pathType: Prefix
            backend:
              service:
                name: web
                port: {number: 80}
  expect: {outcome: accepted}
