description: >
  A pod names its own ServiceAccount, or sets `automountServiceAccountToken: false`. The API server fills in `default`
  for a pod that names none.
settings:
  fields:
    - name: dedicated-service-account
      each: pod
      unless: [{path: spec.serviceAccountName, noneOf: [default]}]
      path: spec.automountServiceAccountToken
      required: true
      oneOf: [false]
      message: set it to false, or name a ServiceAccount other than default
tests:
  - name: accepts a named account
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {serviceAccountName: web, containers: [{name: app, image: app:1}]}
    expect: {outcome: patched}
  - name: accepts a pod without a token
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {automountServiceAccountToken: false, containers: [{name: app, image: app:1}]}
    expect: {outcome: patched}
  - name: denies the implied account
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec: {containers: [{name: app, image: app:1}]}
    expect:
      outcome: denied
      violations: [{rule: fields/dedicated-service-account, path: spec.automountServiceAccountToken}]
