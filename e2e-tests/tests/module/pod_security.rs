use std::fs;
use std::path::{Path, PathBuf};

use lifecycle_guard_host::read_yaml;

use crate::prelude::*;

fn build_level_settings(level: &str, version: &str) -> Value {
    json!({"mode": "validate", "podDefaults": {}, "podSecurity": {"level": level, "version": version}})
}

fn build_restricted_pod() -> Value {
    build_pod()
        .with_security_context(json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}))
        .with("/spec/securityContext", json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}}))
}

/// Lists for each control: whether it is in baseline, a pod that violates only it, and the violation.
fn list_violation_cases() -> Vec<(bool, Value, String)> {
    let in_spec = |is_baseline, control, pointer: &str, value: Value, path: &str| {
        (
            is_baseline,
            build_restricted_pod().with(&format!("/spec/{pointer}"), value),
            format!("podSecurity/{control} spec.{path}"),
        )
    };
    let in_context = |is_baseline, control, pointer: &str, value, path: &str| {
        let pointer = format!("containers/0/securityContext/{pointer}");
        in_spec(is_baseline, control, &pointer, value, &format!("containers[0].securityContext.{path}"))
    };
    let hook = json!({"preStop": {"httpGet": {"host": "other"}}});
    let mut unmasked = in_context(false, "procMount_restricted", "procMount", json!("Unmasked"), "procMount");
    unmasked.1["spec"]["hostUsers"] = json!(false);
    vec![
        in_context(true, "appArmorProfile", "appArmorProfile/type", json!("Unconfined"), "appArmorProfile.type"),
        in_context(true, "capabilities_baseline", "capabilities/add/-", json!("NET_ADMIN"), "capabilities.add[0]"),
        in_spec(true, "hostNamespaces", "hostIPC", json!(true), "hostIPC"),
        in_spec(
            true,
            "hostNamespaces",
            "containers/0/hostCgroupNamespace",
            json!(true),
            "containers[0].hostCgroupNamespace",
        ),
        in_context(false, "cgroupOptions", "cgroupOptions/mountMode", json!("ReadWrite"), "cgroupOptions.mountMode"),
        in_spec(true, "hostPathVolumes", "volumes/-/hostPath/path", json!("/"), "volumes[0].hostPath.path"),
        in_spec(true, "hostPorts", "containers/0/ports/-/hostPort", json!(80), "containers[0].ports[0].hostPort"),
        in_spec(
            true,
            "hostProbesAndHostLifecycle",
            "containers/0/lifecycle",
            hook,
            "containers[0].lifecycle.preStop.httpGet.host",
        ),
        in_context(true, "privileged", "privileged", json!(true), "privileged"),
        in_context(true, "procMount", "procMount", json!("Unmasked"), "procMount"),
        in_context(true, "seLinuxOptions", "seLinuxOptions/type", json!("spc_t"), "seLinuxOptions.type"),
        in_context(true, "seccompProfile_baseline", "seccompProfile/type", json!("Unconfined"), "seccompProfile.type"),
        in_spec(
            true,
            "sysctls",
            "securityContext/sysctls/-/name",
            json!("kernel.msgmax"),
            "securityContext.sysctls[0].name",
        ),
        in_context(true, "windowsHostProcess", "windowsOptions/hostProcess", json!(true), "windowsOptions.hostProcess"),
        in_context(
            false,
            "allowPrivilegeEscalation",
            "allowPrivilegeEscalation",
            json!(true),
            "allowPrivilegeEscalation",
        ),
        in_context(false, "capabilities_restricted", "capabilities/drop", json!(["KILL"]), "capabilities.drop"),
        unmasked,
        in_spec(false, "restrictedVolumes", "volumes/-/nfs", json!({}), "volumes[0]"),
        in_context(false, "runAsNonRoot", "runAsNonRoot", json!(false), "runAsNonRoot"),
        in_context(false, "runAsUser", "runAsUser", json!(0), "runAsUser"),
        in_spec(
            false,
            "seccompProfile_restricted",
            "securityContext/seccompProfile",
            json!(null),
            "containers[0].securityContext.seccompProfile.type",
        ),
    ]
}

#[test]
fn denies_new_and_ratchets_existing_violation_of_each_control() {
    let restricted = build_level_settings("restricted", "v1.37");
    validate_request(&build_create_request(&build_restricted_pod()), &restricted).assert_unchanged();
    for (is_baseline, pod, violation) in list_violation_cases() {
        validate_request(&build_create_request(&pod), &restricted).assert_denied(&[&violation]);
        assert_eq!(
            validate_request(&build_create_request(&pod), &build_level_settings("baseline", "v1.37")).accepted,
            !is_baseline,
            "{violation}"
        );
        validate_request(&build_create_request(&pod), &build_level_settings("privileged", "latest")).assert_unchanged();

        for old in [(&pod).with_node_name(), (&pod).with_deletion_timestamp()] {
            let labelled = validate_request(&build_update_request(&old, &(&old).with_test_label()), &restricted);
            assert_eq!(labelled.assert_unchanged().get_annotation_entries("tolerated"), [&violation]);
        }
        validate_request(&build_update_request(&build_restricted_pod().with_deletion_timestamp(), &pod), &restricted)
            .assert_denied(&[&violation]);
    }
}

#[test]
fn selects_controls_by_pod_security_version() {
    let accepts = |pod: &Value, level, version| {
        validate_request(&build_create_request(pod), &build_level_settings(level, version)).accepted
    };
    let changes_at = |pod: Value, level, before, from| (accepts(&pod, level, before), accepts(&pod, level, from));
    let annotated = build_pod().with_annotation("seccomp.security.alpha.kubernetes.io/pod", "unconfined");
    let sysctl = build_pod().with("/spec/securityContext/sysctls/-/name", "net.ipv4.tcp_rmem");
    let windows = build_pod().with("/spec/os/name", "windows").with("/spec/securityContext/runAsNonRoot", true);
    let root = build_restricted_pod().with("/spec/securityContext/runAsUser", 0);

    assert_eq!(changes_at(annotated, "baseline", "v1.18", "v1.19"), (false, true));
    assert_eq!(changes_at(sysctl, "baseline", "v1.31", "v1.32"), (false, true));
    assert_eq!(changes_at(windows, "restricted", "v1.24", "v1.25"), (false, true));
    assert_eq!(changes_at(root.clone(), "restricted", "v1.22", "v1.23"), (true, false));
    assert_eq!(changes_at(root.with("/spec/hostUsers", false), "restricted", "v1.34", "v1.35"), (false, true));
}

#[test]
fn ignores_windows_node_selector() {
    let pod = build_restricted_pod().with("/spec/nodeSelector/kubernetes.io~1os", "windows");
    validate_request(
        &build_create_request(&pod.without("/spec/containers/0/securityContext/allowPrivilegeEscalation")),
        &build_level_settings("restricted", "latest"),
    )
    .assert_denied(&[
        "podSecurity/allowPrivilegeEscalation spec.containers[0].securityContext.allowPrivilegeEscalation",
    ]);
}

#[test]
fn makes_minimal_pod_restricted_except_in_audit() {
    let settings =
        json!({"podSecurity": {"level": "restricted"}, "podDefaults": build_all_rules_settings()["podDefaults"]});
    let created = validate_request(&build_create_request(&build_pod()), &settings);
    assert!(created.accepted, "{}", created.message);
    validate_request(&build_audit_request(&created.object), &settings).assert_unchanged();
    validate_request(&build_audit_request(&build_pod()), &settings).assert_denied(&[
        "podSecurity/allowPrivilegeEscalation spec.containers[0].securityContext.allowPrivilegeEscalation",
        "podSecurity/capabilities_restricted spec.containers[0].securityContext.capabilities.drop",
        "podSecurity/runAsNonRoot spec.containers[0].securityContext.runAsNonRoot",
        "podSecurity/seccompProfile_restricted spec.containers[0].securityContext.seccompProfile.type",
    ]);
    for (_, kind) in WORKLOAD_KINDS {
        validate_request(&build_create_request(&build_workload(kind, &build_pod())), &settings).assert_unchanged();
        validate_request(
            &build_audit_request(&build_workload(kind, &build_pod())),
            &(&settings).with("/mode", "validate"),
        )
        .assert_unchanged();
    }
}

#[test]
fn lists_each_violation_on_its_own_line() {
    let response =
        validate_request(&build_create_request(&build_privileged_pod().with("/spec/hostPID", true)), DEFAULTS);
    response.assert_denied(&[HOST_PID, PRIVILEGED]);
    let lines: Vec<_> = response.message.lines().collect();
    assert_eq!(lines.len(), 3, "{lines:?}");
    assert!(lines[1].contains("spec.hostPID") && lines[2].contains("\"app\""), "{lines:?}");
}

#[test]
fn keeps_messages_and_warnings_within_api_server_limits() {
    let bad =
        |index| build_container(&format!("{index}\n{}", "é".repeat(200))).with("/securityContext/privileged", true);
    let request = build_create_request(&build_pod().with("/spec/containers", (0..500).map(bad).collect::<Value>()));

    let denied = validate_request(&request, DEFAULTS);
    assert!(denied.assert_message_contains("500").message.len() < 4200);
    let warned = validate_request(&request, &json!({"podSecurity": {"action": "warn"}}));
    assert!(warned.assert_message_contains("podSecurity/privileged").accepted);
    assert!(warned.warnings.iter().all(|line| line.len() <= 256 && !line.contains(char::is_control)));
    assert!(warned.warnings.concat().len() <= 4096);
}

#[test]
fn applies_cgroup_controls_at_every_version() {
    let pod = build_restricted_pod().with("/spec/containers/0/securityContext/cgroupOptions/mountMode", "ReadOnly");
    let debugger = pod["spec"]["containers"][0].clone().with("/name", "debug").with("/hostCgroupNamespace", true);
    let request = build_debug_request(&pod, debugger.with("/securityContext/cgroupOptions/mountMode", "ReadWrite"));
    for version in ["v1.0", "v1.38", "latest"] {
        validate_request(&request, &build_level_settings("restricted", version)).assert_denied(&[
            "podSecurity/cgroupOptions spec.ephemeralContainers[0].securityContext.cgroupOptions.mountMode",
            "podSecurity/hostNamespaces spec.ephemeralContainers[0].hostCgroupNamespace",
        ]);
    }
}

#[test]
fn gives_template_and_pod_same_verdict_in_validate_mode() {
    let settings = json!({"mode": "validate", "podSecurity": {"level": "restricted"}});
    let pod = build_restricted_pod().without("/spec/securityContext/seccompProfile");
    for (object, prefix) in [(build_workload("Deployment", &pod), "spec.template."), (pod, "")] {
        let violation = format!(
            "podSecurity/seccompProfile_restricted {prefix}spec.containers[0].securityContext.seccompProfile.type"
        );
        validate_request(&build_create_request(&object), &settings).assert_denied(&[&violation]);
    }
}

#[test]
fn names_invalid_namespace_label() {
    let settings = json!({"podSecurity": {"namespaceLabelPrefix": "a.io"}});
    let pod = build_restricted_pod().with("/spec/securityContext/runAsUser", 0);
    for (key, value) in [("a.io/enforce", "baselin"), ("a.io/enforce-version", "1.30")] {
        let namespace =
            build_cluster_scoped_object("v1", "Namespace", "demo").with("/metadata/labels", json!({key: value}));
        let (response, _) =
            validate_with_cluster(FakeCluster::from_objects([namespace]), &build_create_request(&pod), &settings);
        response
            .assert_denied(&["podSecurity/runAsUser spec.securityContext.runAsUser"])
            .assert_message_contains(&format!("{key} is \"{value}\""));
    }
}

fn list_entries(directory: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.file_name().unwrap().to_str().unwrap().to_owned(), path))
}

#[test]
#[ignore = "needs POD_SECURITY_DATA: the directory test/testdata of kubernetes/pod-security-admission"]
fn matches_upstream_fixture_decisions() {
    let directories = std::env::var_os("POD_SECURITY_DATA").expect("POD_SECURITY_DATA is not set");
    let mut count = 0;
    for level in ["baseline", "restricted"] {
        for (version, directory) in std::env::split_paths(&directories).flat_map(|data| list_entries(&data.join(level)))
        {
            for expected in ["pass", "fail"] {
                for (name, file) in list_entries(&directory.join(expected)) {
                    let response = validate_request(
                        &build_create_request(&read_yaml(&file).unwrap()),
                        &build_level_settings(level, &version),
                    );
                    assert_eq!(response.accepted, expected == "pass", "{}: {}", file.display(), response.message);
                    assert!(
                        response.accepted || mentions_control(&response.message, &name),
                        "{name}: {}",
                        response.message
                    );
                    count += 1;
                }
            }
        }
    }
    assert!(count > 0);
    println!("{count} pods matched the upstream decision");
}

/// A fixture is named after the control that it violates. The control's baseline counterpart also matches.
fn mentions_control(message: &str, file: &str) -> bool {
    let control = file.trim_end_matches(".yaml").trim_end_matches(char::is_numeric);
    let baseline_control = control.replace("_restricted", "").replace("restrictedvolumes", "hostpathvolumes");
    [control, &baseline_control].iter().any(|id| message.to_lowercase().contains(&format!("podsecurity/{id}")))
}
