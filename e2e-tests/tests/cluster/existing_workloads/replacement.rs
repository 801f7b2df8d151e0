//! An accepted template gets its pods, and no accepted update deadlocks a rollout.

use lifecycle_guard_host::{read_yaml, resolve_project_path};

use super::Case;
use super::tenant::{Tenant, has_defaults, is_privileged, is_restarted};
use crate::prelude::*;

const MIRROR_IMAGE: &str = "mirror.example.com/app:1";

pub const CASES: &[Case] = &[
    ("implicit-partition", replaces_older_revision_pod_during_rollout),
    ("injected-sidecar", |tenant| {
        replaces_mutated_pods(
            tenant,
            "add",
            "/spec/containers/-",
            build_container("proxy").with("/image", MIRROR_IMAGE),
        )
    }),
    ("rewritten-image", |tenant| {
        replaces_mutated_pods(tenant, "replace", "/spec/containers/0/image", json!(MIRROR_IMAGE))
    }),
    ("paused", denies_partial_fix_of_paused_deployment),
    ("pod-level-limits", replaces_pods_with_pod_level_limits),
    ("controller-fields", replaces_pods_with_controller_fields),
    ("job-defaults", runs_cron_job_under_rule_on_job_default),
    ("claimed-age", denies_job_that_claims_age_of_cron_job),
];

/// Builds a profile for each case that needs `fields` entries.
pub fn build_profiles() -> Value {
    let maximums = read_yaml(resolve_project_path("library/resource-maximums.yaml")).unwrap();
    let controller_fields = json!([
        {"name": "affinity", "each": "pod", "path": "spec.affinity", "forbidden": true},
        {"name": "label-keys", "each": "pod", "path": "metadata.labels", "keys": {"oneOf": ["app"]}},
        {"name": "hostname", "each": "pod", "path": "spec.hostname", "forbidden": true},
    ]);
    let job_defaults = json!([{"name": "retries", "kinds": ["Job.batch"], "path": "spec.backoffLimit", "max": 3}]);
    let profiles = [
        ("pod-level-limits", &maximums["settings"]["fields"]),
        ("controller-fields", &controller_fields),
        ("job-defaults", &job_defaults),
    ];
    json!(profiles.map(|(name, fields)| json!({"name": name, "namespaces": [name], "settings": {"fields": fields}})))
}

/// Without `rollingUpdate`, the controller creates the ordinals below `status.currentReplicas` from `currentRevision`.
fn start_stateful_set_without_partition(tenant: &Tenant) -> Value {
    let strategy = json!({"type": "RollingUpdate"});
    let stateful_set = tenant.build_violator("StatefulSet", "database").with("/spec/updateStrategy", strategy.clone());
    let stored = tenant.start_workload(&stateful_set.with("/spec/replicas", 3));
    assert_eq!(stored["spec"]["updateStrategy"], strategy);
    stored
}

fn replaces_older_revision_pod_during_rollout(tenant: &Tenant) {
    let stateful_set = start_stateful_set_without_partition(tenant);
    tenant.wait_for_policy();

    tenant.edit_template(&stateful_set, "/spec/containers/0/securityContext", json!({})).unwrap();
    // With a stale status, the controller first recreates pod 2 from the older revision, and waits until it is ready.
    wait_until("the rollout has updated only pod 2", || {
        tenant.sync_pod_statuses(&stateful_set, is_privileged);
        let status = tenant.editor.get(&stateful_set).unwrap()["status"].take();
        status["currentReplicas"] == 2 && status["updatedReplicas"] == 1
    });
    let first_pod = tenant.list_pods(&stateful_set).remove(0);
    tenant.editor.delete(&first_pod, "Background").unwrap();
    wait_until("pod 0 is replaced", || tenant.editor.get(&first_pod).is_some());
    assert!(is_privileged(&tenant.editor.get(&first_pod).unwrap()));
    tenant.wait_for_pods(&stateful_set, |pod| !is_privileged(pod));
}

/// An earlier webhook applies the JSON patch of `operation`, `path` and `value` to every new pod.
fn replaces_mutated_pods(tenant: &Tenant, operation: &str, path: &str, value: Value) {
    let stateful_set = start_stateful_set_without_partition(tenant);
    tenant.wait_for_policy();

    let name = format!("a-{operation}");
    let _webhook = tenant.start_pod_mutator(&name, json!([{"op": operation, "path": path, "value": value}]));
    for pod in tenant.assert_replaces_pods(&stateful_set) {
        assert!(pod["spec"]["containers"].to_string().contains(MIRROR_IMAGE), "{pod}");
    }
    tenant.restart_workload(&stateful_set).unwrap();
    tenant.wait_for_pods(&stateful_set, |pod| is_privileged(pod) && is_restarted(pod));
}

fn denies_partial_fix_of_paused_deployment(tenant: &Tenant) {
    let deployment = tenant.start_violator("Deployment");
    tenant.editor.patch(&deployment, "", json!({"spec": {"paused": true, "replicas": 0}})).unwrap();
    tenant.wait_for_pods(&deployment, is_privileged);
    tenant.wait_for_policy();

    let fix = |stored: &Value| set_template_field(stored, "/spec/containers/0/securityContext", json!({}));
    assert_api_denied(tenant.edit_workload(&deployment, fix), "existingWorkloads spec.paused");
    tenant.edit_workload(&deployment, |stored| fix(stored).with("/spec/paused", false)).unwrap();
    tenant.scale_workload(&deployment, 2).unwrap();
    tenant.wait_for_pods(&deployment, |pod| !is_privileged(pod));
}

/// The API server copies the pod-level limits to the requests of a pod, but not of a template.
fn replaces_pods_with_pod_level_limits(tenant: &Tenant) {
    let build_deployment = |name| {
        let limits = json!({"cpu": "8", "memory": "16Gi"});
        set_template_field(&tenant.build_compliant_workload("Deployment", name), "/spec/resources/limits", limits)
    };
    let deployment = tenant.start_workload(&build_deployment("old"));
    tenant.wait_for_policy();

    tenant.delete_pods(&deployment);
    tenant.wait_for_pods(&deployment, |pod| pod["spec"]["resources"]["requests"]["cpu"] == "8");
    let violation = "fields/pod-resource-maximums spec.resources.limits.cpu";
    assert_api_denied(tenant.editor.try_create(&build_deployment("new")), violation);
}

fn replaces_pods_with_controller_fields(tenant: &Tenant) {
    let workloads = ["Deployment", "DaemonSet", "StatefulSet", "Job"]
        .map(|kind| tenant.start_workload(&tenant.build_compliant_workload(kind, &kind.to_lowercase())));
    tenant.wait_for_policy();

    for workload in &workloads {
        tenant.delete_pods(workload);
        tenant.wait_for_pods(workload, |_| true);
    }
    // Each pod of a StatefulSet gets a hostname, so a new one would get no pods.
    let stateful_set = tenant.build_compliant_workload("StatefulSet", "new");
    assert_api_denied(tenant.editor.try_create(&stateful_set), "fields/hostname spec.hostname");
    tenant.start_workload(&tenant.build_compliant_workload("DaemonSet", "new"));
}

/// The API server defaults `backoffLimit` to 6 in a Job, but not in a CronJob.
fn runs_cron_job_under_rule_on_job_default(tenant: &Tenant) {
    let cron_job = tenant.start_workload(&tenant.build_compliant_workload("CronJob", "old"));
    tenant.wait_for_policy();

    tenant.trigger_cron_job(&cron_job);
    tenant.wait_for_pods(&cron_job, |_| true);
    let new_cron_job = tenant.build_compliant_workload("CronJob", "new");
    assert_api_denied(tenant.editor.try_create(&new_cron_job), "fields/retries spec.backoffLimit");
}

fn denies_job_that_claims_age_of_cron_job(tenant: &Tenant) {
    let cron_job = tenant.start_workload(&tenant.build_compliant_workload("CronJob", "old"));
    tenant.wait_for_policy();

    let unrelated_job = tenant.build_compliant_workload("Job", "unrelated");
    let unrelated_job = set_template_field(&unrelated_job, "/spec/containers/0/command", json!(["sh"]));
    let claiming_job = set_controller_owner(&unrelated_job, &cron_job);
    assert_api_denied(tenant.editor.try_create(&claiming_job), "existingWorkloads metadata.ownerReferences");
    tenant.wait_for_pods(&tenant.editor.create(&unrelated_job), has_defaults);
    tenant.wait_for_pods(&tenant.editor.create(&build_job_from_cron_job(&cron_job, "run")), |pod| !has_defaults(pod));
}
