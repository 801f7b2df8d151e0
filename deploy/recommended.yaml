# Written by `make generate`.
# Hardens new pods and enforces the baseline Pod Security Standard.
# The rules, grants and RBAC fit these settings. For others, use the chart, which derives them: see docs/install.md.
# With this skipDefaults time, no workload's pods get podDefaults. The command in docs/rollout.md sets the time.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lifecycle-guard
rules:
  - {apiGroups: [""], resources: ["replicationcontrollers"], verbs: [get]}
  - {apiGroups: [""], resources: ["serviceaccounts"], verbs: [get]}
  - {apiGroups: ["apps"], resources: ["controllerrevisions"], verbs: [get]}
  - {apiGroups: ["apps"], resources: ["daemonsets"], verbs: [get]}
  - {apiGroups: ["apps"], resources: ["deployments"], verbs: [get]}
  - {apiGroups: ["apps"], resources: ["replicasets"], verbs: [get]}
  - {apiGroups: ["apps"], resources: ["statefulsets"], verbs: [get]}
  - {apiGroups: ["batch"], resources: ["cronjobs"], verbs: [get]}
  - {apiGroups: ["batch"], resources: ["jobs"], verbs: [get]}
  - {apiGroups: ["authorization.k8s.io"], resources: ["subjectaccessreviews"], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lifecycle-guard
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "lifecycle-guard"}
subjects:
  - {kind: ServiceAccount, namespace: "kubewarden", name: "policy-server"}
---
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: "lifecycle-guard"
spec:
  module: "registry://registry.example.com/policies/lifecycle-guard:v0.1.0"
  policyServer: "default"
  mutating: true
  failurePolicy: Fail
  backgroundAudit: true
  settings:
    exemptions: []
    existingWorkloads:
      skipDefaults: "2999-01-01T00:00:00Z"
    podSecurity:
      level: baseline
      version: latest
  contextAwareResources:
    - {apiVersion: "v1", kind: "ReplicationController"}
    - {apiVersion: "v1", kind: "ServiceAccount"}
    - {apiVersion: "apps/v1", kind: "ControllerRevision"}
    - {apiVersion: "apps/v1", kind: "DaemonSet"}
    - {apiVersion: "apps/v1", kind: "Deployment"}
    - {apiVersion: "apps/v1", kind: "ReplicaSet"}
    - {apiVersion: "apps/v1", kind: "StatefulSet"}
    - {apiVersion: "batch/v1", kind: "CronJob"}
    - {apiVersion: "batch/v1", kind: "Job"}
  # An outage of policy-server must not block the pods that would end it.
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["kube-system"]}
  rules:
    - apiGroups: [""]
      apiVersions: ["v1"]
      operations: ["CREATE", "UPDATE"]
      resources: ["pods", "replicationcontrollers"]
    - apiGroups: [""]
      apiVersions: ["v1"]
      operations: ["UPDATE"]
      resources: ["pods/ephemeralcontainers", "pods/resize"]
    - apiGroups: ["apps"]
      apiVersions: ["v1"]
      operations: ["CREATE", "UPDATE"]
      resources: ["daemonsets", "deployments", "replicasets", "statefulsets"]
    - apiGroups: ["apps"]
      apiVersions: ["v1"]
      operations: ["UPDATE"]
      resources: ["replicasets/scale"]
    - apiGroups: ["batch"]
      apiVersions: ["v1"]
      operations: ["CREATE", "UPDATE"]
      resources: ["cronjobs", "jobs"]
  # These requests pass even while policy-server is down.
  matchConditions:
    - name: not-cleanup
      expression: |
        !(request.operation == 'UPDATE' && object != null && oldObject != null
          && (!has(request.subResource) || request.subResource in ['', 'status'])
          && size(object) <= 50000 && size(object.metadata) + size(oldObject.metadata) <= 100
          // No finalizer or ownerReference is added.
          && ['finalizers', 'ownerReferences'].all(k, !(k in object.metadata) || k in oldObject.metadata
            && (object.metadata[k] == oldObject.metadata[k]
              || size(object.metadata[k]) + size(oldObject.metadata[k]) <= 500
                && object.metadata[k].all(entry, entry in oldObject.metadata[k])))
          // The remaining metadata is equal, except for server-managed fields.
          && [object, oldObject].all(side, side.metadata.all(k,
            k in ['finalizers', 'ownerReferences', 'managedFields', 'resourceVersion', 'generation', 'uid', 'selfLink',
              'creationTimestamp', 'deletionTimestamp', 'deletionGracePeriodSeconds']
            || k in object.metadata && k in oldObject.metadata && object.metadata[k] == oldObject.metadata[k]))
          // The other top-level fields are equal. The main resource ignores a change of status.
          && [has(request.subResource) && request.subResource == 'status' ? ['metadata'] : ['metadata', 'status']].all(ignored,
            size(object) - size(ignored.filter(k, k in object)) == size(oldObject) - size(ignored.filter(k, k in oldObject))
            && object.all(k, k in oldObject && object[k] == oldObject[k] || k in ignored
              // On any pod update, the API server appends a toleration for each taint that is not tolerated yet.
              || k == 'spec' && request.kind.group == '' && request.kind.kind == 'Pod' && has(object.spec.tolerations)
                && size(object.spec.tolerations) <= 500
                && [object, oldObject].all(side, side.spec.all(f, f == 'tolerations'
                  || f in object.spec && f in oldObject.spec && object.spec[f] == oldObject.spec[f]))
                && [has(oldObject.spec.tolerations) ? oldObject.spec.tolerations : []].all(old,
                  size(old) < size(object.spec.tolerations)
                  && [['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'].filter(taint, !old.exists(t,
                    (!has(t.key) || t.key in ['', taint]) && (!has(t.effect) || t.effect in ['', 'NoExecute'])))].all(missing,
                    size(object.spec.tolerations) == size(old) + size(missing)
                    && [[0, 1].map(i, i < size(missing), object.spec.tolerations[size(old) + i])].all(added,
                      added.all(t, has(t.tolerationSeconds) && type(t.tolerationSeconds) == int)
                      && object.spec.tolerations == old + [0, 1].map(i, i < size(missing), {
                        'key': dyn(missing[i]), 'operator': dyn('Exists'), 'effect': dyn('NoExecute'),
                        'tolerationSeconds': dyn(added[i].tolerationSeconds)})
                      // A value other than the default of 300 counts only together with a removal.
                      && (added.all(t, t.tolerationSeconds == 300)
                        || ['finalizers', 'ownerReferences'].exists(list, list in oldObject.metadata
                          && (list in object.metadata
                            ? object.metadata[list] != oldObject.metadata[list]
                              && oldObject.metadata[list].exists(entry, !(entry in object.metadata[list]))
                            : size(oldObject.metadata[list]) > 0)))))))))
    # Scale-down and suspension. Remove a resource from the list if a `fields` entry reads its replicas or suspend field.
    - name: not-scale-down
      expression: |
        !(request.operation == 'UPDATE' && object != null && oldObject != null
          && request.resource.group + '/' + request.resource.resource in [
            '/replicationcontrollers', 'apps/deployments', 'apps/replicasets',
            'apps/statefulsets', 'batch/cronjobs', 'batch/jobs']
          && (request.resource.group == 'batch' ? object.spec.?suspend.orValue(false) == true
            : object.spec.?replicas.orValue(0) <= oldObject.spec.?replicas.orValue(0))
          && (has(request.subResource) && request.subResource != '' ? request.subResource == 'scale'
            : size(object.metadata.?annotations.orValue({})) + size(oldObject.metadata.?annotations.orValue({})) <= 1000
            && [object, oldObject].all(side,
              side.spec.all(k, k in ['replicas', 'suspend']
                || k in object.spec && k in oldObject.spec && object.spec[k] == oldObject.spec[k])
              && side.metadata.all(k, k in ['annotations', 'managedFields', 'resourceVersion', 'generation', 'uid', 'creationTimestamp']
                || k in object.metadata && k in oldObject.metadata && object.metadata[k] == oldObject.metadata[k])
              // The Deployment controller and kubectl apply rewrite these annotations in the same update.
              && side.metadata.?annotations.orValue({}).all(k,
                k in ['deployment.kubernetes.io/desired-replicas', 'deployment.kubernetes.io/max-replicas',
                  'kubectl.kubernetes.io/last-applied-configuration']
                || object.metadata.?annotations[?k] == oldObject.metadata.?annotations[?k]))))
