//! An exemption that names a workload also covers what its controllers create.

use super::*;

fn build_named_settings(kind: &str) -> Value {
    json!({"podDefaults": false, "exemptions": [{"namespaces": ["demo"], "kinds": [kind], "names": ["web"]}]})
}

#[test]
fn exempts_pod_only_from_controller_of_named_workload() {
    let (deployment, settings) = (build_violator("Deployment"), build_named_settings("Deployment.apps"));
    let revision = build_stored_revision(&deployment, NEW_TIMESTAMP);
    let response = validate_replacement_pod(&[&revision, &deployment], &settings);
    assert_annotation_lists(response.assert_unchanged(), "exempt", &VIOLATIONS);

    assert_denied(&validate_request(&build_create_request(&build_owned_pod(&revision)), &settings), &VIOLATIONS);
    assert_denied(&validate_request(&build_create_request(&revision), &settings), &VIOLATIONS);
    assert_denied(
        &validate_replacement_pod(&[&revision, &(&deployment).with("/metadata/uid", "other")], &settings),
        &VIOLATIONS,
    );
    let request = build_controller_request(&build_owned_pod(&revision));
    let (response, _) = validate_with_cluster(FakeCluster::from_error("connection refused"), &request, &settings);
    assert_denied(
        response.assert_message_contains("some exemptions were not applied: cannot read ReplicaSet.apps"),
        &VIOLATIONS,
    );

    let audit =
        validate_with_objects(&[&revision, &deployment], &build_audit_request(&build_owned_pod(&revision)), &settings);
    assert_annotation_lists(&audit, "exempt", &VIOLATIONS);
}

#[test]
fn reads_workload_only_if_entry_can_lift_violation_or_default() {
    let owner = build_stored_workload("DaemonSet", &build_pod());
    let settings = build_named_settings("DaemonSet.apps").without("/podDefaults");
    validate_replacement_pod(&[&owner], &settings).assert_unchanged();
    let request = build_controller_request(&build_owned_pod(&owner));
    validate_request(&request, &settings.with("/exemptions/0/rules/-", "podSecurity"))
        .assert_patched(&[POD_SECCOMP, NO_ESCALATION]);
}

#[test]
fn starts_revision_and_manual_job_of_named_workload() {
    let [deployment, cron_job] = ["Deployment", "CronJob"].map(build_violator);
    let revision = build_stored_revision(&deployment, NEW_TIMESTAMP).with("/spec/replicas", 0);
    let request =
        set_controller_user(build_update_request(&revision, &(&revision).with("/spec/replicas", 1)), "Deployment");
    let settings = build_named_settings("Deployment.apps").with("/existingWorkloads", json!({}));
    validate_with_objects(&[&deployment], &request, &settings).assert_unchanged();

    let settings = settings.with("/exemptions/0/kinds/0", "CronJob.batch");
    let job = build_job_from_cron_job(&cron_job, "run");
    assert_ratcheted(&validate_with_objects(&[&cron_job], &build_create_request(&job), &settings), &VIOLATIONS);
    let changed = set_template_field(&job, "/spec/containers/0/command", json!(["sh"]));
    assert_denied(&validate_with_objects(&[&cron_job], &build_create_request(&changed), &settings), &VIOLATIONS);
}

#[test]
fn applies_config_map_entry_to_pods_and_marks_it_overdue_after_expiry() {
    let settings = build_settings(json!({}))
        .with("/exemptionsFrom", json!({"namespace": "exemptions", "rules": ["podSecurity/privileged"]}));
    let owner = build_stored_workload("DaemonSet", &build_privileged_pod());
    let build_config_map = |expires: &str| {
        let text = format!("- {{kinds: [DaemonSet.apps], names: [web], expires: {expires}}}");
        build_object("v1", "ConfigMap", "demo").with("/metadata/namespace", "exemptions").with("/data/entries", text)
    };
    let response = validate_replacement_pod(&[&owner, &build_config_map("2999-01-01")], &settings);
    assert_annotation_lists(&response, "exempt", &[PRIVILEGED]);

    let expired = build_config_map("2020-01-01");
    assert_annotation_lists(
        validate_replacement_pod(&[&owner, &expired], &settings).assert_unchanged(),
        "overdue",
        &[PRIVILEGED],
    );
    let request =
        build_update_request(&owner, &set_template_field(&owner, "/spec/containers/0/resources/limits/cpu", "1"));
    assert_denied(
        validate_with_objects(&[&expired], &request, &settings).assert_message_contains("overdue"),
        &[PRIVILEGED],
    );
}
