//! The guarantees, on generated pods, updates and settings.

use std::collections::BTreeSet;

use lifecycle_guard::{Disposition, Offline, Request, Settings, decide};
use lifecycle_guard_e2e::strategies::*;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::prelude::*;

const CASE_COUNT: u32 = 600;

/// Adds each rule that `settings` lack, and the options that cause a lookup.
fn enable_all_rules(settings: &Value) -> Value {
    let mut all_rules = build_all_rules_settings().with("/nodeDrain", json!({})).with("/existingWorkloads", json!({}));
    json_patch::merge(&mut all_rules, settings);
    all_rules.with("/images/mustResolve", true)
}

#[test]
fn never_denies_patches_or_looks_up_cleanup() {
    let pointer = select(vec!["/metadata/finalizers", "/metadata/ownerReferences", "/metadata/deletionTimestamp"]);
    check_property(CASE_COUNT, (generate_stored_object(), pointer, generate_settings()), |(old, pointer, settings)| {
        let old = old.with_controller_owner("Job");
        let object =
            (&old).without(pointer).with("/metadata/managedFields", json!([{}])).with("/status/phase", "Failed");
        validate_request(&build_update_request(&old, &object), &enable_all_rules(&settings)).assert_skipped("cleanup");
        let as_new = validate_request(&build_create_request(&object), &settings);
        !as_new.accepted || !as_new.patch.is_empty()
    });
}

const BACKUP_KIND: &str = "Backup.example.com";

/// Generates settings with every rule, of which two would write to a Backup and one checks its re-encoded values.
fn generate_backup_settings() -> impl Strategy<Value = Value> {
    let check = select(vec![
        json!({"required": true}),
        json!({"forbidden": true}),
        json!({"immutable": true}),
        json!({"oneOf": ["other"]}),
        json!({"notMatches": ".*(m|Gi|Z|s)"}),
        json!({"max": 0}),
        json!({"existsIn": {"apiVersion": "v1", "kind": "ConfigMap"}}),
    ]);
    let path = select(vec!["spec.value", "spec.items[*].value"]);
    (generate_settings(), check, path).prop_map(|(settings, check, path)| {
        let default = json!({"name": "tier", "kinds": [BACKUP_KIND], "path": "spec.tier", "default": "silver"});
        enable_all_rules(&settings)
            .with("/finalizers/ensure/0/kinds/-", BACKUP_KIND)
            .with("/fields/-", default)
            .with("/fields/-", check.with("/name", "value").with("/kinds/-", BACKUP_KIND).with("/path", path))
    })
}

#[test]
fn accepts_reencoded_cleanup_without_lookup_and_patches_only_stored_encoding() {
    let pointer = select(vec!["/metadata/finalizers", "/metadata/ownerReferences"]);
    let cases = (generate_reencoded_spec(), pointer, prop::bool::weighted(0.25), generate_backup_settings());
    check_property(CASE_COUNT, cases, |(spec, pointer, is_terminating, settings)| {
        let old = build_object("example.com/v1", "Backup", "daily").with("/spec", spec.stored);
        let old = old.with_finalizer().with_controller_owner("Job");
        let old = if is_terminating { old.with_deletion_timestamp() } else { old };
        let cleaned = (&old).without(pointer);
        let response = validate_request(&build_update_request(&old, &(&cleaned).with("/spec", spec.sent)), &settings);
        if response.patch.is_empty() || is_terminating {
            response.assert_skipped("cleanup");
        } else {
            assert_eq!((response.accepted, &response.object), (true, &cleaned));
        }
        !response.patch.is_empty()
    });
}

fn generate_scheduled_or_terminating_pod() -> impl Strategy<Value = Value> {
    (generate_pod(), any::<bool>()).prop_map(|(pod, is_scheduled)| {
        let pod = pod.with("/spec/ephemeralContainers/-", build_container("earlier"));
        if is_scheduled { pod.with_node_name() } else { pod.with_deletion_timestamp() }
    })
}

#[test]
fn patches_scheduled_or_terminating_pod_only_in_new_container_or_with_stored_value() {
    let cases = (generate_scheduled_or_terminating_pod(), generate_update(), generate_settings());
    check_property(CASE_COUNT, cases, |(old, update, settings)| {
        let settings = settings.without("/finalizers/dropLateAdditions");
        let response = validate_request(&update.build_request(&old), &settings);
        for operation in response.patch.iter() {
            let path = operation.path().as_str();
            // A patch can add a parent that has only some of the stored members.
            let merged = old.pointer(path).cloned().map(|mut stored| {
                json_patch::merge(&mut stored, response.object.pointer(path).unwrap());
                stored
            });
            let is_restored = merged.is_some() && merged.as_ref() == old.pointer(path);
            assert!(is_restored || path.starts_with("/spec/ephemeralContainers/1/"), "{operation}");
        }
        response.accepted && !validate_request(&build_create_request(&old), &settings).patch.is_empty()
    });
}

#[test]
fn applies_defaults_to_new_ephemeral_container() {
    let settings = json!({"podSecurity": {"level": "privileged"}, "podDefaults": {"allowPrivilegeEscalation": false}});
    check_property(CASE_COUNT, generate_scheduled_or_terminating_pod(), |old| {
        let is_windows = old["spec"]["os"].is_object() || old["spec"]["nodeSelector"].is_object();
        let response = validate_request(&build_debug_request(&old, build_container("debug")), &settings);
        if is_windows {
            response.assert_unchanged();
        } else {
            response.assert_patched(&[&NO_ESCALATION.replace("containers[0]", "ephemeralContainers[1]")]);
        }
        !is_windows
    });
}

#[test]
fn ignores_deletion_timestamp_and_node_name_in_new_object() {
    check_property(CASE_COUNT, (generate_request(), generate_settings()), |(request, settings)| {
        let expected = validate_request(&request, &settings);
        let mut object = (&request["object"]).with_deletion_timestamp();
        if object["kind"] == "Pod" && expected.get_annotation("reason") != "cleanup" {
            object = object.with_node_name();
        }
        let actual = validate_request(&request.with("/object", object), &settings);
        assert_eq!(
            (actual.accepted, &actual.message, &actual.patch),
            (expected.accepted, &expected.message, &expected.patch)
        );
        !expected.accepted
    });
}

#[test]
fn preserves_unknown_fields_in_patch() {
    let unknown = json!({"big": u64::MAX, "float": 1.0, "null": null, "list": [3, 1, 2], "text": "é\n\"\\"});
    let parents =
        ["", "/metadata", "/spec", "/spec/securityContext", "/spec/containers/0", "/spec/containers/0/securityContext"];
    check_property(CASE_COUNT, (generate_pod(), generate_settings()), |(pod, settings)| {
        let pod = parents.iter().fold(pod, |pod, parent| pod.with(&format!("{parent}/unknown"), unknown.clone()));
        let response = validate_request(&build_create_request(&pod), &settings);
        for operation in response.patch.iter() {
            let path = operation.path().as_str();
            let only_adds = matches!(operation, json_patch::PatchOperation::Add(_)) && !path.contains("unknown");
            assert!(only_adds || path.ends_with("/imagePullPolicy"), "{operation}");
        }
        !response.patch.is_empty()
    });
}

#[test]
fn patches_nothing_in_second_pass() {
    check_property(CASE_COUNT, (generate_request(), generate_settings()), |(request, settings)| {
        let first = validate_request(&request, &settings);
        if first.accepted {
            validate_request(&request.with("/object", first.object), &settings).assert_unchanged();
        }
        !first.patch.is_empty()
    });
}

/// Returns the violations of an audit scan, keyed by rule, container, path without indices, and value.
fn list_audit_violations(object: &Value, settings: &Value) -> BTreeSet<String> {
    let (request, settings) =
        (build_audit_request(object).to_string(), Settings::parse(&settings.to_string()).unwrap());
    let decision = decide(Request::parse(&request).unwrap(), &settings, &mut Offline).unwrap();
    let keys = decision.list_violations().iter().map(|violation| {
        let path = violation.path.to_string().replace(char::is_numeric, "");
        // Every violating value of these fields is the same violation as an unset field.
        let ignores_value = ["allowPrivilegeEscalation", "drop", "runAsNonRoot"].iter().any(|key| path.ends_with(key));
        let value = violation.value.as_ref().filter(|_| !ignores_value);
        format!("{} {:?} {path} {value:?}", violation.control_id, violation.container)
    });
    keys.collect()
}

#[test]
fn adds_no_violation_through_accepted_updates() {
    let cases = (generate_stored_object(), vec(generate_update(), 6..=10), generate_strict_settings());
    check_property(CASE_COUNT, cases, |(mut object, updates, settings)| {
        let initial_violations = list_audit_violations(&object, &settings);
        let mut was_denied = false;
        for update in updates {
            let request = update.build_request(&object);
            let response = validate_request(&request, &settings);
            was_denied |= !response.accepted;
            if response.accepted {
                let dropped_pointers = match (request["subResource"] == "status", get_kind(&object)) {
                    (false, _) => &[][..],
                    (true, "Pod") => &["/spec"],
                    (true, _) => &["/spec", "/metadata/labels"],
                };
                object = dropped_pointers
                    .iter()
                    .fold(response.object, |stored, pointer| stored.with(pointer, object.pointer(pointer).cloned()));
                let violations = list_audit_violations(&object, &settings);
                assert!(
                    violations.is_subset(&initial_violations),
                    "new: {:?}",
                    violations.difference(&initial_violations)
                );
            }
        }
        was_denied && !initial_violations.is_empty()
    });
}

fn generate_exemption() -> impl Strategy<Value = Value> {
    let select_list = |values: &'static [&'static str]| option::of(subsequence(values, 1..=2));
    let conditions = (
        select_list(&["demo", "de*", "other", "x*"]),
        select_list(&["registry.example.com/app:*", "*/app:2", "registry.example.com/a*", "a.io/other:1"]),
        option::weighted(0.3, select(vec![("users", "dev"), ("users", "other"), ("groups", "system:*")])),
        option::weighted(0.2, select(vec!["2020-01-01", "2999-01-01"])),
        select(vec!["podSecurity", "podSecurity/privileged", "podDefaults"]),
    );
    conditions.prop_map(|(namespaces, images, user, expires, rule)| {
        let mut entry = json!({"namespaces": namespaces, "images": images, "expires": expires});
        entry.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        if let Some((key, glob)) = user {
            entry[key] = json!([glob]);
        }
        entry.with("/rules/-", rule)
    })
}

/// The module drops the exemptions of other namespaces, and `Settings::parse` builds an index.
#[test]
fn selects_same_exemptions_in_module_and_library() {
    check_property(CASE_COUNT, (generate_pod(), vec(generate_exemption(), 1..6)), |(pod, exemptions)| {
        let (request, settings) = (build_create_request(&pod), json!({"exemptions": exemptions}));
        let response = validate_request(&request, &settings);
        let (request, settings) = (request.to_string(), Settings::parse(&settings.to_string()).unwrap());
        let decision = decide(Request::parse(&request).unwrap(), &settings, &mut Offline).unwrap();

        assert_eq!(response.get_annotation("outcome"), decision.get_outcome());
        let used: Vec<_> = decision.get_context().unwrap().exemptions.iter().map(ToString::to_string).collect();
        assert_eq!(response.get_annotation_entries("exemptions"), used);
        let denial = decision.list_violations().iter().find(|violation| violation.disposition == Disposition::Denied);
        if let Some(violation) = denial {
            assert!(
                response.message.contains(&format!("{violation}\n"))
                    || response.message.ends_with(&violation.to_string())
            );
        }
        !used.is_empty() || response.message.contains("does not apply")
    });
}
