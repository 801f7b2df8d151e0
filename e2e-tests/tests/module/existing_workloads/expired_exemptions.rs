//! The violations that an expired exemption matches.

use super::*;

fn build_expired_settings() -> Value {
    let exemption = json!({"images": ["registry.example.com/app:1"], "expires": "2020-01-01"});
    build_settings(json!({})).with("/exemptions/-", exemption)
}

#[test]
fn replaces_and_restarts_overdue_pods_and_reports_them() {
    let (owner, settings) = (build_stored_workload("DaemonSet", &build_privileged_pod()), build_expired_settings());
    let restart = validate_update(&owner, &restart_workload(&owner, NEW_TIMESTAMP), &settings);
    for response in [validate_replacement_pod(&[&owner], &settings), restart] {
        assert_ratcheted(response.assert_message_contains("overdue"), &[PRIVILEGED]);
        assert_annotation_lists(&response, "overdue", &[PRIVILEGED]);
    }
}

#[test]
fn denies_any_other_template_change_that_keeps_overdue_violation() {
    let (owner, settings) = (build_stored_workload("DaemonSet", &build_privileged_pod()), build_expired_settings());
    for (pointer, value) in
        [("/spec/containers/0/resources/limits/cpu", "1"), ("/spec/containers/0/image", "registry.example.com/app:2")]
    {
        let request = set_user(&build_update_request(&owner, &set_template_field(&owner, pointer, value)), ADMIN);
        assert_denied(
            validate_with_objects(&[], &request, &settings).assert_message_contains("overdue"),
            &[PRIVILEGED],
        );
    }
    validate_update(&owner, &build_stored_workload("DaemonSet", &build_pod()), &settings).assert_unchanged();
}

#[test]
fn denies_pods_and_restart_on_expiry() {
    let owner = build_stored_workload("DaemonSet", &build_privileged_pod());
    let settings = build_expired_settings().with("/exemptions/0/onExpiry", "deny");
    assert_denied(validate_replacement_pod(&[&owner], &settings).assert_message_contains("it expired"), &[PRIVILEGED]);
    assert_denied(&validate_update(&owner, &restart_workload(&owner, NEW_TIMESTAMP), &settings), &[PRIVILEGED]);
    let error = POLICY.validate_settings(&settings.without("/exemptions/0/expires")).unwrap();
    assert!(error.unwrap().contains("exemptions[0].onExpiry"));
}
