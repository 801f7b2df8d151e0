use crate::prelude::*;

#[track_caller]
fn assert_settings_rejected(settings: Value, path: &str, substrings: &[&str]) {
    let error = POLICY.validate_settings(&settings).unwrap().expect("expected the settings to be rejected");
    assert!(path.is_empty() || error.starts_with(&format!("{path}: ")), "expected path {path}: {error}");
    assert!(substrings.iter().all(|substring| error.contains(substring)), "expected {substrings:?}: {error}");
}

fn build_field_settings(mut entry: Value) -> Value {
    let mut valid = json!({"name": "r", "kinds": ["Secret"], "path": "a", "required": true});
    json_patch::merge(&mut valid, &entry.take());
    json!({"fields": [valid]})
}

#[test]
fn accepts_empty_and_complete_settings() {
    assert_eq!(POLICY.validate_settings(&json!({})).unwrap(), None);
    assert_eq!(POLICY.validate_settings(&build_all_rules_settings()).unwrap(), None);
    assert_eq!(POLICY.get_protocol_version().unwrap(), "v1");
}

#[test]
fn suggests_correction_for_misspelled_name() {
    assert_settings_rejected(json!({"podSecurty": {}}), "podSecurty", &["`podSecurity`"]);
    assert_settings_rejected(json!({"podSecurity": {"level": "Restricted"}}), "podSecurity.level", &["`restricted`"]);
    assert_settings_rejected(json!({"serviceAccountToken": "changeAll"}), "serviceAccountToken", &["`change-all`"]);
    assert_settings_rejected(json!({"alwaysPullImages": {"acton": "warn"}}), "alwaysPullImages.acton", &["`action`"]);
    assert_settings_rejected(json!({"zzz": 1}), "zzz", &[]);
}

#[test]
fn rejects_invalid_values_with_path() {
    assert_settings_rejected(json!({"podDefaults": []}), "podDefaults", &[]);
    assert_settings_rejected(json!({"podDefaults": {"runAsUser": 0}}), "podDefaults.runAsUser", &[]);
    assert_settings_rejected(
        json!({"podDefaults": {"seccompProfile": "Unconfined"}}),
        "podDefaults.seccompProfile",
        &[],
    );
    assert_settings_rejected(
        json!({"podDefaults": {"seccompProfile": "Localhost/../x"}}),
        "podDefaults.seccompProfile",
        &[],
    );
    assert_settings_rejected(json!({"podSecurity": {"version": "1.30"}}), "podSecurity.version", &[]);
    assert_settings_rejected(json!({"tolerationSeconds": {"notReady": -1}}), "tolerationSeconds.notReady", &[]);
    assert_settings_rejected(json!({"images": {"allow": []}}), "images.allow", &[]);
    assert_settings_rejected(json!({"images": {"allow": ["nginx:*"]}}), "images.allow[0]", &[]);
    assert_settings_rejected(
        json!({"finalizers": {"ensure": [{"kinds": ["Pod"], "name": "hold"}]}}),
        "finalizers.ensure[0].name",
        &[],
    );
    assert_settings_rejected(json!([]), "", &["sequence"]);
}

#[test]
fn rejects_non_string_enum_values() {
    assert_settings_rejected(json!({"podSecurity": {"level": null}}), "podSecurity.level", &[]);
    assert_settings_rejected(json!({"mode": {"gate": null}}), "mode", &[]);
    assert_settings_rejected(json!({"images": {"action": ["warn"]}}), "images.action", &[]);
    assert_settings_rejected(json!({"gate": {"pass": [1]}}), "gate.pass[0]", &[]);
    assert_settings_rejected(json!({"serviceAccountToken": true}), "serviceAccountToken", &[]);
}

#[test]
fn requires_condition_and_known_rules_in_exemption() {
    let with_exemption = |entry| json!({"exemptions": [{"users": ["a"]}, entry]});
    assert_settings_rejected(with_exemption(json!({"reason": "why not"})), "exemptions[1]", &[]);
    for key in ["namespaces", "images", "users", "groups"] {
        assert_settings_rejected(
            with_exemption(json!({key: null, "rules": ["images"]})),
            &format!("exemptions[1].{key}"),
            &[],
        );
    }
    assert_settings_rejected(with_exemption(json!({"users": ["a"], "rules": []})), "exemptions[1].rules", &[]);
    assert_settings_rejected(
        with_exemption(json!({"rules": ["podSecurit"]})),
        "exemptions[1].rules[0]",
        &["`podSecurity`"],
    );
    assert_settings_rejected(
        with_exemption(json!({"rules": ["podSecurity/hostPort"]})),
        "exemptions[1].rules[0]",
        &["`hostPorts`"],
    );
    assert_settings_rejected(with_exemption(json!({"rules": ["fields/x"]})), "exemptions[1].rules[0]", &[]);
}

#[test]
fn rejects_unenforceable_field_rule() {
    assert_settings_rejected(build_field_settings(json!({"path": "a..b"})), "fields[0].path", &[]);
    for path in
        ["status.phase", "metadata.resourceVersion", "metadata.deletionTimestamp", "metadata[*]", "metadata", "[*].a"]
    {
        assert_settings_rejected(build_field_settings(json!({"path": path})), "fields[0].path", &[]);
    }
    assert_settings_rejected(build_field_settings(json!({"path": "metadata.finalizers"})), "fields[0].path", &[]);
    assert_settings_rejected(build_field_settings(json!({"kinds": ["Deployment"]})), "fields[0].kinds[0]", &[]);
    assert_settings_rejected(build_field_settings(json!({"kinds": ["deployments.apps"]})), "fields[0].kinds[0]", &[]);
    assert_settings_rejected(build_field_settings(json!({"required": null})), "fields[0]", &[]);
    assert_settings_rejected(build_field_settings(json!({"default": "a", "oneOf": ["b"]})), "fields[0].default", &[]);
    assert_settings_rejected(
        build_field_settings(json!({"path": "data.a", "existsIn": {"apiVersion": "v1", "kind": "Pod"}})),
        "fields[0].existsIn",
        &[],
    );
    let entry = &build_field_settings(json!({}))["fields"][0];
    assert_settings_rejected(json!({"fields": [entry, entry]}), "fields[1].name", &[]);
}

#[test]
fn rejects_default_that_api_server_rejects() {
    let default =
        |path: &str, value: Value| build_field_settings(json!({"kinds": ["Pod"], "path": path, "default": value}));
    assert_settings_rejected(default("metadata.labels.a", json!(true)), "fields[0].default", &[]);
    assert_settings_rejected(
        default("spec.containers[*].securityContext.runAsUser", json!("1")),
        "fields[0].default",
        &[],
    );
    assert_settings_rejected(default("spec.priorityClassName", json!("low")), "fields[0].default", &[]);
    assert_settings_rejected(default("spec.automountServiceAccountToken", json!(false)), "fields[0].default", &[]);
    assert_settings_rejected(default("spec.a", json!("")), "fields[0].default", &[]);
}

#[test]
fn rejects_settings_that_widen_or_disable_rule() {
    assert_settings_rejected(json!({"exemptions": [[["*"]]]}), "exemptions[0]", &[]);
    assert_settings_rejected(
        json!({"exemptions": [{"namespaces": [], "rules": ["podSecurity"]}]}),
        "exemptions[0].namespaces",
        &[],
    );
    assert_settings_rejected(build_field_settings(json!({"path": "stringData.a"})), "fields[0].path", &[]);
    assert_settings_rejected(
        build_field_settings(json!({"kinds": ["Deployment.v1beta1.apps"]})),
        "fields[0].kinds[0]",
        &[],
    );
    assert_settings_rejected(
        build_field_settings(json!({"existsIn": {"apiVersion": "v1", "kind": "Pod", "name": ""}})),
        "fields[0].existsIn",
        &[],
    );
}

#[test]
fn rejects_empty_list_in_each_exemption_condition() {
    for key in ["namespaces", "images", "users", "groups", "rules"] {
        let entry = json!({"namespaces": ["a"], "users": ["b"]}).with(&format!("/{key}"), json!([]));
        assert_settings_rejected(json!({"exemptions": [entry]}), &format!("exemptions[0].{key}"), &[]);
    }
}

#[test]
fn corrects_near_miss_of_built_in_kind() {
    for (kind, expected) in [
        ("pod", "Pod"),
        ("Pods", "Pod"),
        ("Service.v1", "Service"),
        ("CronJob", "CronJob.batch"),
        ("Job.apps", "Job.batch"),
        ("Deploymnet.apps", "Deployment.apps"),
        ("deployments.apps", "Deployment.apps"),
        ("Ingress.networking", "Ingress.networking.k8s.io"),
        ("ClusterRole.rbac.authorization.k8s", "ClusterRole.rbac.authorization.k8s.io"),
    ] {
        let correction = format!("did you mean `{expected}`");
        assert_settings_rejected(build_field_settings(json!({"kinds": [kind]})), "fields[0].kinds[0]", &[&correction]);
        let finalizers = json!({"finalizers": {"ensure": [{"kinds": [kind], "name": "example.com/a"}]}});
        assert_settings_rejected(finalizers, "finalizers.ensure[0].kinds[0]", &[&correction]);
    }
}

#[test]
fn accepts_custom_kinds_that_resemble_built_in_kinds() {
    for kind in ["widget.example.com", "Service.serving.knative.dev", "Job.batch.volcano.sh", "Node.longhorn.io"] {
        assert_eq!(POLICY.validate_settings(&build_field_settings(json!({"kinds": [kind]}))).unwrap(), None, "{kind}");
    }
}

#[test]
fn treats_null_optional_string_as_unset() {
    let settings = build_field_settings(json!({"existsIn": {"apiVersion": "v1", "kind": "ConfigMap"}}))
        .with("/exemptions/-", json!({"namespaces": ["a"]}));
    for pointer in [
        "/exemptions/0/reason",
        "/exemptions/0/name",
        "/fields/0/existsIn/name",
        "/fields/0/existsIn/namespace",
        "/fields/0/message",
        "/podDefaults/seccompProfile",
        "/podSecurity/version",
        "/podSecurity/namespaceLabelPrefix",
        "/helpText",
    ] {
        assert_eq!(POLICY.validate_settings(&(&settings).with(pointer, Value::Null)).unwrap(), None, "{pointer}");
    }
}
