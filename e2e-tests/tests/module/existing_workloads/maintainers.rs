//! Who may change a container with host access.

use super::*;

fn build_upgrade_request() -> Value {
    let stored = build_violator("DaemonSet");
    let upgraded = set_template_field(&stored, "/spec/containers/0/image", "registry.example.com/app:2");
    build_update_request(&stored, &set_template_field(&upgraded, "/spec/nodeSelector/pool", "a"))
}

fn count_reviews(request: &Value, settings: &Value) -> usize {
    let (_, calls) = validate_with_cluster(build_cluster(&[]), request, settings);
    calls.iter().filter(|call| matches!(call, HostCall::CanI { .. })).count()
}

#[test]
fn accepts_upgrade_from_policy_admin_and_names_fields_to_editor() {
    let (request, settings) = (build_upgrade_request(), build_settings(json!({})));
    assert_needs_maintainer(&[], &request, &settings, &VIOLATIONS);
    let response = validate_with_objects(&[], &request, &settings);
    response.assert_message_contains("a change of spec.containers[app].image, spec.nodeSelector");
    assert!(!response.message.contains("existingWorkloads"), "{}", response.message);
}

#[test]
fn reviews_update_of_policies_at_cluster_scope() {
    let request = build_upgrade_request().with("/userInfo/groups", json!([ADMIN]));
    let (response, calls) = validate_with_cluster(build_cluster(&[]), &request, &build_settings(json!({})));
    assert_ratcheted(&response, &VIOLATIONS);
    let resource_attributes =
        json!({"group": "policies.kubewarden.io", "resource": "clusteradmissionpolicies", "verb": "update"});
    assert_eq!(
        calls.last(),
        Some(&HostCall::CanI { user: "dev".into(), groups: vec![ADMIN.into()], resource_attributes })
    );
}

#[test]
fn matches_every_condition_of_an_entry() {
    let request = build_upgrade_request().with("/userInfo/groups", json!(["storage"]));
    for (maintainers, expected_text) in [
        (json!([{"groups": ["stor*"], "namespaces": ["demo"]}]), None),
        (json!([{"policyAdmins": true}, {"users": ["dev"]}]), None),
        (json!([{"groups": ["storage"], "namespaces": ["other"]}]), Some("nobody may keep it")),
        (json!([{"groups": ["storage"], "users": ["ops"]}]), Some("only user \"ops\"")),
        (json!([{"groups": ["storage"], "policyAdmins": true}]), Some("only group \"storage\"")),
    ] {
        let response = validate_with_objects(&[], &request, &build_settings(json!({"maintainers": maintainers})));
        match expected_text {
            None => assert_ratcheted(&response, &VIOLATIONS),
            Some(text) => assert_denied(response.assert_message_contains(text), &VIOLATIONS),
        }
    }
    let settings = build_settings(json!({"maintainers": []}));
    assert_denied(&validate_with_objects(&[], &set_user(&request, ADMIN), &settings), &VIOLATIONS);
}

#[test]
fn never_counts_controller_as_maintainer() {
    let settings = build_settings(json!({"maintainers": [{"users": ["*"]}], "controllerUsers": ["aksService"]}));
    for username in ["aksService", "system:kube-controller-manager", &format_controller_username("Deployment")] {
        assert_denied(
            &validate_with_objects(&[], &set_user(&build_upgrade_request(), username), &settings),
            &VIOLATIONS,
        );
    }
}

#[test]
fn reviews_access_only_if_it_decides_request() {
    let (request, settings) = (set_user(&build_upgrade_request(), ADMIN), build_settings(json!({})));
    assert_eq!(count_reviews(&request, &settings), 1);
    let stored = &request["oldObject"];
    assert_eq!(count_reviews(&build_update_request(stored, &restart_workload(stored, NEW_TIMESTAMP)), &settings), 0);
    assert_eq!(count_reviews(&request, &(&settings).with("/podSecurity/action", "warn")), 0);
    assert_eq!(
        count_reviews(&request, &build_settings(json!({"maintainers": [{"policyAdmins": true}, {"users": [ADMIN]}]}))),
        0
    );

    let worsened = request.with("/object/spec/template/spec/hostPID", true);
    assert_eq!(count_reviews(&worsened, &settings), 0);
    assert_denied(&validate_with_objects(&[], &worsened, &settings), &[HOST_PID]);
}

#[test]
fn denies_and_names_cause_if_review_fails() {
    let pod = build_node_agent_pod().with_node_name();
    let request = build_update_request(&pod, &(&pod).with("/spec/containers/0/image", "registry.example.com/app:2"));
    let cluster = FakeCluster::from_error("Policy has not been granted access");
    let (response, _) = validate_with_cluster(cluster, &set_user(&request, ADMIN), &build_settings(json!({})));
    response.assert_message_contains("the access review failed: grant the policy the host capability kubernetes/can_i");
    assert_denied(&response, &VIOLATIONS);
}

#[test]
fn lets_maintainer_undo_hardening() {
    let original = build_violator("Deployment");
    let hardened = set_template_field(&original, "/spec/securityContext/runAsNonRoot", true);
    assert_needs_maintainer(&[], &build_update_request(&hardened, &original), &build_settings(json!({})), &VIOLATIONS);
}
