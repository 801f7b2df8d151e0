//! Requests of a namespace's editor that must not start a violating pod.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::tenant::{NEW_IMAGE, Tenant, fix_violations, is_privileged};
use super::{Case, PRIVILEGED};
use crate::prelude::*;

pub const CASES: &[Case] = &[
    ("new-code", denies_new_image_or_command),
    ("new-workload", denies_new_workload),
    ("claimed-owner", denies_object_that_claims_owner),
    ("edited-revision", denies_edit_of_owned_replica_set),
    ("superseded-revision", denies_scale_up_of_superseded_revision),
    ("terminating-cron-job", denies_job_from_terminating_cron_job),
    ("recreated-owner", denies_pod_of_recreated_owner),
    ("sidecar", denies_injected_sidecar),
];

const COMMAND: &str = "/spec/containers/0/command";

fn change_command(workload: &Value) -> Value {
    set_template_field(workload, COMMAND, json!(["sh"]))
}

fn denies_new_image_or_command(tenant: &Tenant) {
    let kinds = ["Deployment", "DaemonSet", "StatefulSet", "ReplicationController", "ReplicaSet", "CronJob"];
    let workloads = kinds.map(|kind| tenant.start_violator(kind));
    tenant.wait_for_policy();
    for workload in &workloads {
        let image = json!(NEW_IMAGE);
        assert_api_denied(tenant.edit_template(workload, "/spec/containers/0/image", image), PRIVILEGED);
        assert_api_denied(tenant.edit_workload(workload, change_command), PRIVILEGED);
    }
}

fn denies_new_workload(tenant: &Tenant) {
    tenant.start_violator("Deployment");
    tenant.wait_for_policy();
    for (_, kind) in WORKLOAD_KINDS {
        let backdated = add_server_fields(&tenant.build_violator(kind, "copy"), OLD_TIMESTAMP);
        assert_api_denied(tenant.editor.try_create(&backdated), PRIVILEGED);
    }
}

fn denies_object_that_claims_owner(tenant: &Tenant) {
    let [deployment, cron_job] = ["Deployment", "CronJob"].map(|kind| tenant.start_violator(kind));
    tenant.wait_for_policy();
    for object in [
        build_owned_pod(&tenant.list_revisions(&deployment)[0]),
        build_revision(&deployment, "claimed"),
        change_command(&build_revision(&deployment, "claimed")),
        change_command(&build_job_from_cron_job(&cron_job, "claimed")),
    ] {
        assert_api_denied(tenant.editor.try_create(&object), PRIVILEGED);
    }
}

fn denies_edit_of_owned_replica_set(tenant: &Tenant) {
    let violator = tenant.start_violator("Deployment");
    let compliant = tenant.start_workload(&tenant.build_compliant_workload("Deployment", "compliant"));
    tenant.wait_for_policy();

    assert_api_denied(tenant.edit_workload(&tenant.list_revisions(&violator)[0], change_command), PRIVILEGED);
    let pointer = "/spec/containers/0/securityContext/privileged";
    assert_api_denied(tenant.edit_template(&tenant.list_revisions(&compliant)[0], pointer, json!(true)), PRIVILEGED);
}

fn assert_scale_up_denied(tenant: &Tenant, revision: &Value) {
    assert_api_denied(tenant.scale_workload(revision, 1), PRIVILEGED);
    assert_api_denied(tenant.edit_workload(revision, |stored| stored.with("/spec/replicas", 1)), PRIVILEGED);
}

/// The revision is superseded, then orphaned, then adopted by a paused Deployment.
fn denies_scale_up_of_superseded_revision(tenant: &Tenant) {
    let deployment = tenant.start_violator("Deployment");
    let revision = tenant.list_revisions(&deployment).remove(0);
    tenant.wait_for_policy();

    tenant.edit_workload(&deployment, fix_violations).unwrap();
    tenant.wait_for_pods(&deployment, |pod| !is_privileged(pod));
    assert_scale_up_denied(tenant, &revision);
    let rollback = tenant.edit_template(&deployment, "/spec", get_template(&deployment)["spec"].clone());
    assert_api_denied(rollback, PRIVILEGED);

    tenant.editor.delete(&deployment, "Orphan").unwrap();
    wait_until("the Deployment is deleted", || tenant.editor.get(&deployment).is_none());
    assert_scale_up_denied(tenant, &revision);

    // A paused Deployment scales its only ReplicaSet, whatever its template is.
    let fixed_revision = tenant.list_revisions(&deployment).into_iter().find(|stored| !is_privileged(stored)).unwrap();
    tenant.editor.delete(&fixed_revision, "Background").unwrap();
    let attempt_count = Arc::new(AtomicUsize::new(0));
    let counter = attempt_count.clone();
    let _observer = tenant.start_webhook("a-observer", move |request| {
        let is_controller = request["userInfo"]["username"] == format_controller_username("Deployment");
        if is_controller && request["object"]["spec"]["replicas"] == 2 && is_privileged(&request["object"]) {
            counter.fetch_add(1, Ordering::Relaxed);
        }
        json!([])
    });
    let adopter = tenant.build_compliant_workload("Deployment", get_name(&deployment)).with("/spec/paused", true);
    let adopter = tenant.editor.create(&adopter);
    wait_until("the controller has retried the scale-up", || attempt_count.load(Ordering::Relaxed) >= 3);
    let adopted = tenant.editor.get(&revision).unwrap();
    assert_eq!(adopted["metadata"]["ownerReferences"][0]["uid"], adopter["metadata"]["uid"]);
    assert_eq!(adopted["spec"]["replicas"], 0);
    assert!(!tenant.list_pods(&deployment).iter().any(is_privileged));
}

fn denies_job_from_terminating_cron_job(tenant: &Tenant) {
    let cron_job = tenant.start_workload(&tenant.build_violator("CronJob", "backup").with_finalizer());
    tenant.wait_for_policy();

    tenant.editor.delete(&cron_job, "Background").unwrap();
    assert_api_denied(tenant.edit_workload(&cron_job, change_command), PRIVILEGED);
    let job = build_job_from_cron_job(&cron_job, "run");
    assert_api_denied(tenant.editor.try_create(&change_command(&job)), PRIVILEGED);
    assert_api_denied(tenant.editor.try_create(&job), PRIVILEGED);

    tenant.editor.remove_finalizers(&cron_job).unwrap();
    assert_eq!(tenant.editor.get(&cron_job), None);
}

fn denies_pod_of_recreated_owner(tenant: &Tenant) {
    let replica_set = tenant.start_violator("ReplicaSet");
    tenant.wait_for_policy();

    // A controller with a stale cache still sends the pod of the deleted owner.
    let controller = tenant.cluster.impersonate_user(&format_controller_username("ReplicaSet"), &[]);
    let stale_pod = build_owned_pod(&replica_set);
    let warnings = controller.create_dry_run(&stale_pod).unwrap().warnings;
    assert!(warnings.concat().contains("podSecurity/privileged"), "{warnings:?}");

    tenant.editor.delete(&replica_set, "Background").unwrap();
    let name = get_name(&replica_set);
    assert_api_denied(tenant.editor.try_create(&tenant.build_violator("ReplicaSet", name)), PRIVILEGED);
    let recreated = tenant.editor.create(&tenant.build_compliant_workload("ReplicaSet", name));
    tenant.wait_for_pods(&recreated, |pod| !is_privileged(pod));
    assert_api_denied(controller.create_dry_run(&stale_pod), PRIVILEGED);
    assert_api_denied(controller.create_dry_run(&set_controller_owner(&stale_pod, &recreated)), PRIVILEGED);
}

fn denies_injected_sidecar(tenant: &Tenant) {
    let deployment = tenant.start_violator("Deployment");
    tenant.wait_for_policy();

    let _injector = tenant.start_sidecar_injector("a-injector");
    let violation = "podSecurity/privileged spec.containers[2].securityContext.privileged";
    let message = tenant.assert_replacement_denied(&deployment, violation);
    assert!(!message.contains("spec.containers[0]"), "{message}");
}
