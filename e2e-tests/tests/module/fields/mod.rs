mod conditions;
mod limits;
mod messages;
mod omitted_writes;
mod operators;
mod paths;
mod ratcheting;
mod restoration;
mod selected_labels;
mod settings;
mod writes;

use lifecycle_guard_host::Response;

use crate::prelude::*;

fn parse_yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).expect(text)
}

/// Builds settings without other defaults or controls from the keys of each entry, in YAML flow style. The entries
/// are named `r`, `r1`, `r2`, and apply to Widgets unless they have `each` or `kinds`.
fn build_settings(entries: &[&str]) -> Value {
    let build_entry = |(index, keys)| {
        let entry = parse_yaml(&format!("{{{keys}}}"));
        let has_scope = !entry["each"].is_null() || !entry["kinds"].is_null();
        let entry = if has_scope { entry } else { entry.with("/kinds/-", "Widget.example.com") };
        entry.with("/name", if index == 0 { "r".to_owned() } else { format!("r{index}") })
    };
    let entries: Value = entries.iter().enumerate().map(build_entry).collect();
    json!({"podDefaults": {}, "podSecurity": {"level": "privileged"}, "fields": entries})
}

fn create_object(object: &Value, entry: &str) -> Response {
    validate_request(&build_create_request(object), &build_settings(&[entry]))
}

fn update_object(old: &Value, object: &Value, entry: &str) -> Response {
    validate_request(&build_update_request(old, object), &build_settings(&[entry]))
}

/// Asserts that the entry `r` denies exactly `paths`, or accepts without a patch if there are none.
#[track_caller]
fn assert_denied_paths(response: &Response, paths: &[&str]) {
    let violations: Vec<_> = paths.iter().map(|path| format!("fields/r {path}")).collect();
    if paths.is_empty() {
        response.assert_unchanged();
    } else {
        response.assert_denied(&violations.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

/// Each case has the keys of an entry, a Widget's `spec` and the denied paths.
fn assert_widget_cases(cases: &[(&str, &str, &[&str])]) {
    for (entry, spec, paths) in cases {
        println!("{entry} on {spec}");
        assert_denied_paths(&create_object(&build_widget(parse_yaml(spec)), entry), paths);
    }
}

/// A pod with the containers `setup`, `proxy` (a sidecar), `app` and `debug` (ephemeral).
fn build_pod_with_all_container_types() -> Value {
    build_pod()
        .with(
            "/spec/initContainers",
            json!([build_container("setup"), build_container("proxy").with("/restartPolicy", "Always")]),
        )
        .with("/spec/ephemeralContainers/-", build_container("debug"))
}

/// The dotted path of the pod template, with a final dot.
fn get_template_prefix(kind: &str) -> &'static str {
    if kind == "CronJob" { "spec.jobTemplate.spec.template." } else { "spec.template." }
}

fn build_field_settings(kind: &str, path: &str, mut operators: Value) -> Value {
    json_patch::merge(&mut operators, &json!({"name": "r", "kinds": [kind], "path": path}));
    json!({"podDefaults": {}, "fields": [operators]})
}

fn build_widget_settings(path: &str, operators: Value) -> Value {
    build_field_settings("Widget.example.com", path, operators)
}

fn build_widget(spec: Value) -> Value {
    build_object("example.com/v1", "Widget", "w").with("/spec", spec)
}

#[test]
fn denies_node_port_on_terminating_service() {
    let settings = load_example_settings("no-bypass");
    for name in ["service-terminating-to-nodeport", "service-update-born-terminating"] {
        validate_request(&load_recorded_request(name), &settings).assert_denied(&["fields/no-node-port spec.type"]);
    }
    let created_terminating =
        load_recorded_request("service-apply-create-claimed-deletion-timestamp").with("/object/spec/type", "NodePort");
    validate_request(&created_terminating, &settings).assert_denied(&["fields/no-node-port spec.type"]);
    validate_request(&load_recorded_request("service-finalizer-remove"), &settings).assert_skipped("cleanup");
    validate_request(&load_recorded_request("service-create"), &settings).assert_unchanged();
}

#[test]
fn requires_non_empty_value() {
    let settings = build_widget_settings("spec.a.b", json!({"required": true}));
    for missing in
        [json!(null), json!({"a": {}}), json!({"a": {"b": null}}), json!({"a": {"b": ""}}), json!({"a": {"b": []}})]
    {
        validate_request(&build_create_request(&build_widget(missing)), &settings)
            .assert_denied(&["fields/r spec.a.b"]);
    }
    for value in [json!(0), json!(false), json!("x")] {
        validate_request(&build_create_request(&build_widget(json!({"a": {"b": value}}))), &settings)
            .assert_unchanged();
    }
}

#[test]
fn validates_each_item_and_accepts_empty_list() {
    let settings =
        build_field_settings("Pod", "spec.initContainers[*].resources.limits.memory", json!({"required": true}));
    validate_request(&build_create_request(&build_pod()), &settings).assert_unchanged();
    let limited = build_container("a").with("/resources/limits/memory", "1Gi");
    validate_request(
        &build_create_request(&build_pod().with("/spec/initContainers", json!([limited, build_container("b")]))),
        &settings,
    )
    .assert_denied(&["fields/r spec.initContainers[1].resources.limits.memory"])
    .assert_message_contains("\"b\"");
}

#[test]
fn matches_values_by_serialized_form() {
    let settings = build_widget_settings("spec", json!({"oneOf": [1, true, "a-*"]}));
    for value in [json!(1), json!(true), json!("a-b"), json!(["a-", 1]), json!(null)] {
        validate_request(&build_create_request(&build_widget(value)), &settings).assert_unchanged();
    }
    for value in [json!(2), json!(""), json!({"x": 1})] {
        validate_request(&build_create_request(&build_widget(value)), &settings)
            .assert_denied(&["fields/r spec"])
            .assert_message_contains("1, true, a-*");
    }
    validate_request(&build_create_request(&build_widget(json!([1, 2]))), &settings)
        .assert_denied(&["fields/r spec[1]"]);
}

#[test]
fn matches_map_entries_with_wildcard() {
    validate_request(
        &build_create_request(&build_widget(json!({"a": "ok", "b.c": "bad"}))),
        &build_widget_settings("spec[*]", json!({"noneOf": ["bad"]})),
    )
    .assert_denied(&["fields/r spec[\"b.c\"]"]);
}

#[test]
fn denies_type_mismatch_in_parent_field() {
    let settings = build_widget_settings("spec.a.b", json!({"noneOf": ["bad"], "default": "good"}));
    for mismatch in [json!([{"b": "bad"}]), json!("text"), json!(1.5)] {
        validate_request(&build_create_request(&build_widget(json!({"a": mismatch}))), &settings)
            .assert_denied(&["fields/r spec.a"]);
    }
}

#[test]
fn matches_kind_with_group() {
    let settings = build_field_settings("Service", "spec.type", json!({"required": true}));
    validate_request(&build_create_request(&build_object("serving.knative.dev/v1", "Service", "s")), &settings)
        .assert_skipped("no-rule");
}

#[test]
fn ratchets_old_value_and_denies_other_invalid_value() {
    let settings = build_widget_settings("spec.size", json!({"oneOf": ["small"]}));
    for old in
        [build_widget(json!({"size": "large"})), build_widget(json!({"size": "large"})).with_deletion_timestamp()]
    {
        validate_request(&build_update_request(&old, &(&old).with_test_label()), &settings).assert_unchanged();
        validate_request(&build_update_request(&old, &(&old).with("/spec/size", "huge")), &settings)
            .assert_denied(&["fields/r spec.size"]);
    }
}

#[test]
fn applies_default_on_create_and_on_removal() {
    let settings = build_widget_settings("spec.a.size", json!({"default": "small"}));
    let sized = |size: &str| build_widget(json!({"a": {"size": size}}));
    let bare = build_widget(json!(null));

    assert_eq!(
        validate_request(&build_create_request(&bare), &settings).assert_patched(&["fields/r spec.a.size"]).object,
        sized("small")
    );
    validate_request(&build_create_request(&sized("")), &settings).assert_unchanged();
    validate_request(&build_update_request(&sized("small"), &bare), &settings)
        .assert_patched(&["fields/r spec.a.size"]);
    for old in [(&bare).with_test_label(), sized("large")] {
        validate_request(&build_update_request(&old, &bare), &settings).assert_unchanged();
    }
}

#[test]
fn skips_default_on_controller_owned_object() {
    let settings =
        build_field_settings("ReplicaSet.apps", "spec.template.metadata.labels.team", json!({"default": "none"}));
    let set = build_workload("ReplicaSet", &build_pod());
    validate_request(&build_create_request(&set), &settings)
        .assert_patched(&["fields/r spec.template.metadata.labels.team"]);
    validate_request(&build_create_request(&set.with_controller_owner("Deployment")), &settings).assert_unchanged();
}

#[test]
fn validates_defaulted_value_with_other_rules() {
    validate_request(
        &build_create_request(&build_pod()),
        &build_field_settings("Pod", "spec.hostPID", json!({"default": true})),
    )
    .assert_denied(&[HOST_PID]);
    let nested = build_widget_settings("spec.list[*].b", json!({"default": 2})).with(
        "/fields/-",
        json!({"name": "list", "kinds": ["Widget.example.com"], "path": "spec.list", "default": [{"a": 1}]}),
    );
    assert_eq!(
        validate_request(&build_create_request(&build_widget(json!({}))), &nested).object["spec"],
        json!({"list": [{"a": 1, "b": 2}]})
    );
}

#[test]
fn ignores_injected_tolerations() {
    let settings = build_field_settings("Pod", "spec.tolerations[*].key", json!({"oneOf": ["gpu"]}));
    let request =
        load_recorded_request("pod-finalizer-remove-tolerations-injected").with("/object/metadata/labels/a", "b");
    validate_request(&request, &settings).assert_unchanged();
    validate_request(&request.with("/object/spec/tolerations/-/key", "other"), &settings)
        .assert_denied(&["fields/r spec.tolerations[2].key"]);
}

#[test]
fn redacts_secret_values() {
    const VALUE: &str = "aHVudGVyMg";
    let secret = build_object("v1", "Secret", "s").with("/data/password", VALUE).with_annotation("last-applied", VALUE);
    let catalog = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "list"});
    for (path, operators) in [
        ("data[*]", json!({"noneOf": [VALUE]})),
        ("data", json!({"oneOf": ["x"], "action": "warn"})),
        ("data.password.x", json!({"required": true})),
        ("metadata.annotations[*]", json!({"oneOf": ["x"]})),
        ("data.password", json!({"existsIn": catalog})),
    ] {
        let (response, calls) = validate_with_cluster(
            FakeCluster::from_error("down"),
            &build_create_request(&secret),
            &build_field_settings("Secret", path, operators),
        );
        response.assert_message_contains("fields/r");
        let output = format!("{} {:?} {:?} {calls:?}", response.message, response.warnings, response.annotations);
        assert!(!output.contains(VALUE), "{output}");
    }
}

#[test]
fn ignores_configured_tolerations() {
    for path in ["spec.tolerations[*].effect", "spec.tolerations"] {
        let settings = build_field_settings("Pod", path, json!({"noneOf": ["*NoExecute*"]}))
            .with("/tolerationSeconds/notReady", 60);
        validate_request(&load_recorded_request("pod-create-minimal"), &settings)
            .assert_patched(&["tolerationSeconds/notReady spec.tolerations[0].tolerationSeconds"]);
    }
}

#[test]
fn never_selects_union_member_with_default() {
    let volumes = json!([{"name": "a", "secret": {}}, {"name": "b", "emptyDir": {}}]);
    validate_request(
        &build_create_request(&build_pod().with("/spec/volumes", volumes)),
        &build_field_settings("Pod", "spec.volumes[*].emptyDir.sizeLimit", json!({"default": "1Gi"})),
    )
    .assert_patched(&["fields/r spec.volumes[1].emptyDir.sizeLimit"]);
    validate_request(
        &build_create_request(&build_pod()),
        &build_field_settings("Pod", "spec.containers[*].resources.limits.memory", json!({"default": "1Gi"})),
    )
    .assert_patched(&["fields/r spec.containers[0].resources.limits.memory"]);
}

#[test]
fn skips_default_that_conflicts_with_pod() {
    let sized =
        |bound: &str, amount: &str| build_pod().with(&format!("/spec/containers/0/resources/{bound}/memory"), amount);
    let windows = build_pod().with("/spec/os/name", "windows");
    let confined =
        |profile: &str| build_pod().with_annotation(&format!("container.{profile}.kubernetes.io/app"), "localhost/own");
    for (field, default, conflicting, compatible) in [
        ("resources.limits.memory", json!("512Mi"), sized("requests", "0.6G"), sized("requests", "0.5Gi")),
        ("resources.limits", json!({"memory": "512Mi"}), sized("requests", "1Gi"), build_pod()),
        ("resources.requests.memory", json!("1Gi"), sized("limits", "1G"), sized("limits", "2G")),
        ("resources.limits.cpu", json!(2), build_pod().with("/spec/resources/limits/cpu", "1"), build_pod()),
        ("securityContext.readOnlyRootFilesystem", json!(true), windows.clone(), build_pod()),
        ("securityContext", json!({"readOnlyRootFilesystem": true}), windows, build_pod()),
        ("securityContext.allowPrivilegeEscalation", json!(false), build_privileged_pod(), build_pod()),
        (
            "securityContext.seccompProfile.type",
            json!("RuntimeDefault"),
            confined("seccomp.security.alpha"),
            build_pod(),
        ),
        (
            "securityContext.appArmorProfile.type",
            json!("RuntimeDefault"),
            confined("apparmor.security.beta"),
            build_pod(),
        ),
    ] {
        let settings = |kind, root| {
            build_field_settings(kind, &format!("{root}spec.containers[*].{field}"), json!({"default": default}))
                .with("/podSecurity/level", "privileged")
        };
        validate_request(&build_create_request(&conflicting), &settings("Pod", "")).assert_unchanged();
        validate_request(
            &build_create_request(&build_workload("Job", &conflicting)),
            &settings("Job.batch", "spec.template."),
        )
        .assert_unchanged();
        validate_request(&build_create_request(&compatible), &settings("Pod", ""))
            .assert_patched(&[&format!("fields/r spec.containers[0].{field}")]);
    }
    let settings = build_field_settings("Pod", "spec.hostUsers", json!({"default": false}))
        .with("/podSecurity/level", "privileged");
    validate_request(&build_create_request(&build_pod().with("/spec/hostNetwork", true)), &settings).assert_unchanged();
    validate_request(&build_create_request(&build_pod()), &settings).assert_patched(&["fields/r spec.hostUsers"]);
}

#[test]
fn ratchets_node_name_on_debug_request() {
    let settings = build_field_settings("Pod", "spec.nodeName", json!({"noneOf": ["*"]}));
    validate_request(&load_recorded_request("pod-create-node-name"), &settings)
        .assert_denied(&["fields/r spec.nodeName"]);
    let debugged = validate_request(&load_recorded_request("pod-ephemeralcontainers"), &settings);
    assert_eq!(debugged.assert_unchanged().get_annotation("tolerated"), "fields/r spec.nodeName");
}

#[test]
fn restores_default_only_to_item_that_had_it() {
    let settings = build_widget_settings("spec[*].protocol", json!({"default": "http"}));
    for key in ["port", "name"] {
        let old = build_widget(json!([{key: 1, "protocol": "http"}, {key: 2}]));
        validate_request(&build_update_request(&old, &build_widget(json!([{key: 2}]))), &settings).assert_unchanged();
        validate_request(&build_update_request(&old, &build_widget(json!([{key: 1}]))), &settings)
            .assert_patched(&["fields/r spec[0].protocol"]);
    }
}

#[test]
fn validates_generated_name_by_prefix() {
    let settings = build_widget_settings("metadata.name", json!({"oneOf": ["team-*"], "required": true}));
    let generated = |prefix: &str| {
        build_create_request(&build_widget(json!({})).without("/metadata/name").with("/metadata/generateName", prefix))
    };
    validate_request(&generated("team-"), &settings).assert_unchanged();
    validate_request(&generated("other-"), &settings).assert_denied(&["fields/r metadata.name"]);
}
