//! Exemptions by `kinds`, `names` and `labels`, and those that `exemptionsFrom` reads.

use lifecycle_guard_host::Response;

use crate::prelude::*;

const NODE_PORT: &str = "fields/no-node-port spec.type";
const LEDGER_ENTRY: &str = "- {kinds: [Service], names: [ledger], rules: [fields/no-node-port]}";

fn build_settings() -> Value {
    json!({"fields": [{"name": "no-node-port", "kinds": ["*"], "path": "spec.type", "noneOf": ["NodePort"]}]})
}

fn build_service(name: &str) -> Value {
    build_object("v1", "Service", name).with("/spec/type", "NodePort").with("/metadata/labels/team", "payments")
}

fn build_config_map(data: Value) -> Value {
    build_object("v1", "ConfigMap", "demo").with("/metadata/namespace", "exemptions").with("/data", data)
}

fn build_delegating_settings() -> Value {
    build_settings().with("/exemptionsFrom/namespace", "exemptions")
}

fn validate_with_config_map(config_map: Value, object: &Value, settings: &Value) -> Response {
    validate_with_cluster(FakeCluster::from_objects([config_map]), &build_create_request(object), settings).0
}

#[test]
fn matches_every_given_object_condition() {
    let entry = json!({"namespaces": ["demo"], "kinds": ["Service"], "names": ["ledger*"], "labels": {"team": "pay*"}});
    let (settings, service) = (build_settings().with("/exemptions/-", entry), build_service("ledger"));
    for service in [service.clone(), (&service).without("/metadata/name").with("/metadata/generateName", "ledger-")] {
        assert_eq!(
            validate_request(&build_create_request(&service), &settings).assert_unchanged().get_annotation("exempt"),
            NODE_PORT
        );
    }
    for (pointer, value) in [
        ("/metadata/name", "web"),
        ("/metadata/labels/team", "web"),
        ("/metadata/namespace", "other"),
        ("/kind", "Endpoints"),
    ] {
        validate_request(&build_create_request(&(&service).with(pointer, value)), &settings)
            .assert_denied(&[NODE_PORT]);
    }
}

#[test]
fn matches_without_namespace_only_at_cluster_scope() {
    let settings = build_settings().with("/exemptions/-", json!({"kinds": ["Gate.example.com"], "names": ["a"]}));
    let gate = build_object("example.com/v1", "Gate", "a").with("/spec/type", "NodePort");
    validate_request(&build_create_request(&gate), &settings).assert_denied(&[NODE_PORT]);
    validate_request(&build_create_request(&gate.without("/metadata/namespace")), &settings).assert_unchanged();

    for (entry, is_valid) in [
        (json!({"names": ["a"], "rules": ["fields"]}), false),
        (json!({"kinds": ["StorageClass.storage.k8s.io", "Service"]}), false),
        (json!({"kinds": ["StorageClass.storage.k8s.io", "Namespace"]}), true),
        (json!({"labels": {"a": "b"}, "users": ["dev"]}), true),
    ] {
        let error = POLICY.validate_settings(&build_settings().with("/exemptions/-", entry)).unwrap();
        assert_eq!(
            error.map(|error| error.contains("exemptions[0]: kinds, names and labels only narrow")),
            (!is_valid).then_some(true)
        );
    }
}

#[test]
fn reads_labels_of_scaled_workload() {
    let workload = build_stored_workload("Deployment", &build_pod());
    let settings = json!({
        "fields": [{"name": "size", "kinds": ["Deployment.apps"], "path": "spec.replicas", "max": 3}],
        "exemptions": [{"namespaces": ["demo"], "labels": {"size": "large"}}],
    });
    let validate = |workload: Value| {
        validate_with_cluster(
            FakeCluster::from_objects([workload.clone()]),
            &build_scale_request(&workload, 9),
            &settings,
        )
        .0
    };
    validate((&workload).with("/metadata/labels/size", "large")).assert_unchanged();
    validate(workload).assert_denied(&["fields/size spec.replicas"]);
}

#[test]
fn admits_one_object_through_config_map_of_its_namespace() {
    let settings = build_delegating_settings();
    let json_entry = r#"[{"kinds": ["Service"], "names": ["ledger"]}]"#;
    for text in [LEDGER_ENTRY, json_entry, &format!("\u{feff}# comment\r\n---\r\n{LEDGER_ENTRY}\r\n")] {
        let config_map = build_config_map(json!({"empty": "", "services": text}));
        let response = validate_with_config_map(config_map.clone(), &build_service("ledger"), &settings);
        assert_eq!(response.assert_unchanged().get_annotation("exemptions"), "ConfigMap:services[0]");
        assert_eq!(response.warnings, [""; 0]);
        validate_with_config_map(config_map.clone(), &build_service("web"), &settings).assert_denied(&[NODE_PORT]);
        for other in [(&config_map).with("/metadata/namespace", "demo"), config_map.with("/metadata/name", "other")] {
            validate_with_config_map(other, &build_service("ledger"), &settings).assert_denied(&[NODE_PORT]);
        }
    }
}

#[test]
fn reads_config_map_only_for_request_that_would_not_pass() {
    let (settings, service) = (build_delegating_settings(), build_service("ledger"));
    validate_request(&build_create_request(&build_pod()), &settings).assert_patched(&[POD_SECCOMP, NO_ESCALATION]);
    validate_request(&build_update_request(&service, &(&service).with_test_label()), &settings).assert_unchanged();
    let namespace = build_cluster_scoped_object("v1", "Namespace", "demo").with("/spec/type", "NodePort");
    validate_request(&build_create_request(&namespace).with("/namespace", "demo"), &settings)
        .assert_denied(&[NODE_PORT]);
}

#[test]
fn lifts_host_access_only_if_settings_name_its_control() {
    let config_map = build_config_map(json!({"all": "- namespaces: [demo]"}));
    let validate = |object: &Value, rules: Value| {
        let settings = build_delegating_settings().with("/images/deny/-", "*/denied:*");
        let settings = if rules.is_null() { settings } else { settings.with("/exemptionsFrom/rules", rules) };
        validate_with_config_map(config_map.clone(), object, &settings)
    };
    let pod = build_pod().with("/spec/hostPID", true);
    for rules in [Value::Null, json!(["podSecurity"]), json!(["podSecurity/privileged"])] {
        validate(&pod, rules)
            .assert_denied(&[HOST_PID])
            .assert_message_contains("a ConfigMap may not exempt this rule");
    }
    validate(&pod, json!(["podSecurity/hostNamespaces", "podDefaults"])).assert_patched(&[POD_SECCOMP, NO_ESCALATION]);
    validate(&build_service("ledger"), json!(["podSecurity/hostNamespaces"])).assert_denied(&[NODE_PORT]);
    let denied_image = build_pod().with("/spec/containers/0/image", "example.com/denied:1");
    validate(&denied_image, json!(["images"])).assert_denied(&["images/deny spec.containers[0].image"]);
}

#[test]
fn names_cause_if_config_map_is_invalid_or_unreadable() {
    let (settings, service) = (build_delegating_settings(), build_service("ledger"));
    let aliases = (1..12).fold("- &a0 [x, x]\n".to_owned(), |text, level| {
        format!("{text}- &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(","))
    });
    for (text, expected_text) in [
        ("- {nmes: [ledger]}", "[0].nmes"),
        ("- {names: []}", "[0].names"),
        ("- {}", "has no condition"),
        ("- {names: [ledger], expires: 2020-01-01, onExpiry: deny}", "[0].onExpiry"),
        ("names: [ledger]", "invalid type"),
        ("- {names: [ledger", "line 1"),
        (&"[".repeat(100_000), "limit"),
        (&aliases, "aliases expand"),
    ] {
        let response = validate_with_config_map(build_config_map(json!({"bad": text})), &service, &settings);
        response
            .assert_denied(&[NODE_PORT])
            .assert_message_contains("\"bad\" of ConfigMap exemptions/demo")
            .assert_message_contains(expected_text);
    }
    validate_with_config_map(build_config_map(json!({"bad": "- {}", "good": LEDGER_ENTRY})), &service, &settings)
        .assert_unchanged();
    let (response, _) = validate_with_cluster(
        FakeCluster::from_error("connection refused"),
        &build_create_request(&service),
        &settings,
    );
    response.assert_denied(&[NODE_PORT]).assert_message_contains("cannot read ConfigMap: connection refused");
}
