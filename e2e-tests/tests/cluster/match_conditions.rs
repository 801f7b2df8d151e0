//! deploy/match-conditions.yaml, evaluated by the API server.

use lifecycle_guard_e2e::assertions::validate_request;
use lifecycle_guard_e2e::fixtures::requests::{build_subresource_request, build_update_request, list_recorded_names};
use lifecycle_guard_e2e::fixtures::sizes::build_pod_with_finalizers;
use lifecycle_guard_e2e::strategies::{generate_stored_object, generate_update, sample_values};

use crate::prelude::*;

fn sample_update_requests() -> impl Iterator<Item = Value> {
    sample_values((generate_stored_object(), generate_update()), 1000)
        .into_iter()
        .map(|(old, update)| update.build_request(&old))
}

fn list_edge_cases() -> Vec<Value> {
    let no_spec = build_object("v1", "ConfigMap", "c").with("/data/a", "b").with_finalizer();
    let odd_spec = build_object("example.com/v1", "Pod", "p").with("/spec", "text").with_finalizer();
    let injected = load_recorded_request("pod-finalizer-remove-tolerations-injected");
    let mut cases = vec![
        (&injected).with("/object/spec/hostPID", true),
        (&injected).with("/oldObject/spec/hostPID", true),
        build_update_request(&injected["object"], &injected["oldObject"].clone().without("/metadata/finalizers")),
        build_update_request(
            &build_pod().with_controller_owner("Job"),
            &build_pod().with_controller_owner("ReplicaSet"),
        ),
    ];
    for old in [no_spec, odd_spec] {
        let without_finalizers = (&old).without("/metadata/finalizers");
        let changes = [
            without_finalizers.clone(),
            (&without_finalizers).with("/spec", 1),
            (&without_finalizers).without("/data"),
            without_finalizers.with("/status/a", 1),
        ];
        cases.extend(changes.iter().flat_map(|object| {
            [
                build_update_request(&old, object),
                build_update_request(object, &old),
                build_subresource_request("status", &old, object),
            ]
        }));
    }
    cases
}

/// Lists pod updates that append tolerations, each with whether it is cleanup.
fn list_toleration_cases() -> Vec<(Value, bool)> {
    let build_toleration = |taint: &str, seconds: Value| json!({"key": format!("node.kubernetes.io/{taint}"), "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds});
    let (not_ready, unreachable) = (
        |seconds: i64| build_toleration("not-ready", seconds.into()),
        |seconds: i64| build_toleration("unreachable", seconds.into()),
    );
    let no_schedule = json!({"operator": "Exists", "effect": "NoSchedule"});
    // Old tolerations, appended tolerations, and whether that is cleanup without and with a removal.
    let cases = [
        (vec![], vec![not_ready(300), unreachable(300)], [true, true]),
        (vec![], vec![not_ready(60), unreachable(120)], [false, true]),
        (vec![], vec![not_ready(300), unreachable(0)], [false, true]),
        (vec![no_schedule], vec![not_ready(60), unreachable(60)], [false, true]),
        (vec![not_ready(5)], vec![unreachable(300)], [true, true]),
        (vec![unreachable(5)], vec![not_ready(60)], [false, true]),
        (vec![], vec![not_ready(300)], [false, false]),
        (vec![], vec![unreachable(300), not_ready(300)], [false, false]),
        (vec![], vec![not_ready(300), not_ready(300), unreachable(300)], [false, false]),
        (vec![not_ready(5)], vec![not_ready(300), unreachable(300)], [false, false]),
        (vec![not_ready(5), unreachable(5)], vec![unreachable(300)], [false, false]),
        (vec![json!({"operator": "Exists"})], vec![not_ready(300), unreachable(300)], [false, false]),
        (vec![not_ready(5).without("/effect")], vec![not_ready(300), unreachable(300)], [false, false]),
        (vec![not_ready(5)], vec![unreachable(60).without("/tolerationSeconds")], [false, false]),
        (vec![not_ready(5)], vec![unreachable(60).with("/value", "x")], [false, false]),
        (vec![not_ready(5)], vec![unreachable(60).with("/operator", "Equal")], [false, false]),
    ];
    let mut requests = Vec::new();
    for (old_tolerations, appended, [without_removal, with_removal]) in cases {
        let pod = build_pod()
            .with_finalizer()
            .with("/metadata/finalizers/-", "example.com/other")
            .with_controller_owner("Job");
        let object = (&pod).with("/spec/tolerations", [old_tolerations.clone(), appended].concat());
        let old = if old_tolerations.is_empty() { pod } else { pod.with("/spec/tolerations", old_tolerations) };
        let with_finalizers = |names: &[&str]| (&object).with("/metadata/finalizers", names);
        let updates = [
            (object.clone(), without_removal),
            (with_finalizers(&["example.com/other", "example.com/hold"]), without_removal),
            (with_finalizers(&["example.com/other"]), with_removal),
            ((&object).without("/metadata/ownerReferences"), with_removal),
        ];
        requests.extend(updates.map(|(object, is_cleanup)| (build_update_request(&old, &object), is_cleanup)));
    }
    requests
}

const DENIAL: &str = "the policy was called";

/// Registers a webhook that denies every `operation` on the custom `resource` that `conditions` do not skip.
fn start_denying_webhook(cluster: &Cluster, resource: &str, operation: &str, conditions: Value) -> Webhook {
    let webhook = Webhook::start(cluster, |_, _| build_deny_response(403, DENIAL));
    let rule = json!({"apiGroups": ["example.com"], "apiVersions": ["v1"], "resources": [resource], "operations": [operation]});
    let policy = json!({"metadata": {"name": resource}, "spec": {"rules": [rule], "matchConditions": conditions}});
    cluster.register_webhook(&policy, webhook.port);
    webhook
}

/// Panics if the expression failed.
#[track_caller]
fn was_skipped(result: ApiResult) -> bool {
    result.inspect_err(|error| assert!(error.message.ends_with(DENIAL), "{error:?}")).is_ok()
}

/// Evaluates a match condition on any request, which a custom resource carries to the API server.
pub struct ExpressionEvaluator {
    carrier: Value,
    _webhook: Webhook,
    cluster: Cluster,
}

impl ExpressionEvaluator {
    pub fn start(condition: &Value) -> Self {
        let cluster = Cluster::start();
        let carrier = build_object("example.com/v1", "Carrier", "c");
        cluster.create_crd(&carrier);
        let rebound_expression = format!(
            "[object.request].all(request, [request.oldObject].all(oldObject, [request.object].all(object, {})))",
            condition["expression"].as_str().unwrap()
        );
        let conditions = json!([{"name": "carried", "expression": rebound_expression}]);
        let webhook = start_denying_webhook(&cluster, "carriers", "CREATE", conditions);
        ExpressionEvaluator { carrier, _webhook: webhook, cluster }
    }

    #[track_caller]
    pub fn skips_request(&self, request: &Value) -> bool {
        was_skipped(self.cluster.create_dry_run(&(&self.carrier).with("/request", request.clone())))
    }
}

#[test]
fn skips_exactly_cleanup() {
    let evaluator = ExpressionEvaluator::start(&load_manifest("match-conditions")["matchConditions"][0]);
    for (request, is_cleanup) in list_toleration_cases() {
        assert_eq!(validate_request(&request, &json!({"mode": "gate"})).accepted, is_cleanup, "{request}");
        assert_eq!(evaluator.skips_request(&request), is_cleanup, "{request}");
    }

    let recordings = list_recorded_names().into_iter().map(|name| load_recorded_request(&name));
    let mut cleanup_count = 0;
    for request in recordings.chain(list_edge_cases()).chain(sample_update_requests()) {
        let is_cleanup = validate_request(&request, &json!({"mode": "gate"})).accepted;
        assert_eq!(evaluator.skips_request(&request), is_cleanup, "{request}");
        cleanup_count += usize::from(is_cleanup);
    }
    assert!(cleanup_count > 100, "{cleanup_count}");
}

fn build_keys(count: usize, value: &Value) -> Value {
    (0..count).map(|index| (format!("k{index}"), value.clone())).collect()
}

#[test]
fn stays_within_cost_limit_for_large_pods() {
    let evaluator = ExpressionEvaluator::start(&load_manifest("match-conditions")["matchConditions"][0]);
    let skips_update = |old: &Value, object: &Value| evaluator.skips_request(&build_update_request(old, object));
    assert!(skips_update(&build_pod_with_finalizers(250), &build_pod_with_finalizers(249)));
    assert!(!skips_update(&build_pod_with_finalizers(5000), &build_pod_with_finalizers(4999)));
    assert!(skips_update(
        &build_pod_with_finalizers(5000).with_controller_owner("Job"),
        &build_pod_with_finalizers(5000)
    ));

    let injected =
        load_recorded_request("pod-finalizer-remove-tolerations-injected")["object"]["spec"]["tolerations"].take();
    let injected = injected.with("/0/tolerationSeconds", 60).as_array().unwrap().clone();
    for (toleration_count, is_skipped) in [(498, true), (20_000, false)] {
        let tolerations = vec![json!({"key": "k", "operator": "Exists"}); toleration_count];
        let pod = build_pod()
            .with("/metadata/annotations", build_keys(10_000, &json!("")))
            .with("/spec/containers", vec![json!({"name": "c"}); 10_000]);
        let old = (&pod).with("/spec/tolerations", tolerations.clone()).with_finalizer();
        let object = pod.with("/spec/tolerations", [tolerations, injected.clone()].concat());
        assert_eq!(skips_update(&old, &object), is_skipped, "{toleration_count} tolerations");
    }
}

#[test]
fn stays_within_cost_limit_for_large_custom_resources() {
    let cluster = Cluster::start();
    let widget = build_object("example.com/v1", "Widget", "w");
    cluster.create_crd(&widget);
    let finalizers: Vec<_> = (0..250).map(|index| format!("example.com/f{index}")).collect();
    let owners: Vec<_> = (0..250)
        .map(|index| json!({"apiVersion": "v1", "kind": "Pod", "name": "p", "uid": index.to_string()}))
        .collect();
    let widget =
        widget.with("/metadata/finalizers", finalizers.clone()).with("/metadata/ownerReferences", owners.clone());
    // String comparison is charged by length, so the first case also fills etcd's size limit.
    let cases = [(49_990, 900_000, true), (100_000, 0, false)];
    let stored = cases.map(|(key_count, string_length, is_skipped)| {
        let mut object = build_keys(key_count, &json!(1)).with("/text", "x".repeat(string_length));
        json_patch::merge(&mut object, &(&widget).with("/metadata/name", format!("w{key_count}")));
        (cluster.create(&object), is_skipped)
    });
    let _webhook = start_denying_webhook(
        &cluster,
        "widgets",
        "UPDATE",
        load_manifest("match-conditions")["matchConditions"].take(),
    );

    for (object, is_skipped) in stored {
        let removal = json!({"metadata": {"finalizers": finalizers[1..], "ownerReferences": owners[1..]}});
        assert_eq!(was_skipped(cluster.patch(&object, "", removal)), is_skipped, "{}", object["metadata"]["name"]);
    }
}

#[test]
fn skips_cleanup_when_api_server_injects_other_toleration_seconds() {
    let mut cluster = Cluster::start_with_flags(&["--disable-admission-plugins=DefaultTolerationSeconds"]);
    let pod = cluster.create(&build_privileged_pod().with_finalizer());
    assert_eq!(pod["spec"]["tolerations"], Value::Null);
    cluster.restart_api_server(&[
        "--default-not-ready-toleration-seconds=45",
        "--default-unreachable-toleration-seconds=90",
    ]);
    drop(cluster.serve_policies_unmodified(&[load_manifest("recommended")], None));

    let without_removal = cluster.patch(&pod, "", json!({})).unwrap_err();
    assert!(without_removal.message.contains("failed calling webhook"), "{without_removal:?}");
    let tolerations = cluster.remove_finalizers(&pod).unwrap().object["spec"]["tolerations"].take();
    assert_eq!([0, 1].map(|index| &tolerations[index]["tolerationSeconds"]), [45, 90]);
}
