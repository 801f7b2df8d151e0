use crate::prelude::*;

fn build_pod_on_node(name: &str) -> Value {
    build_pod().with("/metadata/name", name).with("/spec/nodeName", "node-gone")
}

fn validate_node_delete(cluster: FakeCluster) -> lifecycle_guard_host::Response {
    let can_read_pods = cluster.injected_error.is_none();
    let (response, calls) =
        validate_with_cluster(cluster, &load_recorded_request("node-delete"), &load_example_settings("node-drain"));
    // A list without RBAC never finishes, so it starts only after a successful get.
    assert!(matches!(&calls[0], HostCall::GetResource { kind, .. } if kind == "Pod"), "{calls:?}");
    let list_call = can_read_pods.then(|| HostCall::ListResources { api_version: "v1".into(), kind: "Pod".into() });
    assert_eq!(&calls[1..], list_call.as_slice());
    response
}

#[test]
fn denies_delete_of_ready_node_with_terminating_pod() {
    validate_node_delete(FakeCluster::from_objects([build_pod_on_node("last").with_deletion_timestamp()]))
        .assert_denied(&["nodeDrain metadata.name"])
        .assert_message_contains("demo/last");
    validate_node_delete(FakeCluster::from_objects([build_pod_on_node("b"), build_pod_on_node("a")]))
        .assert_message_contains("demo/a, demo/b");
}

#[test]
fn ignores_daemon_mirror_finished_and_unrelated_pods() {
    let pods = [
        build_pod_on_node("daemon").with_controller_owner("DaemonSet"),
        build_pod_on_node("mirror").with_annotation("kubernetes.io/config.mirror", "x"),
        build_pod_on_node("done").with("/status/phase", "Succeeded"),
        build_pod_on_node("failed").with("/status/phase", "Failed"),
        build_pod().with_node_name(),
        build_pod(),
    ];
    assert!(validate_node_delete(FakeCluster::from_objects(pods)).assert_unchanged().warnings.is_empty());
}

#[test]
fn accepts_failed_or_terminating_node_without_lookup() {
    for (pointer, value) in [
        ("/oldObject/status/conditions/0/status", "Unknown"),
        ("/oldObject/status/conditions/0/type", "Other"),
        ("/oldObject/spec/taints/-/key", "node.kubernetes.io/out-of-service"),
        ("/oldObject/metadata/deletionTimestamp", "2027-01-01T00:00:00Z"),
    ] {
        validate_request(
            &load_recorded_request("node-delete").with(pointer, value),
            &load_example_settings("node-drain"),
        )
        .assert_unchanged();
    }
}

#[test]
fn accepts_with_warning_when_list_fails() {
    validate_node_delete(FakeCluster::from_error("etcd is down"))
        .assert_unchanged()
        .assert_message_contains("etcd is down");
}

#[test]
fn applies_warn_action_and_exemptions() {
    let warning = json!({"nodeDrain": {"action": "warn"}});
    validate_with_cluster(
        FakeCluster::from_objects([build_pod_on_node("a")]),
        &load_recorded_request("node-delete"),
        &warning,
    )
    .0
    .assert_unchanged()
    .assert_message_contains("demo/a");
    let exempt =
        load_example_settings("node-drain").with("/exemptions/-", json!({"users": ["admin"], "rules": ["nodeDrain"]}));
    validate_request(&load_recorded_request("node-delete"), &exempt).assert_unchanged();
}

#[test]
fn accepts_node_only_with_configured_drain_finalizer() {
    const KARPENTER: &str = "karpenter.sh/termination";
    const CUSTOM: &str = "example.com/drain";
    for (rule, finalizer, is_accepted) in [
        (json!({}), KARPENTER, true),
        (json!({}), CUSTOM, false),
        (json!({"drainFinalizers": [CUSTOM]}), CUSTOM, true),
        (json!({"drainFinalizers": [CUSTOM]}), KARPENTER, false),
        (json!({"drainFinalizers": []}), KARPENTER, false),
    ] {
        let request = load_recorded_request("node-delete").with("/oldObject/metadata/finalizers/-", finalizer);
        let cluster = FakeCluster::from_objects([build_pod_on_node("a")]);
        let (response, calls) = validate_with_cluster(cluster, &request, &json!({"nodeDrain": rule}));
        if is_accepted {
            response.assert_unchanged();
            assert_eq!(calls, []);
        } else {
            response.assert_denied(&["nodeDrain metadata.name"]);
        }
    }
}

#[test]
fn names_missing_rbac_without_starting_list() {
    validate_node_delete(FakeCluster::from_error(r#"pods "a" is forbidden: User "b" cannot get resource "pods""#))
        .assert_unchanged()
        .assert_message_contains("get, list and watch on pods");
}
