//! `default`, `set` and `append`.

use super::*;

const WRITES: [&str; 3] = ["default: [x]", "set: [x]", "append: [x]"];

#[test]
fn writes_on_create_and_not_in_second_pass() {
    for (write, spec, expected) in [
        ("default: [x]", "{}", "[x]"),
        ("default: [x]", "a: [z]", "[z]"),
        ("set: [x]", "{}", "[x]"),
        ("set: {b: 1, c: [2]}", "a: text", "{b: 1, c: [2]}"),
        ("set: 12345678901234567890", "a: 1", "12345678901234567890"),
        ("append: [x, x]", "{}", "[x]"),
        ("append: [x, z]", "a: [z, w]", "[z, w, x]"),
        ("append: [{name: x, value: 1}]", "a: [{name: x, value: 2}]", "[{name: x, value: 2}]"),
        ("append: [{key: x, value: 1}]", "a: [{key: x, value: 2}]", "[{key: x, value: 2}, {key: x, value: 1}]"),
    ] {
        let entry = format!("path: spec.a, {write}");
        let response = create_object(&build_widget(parse_yaml(spec)), &entry);
        assert_eq!(
            (response.accepted, &response.object["spec"]["a"]),
            (true, &parse_yaml(expected)),
            "{write} on {spec}"
        );
        create_object(&response.object, &entry).assert_unchanged();
    }
}

#[test]
fn denies_wrong_type_and_creates_no_selected_item() {
    for write in WRITES {
        assert_widget_cases(&[
            (&format!("path: spec.a.b, {write}"), "a: text", &["spec.a"]),
            (&format!("path: 'spec.a[name=x].b', {write}"), "a: [{name: z}]", &[]),
            (&format!("path: 'spec.a[name=x].b', {write}"), "{}", &[]),
            (&format!("when: [{{path: spec.b, required: true}}], path: spec.a, {write}"), "{}", &[]),
            (&format!("unless: [{{path: spec.b, required: true}}], path: spec.a, {write}"), "b: 1", &[]),
        ]);
    }
    assert_widget_cases(&[("path: spec.a, append: [x]", "a: text", &["spec.a"])]);
}

#[test]
fn validates_template_after_writes_without_patching_it() {
    for write in WRITES {
        let entry = format!("each: container, path: args, required: true, {write}");
        create_object(&build_pod(), &entry).assert_patched(&["fields/r spec.containers[0].args"]);
        for (_, kind) in WORKLOAD_KINDS {
            let workload = build_workload(kind, &build_pod());
            create_object(&workload, &entry).assert_unchanged();
            let settings = build_settings(&["each: container, path: args, forbidden: true", &entry]);
            let path = format!("{}spec.containers[0].args", get_template_prefix(kind));
            assert_denied_paths(&validate_request(&build_create_request(&workload), &settings), &[&path]);
        }
    }
}

#[test]
fn patches_template_under_kinds_unless_controller_owns_it() {
    for write in WRITES {
        let entry = format!("kinds: [Job.batch], path: 'spec.template.spec.containers[*].args', {write}");
        let job = build_workload("Job", &build_pod());
        create_object(&job, &entry).assert_patched(&["fields/r spec.template.spec.containers[0].args"]);
        create_object(&job.with_controller_owner("CronJob"), &entry).assert_unchanged();
    }
}

#[test]
fn writes_only_to_new_ephemeral_container_of_scheduled_pod() {
    let pod = build_pod_with_all_container_types().with_node_name();
    for write in WRITES {
        let entry = format!("each: container, path: args, {write}");
        let settings = build_settings(&[
            &entry,
            "each: container, path: resources.limits.cpu, set: 1",
            "each: container, path: $.spec.hostname, set: a",
        ]);
        validate_request(&build_update_request(&pod, &(&pod).with_test_label()), &settings).assert_unchanged();
        validate_request(&build_debug_request(&pod, build_container("new")), &settings)
            .assert_patched(&["fields/r spec.ephemeralContainers[1].args"]);
    }
}

#[test]
fn protects_label_that_selector_requires() {
    let by_expression = json!({"matchExpressions": [{"key": "app", "operator": "In", "values": ["web", "api"]}]});
    let deployment = build_workload("Deployment", &build_pod());
    for workload in [
        (&deployment).with("/spec/selector", by_expression),
        deployment,
        build_workload("ReplicationController", &build_pod()),
    ] {
        create_object(&workload, "kinds: ['*'], path: spec.template.metadata.labels.app, set: other")
            .assert_unchanged();
        create_object(&workload, "kinds: ['*'], path: spec.template.metadata.labels, set: {a: b}").assert_unchanged();
        create_object(&workload, "each: pod, path: metadata.labels.team, set: other").assert_unchanged();
        let response = create_object(&workload, "each: pod, path: metadata.labels.app, set: other");
        assert_denied_paths(response.assert_message_contains("spec.selector"), &["spec.template.metadata.labels.app"]);
    }
}

#[test]
fn appends_shared_item_once_and_converges_in_any_order() {
    let settings = build_settings(&[
        "each: container, path: volumeMounts, append: [{name: tmp, mountPath: /tmp}]",
        "each: container, path: $.spec.volumes, append: [{name: tmp, emptyDir: {}}]",
        "each: container, containerTypes: [regular], when: [{path: name, oneOf: [app]}], path: ports, append: [{containerPort: 80}]",
    ]);
    let pod = build_pod()
        .with("/spec/containers/0/ports/-", json!({"containerPort": 80, "protocol": "TCP"}))
        .with("/spec/containers/-", build_container("log"));
    validate_request(&build_create_request(&pod), &settings).assert_patched(&[
        "fields/r1 spec.volumes",
        "fields/r spec.containers[0].volumeMounts",
        "fields/r spec.containers[1].volumeMounts",
    ]);
}

#[test]
fn denies_writes_that_never_converge() {
    let settings =
        build_settings(&["each: pod, path: spec.hostname, set: a", "each: pod, path: spec.hostname, set: b"]);
    for (object, prefix) in [(build_pod(), ""), (build_workload("Job", &build_pod()), "spec.template.")] {
        validate_request(&build_create_request(&object), &settings)
            .assert_denied(&[&format!("fields/r {prefix}spec.hostname"), &format!("fields/r1 {prefix}spec.hostname")])
            .assert_message_contains("rewritten in every round");
    }
}
