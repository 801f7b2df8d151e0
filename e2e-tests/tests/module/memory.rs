//! The two memory bounds of docs/performance.md.

use std::sync::Arc;

use lifecycle_guard::{Offline, Request, Settings, decide};
use lifecycle_guard_e2e::fixtures::growth::{GROWTH_CASES, Scenario, build_bare_pod};
use lifecycle_guard_e2e::fixtures::sizes::*;
use lifecycle_guard_host::{Capabilities, PolicyModule, build_payload};

use crate::prelude::*;

const BASE_BYTES: usize = 2 << 20;
/// Dense input takes up to half a second, so the default timeout would depend on the machine's load.
const DENSE_INPUT_TIMEOUT_SECONDS: u64 = 60;

/// The payload, and the host's response for `nodeDrain`.
fn measure_input(request: &Value, settings: &Value, cluster: &FakeCluster) -> usize {
    let list_query = br#"{"api_version": "v1", "kind": "Pod", "field_masks": ["spec.nodeName", "status.phase"]}"#;
    build_payload(request, settings).len()
        + cluster.encode_response("kubernetes/list_resources_all", list_query).unwrap().len()
}

#[track_caller]
fn assert_outcome(policy: &PolicyModule, Scenario { request, settings, cluster }: Scenario, outcome: &str) {
    assert_eq!(policy.validate(&request, &settings, Arc::new(cluster)).unwrap().get_annotation("outcome"), outcome);
}

/// Asserts the bound for realistic input.
#[track_caller]
fn assert_within_memory_limit(request: &Value, settings: &Value, cluster: FakeCluster, outcome: &str) {
    let policy = link_with_memory_limit(BASE_BYTES + 5 * measure_input(request, settings, &cluster));
    assert_outcome(&policy, Scenario { request: request.clone(), settings: settings.clone(), cluster }, outcome);
}

/// The share of the general bound for the violations and edits that `request` reports.
fn compute_record_bytes(request: &Value, settings: &Value) -> usize {
    let (text, settings) = (request.to_string(), Settings::parse(&settings.to_string()).unwrap());
    let decision = decide(Request::parse(&text).unwrap(), &settings, &mut Offline).unwrap();
    let violation_bytes = decision.list_violations().iter().map(|violation| 512 + 4 * violation.remediation.len());
    let edit_bytes = decision.get_patch().map_or(0, |patch| {
        512 * patch.edits.len() + 4 * patch.to_json().len().saturating_sub(request["object"].to_string().len())
    });
    violation_bytes.sum::<usize>() + edit_bytes
}

/// Asserts the bound for any input. `unreported_bytes` is for the records that no decision lists.
#[track_caller]
fn assert_within_general_bound(scenario: Scenario, unreported_bytes: usize, outcome: &str) {
    let Scenario { request, settings, cluster } = &scenario;
    let input_bytes = measure_input(request, settings, cluster);
    let max_bytes = BASE_BYTES + 48 * input_bytes + compute_record_bytes(request, settings) + unreported_bytes;
    assert_outcome(&MODULE.link(Some(max_bytes), DENSE_INPUT_TIMEOUT_SECONDS).unwrap(), scenario, outcome);
}

#[test]
fn bounds_memory_for_each_growth_case() {
    for case in GROWTH_CASES {
        println!("{}", case.name);
        assert_within_general_bound((case.build)(3 * case.item_count), 0, case.expected_outcome);
    }
}

#[test]
fn bounds_memory_for_bare_containers_with_many_defaults() {
    let case = GROWTH_CASES.iter().find(|case| case.name == "bare containers with 10 field defaults").unwrap();
    assert_within_general_bound((case.build)(10_000), 0, "patched");
}

#[test]
fn bounds_memory_for_densest_values() {
    const COUNT: usize = 30_000;
    let nested_list = (0..28).fold(json!(0), |value, _| json!([value]));
    let empty_containers = build_pod().with("/spec/containers", vec![json!({}); COUNT]);
    let with_list = |items: Vec<Value>| build_pod().with("/spec/list", items);
    let build_settings = |entry: Value| json!({"fields": [entry.with("/name", "r")]});
    let check = json!({"each": "pod", "path": "spec.list[*]", "max": 1, "message": "x".repeat(512)});
    let default = json!({"each": "container", "path": "resources.limits.cpu", "default": "1"});
    let append = json!({"each": "container", "path": "env", "append": [{"name": "A", "value": "x".repeat(5000)}]});
    for (pod, settings, outcome) in [
        (empty_containers.clone(), json!({}), "patched"),
        (empty_containers.clone(), json!({"podDefaults": false, "exemptions": [{"images": ["a.io/*"]}]}), "accepted"),
        (with_list(vec![json!(0); 4 * COUNT]), build_settings(check.clone()), "patched"),
        (with_list(vec![json!(2); COUNT]), build_settings(check), "denied"),
        (with_list(vec![nested_list; COUNT / 10]), build_settings(default), "patched"),
        (build_pod().with_security_context(json!({"capabilities": {"add": vec![""; COUNT]}})), json!({}), "denied"),
        (build_bare_pod(1000), build_settings(append), "patched"),
        (build_pod(), json!({"exemptions": vec![json!({"users": ["a"]}); COUNT]}), "patched"),
    ] {
        assert_within_general_bound(Scenario::new(build_create_request(&pod), settings), 0, outcome);
    }
    // The copy of a template takes the edits that its pods will get.
    let edit_bytes = compute_record_bytes(&build_create_request(&empty_containers), DEFAULTS);
    let request = build_create_request(&build_workload("Deployment", &empty_containers));
    assert_within_general_bound(Scenario::new(request, json!({})), edit_bytes, "accepted");
}

#[test]
fn bounds_memory_for_large_realistic_pods() {
    let (pod, settings) = (build_large_pod(400), build_all_rules_settings().with("/podSecurity/action", "warn"));
    assert_within_memory_limit(&build_create_request(&pod), &settings, FakeCluster::default(), "patched");
    assert_within_memory_limit(
        &build_create_request(&build_workload("Deployment", &pod)),
        &settings,
        FakeCluster::default(),
        "patched",
    );
}

#[test]
fn bounds_memory_for_thousands_of_violations() {
    let pod = build_violating_pod(4000);
    assert_within_memory_limit(&build_create_request(&pod), DEFAULTS, FakeCluster::default(), "denied");
    assert_within_memory_limit(
        &build_update_request(&pod, &(&pod).with_test_label()),
        DEFAULTS,
        FakeCluster::default(),
        "accepted",
    );
}

#[test]
fn bounds_memory_for_thousands_of_containers_with_all_rules() {
    let (pod, settings) = (build_violating_pod(2000), build_all_rules_settings().with("/podSecurity/action", "warn"));
    assert_within_memory_limit(&build_create_request(&pod), &settings, FakeCluster::default(), "patched");
    let old = build_workload("Deployment", &pod);
    assert_within_memory_limit(
        &build_update_request(&old, &(&old).with_test_label()),
        &settings,
        FakeCluster::default(),
        "accepted",
    );
}

#[test]
fn bounds_memory_for_thousands_of_finalizers_or_pods() {
    assert_within_memory_limit(
        &build_update_request(&build_pod_with_finalizers(40_000), &build_pod_with_finalizers(39_999)),
        DEFAULTS,
        FakeCluster::default(),
        "skipped",
    );
    assert_within_memory_limit(
        &load_recorded_request("node-delete"),
        &load_example_settings("node-drain"),
        FakeCluster::from_objects(build_cluster_pods(5000)),
        "denied",
    );
}

#[test]
fn fails_when_memory_limit_is_exceeded() {
    let policy = link_with_memory_limit(1 << 20);
    assert!(
        policy
            .validate(&build_create_request(&build_large_pod(400)), DEFAULTS, Arc::new(FakeCluster::default()))
            .is_err()
    );
}

#[test]
fn bounds_memory_for_long_names_shared_by_violations() {
    let long = "n".repeat(100_000);
    let named = build_pod()
        .with("/spec/containers/0/name", &*long)
        .with_security_context(json!({"capabilities": {"add": vec!["X"; 3000]}}));
    assert_within_memory_limit(&build_create_request(&named), DEFAULTS, FakeCluster::default(), "denied");

    let settings = json!({"fields": [{"name": "r", "kinds": ["Pod"], "path": "spec.map[*][*]", "noneOf": ["x"]}]});
    assert_within_memory_limit(
        &build_create_request(&build_pod().with(&format!("/spec/map/{long}"), vec!["x"; 3000])),
        &settings,
        FakeCluster::default(),
        "denied",
    );
}
