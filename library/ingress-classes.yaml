description: >
  An Ingress uses a listed class, by the field or the legacy annotation. It must have one, because some controllers
  serve every Ingress without a class. List the default IngressClass, because the API server writes it to a new Ingress
  that has neither. `check` does not know that default, so name the class in manifests.
settings:
  fields:
    - name: ingress-classes
      kinds: [Ingress.networking.k8s.io]
      allOf:
        - {path: spec.ingressClassName, oneOf: [internal]}
        - {path: 'metadata.annotations["kubernetes.io/ingress.class"]', oneOf: [internal]}
    - name: ingress-class-required
      kinds: [Ingress.networking.k8s.io]
      unless: [{path: 'metadata.annotations["kubernetes.io/ingress.class"]', required: true}]
      path: spec.ingressClassName
      required: true
      message: set it to internal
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
  - name: accepts a listed class in the annotation
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web, annotations: {kubernetes.io/ingress.class: internal}}
      spec: {rules: [{host: shop.example.com}]}
    expect: {outcome: accepted}
  - name: denies an Ingress without a class
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {rules: [{host: shop.example.com}]}
    expect:
      outcome: denied
      violations: [{rule: fields/ingress-class-required, path: spec.ingressClassName}]
  - name: denies removing the class
    oldObject:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {ingressClassName: internal, rules: [{host: shop.example.com}]}
    object:
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: web}
      spec: {rules: [{host: shop.example.com}]}
    expect:
      outcome: denied
      violations: [{rule: fields/ingress-class-required, path: spec.ingressClassName}]
