# OpenShift's AlwaysPullImages and default tolerations patched pods that were already scheduled.
# Here a new pod gets both, and a scheduled one is never patched.
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: pull-and-tolerate
spec:
  module: registry://registry.example.com/policies/lifecycle-guard:v0.1.0
  mutating: true
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods]
      operations: [CREATE, UPDATE]
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/ephemeralcontainers]
      operations: [UPDATE]
  settings:
    podDefaults: {}
    alwaysPullImages: true
    tolerationSeconds: {notReady: 60, unreachable: 60}
