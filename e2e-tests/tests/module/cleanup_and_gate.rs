use crate::prelude::*;

fn get_gate_reason(request: &Value, pass: &[&str]) -> String {
    let response = validate_request(request, &json!({"mode": "gate", "gate": {"pass": pass}}));
    assert!(response.patch.is_empty());
    assert_eq!(response.accepted, response.get_annotation("outcome") == "skipped");
    response.get_annotation("reason").to_owned()
}

#[test]
fn skips_cleanup_before_parsing_settings() {
    let invalid_settings = json!({"mode": 7});
    validate_request(&load_recorded_request("pod-finalizer-remove-put"), &invalid_settings).assert_skipped("cleanup");
    assert_eq!(
        validate_request(&load_recorded_request("pod-create-minimal"), &invalid_settings)
            .assert_message_contains("mode")
            .code,
        Some(400)
    );
}

#[test]
fn treats_put_without_server_managed_fields_as_cleanup() {
    let request = load_recorded_request("pod-finalizer-remove-put-bare").with("/object/metadata/labels/a", "b");
    validate_request(&request, DEFAULTS).assert_skipped("cleanup");
}

#[test]
fn ignores_order_of_remaining_finalizers() {
    let with_finalizers = |names: &[&str]| build_pod().with("/metadata/finalizers", names);
    validate_request(
        &build_update_request(&with_finalizers(&["c", "b", "a"]), &with_finalizers(&["a", "c"])),
        DEFAULTS,
    )
    .assert_skipped("cleanup");
    assert_eq!(
        get_gate_reason(&build_update_request(&with_finalizers(&["a", "b"]), &with_finalizers(&["c"])), &[]),
        ""
    );
}

#[test]
fn ignores_only_injected_tolerations() {
    let request = load_recorded_request("pod-finalizer-remove-tolerations-injected");
    assert_eq!(get_gate_reason(&request, &[]), "cleanup");
    // Another value of the API server's flag is accepted only beside a removal.
    let with_other_flag = (&request).with("/object/spec/tolerations/1/tolerationSeconds", 60);
    assert_eq!(get_gate_reason(&with_other_flag, &[]), "cleanup");
    assert_eq!(get_gate_reason(&with_other_flag.without("/oldObject/metadata/finalizers"), &[]), "");
    for (field, value) in [("effect", json!("NoSchedule")), ("key", json!("other")), ("value", json!("x"))] {
        assert_eq!(get_gate_reason(&(&request).with(&format!("/object/spec/tolerations/1/{field}"), value), &[]), "");
    }
    assert_eq!(get_gate_reason(&request.with("/object/spec/hostPID", true), &[]), "");
}

#[test]
fn compares_status_only_on_status_subresource() {
    let old = build_pod().with_finalizer();
    let running = build_pod().with("/status/phase", "Running");
    assert_eq!(get_gate_reason(&build_update_request(&old, &running), &[]), "cleanup");
    assert_eq!(get_gate_reason(&build_subresource_request("status", &old, &build_pod()), &[]), "cleanup");
    assert_eq!(get_gate_reason(&build_subresource_request("status", &old, &running), &["metadata"]), "");
    assert_eq!(get_gate_reason(&build_subresource_request("resize", &old, &old), &["metadata"]), "");
}

#[test]
fn passes_scale_down_only_without_other_changes() {
    let request = load_recorded_request("replicaset-scale-down-by-deployment");
    assert_eq!(get_gate_reason(&request, &["scaleDown"]), "scale-down");
    assert_eq!(get_gate_reason(&request, &["metadata"]), "");
    assert_eq!(
        get_gate_reason(&(&request).with("/object/spec/template/spec/hostPID", true), &["scaleDown", "metadata"]),
        ""
    );
    assert_eq!(get_gate_reason(&(&request).with("/object/metadata/annotations/x", "y"), &["scaleDown"]), "");
    assert_eq!(
        get_gate_reason(&request.with("/object/metadata/annotations/x", "y"), &["scaleDown", "metadata"]),
        "scale-down"
    );
    assert_eq!(get_gate_reason(&load_recorded_request("deployment-update-replicas"), &["scaleDown"]), "");
}

#[test]
fn passes_metadata_change_when_configured() {
    assert_eq!(get_gate_reason(&load_recorded_request("deployment-update-label"), &["metadata"]), "metadata-only");
    assert_eq!(get_gate_reason(&load_recorded_request("deployment-rollout-restart"), &["metadata"]), "");
}

#[test]
fn ignores_exemptions_in_gate_mode() {
    assert_eq!(
        get_gate_reason(&build_create_request(&build_pod().with("/metadata/namespace", "kube-system")), &[]),
        ""
    );
}
