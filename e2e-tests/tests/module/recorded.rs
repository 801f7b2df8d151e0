//! The outcome of every recorded request, with the default settings and in gate mode.

use lifecycle_guard_e2e::fixtures::outcomes::{Outcome, list_expected_outcomes};

use crate::prelude::*;

#[test]
fn lists_expected_outcome_for_every_recording() {
    let mut names: Vec<_> = list_expected_outcomes().into_iter().map(|(name, _)| name).collect();
    names.sort_unstable();
    assert_eq!(names, list_recorded_names());
    assert_eq!(names.len(), 104);
}

#[test]
fn matches_expected_outcomes_with_default_settings() {
    for (name, expected) in list_expected_outcomes() {
        println!("{name}");
        let response = validate_request(&load_recorded_request(name), DEFAULTS);
        match expected {
            Outcome::Skipped(reason) => response.assert_skipped(reason),
            Outcome::Accepted(phase) => assert_eq!(response.assert_unchanged().get_annotation("phase"), phase),
            Outcome::Patched(edits) => _ = response.assert_patched(edits),
            Outcome::Denied(violation) => _ = response.assert_denied(&[violation]),
        }
    }
}

#[test]
fn accepts_only_cleanup_in_gate_mode() {
    for (name, expected) in list_expected_outcomes() {
        let response = validate_request(&load_recorded_request(name), &json!({"mode": "gate"}));
        match expected {
            Outcome::Skipped("cleanup") => response.assert_skipped("cleanup"),
            _ => assert_eq!((response.code, response.get_annotation("outcome")), (Some(403), "gated"), "{name}"),
        }
    }
}

#[test]
fn skips_cleanup_and_never_patches_stored_pod_with_all_rules() {
    for (name, expected) in list_expected_outcomes() {
        let request = load_recorded_request(name);
        let response =
            validate_request(&request, &build_all_rules_settings().with("/finalizers/dropLateAdditions", false));
        assert_ne!(response.code, Some(400), "{name}: {}", response.message);
        if expected == Outcome::Skipped("cleanup") {
            response.assert_skipped("cleanup");
        }
        if request["oldObject"]["kind"] == "Pod" && request["subResource"] != "ephemeralcontainers" {
            assert!(response.patch.is_empty(), "{name}: {}", response.patch);
        }
    }
}
