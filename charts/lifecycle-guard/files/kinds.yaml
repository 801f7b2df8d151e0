# Written by `make generate`.
# The built-in kinds. The `customKinds` value adds to them.
APIService.apiregistration.k8s.io: {resource: apiservices, version: v1}
CSIDriver.storage.k8s.io: {resource: csidrivers, version: v1}
CSINode.storage.k8s.io: {resource: csinodes, version: v1}
CSIStorageCapacity.storage.k8s.io: {resource: csistoragecapacities, version: v1}
CertificateSigningRequest.certificates.k8s.io: {resource: certificatesigningrequests, version: v1}
ClusterRole.rbac.authorization.k8s.io: {resource: clusterroles, version: v1}
ClusterRoleBinding.rbac.authorization.k8s.io: {resource: clusterrolebindings, version: v1}
ClusterTrustBundle.certificates.k8s.io: {resource: clustertrustbundles}
ConfigMap: {resource: configmaps, version: v1}
ControllerRevision.apps: {resource: controllerrevisions, version: v1}
CronJob.batch: {resource: cronjobs, version: v1}
CustomResourceDefinition.apiextensions.k8s.io: {resource: customresourcedefinitions, version: v1}
DaemonSet.apps: {resource: daemonsets, version: v1}
Deployment.apps: {resource: deployments, version: v1}
DeviceClass.resource.k8s.io: {resource: deviceclasses, version: v1}
DeviceTaintRule.resource.k8s.io: {resource: devicetaintrules}
EndpointSlice.discovery.k8s.io: {resource: endpointslices, version: v1}
Endpoints: {resource: endpoints, version: v1}
Event.events.k8s.io: {resource: events, version: v1}
Event: {resource: events, version: v1}
FlowSchema.flowcontrol.apiserver.k8s.io: {resource: flowschemas, version: v1}
HorizontalPodAutoscaler.autoscaling: {resource: horizontalpodautoscalers, version: v2}
IPAddress.networking.k8s.io: {resource: ipaddresses, version: v1}
Ingress.networking.k8s.io: {resource: ingresses, version: v1}
IngressClass.networking.k8s.io: {resource: ingressclasses, version: v1}
Job.batch: {resource: jobs, version: v1}
Lease.coordination.k8s.io: {resource: leases, version: v1}
LeaseCandidate.coordination.k8s.io: {resource: leasecandidates}
LimitRange: {resource: limitranges, version: v1}
MutatingAdmissionPolicy.admissionregistration.k8s.io: {resource: mutatingadmissionpolicies}
MutatingAdmissionPolicyBinding.admissionregistration.k8s.io: {resource: mutatingadmissionpolicybindings}
MutatingWebhookConfiguration.admissionregistration.k8s.io: {resource: mutatingwebhookconfigurations, version: v1}
Namespace: {resource: namespaces, version: v1}
NetworkPolicy.networking.k8s.io: {resource: networkpolicies, version: v1}
Node: {resource: nodes, version: v1}
PersistentVolume: {resource: persistentvolumes, version: v1}
PersistentVolumeClaim: {resource: persistentvolumeclaims, version: v1}
Pod: {resource: pods, version: v1}
PodCertificateRequest.certificates.k8s.io: {resource: podcertificaterequests}
PodDisruptionBudget.policy: {resource: poddisruptionbudgets, version: v1}
PodTemplate: {resource: podtemplates, version: v1}
PriorityClass.scheduling.k8s.io: {resource: priorityclasses, version: v1}
PriorityLevelConfiguration.flowcontrol.apiserver.k8s.io: {resource: prioritylevelconfigurations, version: v1}
ReplicaSet.apps: {resource: replicasets, version: v1}
ReplicationController: {resource: replicationcontrollers, version: v1}
ResourceClaim.resource.k8s.io: {resource: resourceclaims, version: v1}
ResourceClaimTemplate.resource.k8s.io: {resource: resourceclaimtemplates, version: v1}
ResourceQuota: {resource: resourcequotas, version: v1}
ResourceSlice.resource.k8s.io: {resource: resourceslices, version: v1}
Role.rbac.authorization.k8s.io: {resource: roles, version: v1}
RoleBinding.rbac.authorization.k8s.io: {resource: rolebindings, version: v1}
RuntimeClass.node.k8s.io: {resource: runtimeclasses, version: v1}
Secret: {resource: secrets, version: v1}
Service: {resource: services, version: v1}
ServiceAccount: {resource: serviceaccounts, version: v1}
ServiceCIDR.networking.k8s.io: {resource: servicecidrs, version: v1}
StatefulSet.apps: {resource: statefulsets, version: v1}
StorageClass.storage.k8s.io: {resource: storageclasses, version: v1}
StorageVersionMigration.storagemigration.k8s.io: {resource: storageversionmigrations}
ValidatingAdmissionPolicy.admissionregistration.k8s.io: {resource: validatingadmissionpolicies, version: v1}
ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io: {resource: validatingadmissionpolicybindings, version: v1}
ValidatingWebhookConfiguration.admissionregistration.k8s.io: {resource: validatingwebhookconfigurations, version: v1}
VolumeAttachment.storage.k8s.io: {resource: volumeattachments, version: v1}
VolumeAttributesClass.storage.k8s.io: {resource: volumeattributesclasses, version: v1}
