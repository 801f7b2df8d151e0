# vm-operator added a finalizer to a Zone under deletion; the patch failed and the Zone hung.
# Here a live Zone always has the finalizer, and a late one is dropped so that the rest of the update lands.
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: zone-finalizer
spec:
  module: registry://registry.example.com/policies/lifecycle-guard:v0.1.0
  mutating: true
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
  rules:
    - apiGroups: [topology.tanzu.vmware.com]
      apiVersions: [v1alpha1]
      resources: [zones]
      operations: [CREATE, UPDATE]
  settings:
    finalizers:
      ensure:
        - kinds: [Zone.topology.tanzu.vmware.com]
          name: example.com/zone-cleanup
      dropLateAdditions: true
