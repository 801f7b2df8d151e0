use crate::prelude::*;

const AGENT: &str = "quay.io/acme/agent:1";

fn build_settings_with_exemption(entry: Value) -> Value {
    json!({"exemptions": [entry]})
}

fn build_agent_container(name: &str) -> Value {
    build_container(name).with("/image", AGENT)
}

fn build_agent_pod() -> Value {
    build_pod().with("/spec/containers/0", build_agent_container("app")).with("/spec/hostPID", true)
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
