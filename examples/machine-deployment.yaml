# Kubermatic's machine-controller looked an image up on every update, so a MachineDeployment whose
# image was gone could not lose its finalizer. Here only a new AMI is looked up.
# policy-server needs the ConfigMap role in deploy/lookups.yaml.
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: known-amis
spec:
  module: registry://registry.example.com/policies/lifecycle-guard:v0.1.0
  mutating: false
  contextAwareResources:
    - {apiVersion: v1, kind: ConfigMap}
  rules:
    - apiGroups: [cluster.k8s.io]
      apiVersions: [v1alpha1]
      resources: [machinedeployments]
      operations: [CREATE, UPDATE]
  settings:
    # MachineDeployments usually live in kube-system. In an outage they still scale, through their subresource.
    exemptNamespaces: []
    fields:
      - name: known-ami
        kinds: [MachineDeployment.cluster.k8s.io]
        path: spec.template.spec.providerSpec.value.cloudProviderSpec.ami
        required: true
        existsIn: {apiVersion: v1, kind: ConfigMap, namespace: kube-system, name: amis}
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
