//! The public incidents that motivate the policy, each with its manifest in examples/.

use crate::prelude::*;

/// Loads the object of a recorded CREATE request and moves it to the namespace `demo`.
fn load_recorded_object(name: &str) -> Value {
    load_recorded_request(name)["object"].take().without("/metadata/managedFields").with("/metadata/namespace", "demo")
}

#[track_caller]
fn assert_deleted_after_finalizer_removal(cluster: &Cluster, object: &Value) {
    cluster.remove_finalizers(object).unwrap();
    assert_eq!(cluster.get(object), None);
}

#[test]
fn karydia_leaves_old_terminating_pod_unchanged() {
    let cluster = Cluster::start();
    let old = cluster.create(&build_privileged_pod().with_finalizer().with_node_name());
    cluster.delete(&old, "Background").unwrap();
    let _running_policy = cluster.serve_policies(&[load_example("karydia")]);

    assert_eq!(cluster.patch(&old, "", build_label_patch()).unwrap().object["spec"], old["spec"]);
    assert_deleted_after_finalizer_removal(&cluster, &old);
    assert_eq!(cluster.create(&build_pod())["spec"]["securityContext"]["runAsUser"], 65534);
    cluster.create_namespace("new", json!({}));
    let account =
        cluster.get(&build_object("v1", "ServiceAccount", "default").with("/metadata/namespace", "new")).unwrap();
    assert_eq!(account["automountServiceAccountToken"], false);
}

#[test]
fn openshift_leaves_scheduled_pod_unchanged() {
    let cluster = Cluster::start();
    let old = cluster.create(&build_pod().with("/metadata/name", "old").with_node_name());
    let _running_policy = cluster.serve_policies(&[load_example("openshift")]);

    assert_eq!(cluster.patch(&old, "", build_label_patch()).unwrap().object["spec"], old["spec"]);
    let new = cluster.create(&build_pod());
    assert_eq!(new["spec"]["containers"][0]["imagePullPolicy"], "Always");
    let seconds: Vec<_> = new["spec"]["tolerations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|toleration| &toleration["tolerationSeconds"])
        .collect();
    assert_eq!(seconds, [60, 60]);
}

#[test]
fn kubermatic_deletes_machine_deployment_with_missing_ami() {
    const AMI_VIOLATION: &str = "fields/known-ami spec.template.spec.providerSpec.value.cloudProviderSpec.ami";
    const AMI: &str = "/spec/template/spec/providerSpec/value/cloudProviderSpec/ami";
    let cluster = Cluster::start();
    let machines = load_recorded_object("machinedeployment-create").with(AMI, "ami-gone");
    cluster.create_crd(&machines);
    cluster.create(&machines);
    cluster.create(
        &build_object("v1", "ConfigMap", "amis").with("/metadata/namespace", "kube-system").with("/data/ami-new", ""),
    );
    let _running_policy = cluster.serve_policies(&[load_example("machine-deployment")]);

    let another = (&machines).with("/metadata/name", "another");
    assert_api_denied(cluster.try_create(&another), AMI_VIOLATION);
    cluster.create(&another.with(AMI, "ami-new"));
    cluster.patch(&machines, "", json!({"spec": {"replicas": 0}})).unwrap();
    cluster.delete(&machines, "Background").unwrap();
    assert_api_denied(cluster.patch(&machines, "", json!({}).with(AMI, "ami-other")), AMI_VIOLATION);
    assert_deleted_after_finalizer_removal(&cluster, &machines);
}

#[test]
fn vm_operator_accepts_update_with_late_finalizer() {
    let cluster = Cluster::start();
    let zone = load_recorded_object("zone-create").with("/metadata/finalizers", json!(["example.com/other"]));
    cluster.create_crd(&zone);
    cluster.create(&zone);
    cluster.delete(&zone, "Background").unwrap();
    let late =
        || build_label_patch().with("/metadata/finalizers", json!(["example.com/other", "example.com/zone-cleanup"]));
    assert_eq!(cluster.patch(&zone, "", late()).unwrap_err().code, 422);
    let _running_policy = cluster.serve_policies(&[load_example("zone")]);

    let patched = cluster.patch(&zone, "", late()).unwrap();
    assert_eq!(patched.object["metadata"]["labels"]["touched"], "yes");
    assert!(patched.warnings.concat().contains("example.com/zone-cleanup"), "{:?}", patched.warnings);
    assert_deleted_after_finalizer_removal(&cluster, &zone);
    assert_eq!(cluster.create(&zone)["metadata"]["finalizers"], late()["metadata"]["finalizers"]);
}

#[test]
fn kubernetes_counts_terminating_pod_as_remaining() {
    let cluster = Cluster::start();
    let (ready, lost) = (cluster.create_node("node-1", "True"), cluster.create_node("lost", "Unknown"));
    let last = cluster.create(&build_pod().with_node_name().with_finalizer());
    cluster.delete(&last, "Background").unwrap();
    cluster.create(&build_pod().with("/metadata/name", "on-lost-node").with("/spec/nodeName", "lost"));
    let _running_policy = cluster.serve_policies(&[load_example("node-drain")]);

    assert_api_denied(cluster.delete(&ready, "Background"), "nodeDrain demo/web");
    cluster.delete(&lost, "Background").unwrap();
    assert_deleted_after_finalizer_removal(&cluster, &last);
    wait_until("the empty node is deleted", || cluster.delete(&ready, "Background").is_ok());
}

#[test]
fn kyverno_denies_bypass_on_terminating_object() {
    let cluster = Cluster::start();
    let service = cluster.create(&build_object("v1", "Service", "s").with("/spec/ports/-/port", 80).with_finalizer());
    cluster.delete(&service, "Background").unwrap();
    let _running_policy = cluster.serve_policies(&[load_example("no-bypass")]);

    assert_api_denied(
        cluster.patch(&service, "", json!({"spec": {"type": "NodePort"}})),
        "fields/no-node-port spec.type",
    );
    assert_api_denied(
        cluster.patch(&service, "/status", json!({"metadata": {"labels": {"example.com/exposure": "public"}}})),
        "fields/not-public metadata.labels",
    );
    assert_deleted_after_finalizer_removal(&cluster, &service);
}
