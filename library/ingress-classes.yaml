description: >
  An Ingress uses a listed class, by the field or the legacy annotation. List the default IngressClass, because the
  API server writes it to an Ingress that has neither.
settings:
  fields:
    - name: ingress-classes
      kinds: [Ingress.networking.k8s.io]
      allOf:
        - {path: spec.ingressClassName, oneOf: [internal]}
        - {path: 'metadata.annotations["kubernetes.io/ingress.class"]', oneOf: [internal]}
tests:
  - name: accepts a listed class
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {ingressClassName: internal, rules: [{host: shop.example.com}]}
    expect: {outcome: accepted}
  - name: denies another class in the annotation
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, annotations: {kubernetes.io/ingress.class: public}}
      spec: {rules: [{host: shop.example.com}]}
    expect:
      outcome: denied
      violations: [{rule: fields/ingress-classes, path: 'metadata.annotations["kubernetes.io/ingress.class"]'}]
