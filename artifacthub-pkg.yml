# Written by `make generate`.
annotations:
  kubewarden/contextAwareResources: |
    - apiVersion: v1
      kind: ReplicationController
    - apiVersion: v1
      kind: ServiceAccount
    - apiVersion: apps/v1
      kind: ControllerRevision
    - apiVersion: apps/v1
      kind: DaemonSet
    - apiVersion: apps/v1
      kind: Deployment
    - apiVersion: apps/v1
      kind: ReplicaSet
    - apiVersion: apps/v1
      kind: StatefulSet
    - apiVersion: batch/v1
      kind: CronJob
    - apiVersion: batch/v1
      kind: Job
  kubewarden/mutation: "true"
  kubewarden/questions-ui: |
    questions:
    - default: enforce
      group: Settings
      label: Mode
      options:
      - enforce
      - validate
      - trial
      - gate
      required: false
      tooltip: >-
        enforce writes defaults and then validates, validate never patches, trial only
        warns, and gate is for policy groups.
      type: enum
      variable: mode
    - default:
      - kube-system
      group: Settings
      label: Exempt namespaces
      required: false
      tooltip: Globs. No rule runs in these namespaces. The default is kube-system.
      type: array[
      variable: exemptNamespaces
    - default: baseline
      group: Settings
      label: Pod Security level
      options:
      - privileged
      - baseline
      - restricted
      required: false
      tooltip: >-
        privileged checks nothing, baseline blocks known escalations, and restricted
        requires hardening.
      type: enum
      variable: podSecurity.level
    - default: latest
      group: Settings
      label: Pod Security version
      required: false
      tooltip: latest, or v1.NN.
      type: string
      variable: podSecurity.version
    - default: deny
      group: Settings
      label: On a Pod Security violation
      options:
      - deny
      - warn
      required: false
      tooltip: The effect of a violation of this rule on the request.
      type: enum
      variable: podSecurity.action
    - default:
      - "*"
      group: Settings
      label: Namespaces whose existing workloads keep running
      required: false
      tooltip: Globs. The default is every namespace.
      type: array[
      variable: existingWorkloads.namespaces
    - default: no-change
      group: Settings
      label: ServiceAccount tokens
      options:
      - no-change
      - change-default
      - change-all
      required: false
      tooltip: "Sets automountServiceAccountToken to false where it is unset: on the default ServiceAccount, or on all."
      type: enum
      variable: serviceAccountToken
    - default: false
      group: Settings
      label: Always pull images
      required: false
      tooltip: Sets the pull policy of every image in a new pod to Always.
      type: boolean
      variable: alwaysPullImages
    - default: false
      group: Settings
      label: Images must exist
      required: false
      tooltip: The host queries the registry for each new image.
      type: boolean
      variable: images.mustResolve
    - default: false
      group: Settings
      label: Drop late finalizers
      required: false
      tooltip: >-
        Removes a finalizer that an update adds to a terminating object, so that the
        rest of the update succeeds.
      type: boolean
      variable: finalizers.dropLateAdditions
  kubewarden/resources: >-
    Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController,
    Job, CronJob, ServiceAccount
  kubewarden/rules: |
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - pods
      - replicationcontrollers
      - serviceaccounts
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - pods/ephemeralcontainers
      - pods/resize
    - apiGroups:
      - apps
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - daemonsets
      - deployments
      - replicasets
      - statefulsets
    - apiGroups:
      - apps
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - replicasets/scale
    - apiGroups:
      - batch
      apiVersions:
      - v1
      operations:
      - CREATE
      - UPDATE
      resources:
      - cronjobs
      - jobs
containersImages:
- image: registry.example.com/policies/lifecycle-guard:v0.1.0
  name: policy
createdAt: "2027-01-05T00:00:00Z"
description: >-
  A Kubewarden policy that hardens and validates new objects, never blocks
  cleanup, and has no bypass
displayName: Lifecycle Guard
install: |
  Pull the policy with `kwctl`:

  ```console
  kwctl pull registry.example.com/policies/lifecycle-guard:v0.1.0
  ```
keywords:
- pod security
- PSS
- finalizer
- terminating
- defaults
- images
license: Apache-2.0
name: lifecycle-guard
version: "0.1.0"
