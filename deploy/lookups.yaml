# RBAC for the rules that make lookups. Such a policy must also list the kind:
#
#   contextAwareResources:
#     - {apiVersion: v1, kind: ConfigMap}   # existsIn: the kind that it names
#     - {apiVersion: v1, kind: Pod}         # nodeDrain
#
# A ClusterAdmissionPolicy has every host capability. In a standalone policy-server's policies.yml, add:
#
#   hostCapabilities: [kubernetes/can_i, kubernetes/get_resource, kubernetes/list_resources_all, oci/v1/manifest_digest]
#
# The roles are for the ServiceAccount of Kubewarden's default PolicyServer.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifecycle-guard-node-drain
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lifecycle-guard-node-drain
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lifecycle-guard-node-drain}
subjects:
  - {kind: ServiceAccount, namespace: kubewarden, name: policy-server}
---
# For examples/machine-deployment.yaml. Name your own catalog here.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lifecycle-guard-catalog
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [amis]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lifecycle-guard-catalog
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lifecycle-guard-catalog}
subjects:
  - {kind: ServiceAccount, namespace: kubewarden, name: policy-server}
---
# For profiles, namespaceLabels and namespaceLabelPrefix. Kubewarden's chart already grants this by default.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifecycle-guard-namespaces
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lifecycle-guard-namespaces
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lifecycle-guard-namespaces}
subjects:
  - {kind: ServiceAccount, namespace: kubewarden, name: policy-server}
