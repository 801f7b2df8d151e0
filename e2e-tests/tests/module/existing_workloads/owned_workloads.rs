//! ReplicaSets of a Deployment and Jobs of a CronJob.

use super::*;

fn build_children() -> [(Value, Value); 2] {
    let [deployment, cron_job] = ["Deployment", "CronJob"].map(build_violator);
    let job = add_server_fields(&build_job_from_cron_job(&cron_job, "run"), OLD_TIMESTAMP);
    [(build_stored_revision(&deployment, OLD_TIMESTAMP), deployment), (job, cron_job)]
}

#[test]
fn skips_pod_rules_only_for_owners_controller() {
    let settings = build_settings(json!({}));
    for (child, parent) in build_children() {
        validate_with_objects(&[&parent], &build_controller_request(&child), &settings).assert_unchanged();

        let changed = set_template_field(&child, "/spec/containers/0/command", json!(["sh"]));
        let other_controller_request = set_controller_user(build_create_request(&changed), "ReplicaSet");
        for request in
            [build_create_request(&changed), other_controller_request, build_update_request(&child, &changed)]
        {
            assert_denied(&validate_with_objects(&[&parent, &child], &request, &settings), &VIOLATIONS);
        }
    }
}

#[test]
fn ratchets_manual_job_only_for_live_cron_job() {
    let (cron_job, settings) = (build_violator("CronJob"), build_settings(json!({})));
    let request = build_create_request(&build_job_from_cron_job(&cron_job, "run"));
    assert_ratcheted(&validate_with_objects(&[&cron_job], &request, &settings), &VIOLATIONS);
    for stored in [
        (&cron_job).with_deletion_timestamp(),
        (&cron_job).with("/metadata/uid", "other"),
        (&cron_job).with("/metadata/name", "other"),
    ] {
        assert_denied(&validate_with_objects(&[&stored], &request, &settings), &VIOLATIONS);
    }
}

#[test]
fn denies_manual_job_with_any_template_change() {
    let (cron_job, settings) = (build_violator("CronJob"), build_settings(json!({})));
    for (pointer, value) in [
        ("/spec/containers/0/env", json!([{"name": "LD_PRELOAD", "value": "/logs/a.so"}])),
        ("/spec/serviceAccountName", json!("admin")),
        ("/metadata/annotations/inject", json!("true")),
    ] {
        let job = set_template_field(&build_job_from_cron_job(&cron_job, "run"), pointer, value);
        assert_denied(&validate_with_objects(&[&cron_job], &build_create_request(&job), &settings), &VIOLATIONS);
    }
}

#[test]
fn scales_revision_up_from_zero_only_if_deployment_has_violation() {
    let (deployment, settings) = (build_violator("Deployment"), build_settings(json!({})));
    let fixed = set_template_field(&deployment, "/spec/containers/0/securityContext", json!({}));
    let revision = build_stored_revision(&deployment, OLD_TIMESTAMP).with("/spec/replicas", 0);
    let update_request = build_update_request(&revision, &(&revision).with("/spec/replicas", 1));
    let controller_request = set_controller_user(update_request.clone(), "Deployment");
    for request in [update_request, controller_request, build_scale_request(&revision, 1)] {
        validate_with_objects(&[&revision, &deployment], &request, &settings).assert_unchanged();
        for parent in [&fixed, &(&deployment).with("/metadata/uid", "other")] {
            let response = validate_with_objects(&[&revision, parent], &request, &settings);
            assert_eq!(response.code, Some(403), "{request}");
            assert_reports_violation(&response.message, "podSecurity/privileged spec.template.spec.containers[0]");
        }
    }
}

#[test]
fn scales_down_revision_and_scales_plain_replica_set_freely() {
    let settings = build_settings(json!({}));
    let orphan =
        build_stored_revision(&build_violator("Deployment"), OLD_TIMESTAMP).without("/metadata/ownerReferences");
    let stopped_plain = build_violator("ReplicaSet").with("/spec/replicas", 0);
    for (replica_set, replica_count) in [(&orphan, 1), (&orphan, 0), (&stopped_plain, 1)] {
        let scaled = replica_set.with("/spec/replicas", replica_count);
        for request in [build_update_request(replica_set, &scaled), build_scale_request(replica_set, replica_count)] {
            validate_with_objects(&[replica_set], &request, &settings).assert_unchanged();
        }
    }
}

#[test]
fn denies_adoption_of_newer_violator_by_old_workload() {
    let settings = build_settings(json!({"createdBefore": CUTOFF_TIMESTAMP}));
    for (child, parent) in build_children() {
        let newer = add_server_fields(&child, NEW_TIMESTAMP).without("/metadata/ownerReferences");
        let newer = set_template_field(&newer, "/spec/containers/0/command", json!(["sh"]));
        let request = build_update_request(&newer, &set_controller_owner(&newer, &parent));
        for request in [set_controller_user(request.clone(), get_kind(&parent)), request] {
            assert_denied(&validate_with_objects(&[&parent, &newer], &request, &settings), &VIOLATIONS);
        }
    }
}

#[test]
fn denies_adoption_through_second_owner_reference() {
    let settings = build_settings(json!({"createdBefore": CUTOFF_TIMESTAMP}));
    let old_cron_job = build_stored_workload("CronJob", &build_pod().with("/metadata/name", "old"));
    let new_cron_job = add_server_fields(&build_violator("CronJob"), NEW_TIMESTAMP);
    let job = add_server_fields(&build_job_from_cron_job(&new_cron_job, "run"), NEW_TIMESTAMP);
    // Removing the first reference afterwards would be cleanup, which always passes.
    let reference = set_controller_owner(&job, &old_cron_job)["metadata"]["ownerReferences"][0].take();
    let request =
        build_update_request(&job, &(&job).with("/metadata/ownerReferences/-", reference.without("/controller")));
    assert_denied(&validate_with_objects(&[&old_cron_job, &new_cron_job], &request, &settings), &VIOLATIONS);
}

#[test]
fn accepts_readoption_of_restarted_revision() {
    let (deployment, settings) =
        (build_violator("Deployment"), build_settings(json!({"createdBefore": CUTOFF_TIMESTAMP})));
    let revision = build_stored_revision(&restart_workload(&deployment, NEW_TIMESTAMP), NEW_TIMESTAMP);
    let request = build_update_request(&(&revision).without("/metadata/ownerReferences"), &revision);
    validate_with_objects(&[&deployment], &set_controller_user(request, "Deployment"), &settings).assert_unchanged();
}

#[test]
fn denies_scale_up_of_revision_if_deployment_is_only_exempt() {
    let deployment = build_violator("Deployment");
    let revision = build_stored_revision(&deployment, OLD_TIMESTAMP).with("/spec/replicas", 0);
    let deployment = set_template_field(&deployment, "/spec/containers/0/image", "quay.io/acme/agent:1");
    let settings = build_settings(json!({})).with("/exemptions/-/images/-", "quay.io/acme/agent:1");
    let request = build_update_request(&revision, &(&revision).with("/spec/replicas", 1));
    assert_denied(&validate_with_objects(&[&revision, &deployment], &request, &settings), &[PRIVILEGED]);
}
