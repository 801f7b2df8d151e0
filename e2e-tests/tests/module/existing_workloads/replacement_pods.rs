//! The conditions under which a new pod's violation is ratcheted.

use super::*;

const OWNER_KINDS: [&str; 5] = ["ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job"];

#[test]
fn ratchets_pod_of_each_controller_with_warning_and_one_lookup() {
    for kind in OWNER_KINDS {
        let owner = build_violator(kind);
        let request = build_controller_request(&build_owned_pod(&owner));
        for request in [request.clone(), request.with("/userInfo/username", "system:kube-controller-manager")] {
            let cluster = FakeCluster::from_objects([owner.clone()]);
            let (response, calls) = validate_with_cluster(cluster, &request, &build_settings(json!({})));
            assert_ratcheted(&response, &VIOLATIONS);
            response.assert_message_contains("podSecurity/privileged");
            assert!(matches!(&calls[..], [HostCall::GetResource { kind: read_kind, .. }] if read_kind == kind));
        }
    }
}

#[test]
fn denies_replacement_pod_unless_enabled() {
    let request = build_controller_request(&build_owned_pod(&build_violator("DaemonSet")));
    for settings in [json!({}), json!({"existingWorkloads": false})] {
        assert_denied(&validate_request(&request, &settings), &VIOLATIONS);
    }
}

#[test]
fn denies_pod_from_any_other_user_without_lookup() {
    let request = build_create_request(&build_owned_pod(&build_violator("ReplicaSet")));
    for username in [
        "dev",
        "system:serviceaccount:demo:replicaset-controller",
        "system:serviceaccount:kube-system:job-controller",
        "system:serviceaccount:kube-system:replicaset-controller-2",
    ] {
        let request = (&request).with("/userInfo/username", username);
        assert_denied(&validate_request(&request, &build_settings(json!({}))), &VIOLATIONS);
    }
}

#[test]
fn denies_pod_without_built_in_controller_reference() {
    let pod = build_owned_pod(&build_violator("ReplicaSet"));
    for pod in [
        (&pod).without("/metadata/ownerReferences"),
        (&pod).with("/metadata/ownerReferences/0/controller", false),
        (&pod).with("/metadata/ownerReferences/0/apiVersion", "example.com/v1"),
    ] {
        let request = set_controller_user(build_create_request(&pod), "ReplicaSet");
        assert_denied(&validate_request(&request, &build_settings(json!({}))), &VIOLATIONS);
    }
}

#[test]
fn denies_pod_of_missing_recreated_or_terminating_owner() {
    let owner = build_violator("DaemonSet");
    let request = build_controller_request(&build_owned_pod(&owner));
    for stored in [
        (&owner).with("/metadata/name", "other"),
        (&owner).with("/metadata/namespace", "other"),
        (&owner).with("/metadata/uid", "other"),
        (&owner).with_deletion_timestamp(),
    ] {
        assert_denied(&validate_with_objects(&[&stored], &request, &build_settings(json!({}))), &VIOLATIONS);
    }
}

#[test]
fn denies_violation_that_owner_lacks() {
    let owner = build_violator("DaemonSet");
    let sidecar = build_container("sidecar").with("/securityContext/privileged", true);
    for (pointer, value, violation) in [
        ("/spec/hostPID", json!(true), HOST_PID),
        ("/spec/volumes/0/hostPath/path", json!("/"), HOST_PATH),
        ("/spec/containers/-", sidecar, "podSecurity/privileged spec.containers[2].securityContext.privileged"),
    ] {
        let request = build_controller_request(&build_owned_pod(&owner).with(pointer, value));
        assert_denied(&validate_with_objects(&[&owner], &request, &build_settings(json!({}))), &[violation]);
    }
}

#[test]
fn denies_injected_container_if_owner_is_only_exempt() {
    let exemption = json!({"images": ["registry.example.com/app:1"], "rules": ["podSecurity/hostNamespaces"]});
    let owner = build_stored_workload("DaemonSet", &build_pod().with("/spec/hostPID", true));
    let sidecar = build_container("sidecar").with("/image", "registry.example.com/other:1");
    let request = build_controller_request(&build_owned_pod(&owner).with("/spec/containers/-", sidecar));
    for action in ["allow", "warn"] {
        let settings = build_settings(json!({})).with("/exemptions/-", (&exemption).with("/action", action));
        assert_denied(&validate_with_objects(&[&owner], &request, &settings), &[HOST_PID]);
    }
}

#[test]
fn ratchets_app_armor_field_that_api_server_copies_from_annotation() {
    let annotation = "container.apparmor.security.beta.kubernetes.io/app";
    let owner = build_stored_workload("DaemonSet", &build_pod().with_annotation(annotation, "unconfined"));
    let context = json!({"appArmorProfile": {"type": "Unconfined"}});
    let pod = build_owned_pod(&owner).with_security_context(context.clone());
    let validate =
        |pod: &Value| validate_with_objects(&[&owner], &build_controller_request(pod), &build_settings(json!({})));
    assert_eq!(validate(&pod).assert_unchanged().get_annotation_entries("tolerated").len(), 2);

    let injected = pod.with("/spec/containers/-", build_container("sidecar").with("/securityContext", context));
    assert_denied(
        &validate(&injected),
        &["podSecurity/appArmorProfile spec.containers[1].securityContext.appArmorProfile.type"],
    );
}

#[test]
fn ratchets_pod_from_listed_controller_user() {
    let owner = build_violator("DaemonSet");
    let request = set_user(&build_create_request(&build_owned_pod(&owner)), "aksService");
    assert_denied(&validate_with_objects(&[&owner], &request, &build_settings(json!({}))), &VIOLATIONS);
    let settings = build_settings(json!({"controllerUsers": ["aksService"]}));
    assert_ratcheted(&validate_with_objects(&[&owner], &request, &settings), &VIOLATIONS);
}

#[test]
fn matches_violations_after_injection_shifts_indices() {
    let owner = build_violator("DaemonSet");
    let mut pod = build_owned_pod(&owner);
    pod["spec"]["containers"].as_array_mut().unwrap().insert(0, build_container("proxy"));
    pod["spec"]["volumes"].as_array_mut().unwrap().insert(0, json!({"name": "proxy", "emptyDir": {}}));
    assert_ratcheted(
        &validate_with_objects(&[&owner], &build_controller_request(&pod), &build_settings(json!({}))),
        &[&PRIVILEGED.replace("[0]", "[1]"), &HOST_PATH.replace("[0]", "[1]")],
    );
}

#[test]
fn denies_field_violation_that_was_never_validated_on_owner() {
    let owner = build_stored_workload("DaemonSet", &build_pod().with("/spec/priorityClassName", "high"));
    let rule = json!({"name": "priority", "kinds": ["Pod"], "path": "spec.priorityClassName", "noneOf": ["high"]});
    let response = validate_replacement_pod(&[&owner], &build_settings(json!({})).with("/fields/-", rule));
    assert_denied(&response, &["fields/priority spec.priorityClassName"]);
}

#[test]
fn ratchets_every_pod_rule_except_denied_images() {
    let owner = build_stored_workload("DaemonSet", &build_pod());
    let settings = build_settings(json!({}));
    let response = validate_replacement_pod(&[&owner], &(&settings).with("/images/allow/-", "quay.io/*"));
    assert_ratcheted(&response, &["images/allow spec.containers[0].image"]);

    let settings = settings.with("/images/deny/-", "registry.example.com/app:1");
    let violation = ["images/deny spec.containers[0].image"];
    assert_denied(&validate_replacement_pod(&[&owner], &settings), &violation);
    assert_denied(&validate_update(&owner, &restart_workload(&owner, NEW_TIMESTAMP), &settings), &violation);
}

#[test]
fn makes_no_lookup_for_compliant_pod() {
    for options in [json!({}), json!({"createdBefore": CUTOFF_TIMESTAMP})] {
        for kind in OWNER_KINDS {
            let request = build_controller_request(&build_owned_pod(&build_stored_workload(kind, &build_pod())));
            let response = validate_request(&request, &json!({"existingWorkloads": options}));
            response.assert_patched(&[POD_SECCOMP, NO_ESCALATION]);
        }
    }
}

#[test]
fn reports_violations_to_audit_scanner() {
    let owner = build_violator("DaemonSet");
    for object in [build_owned_pod(&owner), owner] {
        assert_denied(&validate_request(&build_audit_request(&object), &build_settings(json!({}))), &VIOLATIONS);
    }
}

#[test]
fn names_cause_of_failed_lookup_for_pod_and_restart() {
    let owner = build_violator("DaemonSet");
    for (host_error, expected_text) in [
        (
            "Policy has not been granted access to Kubernetes apps/v1/DaemonSet resources.",
            "{apiVersion: apps/v1, kind: DaemonSet} in contextAwareResources",
        ),
        ("daemonsets.apps \"web\" is forbidden: User cannot get resource", "RBAC rule to get DaemonSet"),
        ("connection refused", "connection refused"),
    ] {
        for request in [
            build_controller_request(&build_owned_pod(&owner)),
            build_update_request(&owner, &restart_workload(&owner, NEW_TIMESTAMP)),
        ] {
            let cluster = FakeCluster::from_error(host_error);
            let (response, _) = validate_with_cluster(cluster, &request, &build_settings(json!({})));
            assert_denied(response.assert_message_contains(expected_text), &VIOLATIONS);
        }
    }
}
