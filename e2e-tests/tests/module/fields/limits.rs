//! The largest permitted settings, and objects that would make a naive evaluation quadratic.

use super::*;

fn build_annotation_defaults(count: usize, value: &str) -> Value {
    let build_entry = |index| json!({"name": format!("r{index}"), "each": "pod", "path": format!("metadata.annotations.a{index}"), "default": value});
    build_settings(&[]).with("/fields", (0..count).map(build_entry).collect::<Value>())
}

#[test]
fn limits_entry_count() {
    let response = validate_request(&build_create_request(&build_pod()), &build_annotation_defaults(10_000, "x"));
    assert_eq!(response.object["metadata"]["annotations"].as_object().unwrap().len(), 10_000);
    let error = POLICY.validate_settings(&build_annotation_defaults(10_001, "x")).unwrap();
    assert_eq!(error.as_deref(), Some("fields: exceeds the limit of 10000 entries"));
}

#[test]
fn stops_writing_annotations_at_size_limit() {
    validate_request(&build_create_request(&build_pod()), &build_annotation_defaults(3, &"x".repeat(100_000)))
        .assert_patched(&["fields/r0 metadata.annotations.a0", "fields/r1 metadata.annotations.a1"]);
}

#[test]
fn evaluates_deepest_paths_groups_and_pattern() {
    let (path, pattern) = (["a"; 32].join("."), format!("{}x{}", "(".repeat(28), ")".repeat(28)));
    let check = format!("path: {path}, keys: {{matches: '{pattern}'}}");
    let entry = format!("forEach: {path}, {}{check}{}", "anyOf: [{".repeat(4), "}]".repeat(4));
    assert_eq!(POLICY.validate_settings(&build_settings(&[&entry])).unwrap(), None);
    let pointer = format!("{0}/-{0}", "/a".repeat(32));
    create_object(&build_widget(json!({})).with(&pointer, json!({"x": 1})), &entry).assert_unchanged();
    let response = create_object(&build_widget(json!({})).with(&pointer, json!({"z": 1})), &entry);
    assert_eq!(response.get_annotation_entries("denied"), [format!("fields/r {path}[0].{path}.z")]);
}

#[test]
fn matches_backtracking_pattern_on_long_value() {
    let response = create_object(&build_widget(json!({"a": "a".repeat(100_000)})), "path: spec.a, matches: '(a+)+b'");
    assert_denied_paths(&response, &["spec.a"]);
}

#[test]
fn evaluates_absolute_path_once_for_many_items() {
    let widget = build_widget(json!({"a": (0..4000).collect::<Vec<_>>()}));
    for check in
        ["oneOf: {path: $.spec.a}", "path: $.spec.a, min: 0", "when: [{path: $.spec.a, contains: [-1]}], max: 0"]
    {
        create_object(&widget, &format!("forEach: spec.a, {check}")).assert_unchanged();
    }
    for check in ["path: $.spec.a, max: -1", "anyOf: [{max: -1}, {path: $.spec.a, max: -1}]"] {
        let response = create_object(&widget, &format!("forEach: spec.a, {check}"));
        assert!(!response.accepted && response.message.contains("fields/r: spec.a[0] is 0"), "{}", response.message);
    }
}

#[test]
fn refuses_expensive_match_before_it_starts() {
    let widget = build_widget(json!({"a": "x".repeat(250_000)}));
    let entry = "path: spec.a, notMatches: '(?s).*[a-z]{1,1000}!'";
    assert_denied_paths(
        create_object(&widget, entry).assert_message_contains("limit for regular expressions"),
        &["spec.a"],
    );
    update_object(&widget, &(&widget).with_test_label(), entry).assert_unchanged();
    create_object(&widget, "path: spec.a, notMatches: '(?s).*BEGIN [A-Z ]*PRIVATE KEY.*'").assert_unchanged();
}

#[test]
fn refuses_too_many_large_patterns() {
    let error =
        POLICY.validate_settings(&build_settings(&["path: spec.a, matches: '[a-z]{1,2000}'"; 1000])).unwrap().unwrap();
    assert!(error.contains("matches: exceeds the limit of 16 MiB"), "{error}");
}
