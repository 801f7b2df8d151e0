//! Which updates of a violating object bring a new violation.

use super::*;

/// Each case has the stored `spec` of a Widget, the updated one and the denied paths.
fn assert_update_cases(entry: &str, cases: &[(&str, &str, &[&str])]) {
    for (old_spec, spec, paths) in cases {
        println!("{entry}: {old_spec} to {spec}");
        let [old, object] = [old_spec, spec].map(|spec| build_widget(parse_yaml(spec)));
        assert_denied_paths(&update_object(&old, &object, entry), paths);
    }
}

fn build_spec_update(old_spec: Value, spec: Value) -> Value {
    build_update_request(&build_widget(old_spec), &build_widget(spec).with_test_label())
}

#[test]
fn ratchets_value_that_moves_toward_bound() {
    assert_update_cases(
        "path: spec.a, min: 1Gi, max: 4Gi, noneOf: [6Gi]",
        &[
            ("a: 8Gi", "a: 5Gi", &[]),
            ("a: 8Gi", "a: 8192Mi", &[]),
            ("a: 8Gi", "a: 9Gi", &["spec.a"]),
            ("a: 8Gi", "a: 6Gi", &["spec.a"]),
            ("a: 8Gi", "a: 1Mi", &["spec.a"]),
            ("a: 8Gi", "a: text", &["spec.a"]),
            ("a: text", "a: 5Gi", &["spec.a"]),
            ("a: 1Mi", "a: 2Mi", &[]),
            ("a: 2Mi", "a: 1Mi", &["spec.a"]),
        ],
    );
    assert_update_cases(
        "path: spec.a, max: {path: spec.b}",
        &[("{a: 8, b: 2}", "{a: 7, b: 2}", &[]), ("{a: 8, b: 2}", "{a: 7, b: 1}", &["spec.a"])],
    );
}

#[test]
fn matches_excess_only_within_same_item() {
    assert_update_cases(
        "path: 'spec.items[*].size', max: 1",
        &[
            ("items: [{name: a, size: 9}, {name: b, size: 3}]", "items: [{name: b, size: 2}, {name: a, size: 8}]", &[]),
            (
                "items: [{name: a, size: 9}, {name: b, size: 3}]",
                "items: [{name: a, size: 3}, {name: b, size: 4}]",
                &["spec.items[1].size"],
            ),
            ("items: [{key: a, size: 9}]", "items: [{key: a, size: 8}]", &[]),
            ("items: [{key: a, size: 9}]", "items: [{key: b, size: 8}]", &["spec.items[0].size"]),
        ],
    );
    assert_update_cases(
        "path: spec.sizes, max: 1",
        &[
            ("sizes: [5, 9]", "sizes: [8, 4]", &[]),
            ("sizes: [5, 9]", "sizes: [8, 7]", &["spec.sizes[1]"]),
            ("sizes: [9]", "sizes: [9, 2]", &["spec.sizes[1]"]),
        ],
    );
}

#[test]
fn ratchets_alternatives_only_if_all_read_values_are_unchanged() {
    let long_value = "x".repeat(200);
    let [long_spec, other_long_spec] = ["1", "2"].map(|suffix| format!("{{a: 9, b: {long_value}{suffix}}}"));
    assert_update_cases(
        "anyOf: [{path: spec.a, max: 1}, {path: spec.b, oneOf: [x]}]",
        &[
            ("{a: 9, b: z}", "{a: 9, b: z, c: 1}", &[]),
            ("{a: 9, b: z}", "{a: 8, b: z}", &["spec.a"]),
            ("{a: 9, b: z}", "{a: 9, b: w}", &["spec.a"]),
            (&long_spec, &long_spec.replace('{', "{c: 1, "), &[]),
            (&long_spec, &other_long_spec, &["spec.a"]),
        ],
    );
}

#[test]
fn ratchets_each_missing_value_and_each_key() {
    assert_update_cases(
        "path: spec.a, contains: [x, z]",
        &[("{}", "a: [w]", &[]), ("a: [w]", "a: [x]", &[]), ("a: [x]", "a: [z]", &["spec.a"])],
    );
    assert_update_cases(
        "path: spec.a, keys: {oneOf: [x]}",
        &[
            ("a: {z: 1}", "a: {x: 1, z: 1}", &[]),
            ("a: {z: 1}", "a: {z: 2}", &["spec.a.z"]),
            ("a: {z: 1}", "a: {w: 1, z: 1}", &["spec.a.w"]),
        ],
    );
    assert_update_cases(
        "path: spec.a, oneOf: {path: spec.b}",
        &[("{a: [x, z], b: []}", "{a: [x, z], b: [x]}", &[]), ("{a: x, b: z}", "{a: x, b: w}", &["spec.a"])],
    );
}

#[test]
fn denies_new_content_under_forbidden_key() {
    assert_update_cases("path: spec.a, keys: {forbidden: true}", &[("a: {z: 1}", "a: {z: 2}", &["spec.a"])]);
    assert_update_cases("path: spec.a, keys: {notMatches: z}", &[("a: {z: {b: 1}}", "a: {z: {b: 2}}", &["spec.a.z"])]);
    assert_update_cases(
        "anyOf: [{path: spec.b, required: true}, {path: spec.a, keys: {noneOf: [z]}}]",
        &[("a: {x: 1, z: 1}", "a: {x: 2, z: 1}", &[]), ("a: {x: 1, z: 1}", "a: {x: 1, z: 2}", &["spec.b"])],
    );
}

#[test]
fn compares_ratio_to_bound_from_another_field() {
    assert_update_cases(
        "path: spec.a, max: {path: spec.b, times: 2}",
        &[
            ("{a: 10, b: 1}", "{a: 10, b: 2}", &[]),
            ("{a: 10, b: 1}", "{a: 20, b: 2}", &[]),
            ("{a: 10, b: 0}", "{a: 99, b: 1}", &[]),
            ("{a: 10, b: 1}", "{a: 21, b: 2}", &["spec.a"]),
            ("{a: 10, b: 2}", "{a: 10, b: 1}", &["spec.a"]),
            ("{a: 10, b: 1}", "{a: 1, b: 0}", &["spec.a"]),
        ],
    );
    assert_update_cases(
        "path: spec.a, min: {path: spec.b}",
        &[("{a: 1, b: 10}", "{a: 1, b: 5}", &[]), ("{a: 1, b: 10}", "{a: 2, b: 30}", &["spec.a"])],
    );
}

#[test]
fn keeps_violation_of_unnamed_item_that_is_only_fixed_or_narrowed() {
    let entry = r"forEach: spec.rules, allOf: [{path: kinds, notMatches: '\*'}, {path: verbs, notMatches: '\*|delete'}, {path: mode, noneOf: [bad]}]";
    for (stored, updated, is_ratcheted) in [
        ("verbs: ['*']", "verbs: [get, list]", true),
        ("verbs: [get, delete]", "verbs: [get]", true),
        ("verbs: [delete]", "verbs: [get]", true),
        ("verbs: [get, list]", "verbs: [list]", true),
        ("verbs: [get, list]", "verbs: [list, get]", true),
        ("mode: bad", "mode: good", true),
        ("to: [{ports: [1, 2]}, {ports: [3]}]", "to: [{ports: [1]}]", true),
        ("verbs: [get]", "verbs: [get, list]", false),
        ("verbs: [get]", "verbs: [list]", false),
        ("verbs: [delete]", "verbs: [get, list]", false),
        ("verbs: [delete]", "verbs: []", false),
        ("names: [a]", "names: []", false),
        ("names: [a], x: 1", "x: 1", false),
        ("mode: good", "mode: other", false),
        ("mode: bad, x: 1", "mode: good, x: 2", false),
        ("x: 1", "x: 1, selector: {}", false),
        ("except: [a, b]", "except: [a]", false),
    ] {
        let [stored, updated] = [stored, updated].map(|fields| format!("rules: [{{kinds: ['*'], {fields}}}]"));
        assert_update_cases(
            entry,
            &[(&stored, &updated, if is_ratcheted { &[] } else { &["spec.rules[0].kinds[0]"] })],
        );
    }
    let split = "rules: [{kinds: ['*'], verbs: [get]}, {kinds: ['*'], verbs: [list]}]";
    assert_update_cases(entry, &[("rules: [{kinds: ['*'], verbs: [get, list]}]", split, &["spec.rules[1].kinds[0]"])]);
}

#[test]
fn does_not_count_change_to_warned_value_as_fix() {
    let settings = build_settings(&[
        "path: 'spec.rules[*].kind', noneOf: [any]",
        "path: 'spec.rules[*].verb', oneOf: [get], action: warn",
    ]);
    let [old, object] = ["list", "delete"].map(|verb| build_widget(json!({"rules": [{"kind": "any", "verb": verb}]})));
    assert_denied_paths(&validate_request(&build_update_request(&old, &object), &settings), &["spec.rules[0].kind"]);
}

#[test]
fn matches_ingress_rule_by_host_and_certificate_by_secret() {
    assert_update_cases(
        "allOf: [{path: 'spec.rules[*].host', oneOf: [a]}, {path: 'spec.tls[*].hosts', oneOf: [a]}]",
        &[
            ("rules: [{host: z, http: 1}]", "rules: [{host: z, http: 2}]", &[]),
            ("rules: [{host: z, http: 1}]", "rules: [{host: w, http: 1}]", &["spec.rules[0].host"]),
            ("tls: [{secretName: s, hosts: [z]}]", "tls: [{secretName: s, hosts: [a, z]}]", &[]),
        ],
    );
}

#[test]
fn denies_update_that_makes_entry_apply() {
    assert_update_cases(
        "unless: [{path: spec.approved, required: true}], path: spec.a, max: 1",
        &[("{a: 9, approved: true}", "a: 9", &["spec.a"])],
    );
    assert_update_cases(
        "forEach: spec.items, when: [{path: public, oneOf: [true]}], path: $.spec.owner, required: true",
        &[
            ("items: [{name: a, public: true}]", "items: [{name: b}, {name: a, public: true}]", &[]),
            ("items: [{name: a, public: true}]", "items: [{name: b, public: true}]", &["spec.owner"]),
        ],
    );
}

#[test]
fn does_not_ratchet_excess_of_changed_image() {
    let old = build_pod().with("/spec/containers/0/resources/limits/cpu", 9);
    let object = (&old).with("/spec/containers/0/resources/limits/cpu", 8).with("/spec/containers/0/image", "a.io/b:2");
    let response = update_object(&old, &object, "each: container, path: resources.limits.cpu, max: 1");
    assert_denied_paths(&response, &["spec.containers[0].resources.limits.cpu"]);
}

#[test]
fn compares_immutable_field_of_container_with_same_name() {
    let build_template =
        |containers: &str| build_workload("Deployment", &build_pod().with("/spec/containers", parse_yaml(containers)));
    let old = build_template("[{name: a, workingDir: /a}, {name: b}]");
    let entry = "each: container, path: workingDir, immutable: true, default: /tmp";
    update_object(&old, &build_template("[{name: c, workingDir: /c}, {name: b}, {name: a, workingDir: /a}]"), entry)
        .assert_unchanged();
    let response = update_object(&old, &build_template("[{name: b, workingDir: /a}]"), entry);
    assert_denied_paths(&response, &["spec.template.spec.containers[0].workingDir"]);
}

#[test]
fn accepts_cleanup_of_immutable_finalizers() {
    let (old, entry) = (build_widget(json!({})).with_finalizer(), "path: metadata.finalizers, immutable: true");
    update_object(&old, &(&old).without("/metadata/finalizers"), entry).assert_skipped("cleanup");
    assert_denied_paths(
        &update_object(&old, &(&old).with("/metadata/finalizers/-", "a.io/b"), entry),
        &["metadata.finalizers"],
    );
}

#[test]
fn denies_violation_that_moves_between_unnamed_items() {
    let settings = build_widget_settings("spec.rules[*].verbs", json!({"noneOf": ["delete"]}));
    let build_rule = |resource: &str, verb: &str| json!({"resources": [resource], "verbs": [verb]});
    let stored = json!({"rules": [build_rule("events", "delete"), build_rule("secrets", "get")]});
    let validate_rules =
        |rules| validate_request(&build_spec_update(stored.clone(), json!({"rules": rules})), &settings);

    validate_rules([build_rule("secrets", "list"), build_rule("events", "delete")]).assert_unchanged();
    validate_rules([build_rule("secrets", "delete"), build_rule("events", "get")])
        .assert_denied(&["fields/r spec.rules[0].verbs[0]"]);
    validate_rules([build_rule("events", "get"), build_rule("secrets", "delete")])
        .assert_denied(&["fields/r spec.rules[1].verbs[0]"]);
}

#[test]
fn matches_items_by_name_or_merge_key() {
    for (list_key, item_key) in [("env", "name"), ("volumeMounts", "mountPath"), ("conditions", "type")] {
        let settings = build_widget_settings(&format!("spec.{list_key}[*].v"), json!({"noneOf": ["bad"]}));
        let stored = json!({list_key: [{item_key: "a", "v": "bad"}, {item_key: "b"}]});
        let validate_items =
            |items| validate_request(&build_spec_update(stored.clone(), json!({list_key: items})), &settings);

        validate_items(json!([{item_key: "b"}, {item_key: "a", "v": "bad", "other": 1}])).assert_unchanged();
        validate_items(json!([{item_key: "b", "v": "bad"}, {item_key: "a"}]))
            .assert_denied(&[&format!("fields/r spec.{list_key}[0].v")]);
    }
}

#[test]
fn denies_change_beneath_type_mismatch() {
    let settings = build_widget_settings("spec.m.v", json!({"noneOf": ["bad"]}));
    let stored = json!({"m": [{"v": "ok"}]});
    validate_request(&build_spec_update(stored.clone(), stored.clone()), &settings).assert_unchanged();
    for changed in [json!([{"v": "bad"}]), json!([{"v": "ok"}, {"v": "bad"}])] {
        validate_request(&build_spec_update(stored.clone(), json!({"m": changed})), &settings)
            .assert_denied(&["fields/r spec.m"]);
    }
}

#[test]
fn denies_new_value_beside_type_mismatch() {
    let settings = build_widget_settings("spec.m[*].v", json!({"noneOf": ["bad"]}));
    let request = build_spec_update(json!({"m": {"a": "text"}}), json!({"m": {"a": "text", "b": {"v": "bad"}}}));
    validate_request(&request, &settings).assert_denied(&["fields/r spec.m.b.v"]);
}

#[test]
fn denies_new_value_beneath_or_beside_overlong_key() {
    let settings = build_widget_settings("spec.m[*].v", json!({"noneOf": ["bad"]}));
    let [key, other_key] = ["a", "b"].map(|suffix| "k".repeat(5000) + suffix);
    let validate_maps =
        |old: Value, new: Value| validate_request(&build_spec_update(json!({"m": old}), json!({"m": new})), &settings);

    validate_maps(json!({&key: {"v": "bad"}}), json!({&key: {"v": "bad"}})).assert_unchanged();
    for response in [
        validate_maps(json!({&key: {"v": "ok"}}), json!({&key: {"v": "bad"}})),
        validate_maps(json!({&key: {"v": "bad"}}), json!({&other_key: {"v": "bad"}})),
        validate_maps(json!({&key: {"v": "ok"}}), json!({&key: {"v": "ok"}, "short": {"v": "bad"}})),
    ] {
        assert!(response.get_annotation("denied").starts_with("fields/r spec.m"), "{:?}", response.annotations);
    }
}

#[test]
fn ratchets_one_use_of_missing_value_per_stored_use() {
    let settings = build_widget_settings("spec.teams", json!({"existsIn": {"apiVersion": "v1", "kind": "ConfigMap"}}));
    let build_request = |teams| build_spec_update(json!({"teams": ["missing"]}), json!({"teams": teams}));
    validate_request(&build_request(vec!["missing"]), &settings).assert_unchanged();

    let (response, calls) =
        validate_with_cluster(FakeCluster::default(), &build_request(vec!["missing"; 3]), &settings);
    response.assert_denied(&["fields/r spec.teams[1]", "fields/r spec.teams[2]"]);
    assert_eq!(calls.len(), 1);
}
