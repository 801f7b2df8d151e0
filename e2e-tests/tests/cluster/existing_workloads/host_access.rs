//! The routes by which an editor could extend old host access, and what a cluster administrator may do instead.

use super::tenant::{NEW_IMAGE, Tenant, fix_violations, has_new_image, is_privileged};
use super::{Case, HOST_PATH, PRIVILEGED};
use crate::prelude::*;

pub const CASES: &[Case] = &[
    ("pending-pod", denies_toleration_on_pending_pod),
    ("job-placement", denies_placement_of_suspended_job),
    ("job-resume", denies_resume_of_job_after_cron_job_fix),
    ("detached-revision", denies_scale_up_of_detached_revision),
    ("partition", denies_partition_on_updated_stateful_set),
    ("volume-writer", denies_init_container_that_writes_mounted_volume),
    ("process-namespace", denies_sidecar_in_shared_process_namespace),
    ("hardening", lets_administrator_undo_hardening),
];

fn build_control_plane_toleration() -> Value {
    json!({"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"})
}

/// Builds a Deployment whose only violation is a hostPath.
fn build_host_path_deployment(tenant: &Tenant, name: &str) -> Value {
    tenant.build_violator("Deployment", name).without("/spec/template/spec/containers/0/securityContext")
}

fn denies_toleration_on_pending_pod(tenant: &Tenant) {
    let deployment = tenant.start_violator("Deployment");
    tenant.wait_for_policy();

    // No scheduler runs, so the new pod stays unscheduled.
    tenant.scale_workload(&deployment, 3).unwrap();
    wait_until("the Deployment has 3 pods", || tenant.list_pods(&deployment).len() == 3);
    let pod = tenant.list_pods(&deployment).into_iter().find(|pod| pod["status"]["phase"] == "Pending").unwrap();
    let add_toleration = |pod: &Value| pod.with("/spec/tolerations/-", build_control_plane_toleration());
    assert_api_denied(tenant.edit_workload(&pod, add_toleration), PRIVILEGED);
    tenant.editor.patch(&pod, "", build_label_patch()).unwrap();
    tenant.edit_as_administrator(&pod, add_toleration).unwrap();
}

fn create_suspended_job(tenant: &Tenant, cron_job: &Value, name: &str) -> Value {
    tenant.editor.create(&build_job_from_cron_job(cron_job, name).with("/spec/suspend", true))
}

fn resume_job(job: &Value) -> Value {
    job.with("/spec/suspend", false)
}

fn denies_placement_of_suspended_job(tenant: &Tenant) {
    let cron_job = tenant.start_violator("CronJob");
    tenant.wait_for_policy();

    let job = create_suspended_job(tenant, &cron_job, "run");
    let set_selector = |job: &Value| set_template_field(job, "/spec/nodeSelector/role", "control-plane");
    let add_toleration = |job: &Value| set_template_field(job, "/spec/tolerations/-", build_control_plane_toleration());
    let place_and_resume = |job: &Value| resume_job(&add_toleration(&set_selector(job)));
    assert_api_denied(tenant.edit_workload(&job, set_selector), PRIVILEGED);
    assert_api_denied(tenant.edit_workload(&job, add_toleration), PRIVILEGED);
    assert_api_denied(tenant.edit_workload(&job, place_and_resume), PRIVILEGED);

    tenant.edit_as_administrator(&job, place_and_resume).unwrap();
    tenant.wait_for_pods(&job, |pod| is_privileged(pod) && pod["spec"]["nodeSelector"]["role"] == "control-plane");
}

fn denies_resume_of_job_after_cron_job_fix(tenant: &Tenant) {
    let cron_job = tenant.start_violator("CronJob");
    tenant.wait_for_policy();

    let [resumed_job, stale_job] = ["resumed", "stale"].map(|name| create_suspended_job(tenant, &cron_job, name));
    tenant.edit_workload(&resumed_job, resume_job).unwrap();
    tenant.wait_for_pods(&resumed_job, is_privileged);

    tenant.edit_workload(&cron_job, fix_violations).unwrap();
    assert_api_denied(tenant.edit_workload(&stale_job, resume_job), PRIVILEGED);
    assert_api_denied(tenant.edit_as_administrator(&stale_job, resume_job), PRIVILEGED);
}

/// The superseded revision has the same violations as the current one, and an older image.
fn denies_scale_up_of_detached_revision(tenant: &Tenant) {
    let deployment = tenant.start_violator("Deployment");
    let other = tenant.start_workload(&set_new_image(&tenant.build_violator("Deployment", "other")));
    let revision = tenant.list_revisions(&deployment).remove(0);
    tenant.wait_for_policy();

    tenant.edit_as_administrator(&deployment, set_new_image).unwrap();
    tenant.wait_for_pods(&deployment, has_new_image);
    wait_until("the superseded revision has 0 replicas", || {
        tenant.editor.get(&revision).unwrap()["spec"]["replicas"] == 0
    });

    let remove_label = |stored: &Value| stored.without("/metadata/labels/app");
    let replace_owner = |stored: &Value| set_controller_owner(stored, &other).with("/metadata/labels/app", "other");
    let scale_up = |stored: Value| stored.with("/spec/replicas", 1);
    assert_api_denied(tenant.edit_workload(&revision, |stored| scale_up(remove_label(stored))), PRIVILEGED);
    assert_api_denied(tenant.edit_workload(&revision, |stored| scale_up(replace_owner(stored))), PRIVILEGED);

    // The same in two requests.
    tenant.edit_workload(&revision, replace_owner).unwrap();
    assert_api_denied(tenant.scale_workload(&revision, 1), PRIVILEGED);
    tenant.edit_workload(&revision, remove_label).unwrap();
    assert_api_denied(tenant.scale_workload(&revision, 1), PRIVILEGED);
}

fn set_new_image(workload: &Value) -> Value {
    set_template_field(workload, "/spec/containers/0/image", NEW_IMAGE)
}

fn denies_partition_on_updated_stateful_set(tenant: &Tenant) {
    let stateful_set = tenant.build_violator("StatefulSet", "database").with("/spec/updateStrategy/type", "OnDelete");
    let stateful_set = tenant.start_workload(&stateful_set);
    tenant.wait_for_policy();

    tenant.edit_as_administrator(&stateful_set, set_new_image).unwrap();
    // Under OnDelete, the controller never advances `currentRevision`.
    tenant.wait_for_status(&stateful_set, |status| status["currentRevision"] != status["updateRevision"]);
    assert!(tenant.assert_replaces_pods(&stateful_set).iter().all(has_new_image));

    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"partition": 5}});
    let set_partition = |stored: &Value| stored.with("/spec/updateStrategy", strategy.clone());
    assert_api_denied(tenant.edit_workload(&stateful_set, set_partition), PRIVILEGED);
    tenant.scale_workload(&stateful_set, 3).unwrap();
    tenant.wait_for_pods(&stateful_set, has_new_image);
    tenant.edit_as_administrator(&stateful_set, set_partition).unwrap();
}

fn denies_init_container_that_writes_mounted_volume(tenant: &Tenant) {
    let deployment = tenant.start_violator("Deployment");
    tenant.wait_for_policy();

    let replace_volume =
        |stored: &Value| set_template_field(stored, "/spec/volumes/0", json!({"name": "logs", "emptyDir": {}}));
    let writer = build_container("writer").with("/volumeMounts/-", json!({"name": "logs", "mountPath": "/output"}));
    let add_writer = |stored: &Value| set_template_field(stored, "/spec/initContainers/-", writer.clone());
    assert_api_denied(tenant.edit_workload(&deployment, |stored| add_writer(&replace_volume(stored))), PRIVILEGED);

    // The same in two requests.
    tenant.edit_workload(&deployment, replace_volume).unwrap();
    assert_api_denied(tenant.edit_workload(&deployment, add_writer), PRIVILEGED);
}

fn denies_sidecar_in_shared_process_namespace(tenant: &Tenant) {
    let share_namespace = |workload: &Value| set_template_field(workload, "/spec/shareProcessNamespace", true);
    let isolated = tenant.start_workload(&build_host_path_deployment(tenant, "isolated"));
    let shared = tenant.start_workload(&share_namespace(&build_host_path_deployment(tenant, "shared")));
    tenant.wait_for_policy();

    let add_sidecar = |stored: &Value| set_template_field(stored, "/spec/containers/-", build_container("sidecar"));
    assert_api_denied(tenant.edit_workload(&shared, add_sidecar), HOST_PATH);
    tenant.edit_workload(&isolated, add_sidecar).unwrap();
    assert_api_denied(tenant.edit_workload(&isolated, share_namespace), HOST_PATH);
}

fn lets_administrator_undo_hardening(tenant: &Tenant) {
    let deployment = tenant.start_workload(&build_host_path_deployment(tenant, "agent"));
    tenant.wait_for_policy();

    let requires_non_root = |pod: &Value| pod["spec"]["containers"][0]["securityContext"]["runAsNonRoot"] == true;
    tenant.edit_template(&deployment, "/spec/containers/0/securityContext/runAsNonRoot", json!(true)).unwrap();
    wait_until("the hardened revision has a pod", || tenant.list_pods(&deployment).iter().any(requires_non_root));

    let undo = |stored: &Value| stored.without("/spec/template/spec/containers/0/securityContext");
    assert_api_denied(tenant.edit_workload(&deployment, undo), HOST_PATH);
    tenant.edit_as_administrator(&deployment, undo).unwrap();
    wait_until("the hardened revision has no pod", || !tenant.list_pods(&deployment).iter().any(requires_non_root));
    tenant.delete_pods(&deployment);
    tenant.wait_for_pods(&deployment, |pod| !requires_non_root(pod));
}
