# Karydia's hardening webhook patched and denied the updates of an old, terminating pod.
# Here new pods and ServiceAccounts get the same defaults, and old ones are free to go.
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: harden-new-pods
spec:
  module: registry://registry.example.com/policies/lifecycle-guard:v0.1.0
  mutating: true
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods, serviceaccounts]
      operations: [CREATE, UPDATE]
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/ephemeralcontainers]
      operations: [UPDATE]
  settings:
    podDefaults:
      seccompProfile: RuntimeDefault
      allowPrivilegeEscalation: false
      runAsUser: 65534
      runAsGroup: 65534
    serviceAccountToken: change-default
