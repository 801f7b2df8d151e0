//! A denial says how to fix the object, and quotes no credential.

use super::*;

#[test]
fn states_permitted_values() {
    for (entry, spec, expected) in [
        ("required: true, oneOf: [false]", "{}", "spec.a is not set: set it to false"),
        ("required: true, min: 1, max: 9", "{}", "spec.a is not set: set it to at least 1 and at most 9"),
        ("oneOf: [x, '']", "a: z", r#"spec.a is "z": use one of x, """#),
        ("oneOf: ['x*']", "a: z", r#"spec.a is "z": use a value that matches x*"#),
        ("noneOf: [x, z]", "a: z", r#"spec.a is "z": use a value other than x, z"#),
        ("noneOf: ['*']", "a: z", r#"spec.a is "z": remove it"#),
        ("contains: [ALL]", "a: [z]", r#"spec.a lacks "ALL": add it"#),
        ("keys: {noneOf: [z]}", "a: {z: 1}", r#"spec.a.z is "z": remove this key"#),
        ("forbidden: true", "a: {z: 1}", "spec.a is set: remove it"),
        ("matches: '[a-c]+', message: use the letters a to c", "a: z", r#"spec.a is "z": use the letters a to c"#),
    ] {
        let response = create_object(&build_widget(parse_yaml(spec)), &format!("path: spec.a, {entry}"));
        assert_eq!(response.message, format!("fields/r: {expected}"));
    }
}

#[test]
fn states_equal_alternatives_once() {
    let entry = "anyOf: [{path: spec.a, noneOf: [z]}, {path: spec.a, noneOf: [z]}, {path: spec.b, contains: [x]}]";
    assert_eq!(
        create_object(&build_widget(json!({"a": "z"})), entry).message,
        r#"fields/r: spec.a is "z": use a value other than z; or in spec.b, add the missing x"#
    );
}

#[test]
fn lists_every_permitted_value() {
    let patterns: Vec<_> = (0..40).map(|index| format!("registry-{index}.example.org/*")).collect();
    let request = build_create_request(&build_pod());
    for settings in [
        json!({"images": {"allow": patterns}}),
        json!({"fields": [{"name": "r", "each": "container", "path": "image", "oneOf": patterns}]}),
    ] {
        validate_request(&request, &settings).assert_message_contains(&patterns.join(", "));
    }
}

#[test]
fn omits_values_of_variables_and_last_applied_configuration() {
    const LAST_APPLIED: &str = r#"metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]"#;
    let pod = build_pod()
        .with("/spec/containers/0/env/-", json!({"name": "DB_PASSWORD", "value": "x7k2p"}))
        .with_annotation("kubectl.kubernetes.io/last-applied-configuration", "x7k2p");
    let widget = build_widget(json!({"extraEnv": [{"name": "A", "value": "x7k2p"}], "env": {"A": "x7k2p"}}));
    for (object, entry, path) in [
        (&pod, "each: container, path: 'env[name=DB_PASSWORD]', forbidden: true", "spec.containers[0].env[0]"),
        (&pod, "each: container, path: env, forbidden: true", "spec.containers[0].env"),
        (&pod, "each: container, path: 'env[*].value', notMatches: 'x.*'", "spec.containers[0].env[0].value"),
        (&pod, "each: container, path: 'env[*].value', noneOf: [x7k2p]", "spec.containers[0].env[0].value"),
        (&pod, "each: pod, path: spec.containers, oneOf: [a]", "spec.containers[0]"),
        (&pod, "each: pod, path: 'metadata.annotations[*]', max: 1", LAST_APPLIED),
        (&pod, "each: pod, path: metadata.annotations, forbidden: true", "metadata.annotations"),
        (&widget, "path: 'spec.extraEnv[*].value', forbidden: true", "spec.extraEnv[0].value"),
        (&widget, "path: 'spec.env[*]', forbidden: true", "spec.env.A"),
    ] {
        assert_denied_paths(&create_object(object, entry), &[path]);
        for action in ["deny", "warn"] {
            let response = create_object(object, &format!("{entry}, action: {action}"));
            let text = format!("{} {:?} {:?}", response.message, response.warnings, response.annotations);
            assert!(!text.contains("x7k2p"), "{text}");
        }
    }
}

#[test]
fn compares_unreported_values_for_ratcheting() {
    let build_variable =
        |value: &str| build_pod().with("/spec/containers/0/env/-", json!({"name": "A", "value": value}));
    for (entry, path) in
        [("path: env", "spec.containers[0].env"), ("path: 'env[*].value'", "spec.containers[0].env[0].value")]
    {
        let (entry, old) = (format!("each: container, forbidden: true, {entry}"), build_variable("1"));
        update_object(&old, &(&old).with_test_label(), &entry).assert_unchanged();
        assert_denied_paths(&update_object(&old, &build_variable("2"), &entry), &[path]);
    }
}
