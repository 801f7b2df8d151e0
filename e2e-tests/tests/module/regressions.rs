//! The inputs in test_data/regressions. Each file's `expected` gives the reason for its result.

use lifecycle_guard_host::{list_files, read_yaml, resolve_project_path};

use crate::prelude::*;
use Expected::{Cleanup, Denied, InvalidSettings, OmittedDefault, Patched, Unchanged};

enum Expected {
    /// A substring of the error.
    InvalidSettings(&'static str),
    Denied(&'static str),
    Patched(&'static str),
    Unchanged,
    Cleanup,
    /// The same settings write the default to a minimal pod.
    OmittedDefault,
}

const FIRST_IMAGE: &str = "images/allow spec.containers[0].image";

const CASES: [(&str, Expected); 33] = [
    ("default-host-users-with-volume-devices", OmittedDefault),
    ("default-limit-leading-dot-cpu", OmittedDefault),
    ("default-limit-leading-dot-memory", OmittedDefault),
    ("default-linux-node-selector-on-windows", OmittedDefault),
    ("default-node-selector-on-daemon-set-pod", OmittedDefault),
    ("default-pod-level-limit", OmittedDefault),
    ("default-pod-level-resources-on-windows", OmittedDefault),
    ("default-resources-on-ephemeral-container", Unchanged),
    ("default-run-as-non-root-with-root-user", OmittedDefault),
    ("default-windows-options-on-linux", OmittedDefault),
    ("exemption-empty-namespaces", InvalidSettings("exemptions[0].namespaces")),
    ("exemption-empty-users", InvalidSettings("exemptions[0].users")),
    ("finalizer-removal-added-zero-value", Cleanup),
    ("finalizer-removal-duration", Cleanup),
    ("finalizer-removal-omitted-zero-value", Cleanup),
    ("finalizer-removal-quantity", Cleanup),
    ("finalizer-removal-timestamp", Cleanup),
    ("image-digest-pattern-with-tag", Unchanged),
    ("image-docker-hub-alias", Unchanged),
    ("image-id", Denied(FIRST_IMAGE)),
    ("image-istio-auto", Denied("images/allow spec.template.spec.containers[0].image")),
    ("image-tag-glob-with-digest", Denied(FIRST_IMAGE)),
    ("kind-core-group", InvalidSettings("did you mean `Pod`")),
    ("kind-lower-case", InvalidSettings("did you mean `DaemonSet.apps`")),
    ("kind-missing-group", InvalidSettings("did you mean `DaemonSet.apps`")),
    ("kind-misspelt-group", InvalidSettings("did you mean `Deployment.apps`")),
    ("node-drain-karpenter-finalizer", Unchanged),
    ("pod-defaults-run-as-user-on-privileged", OmittedDefault),
    ("pod-defaults-setuid-capabilities", Patched(POD_SECCOMP)),
    ("pod-defaults-windows-node-affinity", OmittedDefault),
    ("resize-not-registered", Denied("fields/example spec.containers[0].resources.limits.memory")),
    (
        "restricted-latest-root-in-user-namespace",
        Denied(
            "podSecurity/runAsNonRoot spec.containers[0].securityContext.runAsNonRoot; podSecurity/runAsUser spec.containers[0].securityContext.runAsUser",
        ),
    ),
    ("suspended-job-scheduling-reset", Unchanged),
];

/// Returns the request and the settings.
fn load_input(name: &str) -> (Value, Value) {
    let text = std::fs::read(resolve_project_path(format!("test_data/regressions/{name}.json"))).expect(name);
    let mut input: Value = serde_json::from_slice(&text).unwrap();
    (input["request"].take(), input["settings"].take())
}

#[test]
fn returns_expected_result_for_every_input() {
    assert_eq!(list_files("test_data/regressions").unwrap().len(), CASES.len());
    for (name, expected) in CASES {
        println!("input: {name}");
        let (request, settings) = load_input(name);
        let error = POLICY.validate_settings(&settings).unwrap();
        assert_eq!(error.is_some(), matches!(expected, InvalidSettings(_)), "{error:?}");
        let response = validate_request(&request, &settings);
        match expected {
            InvalidSettings(substring) => assert!(error.as_ref().unwrap().contains(substring), "{error:?}"),
            Denied(violations) => _ = response.assert_denied(&violations.split("; ").collect::<Vec<_>>()),
            Patched(edit) => _ = response.assert_patched(&[edit]),
            Unchanged => _ = response.assert_unchanged(),
            Cleanup => response.assert_skipped("cleanup"),
            OmittedDefault => {
                response.assert_unchanged();
                assert!(!validate_request(&build_create_request(&build_pod()), &settings).patch.is_empty());
            }
        }
    }
}

#[test]
fn accepts_istio_placeholder_with_exemption_that_denial_names() {
    let (request, settings) = load_input("image-istio-auto");
    validate_request(&request, &settings).assert_message_contains("docker.io/library/auto:latest from the images rule");
    let settings =
        settings.with("/exemptions/-", json!({"images": ["docker.io/library/auto:latest"], "rules": ["images"]}));
    validate_request(&request, &settings).assert_unchanged();
    let other_image = request.with("/object/spec/template/spec/containers/0/image", "auto:1");
    validate_request(&other_image, &settings).assert_denied(&["images/allow spec.template.spec.containers[0].image"]);
}

#[test]
fn relaxes_user_namespace_only_for_pinned_version() {
    let (request, settings) = load_input("restricted-latest-root-in-user-namespace");
    let denials = validate_request(&request, &settings).annotations.remove("denied");
    for (version, is_relaxed) in [(None, false), (Some("v1.34"), false), (Some("v1.35"), true), (Some("v1.37"), true)] {
        let mut response = validate_request(&request, &(&settings).with("/podSecurity/version", version));
        assert_eq!(response.annotations.remove("denied"), denials.clone().filter(|_| !is_relaxed), "{version:?}");
    }
}

#[test]
fn registers_resize_subresource() {
    let metadata: Value = read_yaml(resolve_project_path("metadata.yml")).unwrap();
    let mut resources =
        metadata["rules"].as_array().unwrap().iter().flat_map(|rule| rule["resources"].as_array().unwrap());
    assert!(resources.any(|resource| resource == "pods/resize"));
}
