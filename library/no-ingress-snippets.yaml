description: >
  No Ingress injects raw configuration into its controller, which can expose the Secrets that the controller reads
  (CVE-2021-25742). The globs match any annotation prefix, because it is configurable in ingress-nginx.
settings:
  fields:
    - name: no-ingress-snippets
      kinds: [Ingress.networking.k8s.io]
      path: metadata.annotations
      keys: {noneOf: ["*-snippet", "*-snippets"]}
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
  - name: denies snippets under other prefixes
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata:
        name: web
        annotations:
          ingress.kubernetes.io/server-snippet: return 200;
          nginx.org/location-snippets: return 200;
          haproxy.org/backend-config-snippet: http-request deny
      spec: {rules: [{host: a.example.com}]}
    expect:
      outcome: denied
      violations:
        - {rule: fields/no-ingress-snippets, path: 'metadata.annotations["ingress.kubernetes.io/server-snippet"]'}
        - {rule: fields/no-ingress-snippets, path: 'metadata.annotations["nginx.org/location-snippets"]'}
        - {rule: fields/no-ingress-snippets, path: 'metadata.annotations["haproxy.org/backend-config-snippet"]'}
  - name: denies new content in an old snippet
    oldObject:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata:
        name: web
        annotations:
          nginx.ingress.kubernetes.io/configuration-snippet: expires 1h;
      spec: {rules: [{host: a.example.com}]}
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata:
        name: web
        annotations:
          nginx.ingress.kubernetes.io/configuration-snippet: return 302 /other;
      spec: {rules: [{host: a.example.com}]}
    expect:
      outcome: denied
      violations:
        - rule: fields/no-ingress-snippets
          path: metadata.annotations["nginx.ingress.kubernetes.io/configuration-snippet"]
  - name: accepts another annotation beside an unchanged old snippet
    oldObject:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata:
        name: web
        annotations:
          nginx.ingress.kubernetes.io/configuration-snippet: expires 1h;
      spec: {rules: [{host: a.example.com}]}
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata:
        name: web
        annotations:
          nginx.ingress.kubernetes.io/configuration-snippet: expires 1h;
          nginx.ingress.kubernetes.io/proxy-body-size: 8m
      spec: {rules: [{host: a.example.com}]}
    expect: {outcome: accepted}
