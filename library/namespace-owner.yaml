description: Each Namespace has the email address of its owner in an annotation.
settings:
  fields:
    - name: namespace-owner
      kinds: [Namespace]
      path: metadata.annotations["example.com/owner"]
      required: true
      matches: '(?i)[a-z0-9._+-]+@example\.com'
      message: set it to the owner's email address at example.com, such as payments@example.com
tests:
  - name: accepts a company address
    object:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, annotations: {example.com/owner: payments@example.com}}
    expect: {outcome: accepted}
  - name: denies another domain
    object:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, annotations: {example.com/owner: payments@example.com.test}}
    expect:
      outcome: denied
      violations: [{rule: fields/namespace-owner, path: 'metadata.annotations["example.com/owner"]'}]
  - name: denies a missing annotation
    object:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop}
    expect:
      outcome: denied
      violations: [{rule: fields/namespace-owner, path: 'metadata.annotations["example.com/owner"]'}]
  - name: accepts an address in mixed case
    object:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, annotations: {example.com/owner: Jane.Doe@Example.com}}
    expect: {outcome: accepted}
