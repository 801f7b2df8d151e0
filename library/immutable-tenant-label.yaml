description: >
  The tenant label of a Namespace, which network policies and profiles select on, cannot be added, changed or removed
  after creation. Send namespaces/status and namespaces/finalize too, because they can change labels.
settings:
  fields:
    - {name: immutable-tenant-label, kinds: [Namespace], path: metadata.labels.tenant, immutable: true}
tests:
  - name: accepts a change of another label
    oldObject:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {tenant: a}}
    object:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {tenant: a, tier: web}}
    expect: {outcome: accepted}
  - name: denies another tenant
    oldObject:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {tenant: a}}
    object:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {tenant: b}}
    expect:
      outcome: denied
      violations: [{rule: fields/immutable-tenant-label, path: metadata.labels.tenant}]
  - name: denies adding the label
    oldObject:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop}
    object:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {tenant: a}}
    expect:
      outcome: denied
      violations: [{rule: fields/immutable-tenant-label, path: metadata.labels.tenant}]
  - name: denies removing the label through status
    subresource: status
    oldObject:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {tenant: a}}
    object:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop}
    expect:
      outcome: denied
      violations: [{rule: fields/immutable-tenant-label, path: metadata.labels.tenant}]
