description: >
  No PodDisruptionBudget forbids every eviction, which blocks node drains. A `minAvailable` that equals the replica
  count, or a percentage that rounds up to it, does so too and is not detected.
settings:
  fields:
    - name: disruption-budgets
      kinds: [PodDisruptionBudget.policy]
      allOf: # The API server accepts leading zeros in a percentage.
        - {path: spec.maxUnavailable, notMatches: '0+%?'}
        - {path: spec.minAvailable, notMatches: '0*100%'}
        - anyOf: [{path: spec.maxUnavailable, required: true}, {path: spec.minAvailable, required: true}]
      message: permit an eviction, with either a maxUnavailable above 0 or a minAvailable below 100%
tests:
  - name: accepts one unavailable pod
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: {maxUnavailable: 1}
    expect: {outcome: accepted}
  - name: denies no unavailable pod
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: {maxUnavailable: 0}
    expect:
      outcome: denied
      violations: [{rule: fields/disruption-budgets, path: spec.maxUnavailable}]
  - name: denies full availability
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: {minAvailable: 100%}
    expect:
      outcome: denied
      violations: [{rule: fields/disruption-budgets, path: spec.minAvailable}]
  - name: denies 0%
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: {maxUnavailable: 0%}
    expect:
      outcome: denied
      violations: [{rule: fields/disruption-budgets, path: spec.maxUnavailable}]
  - name: denies 0% with a leading zero
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: {maxUnavailable: 00%}
    expect:
      outcome: denied
      violations: [{rule: fields/disruption-budgets, path: spec.maxUnavailable}]
  - name: denies 100% with a leading zero
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: {minAvailable: 0100%}
    expect:
      outcome: denied
      violations: [{rule: fields/disruption-budgets, path: spec.minAvailable}]
  - name: denies a budget with neither field, which permits no eviction
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: {selector: {matchLabels: {app: web}}}
    expect:
      outcome: denied
      violations: [{rule: fields/disruption-budgets, path: spec.maxUnavailable}]
  - name: accepts 10% with a leading zero
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: {maxUnavailable: 010%}
    expect: {outcome: accepted}
  - name: accepts a minimum of 100 pods
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: {minAvailable: 100}
    expect: {outcome: accepted}
  - name: accepts a minimum of 0 pods
    object:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: web}
      spec: {minAvailable: 0}
    expect: {outcome: accepted}
