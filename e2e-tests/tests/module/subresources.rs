//! A subresource is validated as the object that the API server will store.

use crate::prelude::*;

fn build_entry_settings(mut entry: Value) -> Value {
    entry["name"] = json!("r");
    json!({"podDefaults": {}, "fields": [entry]})
}

#[test]
fn ignores_label_that_resize_drops() {
    let when = json!([{"path": "$.metadata.labels.tier", "oneOf": ["free"]}]);
    let settings =
        build_entry_settings(json!({"each": "container", "when": when, "path": "resources.limits.cpu", "max": 1}));
    let build_tier = |tier: &str, cpu: u32| {
        build_pod().with("/metadata/labels/tier", tier).with("/spec/containers/0/resources/limits/cpu", cpu)
    };
    let resize = |old: Value, pod: Value| validate_request(&build_subresource_request("resize", &old, &pod), &settings);
    resize(build_tier("free", 1), build_tier("paid", 8))
        .assert_denied(&["fields/r spec.containers[0].resources.limits.cpu"]);
    resize(build_tier("paid", 1), build_tier("free", 8)).assert_unchanged();
}

#[test]
fn ignores_fields_that_status_drops() {
    for (old, condition) in
        [(build_pod(), "spec.hostname"), (build_workload("Deployment", &build_pod()), "metadata.labels.approved")]
    {
        let unless = json!([{"path": condition, "required": true}]);
        let settings = build_entry_settings(
            json!({"kinds": ["*"], "unless": unless, "path": "metadata.annotations.a", "forbidden": true}),
        );
        let object = (&old).with(&format!("/{}", condition.replace('.', "/")), "yes").with_annotation("a", "b");
        validate_request(&build_subresource_request("status", &old, &object), &settings)
            .assert_denied(&["fields/r metadata.annotations.a"]);
    }
}

#[test]
fn validates_scale_with_fields_of_workload() {
    let when = json!([{"path": "metadata.labels.tier", "oneOf": ["free"]}]);
    let settings =
        build_entry_settings(json!({"kinds": ["Deployment.apps"], "when": when, "path": "spec.replicas", "max": 3}));
    let build_tier = |tier: &str| build_stored_workload("Deployment", &build_pod()).with("/metadata/labels/tier", tier);
    let scale = |workload: Value, replica_count| {
        validate_with_cluster(
            FakeCluster::from_objects([workload.clone()]),
            &build_scale_request(&workload, replica_count),
            &settings,
        )
        .0
    };
    scale(build_tier("free"), 4).assert_denied(&["fields/r spec.replicas"]);
    scale(build_tier("free"), 3).assert_unchanged();
    scale(build_tier("paid"), 4).assert_unchanged();
    scale(build_tier("free").with("/spec/replicas", 9), 5).assert_unchanged();

    let request = build_scale_request(&build_tier("paid"), 4);
    let scale_offline =
        |settings: Value| validate_with_cluster(FakeCluster::from_error("outage"), &request, &settings).0;
    scale_offline(settings.clone()).assert_denied(&["fields/r spec.replicas"]).assert_message_contains("outage");
    scale_offline((&settings).with("/fields/0/action", "warn")).assert_unchanged().assert_message_contains("outage");
    scale_offline(settings.with("/exemptions/-", json!({"users": ["dev"], "rules": ["fields/r"]}))).assert_unchanged();
}

#[test]
fn ratchets_step_from_zero_toward_minimum() {
    let [is_stopped, has_minimum] =
        [json!({"path": "spec.replicas", "oneOf": [0]}), json!({"path": "spec.replicas", "min": 2})];
    let build_replicas = |count: u64| build_stored_workload("Deployment", &build_pod()).with("/spec/replicas", count);
    for entry in [
        (&has_minimum).with("/unless/-", is_stopped.clone()),
        json!({"anyOf": [is_stopped, has_minimum]}),
        json!({"anyOf": [has_minimum, is_stopped]}),
    ] {
        let settings = build_entry_settings(entry.with("/kinds/-", "Deployment.apps"));
        let update =
            |old: u64, object: Value| validate_request(&build_update_request(&build_replicas(old), &object), &settings);
        validate_request(&build_scale_request(&build_replicas(0), 1), &settings).assert_unchanged();
        update(0, build_replicas(1)).assert_unchanged();
        update(0, build_replicas(1).with_test_label()).assert_denied(&["fields/r spec.replicas"]);
        validate_request(&build_scale_request(&build_replicas(2), 1), &settings)
            .assert_denied(&["fields/r spec.replicas"]);
    }
    let settings = build_entry_settings(json!({"kinds": ["Deployment.apps"], "path": "spec.replicas", "max": 0}));
    validate_request(&build_scale_request(&build_replicas(0), 1), &settings).assert_denied(&["fields/r spec.replicas"]);
}
