//! Operations on a violator that predates the policy, each through to running pods.

use super::Case;
use super::tenant::{CRASHING_IMAGE, Tenant, fix_violations, has_defaults, is_privileged, is_restarted};
use crate::prelude::*;

pub const CASES: &[Case] = &[
    ("drain", replaces_deleted_pods),
    ("cron-job", runs_cron_job_on_schedule_and_on_demand),
    ("partition", replaces_stateful_set_pods_under_partition),
    ("scale", scales_up),
    ("deployment-rollout", |tenant| rolls_out_template_changes(tenant, "Deployment")),
    ("daemon-set-rollout", |tenant| rolls_out_template_changes(tenant, "DaemonSet")),
    ("stateful-set-rollout", |tenant| rolls_out_template_changes(tenant, "StatefulSet")),
    ("stuck-rollout", replaces_old_revision_pods_during_stuck_rollout),
];

fn replaces_deleted_pods(tenant: &Tenant) {
    let kinds = ["Deployment", "DaemonSet", "StatefulSet", "ReplicationController", "ReplicaSet"];
    let workloads = kinds.map(|kind| tenant.start_violator(kind));
    tenant.wait_for_policy();
    for workload in &workloads {
        assert!(!tenant.assert_replaces_pods(workload).iter().any(has_defaults));
    }
}

fn runs_cron_job_on_schedule_and_on_demand(tenant: &Tenant) {
    let scheduled = tenant.start_violator("CronJob");
    let manual = tenant.start_workload(&tenant.build_violator("CronJob", "manual"));
    tenant.wait_for_policy();

    tenant.trigger_cron_job(&scheduled);
    tenant.wait_for_pods(&scheduled, is_privileged);
    tenant.assert_replaces_pods(&scheduled);

    let job = build_job_from_cron_job(&manual, "run").with_annotation("cronjob.kubernetes.io/instantiate", "manual");
    tenant.wait_for_pods(&tenant.editor.create(&job), is_privileged);
}

fn replaces_stateful_set_pods_under_partition(tenant: &Tenant) {
    let stateful_set = tenant.build_violator("StatefulSet", "database");
    let stateful_set = tenant.start_workload(&stateful_set.with("/spec/updateStrategy/rollingUpdate/partition", 1));
    tenant.wait_for_policy();

    tenant.restart_workload(&stateful_set).unwrap();
    let has_expected_revision = |pod: &Value| is_restarted(pod) == (get_name(pod) == "database-1");
    tenant.wait_for_pods(&stateful_set, has_expected_revision);
    assert!(tenant.assert_replaces_pods(&stateful_set).iter().all(has_expected_revision));
}

fn scales_up(tenant: &Tenant) {
    let workloads = ["Deployment", "StatefulSet", "ReplicationController"].map(|kind| tenant.start_violator(kind));
    tenant.wait_for_policy();
    for workload in &workloads {
        for replica_count in [3, 0, 1] {
            tenant.scale_workload(workload, replica_count).unwrap();
            tenant.wait_for_pods(workload, is_privileged);
        }
    }
}

/// A restart, a change of resources, and a fix of one of the two violations.
fn rolls_out_template_changes(tenant: &Tenant, kind: &str) {
    let workload = tenant.start_violator(kind);
    tenant.wait_for_policy();

    tenant.restart_workload(&workload).unwrap();
    tenant.wait_for_pods(&workload, |pod| is_privileged(pod) && is_restarted(pod));

    tenant.edit_template(&workload, "/spec/containers/0/resources/limits/cpu", json!("2")).unwrap();
    tenant.wait_for_pods(&workload, |pod| pod["spec"]["containers"][0]["resources"]["limits"]["cpu"] == "2");

    tenant.edit_template(&workload, "/spec/containers/0/securityContext", json!({})).unwrap();
    tenant.wait_for_pods(&workload, |pod| !is_privileged(pod) && pod["spec"]["volumes"][0]["hostPath"].is_object());
}

fn replaces_old_revision_pods_during_stuck_rollout(tenant: &Tenant) {
    let deployment = tenant.start_violator("Deployment");
    tenant.wait_for_policy();

    let fix = |stored: &Value| set_template_field(&fix_violations(stored), "/spec/containers/0/image", CRASHING_IMAGE);
    tenant.edit_workload(&deployment, fix).unwrap();
    wait_until("the fixed revision has a pod", || !tenant.list_pods(&deployment).iter().all(is_privileged));
    tenant.assert_replaces_pods(&deployment);
}
