description: >
  A pod names its own ServiceAccount, or sets `automountServiceAccountToken: false`. The API server fills in `default`
  for a pod that names none. A token in an explicit projected volume is not checked.
settings:
  fields:
    - name: dedicated-service-account
      each: pod
      unless: [{path: spec.serviceAccountName, noneOf: [default]}]
      path: spec.automountServiceAccountToken
      required: true
      oneOf: [false]
      message: set it to false, or set serviceAccountName to a ServiceAccount other than default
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
  - name: accepts the deprecated alias in a template
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {template: {spec: {serviceAccount: web, containers: [{name: app, image: app:1}]}}}
    expect: {outcome: accepted}
  - name: denies the token of the account default
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        serviceAccountName: default
        automountServiceAccountToken: true
        containers: [{name: app, image: app:1}]
    expect:
      outcome: denied
      violations: [{rule: fields/dedicated-service-account, path: spec.automountServiceAccountToken}]
