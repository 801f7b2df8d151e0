# Kyverno skipped whatever had a deletionTimestamp, which let anything through (CVE-2023-34091).
# Here a terminating Service can lose its finalizer, but cannot become a NodePort.
# The status subresource can change labels too, so a rule that guards metadata must see it.
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: guard-services
spec:
  module: registry://registry.example.com/policies/lifecycle-guard:v0.1.0
  mutating: false
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [services]
      operations: [CREATE, UPDATE]
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [services/status]
      operations: [UPDATE]
  settings:
    fields:
      - name: no-node-port
        kinds: [Service]
        path: spec.type
        noneOf: [NodePort]
      - name: not-public
        kinds: [Service]
        path: metadata.labels["example.com/exposure"]
        noneOf: [public]
  # From deploy/match-conditions.yaml: cleanup passes even while policy-server is down.
  matchConditions:
    - name: not-cleanup
      expression: |
        !(request.operation == 'UPDATE' && object != null && oldObject != null
          && (!has(request.subResource) || request.subResource in ['', 'status'])
          && ['finalizers', 'ownerReferences'].all(k, !(k in object.metadata)
            || k in oldObject.metadata && size(object.metadata[k]) + size(oldObject.metadata[k]) <= 500
              && object.metadata[k].all(entry, entry in oldObject.metadata[k]))
          && [[object, oldObject], [oldObject, object]].all(pair,
            pair[0].metadata.all(k, k in ['finalizers', 'ownerReferences', 'managedFields', 'resourceVersion',
                'generation', 'uid', 'selfLink', 'creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds']
              || k in pair[1].metadata && pair[0].metadata[k] == pair[1].metadata[k])
            && pair[0].all(k, k == 'metadata'
              || k == 'status' && (!has(request.subResource) || request.subResource == '')
              || k in pair[1] && pair[0][k] == pair[1][k]
              // The API server adds its two tolerations to a pod that lacks them, on any update.
              || k == 'spec' && request.kind.group == '' && request.kind.kind == 'Pod'
                && pair[0].spec.all(f, f == 'tolerations' || f in pair[1].spec && pair[0].spec[f] == pair[1].spec[f])
                && has(object.spec.tolerations)
                && [['not-ready'], ['unreachable'], ['not-ready', 'unreachable']].exists(taints,
                  object.spec.tolerations == (has(oldObject.spec.tolerations) ? oldObject.spec.tolerations : [])
                    + taints.map(taint, {'key': dyn('node.kubernetes.io/' + taint), 'operator': dyn('Exists'),
                      'effect': dyn('NoExecute'), 'tolerationSeconds': dyn(300)})))))
