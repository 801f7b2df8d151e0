//! `when`, `unless`, `anyOf` and `allOf`.

use super::*;

#[test]
fn evaluates_condition_in_when_and_unless() {
    for (check, spec, holds) in [
        ("path: spec.a, forbidden: true", "{}", true),
        ("path: 'spec.a[*].b', forbidden: true", "a: []", true),
        ("path: spec.a, forbidden: true", "a: {}", false),
        ("path: spec.a, required: true", "{}", false),
        ("path: 'spec.a[*].b', required: true", "a: []", false),
        ("path: 'spec.a[name=x]', required: true", "a: [{name: z}]", false),
        ("path: 'spec.a[name=x]', required: true", "a: [{name: z}, {name: x}]", true),
        ("path: spec.a, noneOf: [x]", "{}", false),
        ("path: spec.a, noneOf: [x]", "a: []", false),
        ("path: spec.a, noneOf: [x]", "a: z", true),
        ("path: spec.a, notMatches: x", "{}", false),
        ("path: spec.a, max: 1", "{}", false),
        ("path: spec.a, max: {path: spec.b}", "a: 1", true),
        ("path: spec.a, keys: {noneOf: [x]}", "{}", false),
        ("path: spec.a, keys: {noneOf: [x]}", "a: {z: 1}", true),
        ("path: spec.a, keys: {contains: [x]}", "a: {x: 1, z: 1}", true),
        ("path: 'spec.a[*].b', oneOf: [1]", "a: [{b: 1}, {b: 2}]", false),
        ("path: 'spec.a[*].b', oneOf: [1]", "a: [{b: 1}, {}]", false),
        ("path: 'spec.a[*].b', contains: [1]", "a: [{b: 1}, {}, {b: 2}]", true),
        ("anyOf: [{path: spec.a, oneOf: [1]}, {path: spec.b, oneOf: [1]}]", "a: 2", false),
        ("anyOf: [{path: spec.a, oneOf: [1]}, {path: spec.b, oneOf: [1]}]", "b: 1", true),
        ("allOf: [{path: spec.a, oneOf: [1]}, {path: spec.b, oneOf: [1]}]", "b: 1", false),
    ] {
        for (key, applies) in [("when", holds), ("unless", !holds)] {
            let entry = format!("{key}: [{{{check}}}], path: spec.z, required: true");
            assert_widget_cases(&[(&entry, spec, if applies { &["spec.z"] } else { &[] })]);
        }
    }
}

#[test]
fn requires_every_when_and_no_unless() {
    let conditions = "[{path: spec.a, required: true}, {path: spec.b, required: true}], path: spec.z, required: true";
    let (when, unless) = (format!("when: {conditions}"), format!("unless: {conditions}"));
    assert_widget_cases(&[
        (&when, "a: 1", &[]),
        (&when, "{a: 1, b: 1}", &["spec.z"]),
        (&unless, "b: 1", &[]),
        (&unless, "{}", &["spec.z"]),
    ]);
}

#[test]
fn denies_type_mismatch_in_condition_or_alternative() {
    assert_widget_cases(&[
        ("when: [{path: spec.a.b, required: true}], path: spec.a, required: true", "a: x", &["spec.a"]),
        ("unless: [{path: spec.a.b, forbidden: true}], path: spec.a, required: true", "a: [1]", &["spec.a"]),
        ("anyOf: [{path: spec.a, required: true}, {path: spec.a.b, required: true}]", "a: x", &["spec.a"]),
        ("when: [{path: spec.a.b, forbidden: true}], path: spec.z, default: 1", "a: x", &["spec.a"]),
    ]);
}

#[test]
fn evaluates_four_levels_of_groups() {
    let entry = "anyOf: [{allOf: [{path: spec.a, max: 1}, {anyOf: [{allOf: [{path: spec.b, max: 1}]}, {path: spec.c, required: true}]}]}]";
    assert_widget_cases(&[
        (entry, "{a: 1, b: 2, c: 1}", &[]),
        (entry, "{a: 1, b: 2}", &["spec.b"]),
        (entry, "{a: 2, b: 2}", &["spec.a", "spec.b"]),
    ]);
}

#[test]
fn exempts_only_listed_values_of_failed_alternative() {
    let entry = "anyOf: [{path: spec.ports, oneOf: [443]}, {path: spec.approved, required: true}]";
    let settings = build_settings(&[entry]).with("/exemptions/-", json!({"rules": ["fields/r"], "values": [80]}));
    let validate = |ports| validate_request(&build_create_request(&build_widget(json!({"ports": ports}))), &settings);
    validate(json!([80, 443])).assert_unchanged();
    assert_denied_paths(&validate(json!([80, 22])), &["spec.ports[1]"]);
}
