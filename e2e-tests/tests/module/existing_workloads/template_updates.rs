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
        ("/spec/containers/0/name", json!("renamed")),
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
    assert_denied(
        &validate_change(&deployment, &("/spec/containers/1/volumeMounts/-", mount), json!({})),
        &[HOST_PATH],
    );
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
