# Each entry reads or writes a field that the generated pods and updates vary.
- {name: forbidden, each: pod, forEach: spec.volumes, path: hostPath, forbidden: true}
- {name: matches, each: container, path: image, matches: '.*:[0-9]+', notMatches: 'evil\..*'}
- {name: bounds, each: container, forEach: ports, path: containerPort, min: 1001, max: {path: hostPort, times: 2}}
- {name: contains, each: container, containerTypes: [init, ephemeral], path: securityContext.capabilities.drop, contains: [ALL]}
- {name: keys, kinds: ["*"], path: metadata.labels, keys: {noneOf: [serial]}}
- {name: immutable, each: container, path: image, immutable: true}
- {name: immutable-finalizers, kinds: ["*"], path: metadata.finalizers, immutable: true}
- {name: selector, each: pod, path: 'spec.tolerations[operator=Exists].effect', required: true}
- {name: operand, each: container, path: 'volumeMounts[*].name', noneOf: {path: '$.spec.volumes[name!=emptydir].name'}}
- name: key-template
  each: container
  path: '$.metadata.annotations["container.apparmor.security.beta.kubernetes.io/{container}"]'
  noneOf: [unconfined]
- name: alternatives
  each: container
  anyOf:
    - {path: securityContext.privileged, noneOf: [true]}
    - allOf: [{path: $.spec.hostPID, required: true}, {path: image, oneOf: ["*/agent:*"]}]
- name: conditions
  each: container
  when: [{path: $.spec.hostPID, oneOf: [true]}]
  unless: [{path: securityContext.runAsUser, min: 1}]
  path: image
  oneOf: ["*/app:*"]
- {name: default, each: container, path: resources.limits.memory, default: 1Gi, max: 2Gi}
- {name: set, each: container, unless: [{path: image, oneOf: ["*:1"]}], path: imagePullPolicy, set: Always, oneOf: [Always]}
- {name: append, each: container, path: env, append: [{name: REGION, value: eu}]}
- {name: append-shared, each: container, path: $.spec.dnsConfig.options, append: [{name: ndots, value: "2"}]}
