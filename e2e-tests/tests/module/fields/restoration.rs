//! An update gets back the writes that the stored object has.

use super::*;

/// Each case has the stored `spec`, the sent one, and the expected one.
fn assert_restored_specs(object: &Value, entries: &[&str], cases: &[[&str; 3]]) {
    for case in cases {
        let [old, sent, expected] = case.map(|spec| object.with("/spec", parse_yaml(spec)));
        let response = validate_request(&build_update_request(&old, &sent), &build_settings(entries));
        assert!(response.accepted, "{}", response.message);
        assert_eq!(response.object, expected, "{entries:?} {case:?}");
    }
}

#[test]
fn restores_only_values_that_stored_object_has() {
    let widget = build_widget(json!({}));
    for object in [widget.clone(), widget.with_deletion_timestamp()] {
        assert_restored_specs(
            &object,
            &["path: spec.a, set: x"],
            &[["a: x", "a: z", "a: x"], ["a: x", "{}", "a: x"], ["a: w", "a: z", "a: z"]],
        );
        assert_restored_specs(
            &object,
            &["path: spec.a, default: x"],
            &[["a: x", "{}", "a: x"], ["a: x", "a: z", "a: z"], ["a: w", "{}", "{}"]],
        );
        assert_restored_specs(
            &object,
            &["path: spec.a, append: [x, v]"],
            &[["a: [w, x, v]", "a: [z]", "a: [z, x, v]"], ["a: [v]", "{}", "a: [v]"], ["a: [w]", "a: [z]", "a: [z]"]],
        );
    }
}

#[test]
fn restores_writes_that_depend_on_each_other() {
    let widget = build_widget(json!({}));
    assert_restored_specs(
        &widget,
        &["path: spec.a, default: {b: 1}", "path: spec.a.c, set: 2"],
        &[["a: {b: 1, c: 2}", "{}", "a: {b: 1, c: 2}"]],
    );
    assert_restored_specs(
        &widget,
        &["path: 'spec.a[*].b', set: 1", "path: 'spec.a[*].c', set: 2"],
        &[["a: [{b: 1, c: 2}]", "a: [{b: 0}]", "a: [{b: 1, c: 2}]"]],
    );
    assert_restored_specs(
        &widget,
        &["path: spec.a, append: [{name: x}]", "path: 'spec.a[*].b', default: 1"],
        &[["a: [{name: x, b: 1}]", "{}", "a: [{name: x, b: 1}]"]],
    );
}

#[test]
fn restores_value_in_same_item_at_another_index() {
    let case = ["a: [{name: x, b: 1}]", "a: [{name: z}, {name: x}]", "a: [{name: z}, {name: x, b: 1}]"];
    assert_restored_specs(&build_widget(json!({})), &["path: 'spec.a[*].b', default: 1"], &[case]);
}

#[test]
fn restores_values_as_api_server_stored_them() {
    let pod = build_pod().with_node_name();
    for (entry, stored, sent) in [
        (
            "each: container, path: resources.limits.cpu, set: 0.5",
            "resources: {limits: {cpu: 500m}}",
            "resources: {limits: {cpu: '2'}}",
        ),
        (
            "each: container, path: ports, append: [{containerPort: 80}]",
            "ports: [{containerPort: 80, protocol: TCP}]",
            "tty: null",
        ),
        (
            "each: container, path: livenessProbe, default: {grpc: {port: 1}}",
            "livenessProbe: {grpc: {port: 1}, periodSeconds: 10}",
            "tty: null",
        ),
    ] {
        let [stored, sent] = [stored, sent]
            .map(|fields| format!("{{nodeName: a, containers: [{{name: a, {fields}}}]}}").replace(", tty: null", ""));
        assert_restored_specs(&pod, &[entry], &[[&stored, &sent, &stored]]);
    }
    let response =
        update_object(&pod, &(&pod).with("/spec/hostPID", true), "each: pod, path: spec.hostPID, set: false");
    assert_eq!(response.assert_patched(&["fields/r spec.hostPID"]).object["spec"]["hostPID"], Value::Null);
}

#[test]
fn keeps_edit_of_old_map_that_contains_written_value() {
    let case =
        ["nodeSelector: {pool: a, zone: b}", "nodeSelector: {pool: a, zone: c}", "nodeSelector: {pool: a, zone: c}"];
    assert_restored_specs(&build_pod(), &["each: pod, path: spec.nodeSelector, set: {pool: a}"], &[case]);
}

#[test]
fn restores_writes_of_built_in_rules_in_scheduled_pod() {
    let (settings, manifest) = (json!({"alwaysPullImages": true}), build_pod().with_node_name());
    let stored = validate_request(&build_create_request(&manifest), &settings).object;
    let response = validate_request(&build_update_request(&stored, &manifest), &settings);
    response.assert_patched(&[POD_SECCOMP, NO_ESCALATION, "alwaysPullImages spec.containers[0].imagePullPolicy"]);
    assert_eq!(response.object, stored);
}

#[test]
fn restores_toleration_seconds_that_api_server_resets() {
    let (settings, manifest) =
        (json!({"tolerationSeconds": {"notReady": 60}}), load_recorded_request("pod-create-minimal")["object"].take());
    let stored = validate_request(&build_create_request(&manifest), &settings).object;
    assert_ne!(stored["spec"]["tolerations"], manifest["spec"]["tolerations"]);
    assert_eq!(validate_request(&build_update_request(&stored, &manifest), &settings).object, stored);
}
