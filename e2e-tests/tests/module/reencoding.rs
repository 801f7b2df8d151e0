//! Finalizer removal by a typed client, which re-encodes the values of a custom resource.

use crate::prelude::*;

const VALUE: &str = "fields/value spec.value";

fn build_settings(mut operators: Value) -> Value {
    let kinds = ["Backup.example.com", "ConfigMap"];
    json_patch::merge(&mut operators, &json!({"name": "value", "kinds": kinds, "path": "spec.value"}));
    json!({"fields": [operators, {"name": "tier", "kinds": kinds, "path": "spec.tier", "noneOf": ["gold"]}]})
}

/// A null `value` is unset.
fn build_backup(value: &Value) -> Value {
    let backup = build_object("example.com/v1", "Backup", "daily").with("/spec/tier", "silver");
    if value.is_null() { backup } else { backup.with("/spec/value", value.clone()) }
}

fn build_removal_request(stored: &Value, sent: &Value, is_terminating: bool) -> Value {
    let [old, object] = [stored, sent].map(build_backup);
    let [old, object] =
        [old, object].map(|object| if is_terminating { object.with_deletion_timestamp() } else { object });
    build_update_request(&old.with_finalizer(), &object)
}

fn list_reencoded_values() -> [(Value, Value); 8] {
    [
        (json!("90s"), json!("1m30s")),
        (json!("1.5h"), json!("1h30m0s")),
        (json!("1024Mi"), json!("1Gi")),
        (json!(0.5), json!("500m")),
        (json!("2030-06-01T14:00:00+02:00"), json!("2030-06-01T12:00:00Z")),
        (json!("2030-06-01T12:00:00.250Z"), json!("2030-06-01T12:00:00Z")),
        (json!(["60s", "2000m"]), json!(["1m0s", "2"])),
        (json!("0"), json!("0s")),
    ]
}

#[test]
fn skips_cleanup_with_reencoded_value_and_denies_it_without_removal() {
    let settings = build_settings(json!({"oneOf": ["other"]}));
    for (stored, sent) in list_reencoded_values() {
        for is_terminating in [false, true] {
            validate_request(&build_removal_request(&stored, &sent, is_terminating), &settings)
                .assert_skipped("cleanup");
        }
        let update = build_update_request(&build_backup(&stored), &build_backup(&sent));
        let indexed_paths = ["fields/value spec.value[0]", "fields/value spec.value[1]"];
        validate_request(&update, &settings).assert_denied(if sent.is_array() { &indexed_paths } else { &[VALUE] });
    }
}

#[test]
fn validates_only_real_change_beside_reencoded_value() {
    let settings = build_settings(json!({"oneOf": ["other"]}));
    for (stored, sent) in list_reencoded_values() {
        for is_terminating in [false, true] {
            let request = build_removal_request(&stored, &sent, is_terminating);
            validate_request(&(&request).with("/object/spec/tier", "bronze"), &settings).assert_unchanged();
            validate_request(&request.with("/object/spec/tier", "gold"), &settings)
                .assert_denied(&["fields/tier spec.tier"]);
        }
    }
}

#[test]
fn denies_changed_value_in_finalizer_removal() {
    let settings = build_settings(json!({"required": true, "oneOf": ["other"]}));
    for (stored, sent) in [
        (json!("90s"), json!("1m31s")),
        (json!("1.10"), json!("1.1")),
        (json!("0123"), json!("123")),
        (json!("1m30s"), json!("90s")),
        (json!("1Gi"), json!("1G")),
        (json!("2030-06-01T12:00:00Z"), json!("2030-06-01T12:00:01Z")),
        (json!(1), json!(0)),
        (json!(true), Value::Null),
    ] {
        validate_request(&build_removal_request(&stored, &sent, true), &settings).assert_denied(&[VALUE]);
    }
}

#[test]
fn restores_stored_encoding_of_live_object_if_zero_value_is_new_violation() {
    for (operators, stored, sent) in [
        (json!({"noneOf": ["0"]}), Value::Null, json!(0)),
        (json!({"oneOf": ["true"]}), Value::Null, json!(false)),
        (json!({"required": true}), json!(false), Value::Null),
        (json!({"oneOf": ["1.10"]}), json!("1.10"), json!("1100m")),
        (json!({"immutable": true}), json!("1024Mi"), json!("1Gi")),
    ] {
        let (settings, live) = (build_settings(operators), build_removal_request(&stored, &sent, false));
        let response = validate_request(&live, &settings);
        assert!(response.accepted, "{}", response.message);
        assert_eq!(response.object, build_backup(&stored));

        validate_request(&live, &(&settings).with("/mode", "validate")).assert_skipped("cleanup");
        validate_request(&build_removal_request(&stored, &sent, true), &settings).assert_skipped("cleanup");
    }
}

#[test]
fn restores_stored_encoding_without_mutation_or_lookup() {
    let stored = build_backup(&Value::Null);
    let request = build_update_request(&(&stored).with_controller_owner("Job"), &build_backup(&json!(false)));
    let ensure = json!({"ensure": [{"kinds": ["Backup.example.com"], "name": "example.com/hold"}]});
    let rules = build_settings(json!({"noneOf": [false]})).with("/finalizers", ensure);
    let by_label = json!({"profiles": [{"name": "p", "namespaceLabels": {"a": "b"}, "settings": rules}]});
    for settings in [&rules, &by_label] {
        let response = validate_request(&request, settings);
        assert_eq!((response.accepted, &response.object), (true, &stored), "{settings}");
    }
}

#[test]
fn compares_built_in_kind_exactly() {
    let request = build_removal_request(&json!("90s"), &json!("1m30s"), true)
        .with("/kind", json!({"group": "", "version": "v1", "kind": "ConfigMap"}));
    validate_request(&request, &build_settings(json!({"oneOf": ["90s"]}))).assert_denied(&[VALUE]);
}
