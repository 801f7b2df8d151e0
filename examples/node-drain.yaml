# Kubernetes's node controller did not count a terminating pod as remaining, and it stayed for ever.
# Here a Ready node cannot be deleted while any pod remains on it, terminating or not.
# policy-server needs the Pod role in deploy/lookups.yaml.
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: node-drain
spec:
  module: registry://registry.example.com/policies/lifecycle-guard:v0.1.0
  mutating: false
  # Without that role policy-server does not fail the listing but waits for ever, and no node could go.
  failurePolicy: Ignore
  backgroundAudit: false
  contextAwareResources:
    - {apiVersion: v1, kind: Pod}
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [nodes]
      operations: [DELETE]
  settings:
    nodeDrain: {action: deny}
