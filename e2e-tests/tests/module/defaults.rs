use crate::prelude::*;

const POD_ANNOTATION: &str = "seccomp.security.alpha.kubernetes.io/pod";
const APP_ANNOTATION: &str = "container.seccomp.security.alpha.kubernetes.io/app";

fn build_all_defaults_settings() -> Value {
    json!({"podDefaults": build_all_rules_settings()["podDefaults"], "podSecurity": {"level": "privileged"}})
}

#[test]
fn applies_all_defaults_to_minimal_pod() {
    let stored = validate_request(&build_create_request(&build_pod()), &build_all_defaults_settings()).object;
    let expected = build_pod().with_security_context(json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}})).with(
        "/spec/securityContext",
        json!({"runAsUser": 65534, "runAsGroup": 65534, "runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}}),
    );
    assert_eq!(stored, expected);
}

#[test]
fn applies_only_configured_defaults() {
    validate_request(&build_create_request(&build_pod()), &json!({"podDefaults": {}})).assert_unchanged();
    let response = validate_request(
        &build_create_request(&build_pod()),
        &json!({"podDefaults": {"seccompProfile": "Localhost/a/b.json"}}),
    );
    let profile = &response.assert_patched(&[POD_SECCOMP]).object["spec"]["securityContext"]["seccompProfile"];
    assert_eq!(*profile, json!({"type": "Localhost", "localhostProfile": "a/b.json"}));
}

#[test]
fn preserves_pod_and_container_level_values() {
    let inherited =
        json!({"runAsUser": 7, "runAsGroup": 0, "runAsNonRoot": false, "seccompProfile": {"type": "Unconfined"}});
    let container_context = json!({"allowPrivilegeEscalation": true, "capabilities": {"drop": ["NET_RAW"]}});
    let at_pod_level =
        build_pod().with_security_context(container_context.clone()).with("/spec/securityContext", inherited.clone());
    validate_request(&build_create_request(&at_pod_level), &build_all_defaults_settings()).assert_unchanged();
    let mut both = container_context;
    json_patch::merge(&mut both, &inherited);
    validate_request(&build_create_request(&build_pod().with_security_context(both)), &build_all_defaults_settings())
        .assert_unchanged();
}

#[test]
fn skips_conflicting_default() {
    let settings = json!({"podSecurity": {"level": "privileged"}});
    let with_capability = |name: &str| build_pod().with_security_context(json!({"capabilities": {"add": [name]}}));
    for pod in
        [build_privileged_pod(), with_capability("SYS_ADMIN"), with_capability("CAP_SYS_ADMIN"), with_capability("ALL")]
    {
        validate_request(&build_create_request(&pod), &settings).assert_patched(&[POD_SECCOMP]);
    }
    let settings = settings.with("/podDefaults/dropCapabilities", json!(["NET_RAW", "MKNOD"]));
    let stored = validate_request(&build_create_request(&with_capability("NET_RAW")), &settings).object;
    assert_eq!(stored["spec"]["containers"][0]["securityContext"]["capabilities"]["drop"], json!(["MKNOD"]));
}

#[test]
fn sets_run_as_non_root_only_on_non_root_containers() {
    let mixed =
        build_pod().with_security_context(json!({"runAsUser": 0})).with("/spec/containers/-", build_container("side"));
    validate_request(&build_create_request(&mixed), &json!({"podDefaults": {"runAsNonRoot": true}}))
        .assert_patched(&["podDefaults/runAsNonRoot spec.containers[1].securityContext.runAsNonRoot"]);
}

#[test]
fn sets_pod_level_group_only_with_pod_level_user() {
    let container_edit = "podDefaults/runAsGroup spec.containers[0].securityContext.runAsGroup";
    let (group, both) = (json!({"runAsGroup": 5}), json!({"runAsGroup": 5, "runAsUser": 5}));
    let apply_defaults =
        |pod: Value, defaults: &Value| validate_request(&build_create_request(&pod), &json!({"podDefaults": defaults}));
    apply_defaults(build_pod(), &group).assert_patched(&[container_edit]);
    apply_defaults(build_pod().with_security_context(json!({"runAsUser": 7})), &both).assert_patched(&[container_edit]);
    apply_defaults(build_pod().with("/spec/securityContext/runAsUser", 7), &group)
        .assert_patched(&["podDefaults/runAsGroup spec.securityContext.runAsGroup"]);
}

#[test]
fn skips_linux_defaults_on_windows_pod() {
    for windows in [
        build_pod().with("/spec/os/name", "windows"),
        build_pod().with("/spec/nodeSelector/kubernetes.io~1os", "windows"),
    ] {
        validate_request(&build_create_request(&windows), &build_all_defaults_settings())
            .assert_patched(&["podDefaults/runAsNonRoot spec.securityContext.runAsNonRoot"]);
        let administrator =
            windows.with_security_context(json!({"windowsOptions": {"runAsUserName": "ContainerAdministrator"}}));
        validate_request(&build_create_request(&administrator), &build_all_defaults_settings()).assert_unchanged();
    }
}

#[test]
fn denies_bypass_through_legacy_seccomp_annotation() {
    let (at_pod, at_container) = (
        build_pod().with_annotation(POD_ANNOTATION, "unconfined"),
        build_pod().with_annotation(APP_ANNOTATION, "unconfined"),
    );
    validate_request(&build_create_request(&at_container), DEFAULTS).assert_patched(&[POD_SECCOMP, NO_ESCALATION]);
    validate_request(&build_create_request(&build_pod().with_annotation(POD_ANNOTATION, "docker/default")), DEFAULTS)
        .assert_patched(&[POD_SECCOMP, NO_ESCALATION]);
    validate_request(&build_create_request(&at_pod), DEFAULTS).assert_patched(&[
        "podDefaults/seccompProfile spec.containers[0].securityContext.seccompProfile",
        NO_ESCALATION,
    ]);

    let violation = format!("podDefaults/seccompProfile metadata.annotations[\"{APP_ANNOTATION}\"]");
    validate_request(&build_create_request(&at_pod.with_annotation(APP_ANNOTATION, "unconfined")), DEFAULTS)
        .assert_denied(&[&violation]);
    validate_request(
        &build_debug_request(&at_container.with("/spec/containers/0/name", "other"), build_container("app")),
        DEFAULTS,
    )
    .assert_denied(&[&violation]);
}

#[test]
fn never_patches_mirror_pod_and_accepts_it_only_from_its_node() {
    let create_as = |user: &str, group: &str| {
        validate_request(
            &load_recorded_request("pod-create-mirror").with("/userInfo", json!({"username": user, "groups": [group]})),
            DEFAULTS,
        )
    };
    create_as("system:node:node-1", "system:nodes")
        .assert_unchanged()
        .assert_message_contains("podSecurity/hostNamespaces");
    for (user, group) in
        [("system:node:node-2", "system:nodes"), ("system:node:node-1", "other"), ("dev", "system:nodes")]
    {
        create_as(user, group).assert_denied(&["podSecurity/hostNamespaces spec.hostNetwork"]);
    }
}

#[test]
fn never_patches_in_validate_mode_or_denies_in_mutate() {
    validate_request(&build_create_request(&build_pod()), &json!({"mode": "validate"})).assert_unchanged();
    POLICY.mutate(&build_create_request(&build_privileged_pod()), DEFAULTS).unwrap().assert_patched(&[POD_SECCOMP]);
    POLICY
        .mutate(&load_recorded_request("pod-update-label-scheduled"), &build_all_rules_settings())
        .unwrap()
        .assert_unchanged();
}

#[test]
fn sets_every_pull_policy_to_always() {
    let pod = build_pod().with("/spec/initContainers/-", build_container("init").with("/imagePullPolicy", "Never"));
    let pod =
        pod.with("/spec/volumes/-", json!({"name": "v", "image": {"reference": "data:1", "pullPolicy": "Never"}}));
    let edits = [
        "alwaysPullImages spec.initContainers[0].imagePullPolicy",
        "alwaysPullImages spec.containers[0].imagePullPolicy",
        "alwaysPullImages spec.volumes[0].image.pullPolicy",
    ];
    let settings = load_example_settings("openshift").without("/tolerationSeconds");
    let response = validate_request(&build_create_request(&pod), &settings);
    assert_eq!(response.assert_patched(&edits).object["spec"]["volumes"][0]["image"]["pullPolicy"], "Always");
    validate_request(&build_create_request(&pod), &settings.with("/mode", "validate"))
        .assert_denied(&[edits[2], edits[0], edits[1]]);
}

#[test]
fn keeps_pull_policy_of_scheduled_pod_and_denies_new_image() {
    let settings = load_example_settings("openshift");
    validate_request(&load_recorded_request("pod-update-label-scheduled"), &settings).assert_unchanged();
    validate_request(&load_recorded_request("pod-update-image-scheduled"), &settings)
        .assert_denied(&["alwaysPullImages spec.containers[0].imagePullPolicy"]);
    let warning = settings.with("/alwaysPullImages", json!({"action": "warn"}));
    validate_request(&load_recorded_request("pod-update-image-scheduled"), &warning)
        .assert_unchanged()
        .assert_message_contains("alwaysPullImages");
}

#[test]
fn replaces_only_injected_toleration_seconds() {
    let settings = load_example_settings("openshift").without("/alwaysPullImages");
    let request = load_recorded_request("pod-create-minimal").with("/object/spec/tolerations/0/tolerationSeconds", 301);
    let edits = [
        "tolerationSeconds/notReady spec.tolerations[0].tolerationSeconds",
        "tolerationSeconds/unreachable spec.tolerations[1].tolerationSeconds",
    ];
    // The author set no tolerations, so 301 is the API server's flag.
    validate_request(&request, &settings).assert_patched(&edits);
    let request = request.with("/object/metadata/managedFields/0/fieldsV1/f:spec/f:tolerations", json!({}));
    validate_request(&request, &(&settings).with("/tolerationSeconds/apiServerSeconds", json!([301])))
        .assert_patched(&edits[..1]);
    let response = validate_request(&request, &settings);
    response.assert_patched(&edits[1..]);
    assert_eq!(response.object["spec"]["tolerations"][1]["tolerationSeconds"], 60);
    validate_request(
        &build_create_request(&build_pod().with("/spec/tolerations/-", json!({"operator": "Exists"}))),
        &settings,
    )
    .assert_unchanged();
    validate_request(&load_recorded_request("pod-update-label-unscheduled"), &settings).assert_unchanged();
}

#[test]
fn appends_missing_tolerations_only_to_unscheduled_pod() {
    let settings = load_example_settings("openshift");
    validate_request(&build_update_request(&build_pod(), &build_pod().with_test_label()), &settings).assert_patched(&[
        "tolerationSeconds/notReady spec.tolerations",
        "tolerationSeconds/unreachable spec.tolerations",
    ]);
    for old in [build_pod().with_node_name(), build_pod().with_deletion_timestamp()] {
        validate_request(&build_update_request(&old, &(&old).with_test_label()), &settings).assert_unchanged();
    }
}

#[test]
fn disables_service_account_token_automount() {
    const TOKEN: &str = "serviceAccountToken automountServiceAccountToken";
    let settings = load_example_settings("karydia").without("/profiles");
    let (default, other) =
        (build_object("v1", "ServiceAccount", "default"), build_object("v1", "ServiceAccount", "other"));
    let with_automount = |on: bool| (&default).with("/automountServiceAccountToken", on);

    assert_eq!(
        validate_request(&build_create_request(&default), &settings).assert_patched(&[TOKEN]).object,
        with_automount(false)
    );
    validate_request(&build_create_request(&with_automount(true)), &settings).assert_unchanged();
    validate_request(&build_create_request(&other), &settings).assert_unchanged();
    validate_request(&build_create_request(&other), &json!({"serviceAccountToken": "change-all"}))
        .assert_patched(&[TOKEN]);
    validate_request(&build_create_request(&default), &(&settings).with("/mode", "validate")).assert_denied(&[TOKEN]);

    assert_eq!(
        validate_request(&load_recorded_request("serviceaccount-update-default"), &settings)
            .assert_unchanged()
            .get_annotation_entries("tolerated"),
        [TOKEN]
    );
    validate_request(&build_update_request(&with_automount(false), &default), &settings).assert_patched(&[TOKEN]);
    validate_request(&build_update_request(&with_automount(false).with_deletion_timestamp(), &default), &settings)
        .assert_denied(&[TOKEN]);
}
