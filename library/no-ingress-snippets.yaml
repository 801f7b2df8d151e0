description: >
  No Ingress injects raw configuration into an NGINX controller, which can expose its Secrets (CVE-2021-25742).
settings:
  fields:
    - name: no-ingress-snippets
      kinds: [Ingress.networking.k8s.io]
      path: metadata.annotations
      keys: {noneOf: ["nginx.*-snippet", "nginx.*-snippets"]}
tests:
  - name: accepts other annotations
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, annotations: {nginx.ingress.kubernetes.io/proxy-body-size: 8m}}
    expect: {outcome: accepted}
  - name: denies a snippet
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, annotations: {nginx.ingress.kubernetes.io/server-snippet: return 200;}}
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-ingress-snippets, path: 'metadata.annotations["nginx.ingress.kubernetes.io/server-snippet"]'}
