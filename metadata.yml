# One rule per API group: the audit scanner fails on a rule that names a resource its group lacks.
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods, replicationcontrollers, serviceaccounts]
    operations: [CREATE, UPDATE]
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods/ephemeralcontainers, pods/resize]
    operations: [UPDATE]
  - apiGroups: [apps]
    apiVersions: [v1]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    operations: [CREATE, UPDATE]
  - apiGroups: [apps]
    apiVersions: [v1]
    resources: [replicasets/scale]
    operations: [UPDATE]
  - apiGroups: [batch]
    apiVersions: [v1]
    resources: [cronjobs, jobs]
    operations: [CREATE, UPDATE]
mutating: true
backgroundAudit: true
executionMode: kubewarden-wapc
# Read by existingWorkloads.
contextAwareResources:
  - {apiVersion: v1, kind: ReplicationController}
  - {apiVersion: v1, kind: ServiceAccount}
  - {apiVersion: apps/v1, kind: ControllerRevision}
  - {apiVersion: apps/v1, kind: DaemonSet}
  - {apiVersion: apps/v1, kind: Deployment}
  - {apiVersion: apps/v1, kind: ReplicaSet}
  - {apiVersion: apps/v1, kind: StatefulSet}
  - {apiVersion: batch/v1, kind: CronJob}
  - {apiVersion: batch/v1, kind: Job}
# Used only by existingWorkloads, images.mustResolve, existsIn and nodeDrain.
hostCapabilities:
  - kubernetes/can_i
  - kubernetes/get_resource
  - kubernetes/list_resources_all
  - oci/v1/manifest_digest
annotations:
  io.artifacthub.displayName: Lifecycle Guard
  io.artifacthub.keywords: pod security, PSS, finalizer, terminating, defaults, images
  io.artifacthub.resources: Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, CronJob, ServiceAccount
  io.kubewarden.policy.category: PSP
  io.kubewarden.policy.description: A Kubewarden policy that hardens and validates new objects, never blocks cleanup, and has no bypass
  io.kubewarden.policy.license: Apache-2.0
  io.kubewarden.policy.ociUrl: registry.example.com/policies/lifecycle-guard
  io.kubewarden.policy.severity: high
  io.kubewarden.policy.title: lifecycle-guard
  io.kubewarden.policy.version: 0.1.0
