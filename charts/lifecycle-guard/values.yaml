# Required. The URL of the module, such as registry://registry.example.com/policies/lifecycle-guard:v0.1.0.
module: ""

# warn: every denial is a warning, and nothing is patched. enforce: the policy denies and patches.
stage: warn

# The policy's settings, except for `mode`. The webhook rules, grants and RBAC are derived from them.
# With a pod rule, `existingWorkloads` needs a time in `skipDefaults` or `createdBefore`: the time of the first enforcement.
settings: {}

# Never sent to the policy, so that an outage of policy-server does not block the pods that would end it.
# Kubewarden excludes its own namespace.
excludedNamespaces: [kube-system]

# The resource of each custom kind that the settings name, with an optional version:
#   Certificate.cert-manager.io: {resource: certificates, version: v1}
customKinds: {}

# More kinds to send, as Kind.group, for `kinds: ["*"]` and `finalizers.dropLateAdditions`.
additionalKinds: []

# More webhook rules, such as one for a `status` subresource.
additionalRules: []

# Adds a validating policy, which sees what later mutating webhooks inject.
validateAfterMutation: true

policyServer:
  name: default
  serviceAccount: {namespace: kubewarden, name: policy-server}
