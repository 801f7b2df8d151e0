description: The content of an old snippet cannot be replaced.
settings:
  fields:
  - name: no-ingress-snippets
    kinds: [Ingress.networking.k8s.io]
    path: metadata.annotations
    keys:
      noneOf: [nginx.*-snippet, nginx.*-snippets]
  podDefaults: {}
tests:
- name: denies new content
  oldObject:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata:
      name: web
      annotations: {nginx.ingress.kubernetes.io/configuration-snippet: expires 1h;}
    spec:
      rules:
      - {host: a.example.com}
  object:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata:
      name: web
      annotations: {nginx.ingress.kubernetes.io/configuration-snippet: return 302 /other;}
    spec:
      rules:
      - {host: a.example.com}
  expect:
    outcome: denied
    violations:
    - {rule: fields/no-ingress-snippets, path: 'metadata.annotations["nginx.ingress.kubernetes.io/configuration-snippet"]'}
