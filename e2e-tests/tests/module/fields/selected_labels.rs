//! A `set` on a pod label must not take a pod away from its owner.

use super::*;

const SET_APP: &str = "each: pod, path: metadata.labels.app, set: other";

fn build_owner(kind: &str) -> Value {
    set_template_field(&build_stored_workload(kind, &build_pod()), "/metadata/labels/team", "a")
}

fn create_pod(cluster: FakeCluster, owner: &Value, entry: &str) -> Response {
    validate_with_cluster(cluster, &build_controller_request(&build_owned_pod(owner)), &build_settings(&[entry])).0
}

fn create_pod_of_stored_owner(kind: &str, entry: &str) -> Response {
    create_pod(FakeCluster::from_objects([build_owner(kind)]), &build_owner(kind), entry)
}

#[test]
fn keeps_label_that_owner_selects() {
    for entry in [SET_APP, &format!("{SET_APP}, action: warn"), &SET_APP.replace("each: pod", "kinds: [Pod]")] {
        for kind in ["ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"] {
            let (response, cause) =
                (create_pod_of_stored_owner(kind, entry), format!(r#"the {kind} selects its pods by "app""#));
            response.assert_unchanged().assert_message_contains(&cause);
            assert_eq!(response.get_annotation("omitted"), format!("fields/r metadata.labels.app: {cause}"));
        }
    }
}

#[test]
fn keeps_only_selected_label_when_all_labels_are_set() {
    let response = create_pod_of_stored_owner("ReplicaSet", "each: pod, path: metadata.labels, set: {team: b}");
    response.assert_patched(&["fields/r metadata.labels"]);
    assert_eq!(response.object["metadata"]["labels"], json!({"app": "web", "team": "b"}));

    let response = create_pod_of_stored_owner("ReplicaSet", "each: pod, path: metadata.labels, set: {team: a}");
    assert_eq!(response.get_annotation("outcome"), "accepted");
}

#[test]
fn sets_label_that_no_owner_selects() {
    create_pod_of_stored_owner("ReplicaSet", "each: pod, path: metadata.labels.team, set: b")
        .assert_patched(&["fields/r metadata.labels.team"]);
    create_pod(FakeCluster::default(), &build_owner("ReplicaSet"), SET_APP)
        .assert_patched(&["fields/r metadata.labels.app"]);
}

#[test]
fn sets_label_without_lookup_for_new_label_or_other_user() {
    let pod = build_owned_pod(&build_owner("ReplicaSet"));
    for (request, key) in [(build_controller_request(&pod), "new"), (build_create_request(&pod), "app")] {
        validate_request(&request, &build_settings(&[&format!("each: pod, path: metadata.labels.{key}, set: other")]))
            .assert_patched(&[&format!("fields/r metadata.labels.{key}")]);
    }
}

#[test]
fn keeps_label_if_owner_cannot_be_read() {
    create_pod(FakeCluster::from_error("outage"), &build_owner("ReplicaSet"), SET_APP)
        .assert_unchanged()
        .assert_message_contains("outage");
}
