//! Enables the policy in a cluster that already runs workloads.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use crate::prelude::*;

const PRIVILEGED: &str = "podSecurity/privileged securityContext.privileged";

fn build_named_violator(name: &str) -> Value {
    build_privileged_pod().with("/metadata/name", name)
}

fn list_workload_pods(cluster: &Cluster, workload: &Value) -> Vec<Value> {
    let like = build_pod().with("/metadata/namespace", workload["metadata"]["namespace"].clone());
    cluster.list(&like, &format!("app={}", workload["metadata"]["name"].as_str().unwrap())).unwrap()
}

fn start_workload(cluster: &Cluster, kind: &str, pod: &Value) -> Value {
    let workload = cluster.create(&build_workload(kind, pod));
    wait_until("the workload has pods", || !list_workload_pods(cluster, &workload).is_empty());
    workload
}

/// Privileged objects that predate the policy, one for each cleanup mechanism.
struct PreexistingObjects {
    finalized_pod: Value,
    finishing_job: Value,
    foreground_job: Value,
    orphaning_set: Value,
    namespace: Value,
}

impl PreexistingObjects {
    fn create(cluster: &Cluster) -> Self {
        cluster.create_node("node-1", "True");
        let namespace = cluster.create_namespace("deleted", json!({}));
        start_workload(cluster, "Job", &build_named_violator("deleted").with("/metadata/namespace", "deleted"));
        PreexistingObjects {
            finalized_pod: cluster.create(&build_named_violator("finalized").with_finalizer().with_node_name()),
            finishing_job: start_workload(cluster, "Job", &build_named_violator("finishing")),
            foreground_job: start_workload(cluster, "Job", &build_named_violator("foreground")),
            orphaning_set: start_workload(cluster, "ReplicaSet", &build_named_violator("orphaning")),
            namespace,
        }
    }

    fn start_cleanup(&self, cluster: &Cluster) {
        cluster.delete(&self.finalized_pod, "Background").unwrap();
        _ = cluster.remove_finalizers(&self.finalized_pod);
        cluster
            .patch(
                &list_workload_pods(cluster, &self.finishing_job)[0],
                "/status",
                json!({"status": {"phase": "Succeeded"}}),
            )
            .unwrap();
        cluster.delete(&self.foreground_job, "Foreground").unwrap();
        cluster.delete(&self.orphaning_set, "Orphan").unwrap();
        cluster.delete(&self.namespace, "Background").unwrap();
    }

    fn get_cleanup_status(&self, cluster: &Cluster) -> [bool; 5] {
        let is_deleted = |object| cluster.get(object).is_none();
        let is_complete = cluster.get(&self.finishing_job).unwrap()["status"]["completionTime"].is_string();
        [
            is_deleted(&self.finalized_pod),
            is_complete,
            is_deleted(&self.foreground_job),
            is_deleted(&self.orphaning_set),
            is_deleted(&self.namespace),
        ]
    }
}

#[test]
fn completes_cleanup_of_preexisting_objects() {
    let cluster = Cluster::start().with_controllers();
    let old = PreexistingObjects::create(&cluster);
    let _running_policy = cluster.serve_policies(&[
        load_manifest("recommended").with("/spec/settings", build_all_rules_settings()),
        load_manifest("validate-twin"),
    ]);
    old.start_cleanup(&cluster);
    wait_until("all cleanup is done", || old.get_cleanup_status(&cluster) == [true; 5]);
}

#[test]
fn blocks_same_cleanup_behind_naive_webhook() {
    let cluster = Cluster::start().with_controllers();
    let old = PreexistingObjects::create(&cluster);
    let denied_pods = Arc::new(Mutex::new(BTreeSet::new()));
    let recorder = denied_pods.clone();
    let naive = Webhook::start(&cluster, move |_, request| {
        let is_privileged = request["object"].pointer("/spec/containers/0/securityContext/privileged").is_some();
        if is_privileged && request["operation"] == "UPDATE" {
            let name_prefix = request["name"].as_str().unwrap().split('-').next().unwrap();
            recorder.lock().unwrap().insert(name_prefix.to_owned());
        }
        if is_privileged { build_deny_response(403, "privileged") } else { build_allow_response(&Value::Null) }
    });
    let registration =
        cluster.register_webhook(&load_manifest("recommended").without("/spec/matchConditions"), naive.port);
    old.start_cleanup(&cluster);
    wait_until("the webhook has denied all five cleanups", || denied_pods.lock().unwrap().len() == 5);
    assert_eq!(old.get_cleanup_status(&cluster), [false; 5]);

    // Cleanup completes without the webhook, so the webhook was the cause.
    cluster.delete(&registration, "Background").unwrap();
    wait_until("the pod's finalizer is removed", || cluster.remove_finalizers(&old.finalized_pod).is_ok());
    wait_until("all cleanup is done", || old.get_cleanup_status(&cluster) == [true; 5]);
}

#[test]
fn completes_cleanup_during_webhook_outage() {
    let cluster = Cluster::start().with_controllers();
    let old = PreexistingObjects::create(&cluster);
    drop(cluster.serve_policies_unmodified(&[load_manifest("recommended")], None));
    assert!(cluster.try_create(&build_pod()).unwrap_err().message.contains("failed calling webhook"));
    assert!(
        cluster
            .patch(&old.finalized_pod, "", build_label_patch())
            .unwrap_err()
            .message
            .contains("failed calling webhook")
    );
    wait_until("kube-system accepts pods", || {
        cluster.try_create(&build_pod().with("/metadata/namespace", "kube-system")).is_ok()
    });

    old.start_cleanup(&cluster);
    wait_until("all cleanup is done", || old.get_cleanup_status(&cluster) == [true; 5]);
}

#[test]
fn starts_no_rollout_on_label_or_scale() {
    let cluster = Cluster::start().with_controllers();
    let (plain, violator) = (
        start_workload(&cluster, "Deployment", &build_pod()),
        start_workload(&cluster, "Deployment", &build_named_violator("violator")),
    );
    let _running_policy =
        cluster.serve_policies(&[load_manifest("recommended").with("/spec/settings", build_all_rules_settings())]);

    for (deployment, replicas) in [(&plain, 3), (&violator, 1)] {
        cluster.patch(deployment, "", build_label_patch()).unwrap();
        cluster.patch(deployment, "/scale", json!({"spec": {"replicas": replicas}})).unwrap();
        wait_until("it has scaled", || list_workload_pods(&cluster, deployment).len() == replicas);
    }
    let restart = json!({"spec": {"template": {"metadata": {"annotations": {"restartedAt": "now"}}}}});
    assert_api_denied(cluster.patch(&violator, "", restart), PRIVILEGED);
    let new = start_workload(&cluster, "Deployment", &build_pod().with("/metadata/name", "new"));
    wait_until("the controller has observed every Deployment", || {
        let mut deployments = [&plain, &violator, &new].into_iter().map(|deployment| cluster.get(deployment).unwrap());
        deployments.all(|stored| stored["status"]["observedGeneration"] == stored["metadata"]["generation"])
    });
    wait_until("the new Deployment has both pods", || list_workload_pods(&cluster, &new).len() == 2);

    assert_eq!(cluster.list(&build_workload("ReplicaSet", &build_pod()), "").unwrap().len(), 3);
    let hardened = |deployment| {
        list_workload_pods(&cluster, deployment)
            .iter()
            .filter(|pod| pod["spec"]["securityContext"]["runAsUser"] == 65534)
            .count()
    };
    assert_eq!([&plain, &violator, &new].map(hardened), [1, 0, 2]);
    assert_eq!(new["spec"]["template"]["spec"]["securityContext"], json!({}));

    cluster.delete(&violator, "Foreground").unwrap();
    wait_until("the violator is deleted", || cluster.get(&violator).is_none());
}

#[test]
fn patches_and_validates_new_objects() {
    let cluster = Cluster::start();
    let terminating = cluster.create(&build_pod().with("/metadata/name", "old").with_finalizer().with_node_name());
    cluster.delete(&terminating, "Background").unwrap();
    cluster.create_namespace("restricted", json!({"pod-security.kubernetes.io/enforce": "restricted"}));
    let settings = build_all_rules_settings().with("/exemptions/-/images/-", "quay.io/acme/agent:*");
    let _running_policy = cluster.serve_policies(&[load_manifest("recommended").with("/spec/settings", settings)]);

    let stored = cluster.create(&build_pod().with("/metadata/namespace", "restricted"));
    assert_eq!(stored["spec"]["securityContext"]["seccompProfile"]["type"], "RuntimeDefault");
    let windows = cluster.create(&build_pod().with("/spec/os/name", "windows"));
    assert_eq!(windows["spec"]["securityContext"], json!({"runAsNonRoot": true}));
    cluster.create(&build_named_violator("agent").with("/spec/containers/0/image", "quay.io/acme/agent:1"));
    assert_api_denied(cluster.try_create(&build_named_violator("other")), PRIVILEGED);

    let debug = |container| cluster.patch(&terminating, "/ephemeralcontainers", build_debug_patch(container));
    assert_api_denied(
        debug(build_container("debug").with("/securityContext/privileged", true)),
        "podSecurity/privileged spec.ephemeralContainers[0].securityContext.privileged",
    );
    let debugged = debug(build_container("debug")).unwrap().object;
    assert_eq!(debugged["spec"]["ephemeralContainers"][0]["securityContext"]["runAsUser"], 65534);
}

#[test]
fn only_warns_in_trial_manifest() {
    let cluster = Cluster::start();
    let _running_policy = cluster.serve_policies(&[load_manifest("trial")]);
    let created = cluster.try_create(&build_privileged_pod()).unwrap();
    assert!(created.warnings.concat().contains("podSecurity/privileged"), "{:?}", created.warnings);
    assert_eq!(created.object["spec"]["securityContext"], json!({}));
}

#[test]
fn validates_container_injected_by_later_webhook() {
    let cluster = Cluster::start();
    let sidecar = build_container("sidecar").with("/securityContext/privileged", true);
    let injector = Webhook::start(&cluster, move |_, _| {
        build_allow_response(&json!([{"op": "add", "path": "/spec/containers/-", "value": sidecar}]))
    });
    cluster.register_webhook(&load_manifest("recommended").with("/metadata/name", "z-injector"), injector.port);

    let _mutating_policy = cluster.serve_policies(&[load_manifest("recommended")]);
    cluster.create_dry_run(&build_pod()).unwrap();
    let _validating_policy = cluster.serve_policies(&[load_manifest("validate-twin")]);
    assert_api_denied(
        cluster.create_dry_run(&build_pod()),
        "podSecurity/privileged spec.containers[1].securityContext.privileged",
    );
}

#[test]
fn validates_resize_subresource() {
    let cluster = Cluster::start();
    let pod = cluster.create(&build_pod().with("/spec/containers/0/resources/limits/cpu", "1"));
    let path = "spec.containers[*].resources.limits.cpu";
    let rule = json!({"name": "cpu", "kinds": ["Pod"], "path": path, "oneOf": ["1", "2"]});
    let _running_policy = cluster.serve_policies(&[load_manifest("recommended").with("/spec/settings/fields/-", rule)]);

    let resize_pod = |cpu: &str| {
        let containers = (&pod["spec"]["containers"]).with("/0/resources/limits/cpu", cpu);
        cluster.patch(&pod, "/resize", json!({"spec": {"containers": containers}}))
    };
    assert_api_denied(resize_pod("64"), "fields/cpu spec.containers[0].resources.limits.cpu");
    let expected_spec = (&pod["spec"]).with("/containers/0/resources/limits/cpu", "2");
    assert_eq!(resize_pod("2").unwrap().object["spec"], expected_spec);
}
