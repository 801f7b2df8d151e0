// The kinds that the API server stores itself: the API group, its module in `k8s-openapi`, and the kinds.
// The library, preview/build.rs and `make generate` include this file, each with its own `list_kinds!`.
list_kinds! {
    "" core::v1 {
        ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod PodTemplate
        ReplicationController ResourceQuota Secret Service ServiceAccount
    }
    "apps" apps::v1 { ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet }
    "batch" batch::v1 { CronJob Job }
    "autoscaling" autoscaling::v2 { HorizontalPodAutoscaler }
    "policy" policy::v1 { PodDisruptionBudget }
    "networking.k8s.io" networking::v1 { IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR }
    "rbac.authorization.k8s.io" rbac::v1 { ClusterRole ClusterRoleBinding Role RoleBinding }
    "admissionregistration.k8s.io" admissionregistration::v1 {
        MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
        ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration
    }
    "apiextensions.k8s.io" apiextensions::v1 { CustomResourceDefinition }
    "apiregistration.k8s.io" apiregistration::v1 { APIService }
    "certificates.k8s.io" certificates::v1 { CertificateSigningRequest ClusterTrustBundle PodCertificateRequest }
    "coordination.k8s.io" coordination::v1 { Lease }
    "coordination.k8s.io" coordination::v1beta1 { LeaseCandidate }
    "discovery.k8s.io" discovery::v1 { EndpointSlice }
    "events.k8s.io" events::v1 { Event }
    "flowcontrol.apiserver.k8s.io" flowcontrol::v1 { FlowSchema PriorityLevelConfiguration }
    "node.k8s.io" node::v1 { RuntimeClass }
    "resource.k8s.io" resource::v1 { DeviceClass DeviceTaintRule ResourceClaim ResourceClaimTemplate ResourceSlice }
    "scheduling.k8s.io" scheduling::v1 { PriorityClass }
    "storage.k8s.io" storage::v1 {
        CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass
    }
    "storagemigration.k8s.io" storagemigration::v1 { StorageVersionMigration }
}
