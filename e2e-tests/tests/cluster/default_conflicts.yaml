# Inputs of default_conflicts.rs, grouped by the API server's cross-field constraints on a pod.
# `fragments` are merged into a minimal pod; `container`, `second` and `init` are merged into its containers.
# `defaults` map a JSON pointer to values for a `fields` default. Index 0 becomes `[*]`.
resources:
  fragments:
    - container: {resources: {requests: {memory: 1Gi, cpu: "2"}}}
    - container: {resources: {requests: {memory: 100Mi, cpu: ".5"}}}
    - container: {resources: {requests: {memory: "1e9", cpu: "+1"}}}
    - container: {resources: {limits: {memory: 128Mi, cpu: 100m}}}
    - container: {resources: {limits: {memory: 4Gi, cpu: "4", ephemeral-storage: 1Gi}}}
    - container: {resources: {requests: {ephemeral-storage: 4Gi}}}
    - container: {resources: {limits: {example.com/gpu: "2"}}}
    - container: {resources: {limits: {hugepages-2Mi: 8Mi, memory: 1Gi}}}
    - second: {resources: {requests: {memory: 400Mi, cpu: 600m}}}
    - second: {name: second}
    - init: {resources: {requests: {memory: 2Gi}, limits: {cpu: "3"}}}
    - init: {restartPolicy: Always, resources: {requests: {memory: 400Mi}}}
    - spec: {resources: {limits: {memory: 600Mi, cpu: "1"}}}
    - spec: {resources: {requests: {memory: 300Mi, cpu: 200m}}}
    - spec: {resources: {requests: {memory: 8Gi}, limits: {memory: 8Gi}}}
    - spec: {resources: {limits: {hugepages-2Mi: 2Mi, memory: 2Gi}}}
    - spec: {os: {name: windows}}
    - spec: {restartPolicy: Never}
    - spec: {resourceClaims: [{name: gpu, resourceClaimName: gpu}]}
  defaults:
    /container/resources: [{limits: {memory: 512Mi}}, {requests: {cpu: "2"}}]
    /container/resources/limits: [{memory: 512Mi, cpu: 500m}]
    /container/resources/limits/memory: [512Mi, 2Gi, "5e8"]
    /container/resources/limits/cpu: [".25", 2]
    /container/resources/limits/ephemeral-storage: [2Gi]
    /container/resources/limits/example.com~1gpu: ["1"]
    /container/resources/limits/hugepages-2Mi: [4Mi]
    /container/resources/requests/memory: [256Mi, 1Gi]
    /container/resources/requests/cpu: ["+1", 50m]
    /container/resources/requests/example.com~1gpu: ["2"]
    /container/resources/claims: [[{name: gpu}]]
    /container/resizePolicy: [[{resourceName: memory, restartPolicy: RestartContainer}]]
    /init/resources/limits/memory: [1Gi]
    /init/resources/requests/cpu: ["4"]
    /init/resizePolicy: [[{resourceName: cpu, restartPolicy: RestartContainer}]]
    /spec/resources: [{limits: {memory: 512Mi}}]
    /spec/resources/limits/memory: [200Mi, 1Gi]
    /spec/resources/limits/cpu: [150m]
    /spec/resources/requests/memory: [512Mi, 1Gi]
    /spec/resources/requests/cpu: [100m]
privileges:
  fragments:
    - container: {securityContext: {privileged: true}}
    - container: {securityContext: {privileged: false}}
    - container: {securityContext: {allowPrivilegeEscalation: false}}
    - container: {securityContext: {capabilities: {add: [CAP_SYS_ADMIN]}}}
    - container: {securityContext: {capabilities: {add: [SETUID, SETGID]}}}
    - container: {securityContext: {runAsUser: 0}}
    - init: {securityContext: {privileged: true}}
    - init: {name: init}
    - spec: {securityContext: {runAsUser: 0}}
    - spec: {securityContext: {runAsNonRoot: true}}
    - spec: {hostUsers: false}
    - {spec: {hostUsers: false}, container: {securityContext: {procMount: Unmasked}}}
  defaults:
    /container/securityContext: [{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true}]
    /container/securityContext/allowPrivilegeEscalation: [false]
    /container/securityContext/privileged: [true, false]
    /container/securityContext/capabilities: [{add: [CAP_SYS_ADMIN]}, {drop: [ALL]}]
    /container/securityContext/capabilities/add: [[CAP_SYS_ADMIN]]
    /container/securityContext/procMount: [Unmasked, Default]
    /container/securityContext/runAsNonRoot: [true]
    /container/securityContext/runAsUser: [1000]
    /init/securityContext/allowPrivilegeEscalation: [false]
    /spec/hostUsers: [true]
operating-system:
  fragments:
    - spec: {os: {name: windows}}
    - spec: {os: {name: linux}}
    - spec: {nodeSelector: {kubernetes.io/os: windows}}
    - spec: {securityContext: {windowsOptions: {runAsUserName: ContainerUser}}}
    - spec: {hostNetwork: true}
    - spec: {hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}}
    - {spec: {hostNetwork: true}, container: {securityContext: {windowsOptions: {hostProcess: true}}}}
    - {container: {securityContext: {windowsOptions: {hostProcess: false}}}, second: {name: second}}
    - spec: {securityContext: {fsGroup: 1}}
    - spec: {hostPID: true}
    - spec: {resources: {limits: {cpu: "1"}}}
    - container: {securityContext: {readOnlyRootFilesystem: false}}
  defaults:
    /spec/os: [{name: windows}]
    /spec/os/name: [windows, linux]
    /spec/hostUsers: [false, true]
    /spec/hostPID: [true]
    /spec/hostIPC: [true]
    /spec/shareProcessNamespace: [false]
    /spec/securityContext/fsGroup: [2000]
    /spec/securityContext/fsGroupChangePolicy: [OnRootMismatch]
    /spec/securityContext/runAsUser: [1000]
    /spec/securityContext/runAsGroup: [1000]
    /spec/securityContext/supplementalGroups: [[1]]
    /spec/securityContext/supplementalGroupsPolicy: [Strict]
    /spec/securityContext/seLinuxChangePolicy: [Recursive]
    /spec/securityContext/seLinuxOptions/level: [s0]
    /spec/securityContext/seccompProfile/type: [RuntimeDefault]
    /spec/securityContext/appArmorProfile/type: [RuntimeDefault]
    /spec/securityContext/sysctls: [[{name: kernel.shm_rmid_forced, value: "1"}]]
    /spec/securityContext/windowsOptions/runAsUserName: [ContainerUser]
    /spec/securityContext/windowsOptions/hostProcess: [true, false]
    /container/securityContext/windowsOptions/hostProcess: [true, false]
    /container/securityContext/windowsOptions/gmsaCredentialSpecName: [gmsa]
    /container/securityContext/readOnlyRootFilesystem: [true]
    /container/securityContext/capabilities/drop: [[ALL]]
    /container/securityContext/seLinuxOptions: [{level: s0}]
    /container/securityContext/runAsGroup: [1000]
    /container/securityContext/procMount: [Default]
profiles:
  fragments:
    - metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}
    - metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: localhost/a}}
    - metadata: {annotations: {container.seccomp.security.alpha.kubernetes.io/app: localhost/a}}
    - metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}}
    - metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/app: localhost/a}}
    - {metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/init: unconfined}}, init: {name: init}}
    - spec: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: a}}}
    - spec: {securityContext: {seccompProfile: {type: RuntimeDefault}}}
    - spec: {securityContext: {appArmorProfile: {type: Unconfined}}}
    - spec: {securityContext: {appArmorProfile: {type: Localhost, localhostProfile: a}}}
    - container: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: a}}}
    - container: {securityContext: {seccompProfile: {type: Unconfined}}}
    - container: {securityContext: {appArmorProfile: {type: Localhost, localhostProfile: a}}}
    - container: {securityContext: {appArmorProfile: {type: RuntimeDefault}}}
    - container: {name: renamed}
    - spec: {os: {name: windows}}
  defaults:
    /metadata/annotations: [{seccomp.security.alpha.kubernetes.io/pod: runtime/default}]
    /metadata/annotations/seccomp.security.alpha.kubernetes.io~1pod: [runtime/default, localhost/b]
    /metadata/annotations/container.seccomp.security.alpha.kubernetes.io~1app: [runtime/default, localhost/b]
    /metadata/annotations/container.apparmor.security.beta.kubernetes.io~1app: [runtime/default, localhost/b]
    /spec/securityContext/seccompProfile: [{type: RuntimeDefault}, {type: Localhost, localhostProfile: b}]
    /spec/securityContext/seccompProfile/type: [RuntimeDefault, Localhost]
    /spec/securityContext/seccompProfile/localhostProfile: [b]
    /spec/securityContext/appArmorProfile: [{type: Localhost, localhostProfile: b}]
    /spec/securityContext/appArmorProfile/type: [RuntimeDefault]
    /spec/securityContext/appArmorProfile/localhostProfile: [b]
    /container/securityContext/seccompProfile: [{type: RuntimeDefault}, {type: Localhost, localhostProfile: b}]
    /container/securityContext/seccompProfile/localhostProfile: [b]
    /container/securityContext/appArmorProfile/type: [RuntimeDefault, Localhost]
    /container/securityContext/appArmorProfile/localhostProfile: [b]
host-namespaces:
  fragments:
    - spec: {hostPID: true}
    - spec: {hostIPC: true}
    - spec: {hostNetwork: true}
    - spec: {hostUsers: false}
    - spec: {shareProcessNamespace: true}
    - spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]}}
    - spec: {securityContext: {sysctls: [{name: kernel/shm_rmid_forced, value: "1"}]}}
    - container: {ports: [{containerPort: 80}]}
    - container: {ports: [{containerPort: 80, hostPort: 8080}]}
    - container: {ports: [{containerPort: 80}, {containerPort: 81}]}
    - {container: {ports: [{containerPort: 80}]}, second: {ports: [{containerPort: 80}]}}
    - {spec: {hostNetwork: true}, second: {name: second}}
    - {spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}, container: {volumeDevices: [{name: a, devicePath: /dev/a}]}}
  defaults:
    /spec/hostPID: [true]
    /spec/hostIPC: [true]
    /spec/hostNetwork: [true]
    /spec/hostUsers: [false]
    /spec/shareProcessNamespace: [true]
    /spec/securityContext/sysctls: [[{name: net.ipv4.ip_unprivileged_port_start, value: "0"}], [{name: kernel.msgmax, value: "1"}]]
    /container/ports: [[{containerPort: 80, hostPort: 8080}], [{containerPort: 90}]]
    /container/ports/0/hostPort: [8080]
    /container/ports/0/name: [http]
scheduling:
  fragments:
    - spec: {nodeName: node-1}
    - spec: {schedulingGates: [{name: example.com/wait}]}
    - spec: {tolerations: [{key: a, operator: Exists, effect: NoSchedule}]}
    - spec: {tolerations: [{operator: Exists}]}
    - spec: {tolerations: [{key: a, value: b}]}
    - spec: {tolerations: [{key: a, operator: Exists, effect: NoExecute}]}
    - spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [node-1]}]}]}}}}
    - spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}}
    - spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [a]}]}]}}}}
    - spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]}}}
    - spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}}]}}}
    - spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}, mismatchLabelKeys: [app]}]}}}
    - spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]}
    - spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: a}}}]}
    - spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}]}
    - metadata: {labels: {app: a}}
  defaults:
    /spec/nodeName: [node-2]
    /spec/nodeSelector: [{pool: general}]
    /spec/schedulingGates: [[{name: example.com/quota}]]
    /spec/tolerations/0/tolerationSeconds: [60]
    /spec/tolerations/0/effect: [NoSchedule]
    /spec/tolerations/0/operator: [Exists, Equal]
    /spec/tolerations/0/value: [b]
    /spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0/matchExpressions/0/values: [[b]]
    /spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/0/matchLabelKeys: [[app]]
    /spec/topologySpreadConstraints/0/minDomains: [2]
    /spec/topologySpreadConstraints/0/matchLabelKeys: [[app]]
    /metadata/annotations/kubernetes.io~1config.mirror: [hash]
volumes:
  fragments:
    - {spec: {volumes: [{name: a, emptyDir: {}}]}, container: {volumeMounts: [{name: a, mountPath: /a}]}}
    - {spec: {volumes: [{name: a, hostPath: {path: /}}]}, container: {volumeMounts: [{name: a, mountPath: /a, readOnly: true}]}}
    - {spec: {volumes: [{name: a, secret: {secretName: a}}]}, container: {volumeMounts: [{name: a, mountPath: /a, subPath: a}]}}
    - {spec: {volumes: [{name: a, configMap: {name: a}}]}, container: {volumeMounts: [{name: a, mountPath: /a, subPathExpr: a}]}}
    - {spec: {volumes: [{name: a, emptyDir: {}}]}, container: {volumeMounts: [{name: a, mountPath: /a, readOnly: true, mountPropagation: HostToContainer}]}}
    - {spec: {volumes: [{name: a, emptyDir: {}}]}, container: {volumeMounts: [{name: a, mountPath: /a, readOnly: true, recursiveReadOnly: Enabled}]}}
    - {spec: {volumes: [{name: a, emptyDir: {}}]}, container: {volumeMounts: [{name: a, mountPath: /a}], securityContext: {privileged: true}}}
    - {spec: {volumes: [{name: a, image: {reference: "data:1"}}]}, container: {volumeMounts: [{name: a, mountPath: /a}]}}
    - spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}
    - {spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}, container: {volumeDevices: [{name: a, devicePath: /a}]}}
    - spec: {automountServiceAccountToken: false}
  defaults:
    /container/volumeMounts: [[{name: a, mountPath: /a}]]
    /container/volumeDevices: [[{name: a, devicePath: /a}]]
    /container/volumeMounts/0/readOnly: [true]
    /container/volumeMounts/0/recursiveReadOnly: [Enabled, IfPossible, Disabled]
    /container/volumeMounts/0/mountPropagation: [HostToContainer, Bidirectional, None]
    /container/volumeMounts/0/subPath: [b]
    /container/volumeMounts/0/subPathExpr: [b]
    /spec/volumes/0/emptyDir: [{sizeLimit: 1Gi}]
    /spec/volumes/0/emptyDir/sizeLimit: [1Gi]
    /spec/volumes/0/hostPath/type: [Directory]
    /spec/volumes/0/persistentVolumeClaim/readOnly: [true]
containers:
  fragments:
    - container: {livenessProbe: {exec: {command: [a]}}, readinessProbe: {tcpSocket: {port: 80}}}
    - container: {livenessProbe: {httpGet: {port: 80}}, startupProbe: {grpc: {port: 80}}}
    - container: {lifecycle: {preStop: {exec: {command: [a]}}}}
    - container: {lifecycle: {preStop: {sleep: {seconds: 1}}}}
    - container: {env: [{name: A, value: a}]}
    - container: {env: [{name: A}]}
    - container: {env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}
    - container: {env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a}}}]}
    - container: {envFrom: [{secretRef: {name: a}}]}
    - container: {envFrom: [{configMapRef: {name: a}}]}
    - init: {name: init}
    - init: {restartPolicy: Always}
    - second: {name: setup}
    - spec: {terminationGracePeriodSeconds: 5}
  defaults:
    /container/livenessProbe: [{tcpSocket: {port: 80}}]
    /container/livenessProbe/httpGet: [{port: 80}]
    /container/livenessProbe/httpGet/path: [/healthz]
    /container/livenessProbe/initialDelaySeconds: [5]
    /container/livenessProbe/terminationGracePeriodSeconds: [5]
    /container/readinessProbe/exec/command: [[a]]
    /container/readinessProbe/successThreshold: [2]
    /container/lifecycle: [{preStop: {sleep: {seconds: 10}}}]
    /container/lifecycle/preStop/sleep/seconds: [10]
    /container/env/0/value: [b]
    /container/env/0/valueFrom: [{fieldRef: {fieldPath: metadata.name}}]
    /container/env/0/valueFrom/secretKeyRef/optional: [true]
    /container/envFrom/0/secretRef: [{name: b}]
    /container/envFrom/0/configMapRef/optional: [true]
    /init/restartPolicy: [Always]
    /init/readinessProbe: [{tcpSocket: {port: 80}}]
    /init/lifecycle/preStop/exec/command: [[a]]
    /spec/initContainers: [[{name: setup, image: setup}]]
    /spec/activeDeadlineSeconds: [60]
dns-and-metadata:
  fragments:
    - spec: {dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1]}}
    - spec: {dnsConfig: {options: [{name: ndots}]}}
    - spec: {setHostnameAsFQDN: true, subdomain: a}
    - metadata: {finalizers: [orphan]}
    - metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: a, uid: a, controller: true}, {apiVersion: v1, kind: Node, name: b, uid: b}]}
  defaults:
    /spec/dnsConfig: [{options: [{name: ndots, value: "2"}]}]
    /spec/dnsConfig/searches: [[example.com]]
    /spec/dnsConfig/options/0/value: ["2"]
    /spec/hostname: [web]
    /spec/setHostnameAsFQDN: [true]
    /metadata/labels/team: [none]
    /metadata/annotations/example.com~1owner: [platform-team]
