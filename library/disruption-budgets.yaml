description: >
  No PodDisruptionBudget forbids every eviction, which blocks node drains. A `minAvailable` that equals the replica
  count does so too, and is not detected.
settings:
  fields:
    - name: disruption-budgets
      kinds: [PodDisruptionBudget.policy]
      allOf:
        - {path: spec.maxUnavailable, noneOf: [0, 0%]}
        - {path: spec.minAvailable, noneOf: [100%]}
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
