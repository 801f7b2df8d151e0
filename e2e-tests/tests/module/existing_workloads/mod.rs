//! `existingWorkloads`: ratcheting from a stored workload to its pods, revisions and template updates.

mod age;
mod expired_exemptions;
mod generated_fields;
mod maintainers;
mod model;
mod older_revisions;
mod owned_workloads;
mod placement;
mod replacement_pods;
mod settings;
mod template_updates;

use lifecycle_guard_host::Response;

use crate::prelude::*;

const HOST_PATH: &str = "podSecurity/hostPathVolumes spec.volumes[0].hostPath.path";
/// The violations of `build_node_agent_pod`.
const VIOLATIONS: [&str; 2] = [PRIVILEGED, HOST_PATH];
/// The user that the access review finds to be a cluster administrator. The default sender is an editor.
const ADMIN: &str = "admin";
const CUTOFF_TIMESTAMP: &str = "2026-01-01T00:00:00Z";
const NEW_TIMESTAMP: &str = "2026-06-01T00:00:00Z";

/// Builds settings with `existingWorkloads: options`, and without defaults, so that an accepted pod has no patch.
fn build_settings(options: Value) -> Value {
    json!({"existingWorkloads": options, "podDefaults": false})
}

fn build_violator(kind: &str) -> Value {
    build_stored_workload(kind, &build_node_agent_pod())
}

fn build_stored_revision(deployment: &Value, creation_timestamp: &str) -> Value {
    add_server_fields(&build_revision(deployment, "abc"), creation_timestamp)
}

fn build_cluster(objects: &[&Value]) -> FakeCluster {
    FakeCluster { policy_admins: vec![ADMIN.to_owned()], ..FakeCluster::from_objects(objects.iter().copied().cloned()) }
}

fn validate_with_objects(objects: &[&Value], request: &Value, settings: &Value) -> Response {
    validate_with_cluster(build_cluster(objects), request, settings).0
}

fn set_user(request: &Value, username: &str) -> Value {
    request.with("/userInfo/username", username)
}

/// Asserts that `request` is denied with `violations` for an editor, and accepted for an administrator.
#[track_caller]
fn assert_needs_maintainer(objects: &[&Value], request: &Value, settings: &Value, violations: &[&str]) {
    let response = validate_with_objects(objects, request, settings);
    assert_denied(response.assert_message_contains("only a cluster administrator"), violations);
    validate_with_objects(objects, &set_user(request, ADMIN), settings).assert_unchanged();
}

/// Validates the pod that the controller of `owners[0]` creates.
fn validate_replacement_pod(owners: &[&Value], settings: &Value) -> Response {
    validate_with_objects(owners, &build_controller_request(&build_owned_pod(owners[0])), settings)
}

fn validate_update(old_workload: &Value, workload: &Value, settings: &Value) -> Response {
    validate_with_objects(&[old_workload], &build_update_request(old_workload, workload), settings)
}

/// Converts `violations` with paths in a pod to paths in the template of `object`.
fn prefix_violations(object: &Value, violations: &[&str]) -> Vec<String> {
    let prefix: String = get_template_pointer(object).split('/').skip(1).map(|key| format!("{key}.")).collect();
    violations.iter().map(|violation| violation.replacen(' ', &format!(" {prefix}"), 1)).collect()
}

/// `violations` have paths in a pod, in any order.
#[track_caller]
fn assert_annotation_lists(response: &Response, annotation: &str, violations: &[&str]) {
    let mut expected = prefix_violations(&response.object, violations);
    let mut actual = response.get_annotation_entries(annotation);
    expected.sort();
    actual.sort_unstable();
    assert_eq!(actual, expected, "{} {:?}\n{}", response.message, response.annotations, response.object);
}

#[track_caller]
fn assert_ratcheted(response: &Response, violations: &[&str]) {
    assert_annotation_lists(response, "tolerated", violations);
    response.assert_unchanged();
}

#[track_caller]
fn assert_denied(response: &Response, violations: &[&str]) {
    assert_annotation_lists(response, "denied", violations);
    assert_eq!((response.accepted, response.code), (false, Some(403)));
}
