description: >
  A pod that does not set the DNS option `ndots` gets 2 in place of the cluster's 5, which saves search-path queries
  for external names. A name such as `web.shop.svc` is then tried as absolute first, and does not resolve with musl.
settings:
  fields:
    - name: default-ndots
      each: pod
      when: [{path: spec.dnsPolicy, oneOf: [ClusterFirst, ClusterFirstWithHostNet]}]
      unless:
        - {path: 'spec.dnsConfig.options[*].name', contains: [ndots]}
        - {path: spec.os.name, oneOf: [windows]}
        # Such a pod uses the resolver configuration of the node.
        - allOf: [{path: spec.hostNetwork, oneOf: [true]}, {path: spec.dnsPolicy, oneOf: [ClusterFirst]}]
      path: spec.dnsConfig.options
      append: [{name: ndots, value: "2"}]
tests:
  - name: adds the option
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        securityContext: {seccompProfile: {type: RuntimeDefault}}
        containers: [{name: app, image: app:1, securityContext: {allowPrivilegeEscalation: false}}]
    expect:
      outcome: patched
      patch:
        - {op: add, path: /spec/dnsConfig, value: {options: [{name: ndots, value: "2"}]}}
  - name: keeps the author's value
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        dnsConfig: {options: [{name: edns0}, {name: ndots, value: "5"}]}
        securityContext: {seccompProfile: {type: RuntimeDefault}}
        containers: [{name: app, image: app:1, securityContext: {allowPrivilegeEscalation: false}}]
    expect: {outcome: accepted}
  - name: leaves a pod that uses the resolver of the node unchanged
    object:
      apiVersion: v1
      kind: Pod
      metadata: {name: web}
      spec:
        dnsPolicy: Default
        securityContext: {seccompProfile: {type: RuntimeDefault}}
        containers: [{name: app, image: app:1, securityContext: {allowPrivilegeEscalation: false}}]
    expect: {outcome: accepted}
