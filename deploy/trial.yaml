# Only warns, and never patches. Deploy this first, and delete it once recommended.yaml is in.
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: lifecycle-guard-trial
spec:
  module: registry://registry.example.com/policies/lifecycle-guard:v0.1.0
  mutating: false
  # Otherwise policy-server denies when an evaluation runs out of time.
  mode: monitor
  failurePolicy: Ignore
  # An audit scan counts a warning as a pass.
  backgroundAudit: false
  settings:
    mode: validate
    podSecurity: {level: baseline, version: latest, action: warn}
    podDefaults: {seccompProfile: RuntimeDefault, allowPrivilegeEscalation: false, action: warn}
  # An outage of policy-server must not block the pods that would end it.
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods, replicationcontrollers, serviceaccounts]
      operations: [CREATE, UPDATE]
    - apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/ephemeralcontainers]
      operations: [UPDATE]
    - apiGroups: [apps]
      apiVersions: [v1]
      resources: [daemonsets, deployments, replicasets, statefulsets]
      operations: [CREATE, UPDATE]
    - apiGroups: [batch]
      apiVersions: [v1]
      resources: [cronjobs, jobs]
      operations: [CREATE, UPDATE]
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
