description: Each pod and pod template names a known team, for cost reports and alert routing.
settings:
  fields:
    - {name: pod-team-label, each: pod, path: metadata.labels.team, required: true, oneOf: [payments, platform, search]}
tests:
  - name: accepts a known team
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web, labels: {team: payments}}
      spec: {containers: [{name: app, image: app:1}]}
    expect: {outcome: patched}
  - name: denies a label that is on the Deployment and not on its template
    object:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web, labels: {team: payments}}
      spec: {template: {spec: {containers: [{name: app, image: app:1}]}}}
    expect:
      outcome: denied
      violations: [{rule: fields/pod-team-label, path: spec.template.metadata.labels.team}]
