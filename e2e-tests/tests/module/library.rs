//! The rules in library/, combined, in the built module. The CLI's tests run the examples of each rule.

use std::fs;

use lifecycle_guard_e2e::fixtures::library::*;
use lifecycle_guard_host::resolve_project_path;

use crate::prelude::*;

#[test]
fn accepts_settings_of_each_rule_and_lists_it_in_index() {
    let index = fs::read_to_string(resolve_project_path("library/README.md")).unwrap();
    let names = list_rule_names();
    assert!(names.len() >= 30, "{names:?}");
    for name in names {
        assert_eq!(POLICY.validate_settings(&load_library_settings([&name])).unwrap(), None, "{name}");
        assert!(index.contains(&format!("]({name}.yaml)")), "library/README.md does not link to {name}.yaml");
    }
}

/// The recorded pod has the token volume, tolerations and defaults that the API server adds.
#[test]
fn denies_only_author_fields_of_recorded_pod() {
    let settings = load_library_settings(COMMON_POD_RULES);
    validate_request(&load_recorded_request("pod-create-realistic"), &settings).assert_denied(&[
        "fields/cpu-request spec.initContainers[1].resources.requests.cpu",
        "fields/dedicated-service-account spec.automountServiceAccountToken",
        "fields/memory-limit spec.initContainers[1].resources.limits.memory",
        "fields/memory-request spec.initContainers[1].resources.requests.memory",
        "fields/no-latest-tag spec.containers[1].image",
        "fields/read-only-root-filesystem spec.initContainers[0].securityContext.readOnlyRootFilesystem",
        "fields/read-only-root-filesystem spec.initContainers[1].securityContext.readOnlyRootFilesystem",
        "fields/read-only-root-filesystem spec.containers[1].securityContext.readOnlyRootFilesystem",
        "images/allow spec.containers[1].image",
    ]);
}

#[test]
fn accepts_compliant_pod_and_its_deployment_under_every_rule() {
    let digest = format!("registry.example.com/app@sha256:{}", "ab".repeat(32));
    let pod = set_in_each_container(build_compliant_pod(), "image", &json!(digest));
    let deployment = build_workload("Deployment", &pod)
        .with("/metadata/labels", pod["metadata"]["labels"].clone())
        .with("/spec/template/metadata/labels/team", "payments")
        .with("/spec/replicas", 2);
    let settings = load_library_settings(list_rule_names());
    validate_request(&build_create_request(&deployment), &settings).assert_unchanged();

    let response = validate_request(&build_create_request(&pod), &settings);
    assert!(response.accepted, "{}", response.message);
    assert_eq!(response.object["spec"]["dnsConfig"], json!({"options": [{"name": "ndots", "value": "2"}]}));
    validate_request(&build_create_request(&response.object), &settings).assert_unchanged();
}
