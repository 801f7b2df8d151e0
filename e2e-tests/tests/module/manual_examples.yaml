# For each page of the manual, one list of cases for each YAML block, in order.
# `object`, `container` and `request` are merge patches on a minimal pod, its container and its CREATE request.
# `recorded` names a recorded request instead. `expect` gives one entry of each audit annotation.
exemptions.md:
  - - object:
        metadata: {namespace: monitoring}
        spec:
          hostNetwork: true
          hostPID: true
          volumes: [{name: root, hostPath: {path: /}}]
      container:
        image: quay.io/prometheus/node-exporter:v1.9.1
        ports: [{containerPort: 9100, hostPort: 9100}]
        volumeMounts: [{name: root, mountPath: /host/root, mountPropagation: HostToContainer, readOnly: true}]
      expect: {outcome: patched, exemptions: node-exporter}
    - &log-shipper
      object:
        metadata: {namespace: logging}
        spec: {volumes: [{name: logs, hostPath: {path: /var/log}}]}
      container: {volumeMounts: [{name: logs, mountPath: /var/log, readOnly: true}]}
      expect: {outcome: patched, exempt: "podSecurity/hostPathVolumes spec.volumes[0].hostPath.path"}
    - object: {spec: {hostPID: true}}
      request: {userInfo: {groups: [break-glass]}}
      expect: {warned: podSecurity/hostNamespaces spec.hostPID, exemptions: break-glass}
  - - object: {kind: Service, metadata: {name: ledger, namespace: payments}, spec: {type: NodePort}}
      expect: {exempt: fields/no-node-port spec.type}
    - object: {kind: Service, spec: {type: NodePort}}
      cluster:
        - apiVersion: v1
          kind: ConfigMap
          metadata: {name: demo, namespace: policy-exemptions}
          data: {services: "- {kinds: [Service], names: [web]}"}
      expect: {exemptions: "ConfigMap:services[0]"}
field-rules.md:
  - - container: {resources: {limits: {memory: 8Gi}}}
      expect: {denied: "fields/memory-limit spec.containers[0].resources.limits.memory"}
    - object: {kind: Service, spec: {type: LoadBalancer}}
      expect: {denied: 'fields/internal-load-balancers metadata.annotations["example.com/internal"]'}
    - container: {resources: {limits: {memory: 1Gi}}, ports: [{containerPort: 80, hostPort: 22}]}
      expect: {denied: "fields/host-ports spec.containers[0].ports[0].hostPort"}
  - - container: {resources: {limits: {cpu: "1"}, requests: {cpu: 100m}}, env: [{name: TZ, value: UTC}]}
      expect: {denied: "fields/cpu-ratio spec.containers[0].resources.limits.cpu"}
    - container: {resources: {limits: {cpu: 400m}, requests: {cpu: 100m}}, env: [{name: TZ, value: UTC}]}
      expect: {outcome: patched}
    - object: {apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {rules: [{host: a.example.com}]}}
      expect: {denied: "fields/hosts-have-tls spec.rules[0].host"}
    - object: {kind: Service, metadata: {labels: {example.com/team: shop}}}
      cluster: [{apiVersion: v1, kind: ConfigMap, metadata: {name: teams, namespace: kube-system}, data: {shop: ""}}]
      expect: {outcome: accepted}
  - - container: {volumeMounts: [{name: key, mountPath: /etc/secrets/key}]}
      expect: {denied: "fields/secret-mounts-are-read-only spec.containers[0].volumeMounts[0].readOnly"}
  - - expect: {wrote: fields/ndots spec.dnsConfig.options}
    - object: {spec: {enableServiceLinks: true}}
      expect: {wrote: fields/no-service-links spec.enableServiceLinks}
gate.md:
  - - {recorded: replicaset-scale-down-by-deployment, expect: {reason: scale-down}}
    - {recorded: deployment-update-label, expect: {reason: metadata-only}}
lifecycle.md:
  - - object:
        metadata:
          ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: "1", controller: true}]
        spec: {hostPID: true}
      request: {userInfo: {username: "system:serviceaccount:kube-system:daemon-set-controller"}}
      cluster: &old-daemon-set
        - apiVersion: apps/v1
          kind: DaemonSet
          metadata: {name: agent, namespace: demo, uid: "1", creationTimestamp: "2026-01-01T00:00:00Z"}
          spec: {template: {spec: {hostPID: true, containers: [{name: app, image: "registry.example.com/app:1"}]}}}
      expect: {outcome: accepted, tolerated: podSecurity/hostNamespaces spec.hostPID}
migrating.md:
  - - expect: {outcome: patched, wrote: fields/fs-group spec.securityContext.fsGroup}
    - *log-shipper
  - - cluster: [{apiVersion: v1, kind: Namespace, metadata: {name: demo, labels: {tier: restricted}}}]
      expect: {denied: "podSecurity/runAsNonRoot spec.containers[0].securityContext.runAsNonRoot", profile: hardened}
settings.md:
  - - expect: {wrote: podDefaults/seccompProfile spec.securityContext.seccompProfile}
    - {object: {spec: {hostPID: true}}, expect: {denied: podSecurity/hostNamespaces spec.hostPID}}
  - - expect: {warned: "podSecurity/runAsNonRoot spec.containers[0].securityContext.runAsNonRoot"}
  - - expect: {wrote: podDefaults/runAsUser spec.securityContext.runAsUser}
  - - {recorded: serviceaccount-create-default, expect: {wrote: serviceAccountToken automountServiceAccountToken}}
    - expect: {wrote: "alwaysPullImages spec.containers[0].imagePullPolicy"}
  - - object:
        spec:
          tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 120}]
      expect: {wrote: "tolerationSeconds/notReady spec.tolerations[0].tolerationSeconds"}
  - - {recorded: pod-update-image-scheduled, expect: {warned: "alwaysPullImages spec.containers[0].imagePullPolicy"}}
  - - expect: {outcome: patched}
    - {container: {image: nginx}, expect: {denied: "images/deny spec.containers[0].image"}}
  - - {container: {image: auto}, expect: {exempt: "images/allow spec.containers[0].image"}}
    - {container: {image: "istio/proxyv2:1.27.0"}, expect: {outcome: patched}}
  - - expect: {wrote: "fields/memory-limit spec.containers[0].resources.limits.memory"}
  - - {recorded: zone-create, request: {object: {metadata: {finalizers: null}}}, expect: {wrote: finalizers/ensure metadata.finalizers}}
  - - recorded: node-delete
      cluster: &pod-on-node [{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: demo}, spec: {nodeName: node-gone}}]
      expect: {denied: nodeDrain metadata.name}
    - recorded: node-delete
      request: {oldObject: {metadata: {finalizers: [karpenter.sh/termination]}}}
      cluster: *pod-on-node
      expect: {outcome: accepted}
tenants.md:
  - - object: {spec: {hostPID: true}}
      cluster: [{apiVersion: v1, kind: Namespace, metadata: {name: demo, labels: {pod-security.example.com/enforce: privileged}}}]
      expect: {outcome: patched, warned: podSecurity/hostNamespaces spec.hostPID}
  - - object: {metadata: {namespace: prod-1}}
      cluster: [{apiVersion: v1, kind: Namespace, metadata: {name: prod-1, labels: {tier: restricted}}}]
      expect: {outcome: patched, profile: hardened}
    - cluster: [{apiVersion: v1, kind: Namespace, metadata: {name: demo, annotations: {example.com/sandbox: "true"}}}]
      expect: {outcome: accepted, profile: sandbox}
