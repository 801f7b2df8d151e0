//! Exemptions by namespace, user, image, value, mount and time, and the messages that name them.

use std::time::{Duration, SystemTime};

use crate::prelude::*;

const AGENT: &str = "quay.io/acme/agent:1";
const HOST_PATH: &str = "podSecurity/hostPathVolumes spec.volumes[0].hostPath.path";

fn build_settings_with_exemption(entry: Value) -> Value {
    json!({"exemptions": [entry]})
}

fn build_agent_container(name: &str) -> Value {
    build_container(name).with("/image", AGENT)
}

fn build_agent_pod() -> Value {
    build_pod().with("/spec/containers/0", build_agent_container("app")).with("/spec/hostPID", true)
}

fn build_log_settings() -> Value {
    json!({"podDefaults": false, "exemptions": [{
        "name": "log-shipper", "namespaces": ["demo"], "images": ["registry.example.com/app:1"],
        "rules": ["podSecurity/hostPathVolumes"], "values": ["/var/log", "/var/log/*"], "readOnlyMounts": true,
    }]})
}

fn build_log_pod(host_path: &str) -> Value {
    build_pod()
        .with("/spec/volumes/-", json!({"name": "logs", "hostPath": {"path": host_path}}))
        .with("/spec/containers/0/volumeMounts/-", json!({"name": "logs", "mountPath": "/logs", "readOnly": true}))
}

#[test]
fn matches_exempt_namespaces_as_globs_replacing_default() {
    let in_namespace = |name: &str| build_create_request(&build_privileged_pod().with("/metadata/namespace", name));
    let settings = json!({"exemptNamespaces": ["team-*"]});
    validate_request(&in_namespace("kube-system"), DEFAULTS).assert_skipped("exempt-namespace");
    validate_request(&in_namespace("team-a"), &settings).assert_skipped("exempt-namespace");
    validate_request(&in_namespace("kube-system"), &settings).assert_denied(&[PRIVILEGED]);
}

#[test]
fn ignores_user_chosen_names_for_exemptions() {
    validate_request(
        &build_create_request(&build_privileged_pod()).with("/object/metadata/namespace", "kube-system"),
        DEFAULTS,
    )
    .assert_denied(&[PRIVILEGED]);
    let settings = json!({
        "exemptNamespaces": ["*"],
        "fields": [{"name": "owner", "kinds": ["Namespace"], "path": "metadata.labels.owner", "required": true}],
    });
    validate_request(&load_recorded_request("namespace-create"), &settings)
        .assert_denied(&["fields/owner metadata.labels.owner"]);
}

#[test]
fn requires_all_conditions_to_match() {
    let entry = json!({"namespaces": ["demo"], "users": ["dev"], "groups": ["system:*"]});
    validate_request(&build_create_request(&build_privileged_pod()), &build_settings_with_exemption(entry.clone()))
        .assert_skipped("exemption");
    for condition in ["namespaces", "users", "groups"] {
        let other = (&entry).with(&format!("/{condition}"), json!(["other"]));
        validate_request(&build_create_request(&build_privileged_pod()), &build_settings_with_exemption(other))
            .assert_denied(&[PRIVILEGED]);
    }
}

#[test]
fn exempts_single_control() {
    let settings = build_settings_with_exemption(
        json!({"namespaces": ["demo"], "rules": ["podSecurity/hostNamespaces", "podDefaults/seccompProfile"]}),
    );
    assert_eq!(
        validate_request(&build_create_request(&build_agent_pod()), &settings)
            .assert_patched(&[NO_ESCALATION])
            .get_annotation_entries("exempt"),
        [HOST_PID]
    );
    validate_request(
        &build_create_request(&build_agent_pod().with_security_context(json!({"privileged": true}))),
        &settings,
    )
    .assert_denied(&[PRIVILEGED]);
}

#[test]
fn exempts_pod_level_violation_only_if_all_containers_match() {
    let settings = build_settings_with_exemption(json!({"images": ["quay.io/acme/agent:*"]}));
    validate_request(&build_create_request(&build_agent_pod()), &settings).assert_unchanged();
    validate_request(
        &build_create_request(&build_agent_pod().with("/spec/initContainers/-", build_container("guest"))),
        &settings,
    )
    .assert_denied(&[HOST_PID]);
    validate_request(&build_create_request(&build_agent_pod().with("/spec/containers", json!([]))), &settings)
        .assert_denied(&[HOST_PID]);
}

#[test]
fn keeps_pod_level_default_off_exempt_container() {
    let settings = build_settings_with_exemption(json!({"images": ["quay.io/acme/agent:*"], "rules": ["podDefaults"]}));
    let mixed = build_pod().with("/spec/containers/-", build_agent_container("agent"));
    validate_request(&build_create_request(&mixed), &settings).assert_patched(&[
        "podDefaults/seccompProfile spec.containers[0].securityContext.seccompProfile",
        NO_ESCALATION,
    ]);

    let annotation = "container.seccomp.security.alpha.kubernetes.io/app";
    validate_request(&build_create_request(&mixed.with_annotation(annotation, "unconfined")), &settings)
        .assert_denied(&[&format!("podDefaults/seccompProfile metadata.annotations[\"{annotation}\"]")]);
}

#[test]
fn allows_upgrade_but_not_replacement_of_exempt_image() {
    let settings = build_settings_with_exemption(json!({"images": ["quay.io/acme/agent:*"]}));
    let old = build_agent_pod().with("/spec/containers/-", build_container("older"));
    let swap = |image: &str| {
        validate_request(&build_update_request(&old, &(&old).with("/spec/containers/0/image", image)), &settings)
    };
    swap("quay.io/acme/agent:2").assert_unchanged();
    swap("evil.test/miner").assert_denied(&[HOST_PID]);
}

#[test]
fn applies_exemptions_to_subresources() {
    let privileged = build_agent_container("debug").with("/securityContext/privileged", true);
    validate_request(
        &build_debug_request(&build_pod(), privileged.clone()),
        &build_settings_with_exemption(json!({"users": ["dev"]})),
    )
    .assert_skipped("exemption");
    validate_request(
        &build_debug_request(&build_pod(), privileged),
        &build_settings_with_exemption(json!({"images": [AGENT]})),
    )
    .assert_unchanged();
    validate_request(
        &build_debug_request(&build_agent_pod(), build_container("debug")),
        &build_settings_with_exemption(json!({"images": [AGENT]})),
    )
    .assert_denied(&[HOST_PID]);
}

#[test]
fn ignores_status_update_image_for_exemptions() {
    let settings = build_settings_with_exemption(json!({"images": [AGENT]})).with(
        "/fields/-",
        json!({"name": "tier", "kinds": ["Pod"], "path": "metadata.labels.tier", "noneOf": ["admin"]}),
    );
    let claimed = build_pod().with("/spec/containers/0/image", AGENT).with("/metadata/labels/tier", "admin");
    validate_request(&build_subresource_request("status", &build_pod(), &claimed), &settings)
        .assert_denied(&["fields/tier metadata.labels.tier"]);
}

#[test]
fn denies_exempted_violation_after_image_is_replaced() {
    let settings = build_settings_with_exemption(json!({"images": [AGENT]}))
        .with("/fields/-", json!({"name": "few", "kinds": ["Deployment.apps"], "path": "spec.replicas", "oneOf": [1]}));
    let old = build_workload("Deployment", &build_agent_pod());
    validate_request(&build_create_request(&old), &settings).assert_unchanged();
    validate_request(&build_update_request(&old, &build_workload("Deployment", &build_pod())), &settings)
        .assert_denied(&["fields/few spec.replicas"]);
}

#[test]
fn matches_one_exemption_among_hundreds() {
    let others = lifecycle_guard_e2e::fixtures::sizes::build_exemption_settings(200);
    validate_request(&build_create_request(&build_privileged_pod()), &others).assert_denied(&[PRIVILEGED]);
    for entry in [json!({"namespaces": ["x", "demo"]}), json!({"namespaces": ["de*"]}), json!({"users": ["dev"]})] {
        validate_request(&build_create_request(&build_privileged_pod()), &(&others).with("/exemptions/-", entry))
            .assert_skipped("exemption");
    }
    let invalid_settings = others.with("/exemptions/-", json!({"user": ["dev"]}));
    validate_request(&build_create_request(&build_pod()), &invalid_settings)
        .assert_message_contains("exemptions[200].user");
}

#[test]
fn admits_only_listed_paths_mounted_read_only() {
    let validate_pod = |pod: &Value| validate_request(&build_create_request(pod), &build_log_settings());
    for path in ["/var/log", "/var/log/pods"] {
        let response = validate_pod(&build_log_pod(path));
        assert_eq!(response.assert_unchanged().get_annotation_entries("exempt"), [HOST_PATH]);
        assert_eq!(response.get_annotation("exemptions"), "log-shipper");
    }
    for path in ["/", "/var/log-other", "/var/log/../../etc"] {
        validate_pod(&build_log_pod(path))
            .assert_denied(&[HOST_PATH])
            .assert_message_contains("(volume \"logs\")")
            .assert_message_contains(
                "exemption log-shipper does not apply: it permits only the values /var/log, /var/log/*",
            );
    }
    let writable_mount = json!({"name": "logs", "mountPath": "/other"});
    validate_pod(&build_log_pod("/var/log").with("/spec/containers/0/volumeMounts/-", writable_mount.clone()))
        .assert_denied(&[HOST_PATH])
        .assert_message_contains("every mount of the volume to be readOnly");
    let debugger = build_container("debug").with("/volumeMounts/-", writable_mount);
    validate_request(&build_debug_request(&build_log_pod("/var/log"), debugger), &build_log_settings())
        .assert_denied(&[HOST_PATH]);
}

#[test]
fn matches_capabilities_ports_and_boolean_fields_by_value() {
    let settings = json!({"exemptions": [{"namespaces": ["demo"], "values": ["NET_ADMIN", 9100, "hostIPC"]}]});
    let validate_pod = |pod: &Value| validate_request(&build_create_request(pod), &settings);
    let pod = build_pod()
        .with_security_context(json!({"capabilities": {"add": ["NET_ADMIN"]}}))
        .with("/spec/containers/0/ports/-", json!({"containerPort": 80, "hostPort": 9100}))
        .with("/spec/hostIPC", true);
    // An entry with `values` does not disable the defaults.
    validate_pod(&pod).assert_patched(&[POD_SECCOMP, NO_ESCALATION]);
    validate_pod(&(&pod).with("/spec/hostPID", true)).assert_denied(&[HOST_PID]);
    validate_pod(&(&pod).with("/spec/containers/0/securityContext/capabilities/add/-", "ALL"))
        .assert_denied(&["podSecurity/capabilities_baseline spec.containers[0].securityContext.capabilities.add[1]"]);
    validate_pod(&pod.with("/spec/containers/0/ports/0/hostPort", 22))
        .assert_denied(&["podSecurity/hostPorts spec.containers[0].ports[0].hostPort"])
        .assert_message_contains("(container \"app\", port 80)");
}

#[test]
fn warns_with_name_of_exemption() {
    let request = build_create_request(&build_log_pod("/var/log"));
    let settings = build_log_settings().with("/exemptions/0/action", "warn");
    let response = validate_request(&request, &settings);
    assert_eq!(response.assert_unchanged().get_annotation_entries("warned"), [HOST_PATH]);
    response.assert_message_contains("(exemption log-shipper)");
    let response = validate_request(&request, &settings.with("/exemptions/-/rules/-", "podSecurity"));
    assert_eq!((response.warnings.len(), response.get_annotation("exemptions")), (0, "exemptions[1]"));
}

#[test]
fn explains_exemption_that_nearly_matches() {
    let pod = build_log_pod("/var/log");
    let validate_pod = |pod: &Value| validate_request(&build_create_request(pod), &build_log_settings());
    for (pod, cause) in [
        (
            (&pod).with("/spec/containers/0/image", "registry.example.com/app:2"),
            "\"registry.example.com/app:2\" of container \"app\"",
        ),
        (
            (&pod).with("/spec/containers/-", build_container("side").with("/image", "envoy")),
            "\"envoy\" of container \"side\"",
        ),
        ((&pod).with("/metadata/namespace", "other"), "it is for other namespaces"),
    ] {
        validate_pod(&pod)
            .assert_denied(&[HOST_PATH])
            .assert_message_contains("log-shipper")
            .assert_message_contains(cause);
    }
    let unrelated = validate_pod(&pod.with("/spec/containers/0/image", "nginx"));
    assert!(!unrelated.assert_denied(&[HOST_PATH]).message.contains("log-shipper"), "{}", unrelated.message);
}

#[test]
fn annotates_owner_containers_and_images() {
    let pod =
        build_privileged_pod().with("/spec/containers/-", build_container("side")).with_controller_owner("DaemonSet");
    let response = validate_request(&build_create_request(&pod), DEFAULTS);
    assert_eq!(response.assert_denied(&[PRIVILEGED]).get_annotation("owner"), "DaemonSet/owner");
    assert_eq!(response.get_annotation_entries("containers"), ["app=registry.example.com/app:1"]);
    let response = validate_request(&build_create_request(&pod.with("/spec/hostPID", true)), DEFAULTS);
    assert_eq!(response.get_annotation_entries("containers").len(), 2);
}

#[test]
fn expires_by_host_clock() {
    let format_time =
        |days: u64| jiff::Timestamp::try_from(SystemTime::now() + Duration::from_hours(24 * days)).unwrap().to_string();
    let validate_until = |expires: &str| {
        let settings = json!({"exemptions": [{"name": "legacy", "namespaces": ["demo"], "expires": expires}]});
        validate_request(&build_create_request(&build_privileged_pod()), &settings)
    };
    assert_eq!(validate_until(&format_time(15)).assert_unchanged().warnings, [""; 0]);
    for expires in [&format_time(13), &format_time(1)[..10]] {
        validate_until(expires)
            .assert_unchanged()
            .assert_message_contains(&format!("legacy expires soon (expires: {expires})"));
    }
    for expires in ["2020-06-30", "2020-06-30T12:00:00+02:00"] {
        validate_until(expires)
            .assert_denied(&[PRIVILEGED])
            .assert_message_contains(&format!("it expired (expires: {expires})"));
    }
}

#[test]
fn covers_volume_that_only_exempt_containers_mount() {
    let entry = json!({"name": "r", "each": "pod", "path": "spec.volumes[*].emptyDir", "forbidden": true});
    let settings = json!({"podDefaults": {}, "fields": [entry], "exemptions": [{"images": ["a.io/proxy:*"]}]});
    let (mount, proxy) =
        (json!({"name": "v", "mountPath": "/v"}), build_container("proxy").with("/image", "a.io/proxy:1"));
    let unmounted =
        build_pod().with("/spec/containers/-", proxy).with("/spec/volumes/-", json!({"name": "v", "emptyDir": {}}));
    let own = (&unmounted).with("/spec/containers/1/volumeMounts/-", mount.clone());
    let create_pod = |pod: &Value| validate_request(&build_create_request(pod), &settings);
    const VOLUME: &str = "fields/r spec.volumes[0].emptyDir";

    create_pod(&own).assert_unchanged();
    create_pod(&unmounted).assert_denied(&[VOLUME]);
    create_pod(&(&own).with("/spec/containers/0/volumeMounts/-", mount.clone())).assert_denied(&[VOLUME]);
    let device = json!({"name": "v", "devicePath": "/v"});
    create_pod(&(&own).with("/spec/containers/0/volumeDevices/-", device)).assert_denied(&[VOLUME]);
    validate_request(&build_debug_request(&own, build_container("debug").with("/volumeMounts/-", mount)), &settings)
        .assert_denied(&[VOLUME]);
    create_pod(&own.with("/spec/volumes/0", json!({"name": "v", "hostPath": {"path": "/"}})))
        .assert_denied(&["podSecurity/hostPathVolumes spec.volumes[0].hostPath.path"]);
}

#[test]
fn does_not_suggest_name_for_unknown_condition() {
    for key in ["namess", "nameSelector"] {
        let error = POLICY.validate_settings(&json!({"exemptions": [{"users": ["a"], key: ["b"]}]})).unwrap().unwrap();
        assert!(error.contains(key) && !error.contains("did you mean `name`"), "{error}");
    }
}
