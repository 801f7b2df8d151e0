description: No Service sets `externalIPs`, which can intercept the cluster's traffic to any address (CVE-2020-8554).
settings:
  fields:
    - {name: no-external-ips, kinds: [Service], path: spec.externalIPs, noneOf: ["*"]}
tests:
  - name: accepts a Service without the field
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {ports: [{port: 80}]}
    expect: {outcome: accepted}
  - name: denies a second address on an old Service
    oldObject:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}
    object:
      apiVersion: v1
      kind: Service
      metadata: {name: web}
      spec: {externalIPs: [192.0.2.1, 192.0.2.2], ports: [{port: 80}]}
    expect:
      outcome: denied
      violations: [{rule: fields/no-external-ips, path: 'spec.externalIPs[1]'}]
