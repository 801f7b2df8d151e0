//! A default is omitted where it contradicts the pod.

use crate::prelude::*;

fn build_os_affinity(terms: &[(&str, &str)]) -> Value {
    let build_term = |(operator, os): &(&str, &str)| json!({"matchExpressions": [{"key": "kubernetes.io/os", "operator": operator, "values": [os]}]});
    let terms: Vec<_> = terms.iter().map(build_term).collect();
    json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}})
}

#[test]
fn omits_linux_defaults_for_each_way_to_select_windows() {
    let host_process = json!({"windowsOptions": {"hostProcess": true}});
    for (pointer, value, is_windows) in [
        ("/spec/os/name", json!("windows"), true),
        ("/spec/nodeSelector", json!({"kubernetes.io/os": "windows"}), true),
        ("/spec/nodeSelector", json!({"beta.kubernetes.io/os": "windows"}), true),
        ("/spec/nodeSelector", json!({"node.kubernetes.io/windows-build": "10.0.20348"}), true),
        ("/spec/affinity", build_os_affinity(&[("In", "windows")]), true),
        ("/spec/affinity", build_os_affinity(&[("NotIn", "linux")]), true),
        ("/spec/securityContext", host_process.clone(), true),
        ("/spec/containers/0/securityContext", host_process, true),
        ("/spec/affinity", build_os_affinity(&[("In", "windows"), ("In", "linux")]), false),
        ("/spec/affinity", build_os_affinity(&[("NotIn", "windows")]), false),
    ] {
        let pod = build_pod().with(pointer, value);
        let response = validate_request(&build_create_request(&pod), &json!({"podSecurity": false}));
        let expected: &[&str] = if is_windows { &[] } else { &[POD_SECCOMP, NO_ESCALATION] };
        assert_eq!((response.accepted, &*response.get_annotation_entries("wrote")), (true, expected), "{pod}");
    }
}

#[test]
fn writes_user_defaults_only_to_containers_that_cannot_require_root() {
    let settings = json!({"podSecurity": false, "podDefaults": {"runAsUser": 65534, "runAsNonRoot": true}});
    for (context, user_path) in [
        (json!({"privileged": true}), "spec.containers[1]"),
        (json!({"runAsNonRoot": false}), "spec.containers[1]"),
        // A container that sets the field does not inherit it from the pod level.
        (json!({"runAsUser": 0}), "spec"),
    ] {
        let pod = build_pod().with_security_context(context).with("/spec/containers/-", build_container("sidecar"));
        validate_request(&build_create_request(&pod), &settings).assert_patched(&[
            "podDefaults/runAsNonRoot spec.containers[1].securityContext.runAsNonRoot",
            &format!("podDefaults/runAsUser {user_path}.securityContext.runAsUser"),
        ]);
    }
    let root_pod = build_pod().with("/spec/securityContext/runAsUser", 0);
    validate_request(&build_create_request(&root_pod), &settings).assert_unchanged();
}

#[test]
fn forbids_escalation_unless_added_capability_needs_it() {
    let settings = json!({"podSecurity": false, "podDefaults": {"allowPrivilegeEscalation": false}});
    for (capability, user_id, is_written) in [
        ("SETUID", Some(1000), false),
        ("CAP_SETGID", None, false),
        ("setuid", Some(1000), false),
        ("SYS_ADMIN", Some(0), false),
        ("SETUID", Some(0), true),
        ("NET_BIND_SERVICE", Some(1000), true),
    ] {
        let pod =
            build_pod().with_security_context(json!({"runAsUser": user_id, "capabilities": {"add": [capability]}}));
        let response = validate_request(&build_create_request(&pod), &settings);
        let expected = if is_written { NO_ESCALATION } else { "" };
        assert_eq!((response.accepted, response.get_annotation("wrote")), (true, expected), "{pod}");
    }
}
