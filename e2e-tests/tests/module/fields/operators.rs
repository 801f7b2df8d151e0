//! Every operator, in every scope and phase.

use super::*;

/// The check reads the object `custom`. The values are that object, in YAML.
struct OperatorCase {
    check: &'static str,
    valid: &'static str,
    invalid: &'static str,
    /// Invalid at the same path, and not ratcheted by `invalid`.
    other_invalid: Option<&'static str>,
    /// Relative to `custom`.
    denied_path: &'static str,
    denies_unset: bool,
}

const fn build_case(check: &'static str, [valid, invalid, other_invalid]: [&'static str; 3]) -> OperatorCase {
    let other_invalid = if other_invalid.is_empty() { None } else { Some(other_invalid) };
    OperatorCase { check, valid, invalid, other_invalid, denied_path: "a", denies_unset: false }
}

#[rustfmt::skip]
const CASES: &[OperatorCase] = &[
    OperatorCase { denies_unset: true, ..build_case("path: custom.a, required: true", ["a: 0", "a: ''", ""]) },
    build_case("path: custom.a, forbidden: true", ["a: null", "a: {}", "a: {b: 1}"]),
    build_case("path: custom.a, oneOf: [x*]", ["a: xy", "a: yx", "a: z"]),
    build_case("path: custom.a, noneOf: [x*]", ["a: yx", "a: xy", "a: xz"]),
    build_case("path: custom.a, oneOf: {path: custom.b}", ["{a: x, b: [x, z]}", "{a: x, b: ['*']}", "{a: z, b: ['*']}"]),
    build_case("path: custom.a, noneOf: {path: custom.b}", ["{a: x, b: '*'}", "{a: x, b: x}", "{a: z, b: z}"]),
    build_case("path: custom.a, matches: 'a+|b'", ["a: aa", "a: ab", "a: \"b\\n\""]),
    build_case("path: custom.a, notMatches: 'a+|b'", ["a: ab", "a: aa", "a: b"]),
    build_case("path: custom.a, min: 500m", ["a: 0.5", "a: 499m", "a: 498m"]),
    build_case("path: custom.a, max: 4Gi", ["a: 4096Mi", "a: 4294967297", "a: 5Gi"]),
    build_case("path: custom.a, min: {path: custom.b}", ["{a: 1, b: 1000m}", "{a: 1, b: 2}", "{a: 1, b: 3}"]),
    build_case("path: custom.a, max: {path: custom.b, times: 1.5}", ["{a: 3Gi, b: 2Gi}", "{a: 4Gi, b: 2Gi}", "{a: 5Gi, b: 2Gi}"]),
    OperatorCase { denies_unset: true, ..build_case("path: custom.a, contains: [x*]", ["a: [z, xy]", "a: [z]", ""]) },
    OperatorCase { denied_path: "a.z", ..build_case("path: custom.a, keys: {oneOf: [x*]}", ["a: {xy: 1}", "a: {x: 1, z: 1}", ""]) },
    OperatorCase { denies_unset: true, ..build_case("path: custom.a, keys: {contains: [x]}", ["a: {x: ''}", "a: {z: x}", ""]) },
    build_case("anyOf: [{path: custom.a, oneOf: [1]}, {path: custom.b, max: 2}]", ["{a: 5, b: 2}", "{a: 5, b: 4}", "{a: 5, b: 3}"]),
    build_case("allOf: [{path: custom.a, max: 2}, {path: custom.b, max: 2}]", ["{a: 2, b: 2}", "{a: 3, b: 2}", "{a: 4, b: 2}"]),
    build_case("when: [{path: custom.b, oneOf: [1]}], path: custom.a, max: 2", ["{a: 3, b: 2}", "{a: 3, b: 1}", "{a: 4, b: 1}"]),
    build_case("unless: [{path: custom.b, oneOf: [1]}], path: custom.a, max: 2", ["{a: 3, b: 1}", "{a: 3, b: 2}", "{a: 4, b: 2}"]),
];

/// An object with the location of `custom` in it.
struct Scope {
    keys: &'static str,
    /// The path of `custom` in the entry.
    entry_path: &'static str,
    object: Value,
    object_path: String,
}

impl Scope {
    fn build_entry(&self, check: &str) -> String {
        format!("{}, {}", self.keys, check.replace("custom", self.entry_path))
    }

    fn build_object(&self, custom: &str) -> Value {
        let pointer = format!("/{}", self.object_path.replace(['.', '['], "/").replace(']', ""));
        (&self.object).with(&pointer, parse_yaml(custom))
    }

    #[track_caller]
    fn assert_denied_field(&self, response: &Response, field: &str) {
        assert_denied_paths(response, &[&format!("{}.{field}", self.object_path)]);
    }
}

/// A custom resource, a pod, and the template of each workload kind.
fn list_scopes() -> Vec<Scope> {
    let build_scope = |keys, entry_path, object, object_path| Scope { keys, entry_path, object, object_path };
    let mut scopes = vec![build_scope(
        "kinds: [Widget.example.com]",
        "spec.custom",
        build_widget(json!({})),
        "spec.custom".to_owned(),
    )];
    let workloads = WORKLOAD_KINDS.map(|(_, kind)| (build_workload(kind, &build_pod()), get_template_prefix(kind)));
    for (object, prefix) in [(build_pod(), "")].into_iter().chain(workloads) {
        scopes.push(build_scope("each: pod", "spec.custom", object.clone(), format!("{prefix}spec.custom")));
        scopes.push(build_scope("each: container", "custom", object, format!("{prefix}spec.containers[0].custom")));
    }
    scopes
}

fn run_cases(test: impl Fn(&OperatorCase, &Scope, &str)) {
    for scope in list_scopes() {
        for case in CASES {
            let entry = scope.build_entry(case.check);
            println!("{entry} on {}", scope.object["kind"]);
            test(case, &scope, &entry);
        }
    }
}

#[test]
fn accepts_valid_and_denies_invalid_value() {
    run_cases(|case, scope, entry| {
        create_object(&scope.build_object(case.valid), entry).assert_unchanged();
        scope.assert_denied_field(&create_object(&scope.build_object(case.invalid), entry), case.denied_path);
    });
}

#[test]
fn denies_unset_field_only_for_required_and_contains() {
    run_cases(|case, scope, entry| {
        let response = create_object(&scope.object, entry);
        if case.denies_unset { scope.assert_denied_field(&response, "a") } else { assert_denied_paths(&response, &[]) }
    });
}

#[test]
fn denies_wrong_type_in_parent_field() {
    run_cases(|case, scope, entry| {
        for (custom, found) in [(json!([parse_yaml(case.valid)]), "found a list"), (json!(7), "found a scalar")] {
            let response = create_object(&scope.build_object(&custom.to_string()), entry);
            assert_denied_paths(response.assert_message_contains(found), &[&scope.object_path]);
        }
    });
}

fn assert_ratchets_only_old_violation(prepare_object: fn(Value) -> Value) {
    run_cases(|case, scope, entry| {
        let [valid, invalid] = [case.valid, case.invalid].map(|custom| prepare_object(scope.build_object(custom)));
        scope.assert_denied_field(&update_object(&valid, &invalid, entry), case.denied_path);
        update_object(&invalid, &valid, entry).assert_unchanged();
        let relabeled = update_object(&invalid, &(&invalid).with_test_label(), entry);
        let violation = format!("fields/r {}.{}", scope.object_path, case.denied_path);
        assert_eq!(relabeled.assert_unchanged().get_annotation("tolerated"), violation);
        update_object(&invalid, &(&invalid).without("/metadata/finalizers"), entry).assert_skipped("cleanup");
        if let Some(custom) = case.other_invalid {
            let response = update_object(&invalid, &prepare_object(scope.build_object(custom)), entry);
            scope.assert_denied_field(&response, case.denied_path);
        }
    });
}

#[test]
fn denies_only_new_violation_in_live_object() {
    assert_ratchets_only_old_violation(|object| object.with_finalizer());
}

#[test]
fn denies_only_new_violation_in_terminating_object() {
    assert_ratchets_only_old_violation(|object| object.with_finalizer().with_deletion_timestamp());
}

#[test]
fn denies_change_of_immutable_field() {
    for scope in list_scopes() {
        let entry = scope.build_entry("path: custom.a, immutable: true");
        for prepare_object in [|object: Value| object, |object: Value| object.with_deletion_timestamp()] {
            let [stored, changed, unset] =
                ["a: [1, {b: 2}]", "a: [1, {b: 3}]", "b: 1"].map(|custom| prepare_object(scope.build_object(custom)));
            create_object(&stored, &entry).assert_unchanged();
            for object in [&stored, &unset] {
                update_object(object, &object.with_test_label(), &entry).assert_unchanged();
            }
            for (old, object) in [(&stored, &changed), (&stored, &unset), (&unset, &stored)] {
                scope.assert_denied_field(&update_object(old, object, &entry), "a");
            }
        }
        assert_denied_paths(&create_object(&scope.build_object("7"), &entry), &[&scope.object_path]);
    }
}

#[test]
fn looks_up_only_new_value() {
    for scope in list_scopes() {
        let entry =
            scope.build_entry("path: custom.a, existsIn: {apiVersion: v1, kind: ConfigMap}, message: see the wiki");
        let validate = |request: Value| {
            let cluster = FakeCluster::from_objects([build_object("v1", "ConfigMap", "known")]);
            validate_with_cluster(cluster, &request, &build_settings(&[&entry])).0
        };
        let [known, unknown] = ["a: known", "a: unknown"].map(|custom| scope.build_object(custom));
        validate(build_create_request(&known)).assert_unchanged();
        for request in [build_create_request(&unknown), build_update_request(&known, &unknown)] {
            scope.assert_denied_field(validate(request).assert_message_contains("\"unknown\": see the wiki"), "a");
        }
        create_object(&scope.object, &entry).assert_unchanged();
        assert_denied_paths(&create_object(&scope.build_object("7"), &entry), &[&scope.object_path]);
        for old in [(&unknown).with_deletion_timestamp(), unknown] {
            update_object(&old, &(&old).with_test_label(), &entry).assert_unchanged();
        }
    }
}

#[test]
fn evaluates_boundary_values() {
    assert_widget_cases(&[
        ("path: spec.a, max: 9007199254740992", "a: 9007199254740993", &["spec.a"]),
        ("path: spec.a, max: 0.3", "a: 300m", &[]),
        ("path: spec.a, min: -1, max: 1k", "a: [-1, '1e3', 1Ki, -2]", &["spec.a[2]", "spec.a[3]"]),
        (
            "path: spec.a, max: 5",
            "a: [true, text, '', {}, [1], '50%']",
            &["spec.a[0]", "spec.a[1]", "spec.a[2]", "spec.a[3]", "spec.a[4]", "spec.a[5]"],
        ),
        ("path: spec.a, max: {path: spec.b}", "a: 9", &[]),
        ("path: spec.a, max: {path: spec.b}", "{a: 1, b: text}", &["spec.a"]),
        ("path: spec.a, max: {path: spec.b}", "{a: 1, b: [2]}", &["spec.a"]),
        ("path: spec.a, max: {path: spec.b.c}", "{a: 1, b: 2}", &["spec.b"]),
        ("path: spec.a, oneOf: {path: spec.b}", "a: x", &["spec.a"]),
        ("path: spec.a, oneOf: {path: 'spec.b[*].c'}", "{a: [1, x], b: [{c: [1]}, {c: x}]}", &[]),
        ("path: spec.a, noneOf: {path: spec.b}", "a: x", &[]),
        (r"path: spec.a, matches: '\d{2}|true'", "a: [12, true, '123']", &["spec.a[2]"]),
        (r"path: spec.a, oneOf: ['a\*']", r"a: ['a\b', 'a*']", &["spec.a[1]"]),
        ("path: spec.a, forbidden: true", "a: []", &["spec.a"]),
        ("path: spec.a, forbidden: true", "a: false", &["spec.a"]),
        ("path: 'spec.a[*].name', contains: [x, z]", "a: [{name: x}, {}, {name: z}]", &[]),
        ("path: 'spec.a[*].name', contains: [x, z]", "a: [{name: x}]", &["spec.a"]),
        ("path: spec.a, keys: {matches: '[a-z]+'}", "a: {b.c: 1, d: 1}", &["spec.a[\"b.c\"]"]),
        ("path: spec.a, keys: {required: true}", "a: {}", &["spec.a"]),
        ("path: spec.a, keys: {oneOf: {path: spec.b}}", "{a: {x: 1, z: 1}, b: [x]}", &["spec.a.z"]),
        ("path: spec.a, keys: {noneOf: [x]}", "a: [x]", &["spec.a"]),
        ("path: spec.a, keys: {noneOf: [x]}", "a: x", &["spec.a"]),
    ]);
}

#[test]
fn states_remediation_and_message() {
    for (entry, expected) in [
        ("path: spec.a, max: 4, message: ask for a review", "spec.a is 5: ask for a review"),
        ("path: spec.a, max: {path: spec.b, times: 2}", "use at most 2 times the value of spec.b"),
        ("path: spec.c, min: 1", "use a number or a quantity of at least 1"),
        ("path: spec.c, matches: '[0-9]+'", "use a value that matches the regular expression [0-9]+"),
        ("anyOf: [{path: spec.a, oneOf: [1]}, {path: spec.a, min: 8}]", "set it to 1; or use at least 8"),
        ("anyOf: [{path: spec.a, max: 1}, {path: spec.d, required: true}]", "use at most 1; or for spec.d, set it"),
    ] {
        create_object(&build_widget(json!({"a": 5, "b": 2, "c": "x"})), entry).assert_message_contains(expected);
    }
}

#[test]
fn redacts_secret_values_for_every_operator() {
    const VALUE: &str = "aHVudGVyMg";
    let secret =
        build_object("v1", "Secret", "s").with("/type", "Opaque").with("/data", json!({"a": VALUE, "b": VALUE}));
    for check in [
        "path: data, forbidden: true",
        "path: data.a, notMatches: aHVudGVyMg",
        "path: data.a, noneOf: {path: data.b}",
        "path: data.a, max: 1",
        "path: data.a, keys: {required: true}",
        "path: data.a, immutable: true",
        "path: data.c, contains: [aHVudGVyMg]",
        "path: type, oneOf: {path: data.a}",
        "path: type, max: {path: data.a}",
        "forEach: data, oneOf: [x]",
        "when: [{path: data.a.x, required: true}], path: type, required: true",
        "anyOf: [{path: type, oneOf: [x]}, {path: data.a, notMatches: aHVudGVyMg}]",
        "anyOf: [{path: data.c, required: true}, {path: data.a, notMatches: aHVudGVyMg}]",
    ] {
        let old = build_object("v1", "Secret", "s");
        let response = update_object(
            &old.with("/data/c", VALUE),
            &secret,
            &format!("kinds: ['*'], message: see the wiki, {check}"),
        );
        let output = format!("{} {:?} {:?}", response.message, response.warnings, response.annotations);
        assert!(!response.accepted && output.contains("fields/r") && !output.contains(VALUE), "{check}: {output}");
    }
}

#[test]
fn denies_image_that_matches_deny_and_allow() {
    let settings = json!({"podDefaults": {}, "images": {"allow": ["docker.io/*"], "deny": ["*:latest", "*:latest@*"]}});
    let digest = format!("sha256:{:064}", 1);
    let build_request = |image: &str| build_create_request(&build_pod().with("/spec/containers/0/image", image));
    for image in ["nginx", "nginx:latest", &format!("nginx:latest@{digest}")] {
        validate_request(&build_request(image), &settings).assert_denied(&["images/deny spec.containers[0].image"]);
    }
    for image in ["nginx:1", &format!("nginx@{digest}")] {
        validate_request(&build_request(image), &settings).assert_unchanged();
    }
    let only_deny = settings.without("/images/allow");
    validate_request(&build_request("Not an image"), &only_deny)
        .assert_denied(&["images/deny spec.containers[0].image"]);
    let old = build_pod().with("/spec/containers/0/image", "nginx");
    validate_request(&build_update_request(&old, &(&old).with_test_label()), &only_deny).assert_unchanged();
    validate_request(&build_create_request(&build_workload("Job", &old)), &only_deny)
        .assert_denied(&["images/deny spec.template.spec.containers[0].image"]);
}
