//! Which template changes keep the old violations.

use super::*;

/// A pointer in the pod template, and its new value.
type Change = (&'static str, Value);

/// Adds an environment variable, a sidecar and a second volume to `build_node_agent_pod`.
fn build_deployment() -> Value {
    let pod = build_node_agent_pod()
        .with("/spec/containers/0/env/-", json!({"name": "LEVEL", "value": "info"}))
        .with("/spec/containers/0/volumeMounts/-", json!({"name": "cache", "mountPath": "/cache"}))
        .with("/spec/volumes/-", json!({"name": "cache", "emptyDir": {}}));
    build_stored_workload("Deployment", &pod)
}

fn validate_change(workload: &Value, (pointer, value): &Change, options: Value) -> Response {
    validate_update(workload, &set_template_field(workload, pointer, value.clone()), &build_settings(options))
}

#[test]
fn ratchets_restart_and_resources_for_each_kind() {
    for kind in ["Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "ReplicationController", "CronJob"] {
        for change in [
            ("/metadata/annotations/kubectl.kubernetes.io~1restartedAt", json!(NEW_TIMESTAMP)),
            ("/spec/containers/0/resources/limits/memory", json!("1Gi")),
            ("/spec/resources/limits/cpu", json!("2")),
        ] {
            assert_ratcheted(&validate_change(&build_violator(kind), &change, json!({})), &VIOLATIONS);
        }
    }
}

#[test]
fn ratchets_each_hardening_change() {
    let runtime_default = json!({"type": "RuntimeDefault"});
    for change in [
        ("/spec/securityContext/runAsNonRoot", json!(true)),
        ("/spec/securityContext/seccompProfile", runtime_default.clone()),
        ("/spec/containers/0/securityContext/runAsNonRoot", json!(true)),
        ("/spec/containers/0/securityContext/allowPrivilegeEscalation", json!(false)),
        ("/spec/containers/0/securityContext/readOnlyRootFilesystem", json!(true)),
        ("/spec/containers/0/securityContext/seccompProfile", runtime_default),
        ("/spec/containers/0/securityContext/capabilities/drop/-", json!("NET_RAW")),
        ("/spec/containers/0/volumeMounts/0/readOnly", json!(true)),
    ] {
        assert_ratcheted(&validate_change(&build_deployment(), &change, json!({})), &VIOLATIONS);
    }
}

#[test]
fn denies_reverse_of_hardening_and_other_restricted_values() {
    let context = json!({
        "privileged": true, "runAsNonRoot": true, "readOnlyRootFilesystem": true,
        "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "Localhost", "localhostProfile": "strict"},
    });
    let hardened = set_template_field(&build_deployment(), "/spec/containers/0/securityContext", context);
    let hardened = set_template_field(&hardened, "/spec/containers/0/volumeMounts/0/readOnly", true);
    for change in [
        ("/spec/containers/0/securityContext/runAsNonRoot", json!(false)),
        ("/spec/containers/0/securityContext/readOnlyRootFilesystem", Value::Null),
        ("/spec/containers/0/securityContext/capabilities/drop", json!(["NET_RAW"])),
        ("/spec/containers/0/securityContext/capabilities/add", json!(["NET_BIND_SERVICE"])),
        ("/spec/containers/0/securityContext/seccompProfile", json!({"type": "RuntimeDefault"})),
        ("/spec/containers/0/securityContext/runAsUser", json!(1000)),
        ("/spec/containers/0/volumeMounts/0/readOnly", json!(false)),
        ("/spec/securityContext/supplementalGroups", json!([6])),
    ] {
        assert_denied(&validate_change(&hardened, &change, json!({})), &VIOLATIONS);
    }
}

#[test]
fn ratchets_remaining_violation_after_fix_or_removal() {
    let (deployment, settings) = (build_deployment(), build_settings(json!({})));
    let template = get_template(&deployment);
    let [app, helper] = [0, 1].map(|index| template["spec"]["containers"][index].clone());
    let remove_volume = |kept_index: usize| {
        template
            .with("/spec/volumes", json!([template["spec"]["volumes"][kept_index]]))
            .with("/spec/containers/0/volumeMounts", json!([app["volumeMounts"][kept_index]]))
    };
    for (template, remaining) in [
        (template.with("/spec/containers/0/securityContext/privileged", false), &[HOST_PATH][..]),
        (template.without("/spec/containers/0/securityContext"), &[HOST_PATH]),
        (template.with("/spec/volumes/0", json!({"name": "logs", "emptyDir": {}})), &[PRIVILEGED]),
        (remove_volume(1), &[PRIVILEGED]),
        (remove_volume(0), &VIOLATIONS),
        (template.with("/spec/containers", json!([app])), &VIOLATIONS),
        (template.with("/spec/containers", json!([helper])), &[HOST_PATH]),
    ] {
        let updated = (&deployment).with("/spec/template", template);
        assert_ratcheted(&validate_update(&deployment, &updated, &settings), remaining);
    }
}

#[test]
fn denies_change_that_reaches_violating_container() {
    let command = json!({"exec": {"command": ["sh"]}});
    for change in [
        ("/spec/containers/0/image", json!("registry.example.com/other:1")),
        ("/spec/containers/0/command", json!(["sh"])),
        ("/spec/containers/0/args", json!(["-c"])),
        ("/spec/containers/0/workingDir", json!("/logs")),
        ("/spec/containers/0/livenessProbe", command.clone()),
        ("/spec/containers/0/lifecycle/postStart", command),
        ("/spec/containers/0/volumeMounts/1/mountPath", json!("/bin")),
        ("/spec/containers/0/futureField", json!(true)),
        ("/spec/volumes/1", json!({"name": "cache", "configMap": {"name": "scripts"}})),
        ("/spec/serviceAccountName", json!("admin")),
        ("/spec/shareProcessNamespace", json!(true)),
        ("/spec/nodeName", json!("control-plane")),
    ] {
        let all_changes = json!({"allowChanges": ["metadata", "env", "scheduling", "imageTags"]});
        assert_denied(&validate_change(&build_deployment(), &change, all_changes), &VIOLATIONS);
    }
}

#[test]
fn denies_violating_volume_replaced_by_editor_controlled_content() {
    let change = ("/spec/volumes/0", json!({"name": "logs", "configMap": {"name": "scripts"}}));
    assert_denied(&validate_change(&build_deployment(), &change, json!({})), &[PRIVILEGED]);
}

#[test]
fn validates_changed_container_as_only_container_of_new_pod() {
    let deployment = build_deployment();
    let mount = json!({"name": "logs", "mountPath": "/logs"});
    for change in [
        ("/spec/containers/1/image", json!("registry.example.com/helper:2")),
        ("/spec/containers/-", build_container("new")),
    ] {
        assert_ratcheted(&validate_change(&deployment, &change, json!({})), &VIOLATIONS);
        let with_host_pid = set_template_field(&deployment, "/spec/hostPID", true);
        assert_denied(&validate_change(&with_host_pid, &change, json!({})), &[HOST_PID]);
    }
    let change = ("/spec/containers/1/volumeMounts/-", mount.with("/readOnly", true));
    assert_denied(&validate_change(&deployment, &change, json!({})), &[HOST_PATH]);
    assert_denied(
        &validate_change(&deployment, &("/spec/containers/0/name", json!("renamed")), json!({})),
        &[PRIVILEGED],
    );
}

#[test]
fn denies_new_writer_of_volume_that_violating_container_mounts() {
    let build_writer =
        |name, volume| build_container(name).with("/volumeMounts/-", json!({"name": volume, "mountPath": "/v"}));
    let change = ("/spec/initContainers/-", build_writer("fill", "cache"));
    assert_denied(&validate_change(&build_deployment(), &change, json!({})), &VIOLATIONS);

    let read_only = (change.0, (&change.1).with("/volumeMounts/0/readOnly", true));
    assert_ratcheted(&validate_change(&build_deployment(), &read_only, json!({})), &VIOLATIONS);
    let with_secret = set_template_field(
        &build_deployment(),
        "/spec/volumes/1",
        json!({"name": "cache", "secret": {"secretName": "a"}}),
    );
    assert_ratcheted(&validate_change(&with_secret, &change, json!({})), &VIOLATIONS);

    let relay =
        build_writer("helper", "cache").with("/volumeMounts/-", json!({"name": "input", "mountPath": "/input"}));
    let chain = set_template_field(&build_deployment(), "/spec/containers/1", relay);
    let chain = set_template_field(&chain, "/spec/volumes/-", json!({"name": "input", "emptyDir": {}}));
    assert_denied(&validate_change(&chain, &(change.0, build_writer("fill", "input")), json!({})), &VIOLATIONS);
}

#[test]
fn denies_new_container_that_shares_process_namespace_or_host_port() {
    let change = ("/spec/containers/-", build_container("sidecar"));
    let shared = set_template_field(&build_deployment(), "/spec/shareProcessNamespace", true);
    assert_denied(&validate_change(&shared, &change, json!({})), &VIOLATIONS);
    let listening = set_template_field(
        &build_deployment(),
        "/spec/containers/0/ports/-",
        json!({"containerPort": 80, "hostPort": 80}),
    );
    assert_denied(
        &validate_change(&listening, &change, json!({})),
        &["podSecurity/hostPorts spec.containers[0].ports[0].hostPort"],
    );
}

#[test]
fn ratchets_chart_metadata_probe_timings_and_explicit_defaults() {
    let deployment = set_template_field(&build_deployment(), "/spec/containers/0/livenessProbe/tcpSocket/port", 80);
    let deployment = set_template_field(&deployment, "/spec/securityContext/runAsUser", 1000);
    for change in [
        ("/metadata/labels/helm.sh~1chart", json!("agent-2")),
        ("/metadata/labels/chart", json!("agent-2")),
        ("/metadata/labels/app.kubernetes.io~1version", json!("2")),
        ("/metadata/annotations/checksum~1config", json!("abc")),
        ("/spec/containers/0/livenessProbe/periodSeconds", json!(5)),
        ("/spec/containers/0/livenessProbe/failureThreshold", json!(5)),
        ("/spec/containers/0/securityContext/runAsUser", json!(1000)),
        ("/spec/containers/0/securityContext/readOnlyRootFilesystem", json!(false)),
        ("/spec/containers/0/volumeMounts/0/mountPropagation", json!("None")),
        ("/spec/enableServiceLinks", json!(true)),
        ("/spec/hostUsers", json!(true)),
    ] {
        assert_ratcheted(&validate_change(&deployment, &change, json!({})), &VIOLATIONS);
    }
    assert_denied(
        &validate_change(&deployment, &("/spec/containers/0/livenessProbe/tcpSocket/port", json!(81)), json!({})),
        &VIOLATIONS,
    );
}

#[test]
fn denies_explicit_default_that_overrides_pod_level_or_pod_defaults() {
    let non_root = set_template_field(&build_deployment(), "/spec/securityContext/runAsNonRoot", true);
    let change = ("/spec/containers/0/securityContext/runAsNonRoot", json!(false));
    assert_denied(&validate_change(&non_root, &change, json!({})), &VIOLATIONS);

    let stored = set_template_field(&build_deployment(), "/spec/containers/0/securityContext", json!({}));
    let updated = set_template_field(&stored, "/spec/containers/0/securityContext/allowPrivilegeEscalation", true);
    assert_ratcheted(&validate_update(&stored, &updated, &build_settings(json!({}))), &[HOST_PATH]);
    assert_denied(&validate_update(&stored, &updated, &json!({"existingWorkloads": {}})), &[HOST_PATH]);
}

#[test]
fn compares_token_mount_with_service_account() {
    let (stored, account) = (build_deployment(), build_object("v1", "ServiceAccount", "default"));
    let request =
        build_update_request(&stored, &set_template_field(&stored, "/spec/automountServiceAccountToken", true));
    let validate = |account: &Value| validate_with_objects(&[account], &request, &build_settings(json!({})));
    assert_ratcheted(&validate(&account), &VIOLATIONS);
    assert_denied(&validate(&account.with("/automountServiceAccountToken", false)), &VIOLATIONS);
}

#[test]
fn ratchets_other_violations_through_any_change() {
    let settings = build_settings(json!({})).with("/images/allow/-", "quay.io/*").with(
        "/fields/-",
        json!({"name": "cpu", "each": "container", "path": "resources.requests.cpu", "required": true}),
    );
    let stored = build_stored_workload("Deployment", &build_pod());
    let violations = ["fields/cpu spec.containers[0].resources.requests.cpu", "images/allow spec.containers[0].image"];
    let validate =
        |pointer, value: &str| validate_update(&stored, &set_template_field(&stored, pointer, value), &settings);
    assert_ratcheted(&validate("/spec/containers/0/image", "registry.example.com/app:2"), &violations);
    assert_ratcheted(&validate("/spec/serviceAccountName", "web"), &violations);
    assert_denied(&validate("/spec/containers/0/image", "registry.example.com/other:1"), &violations[1..]);
}

#[test]
fn ignores_parts_of_value_that_are_not_at_fault() {
    let settings = build_settings(json!({})).with("/podSecurity/level", "restricted");
    let nfs = json!({"name": "data", "nfs": {"server": "a", "path": "/"}});
    let stored = build_stored_workload("Deployment", &build_pod().with("/spec/volumes/-", nfs));
    let validate =
        |pointer, value: Value| validate_update(&stored, &set_template_field(&stored, pointer, value), &settings);
    let context =
        json!({"capabilities": {"drop": ["NET_RAW"]}, "allowPrivilegeEscalation": true, "runAsNonRoot": false});
    assert_eq!(
        validate("/spec/containers/0/securityContext", context)
            .assert_unchanged()
            .get_annotation_entries("tolerated")
            .len(),
        5
    );
    assert_denied(
        &validate("/spec/volumes/0/nfs/server", json!("b")),
        &["podSecurity/restrictedVolumes spec.volumes[0]"],
    );
}

#[test]
fn classifies_field_violation_by_path_unless_entry_overrides_it() {
    let stored = set_template_field(&build_deployment(), "/spec/priorityClassName", "high");
    let updated = set_template_field(&stored, "/spec/containers/0/command", json!(["sh"]));
    for (path, host_access, is_frozen) in [
        ("spec.volumes[*].hostPath.path", None, true),
        ("spec.volumes[*].hostPath.path", Some(false), false),
        ("spec.priorityClassName", None, false),
        ("spec.priorityClassName", Some(true), true),
    ] {
        let entry = json!({"name": "r", "each": "pod", "path": path, "forbidden": true});
        let entry = host_access.into_iter().fold(entry, |entry, value| entry.with("/hostAccess", value));
        let settings = build_settings(json!({})).with("/podSecurity", false).with("/fields/-", entry);
        let (response, violation) =
            (validate_update(&stored, &updated, &settings), format!("fields/r {}", path.replace('*', "0")));
        if is_frozen { assert_denied(&response, &[&violation]) } else { assert_ratcheted(&response, &[&violation]) }
    }
}

#[test]
fn validates_template_change_of_terminating_workload() {
    let terminating = build_violator("CronJob").with_finalizer().with_deletion_timestamp();
    assert_denied(
        &validate_change(&terminating, &("/spec/containers/0/command", json!(["sh"])), json!({})),
        &VIOLATIONS,
    );
}

#[test]
fn ratchets_each_allowed_change_only_under_its_own_value() {
    let digest = format!("registry.example.com/app@sha256:{:064}", 0);
    let allowed_changes = [
        ("metadata", ("/metadata/labels/version", json!("2"))),
        ("metadata", ("/metadata/annotations/checksum", json!("abc"))),
        ("env", ("/spec/containers/0/env/0/value", json!("debug"))),
        ("env", ("/spec/containers/0/envFrom/-", json!({"configMapRef": {"name": "settings"}}))),
        ("scheduling", ("/spec/nodeSelector/pool", json!("a"))),
        (
            "scheduling",
            (
                "/spec/affinity/podAntiAffinity",
                json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}),
            ),
        ),
        ("scheduling", ("/spec/tolerations/-", json!({"operator": "Exists"}))),
        ("scheduling", ("/spec/topologySpreadConstraints/-", json!({"maxSkew": 1, "topologyKey": "zone"}))),
        ("imageTags", ("/spec/containers/0/image", json!("registry.example.com/app:2"))),
        ("imageTags", ("/spec/containers/0/image", json!(digest))),
    ];
    for (own_value, change) in allowed_changes {
        let validate =
            |values: Vec<&str>| validate_change(&build_deployment(), &change, json!({"allowChanges": values}));
        assert_ratcheted(&validate(vec![own_value]), &VIOLATIONS);
        let other_values =
            ["metadata", "env", "scheduling", "imageTags"].into_iter().filter(|value| *value != own_value);
        assert_denied(&validate(other_values.collect()), &VIOLATIONS);
    }
}
