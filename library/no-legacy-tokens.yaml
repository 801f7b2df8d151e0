description: >
  No new Secret holds a ServiceAccount token, which never expires. Use `kubectl create token` or a projected
  volume.
settings:
  fields:
    - name: no-legacy-tokens
      kinds: [Secret]
      path: type
      noneOf: [kubernetes.io/service-account-token]
      message: use kubectl create token or a projected serviceAccountToken volume instead of a token Secret
tests:
  - name: accepts an opaque Secret
    object:
      apiVersion: v1
      kind: Secret
      metadata: {name: web}
    expect: {outcome: accepted}
  - name: denies a token Secret
    object:
      apiVersion: v1
      kind: Secret
      metadata: {name: web, annotations: {kubernetes.io/service-account.name: web}}
      type: kubernetes.io/service-account-token
    expect:
      outcome: denied
      violations: [{rule: fields/no-legacy-tokens, path: type}]
