//! One table of updates for the gate's `scaleDown` and for the CEL of `not-scale-down`.

use lifecycle_guard_e2e::assertions::validate_request;
use lifecycle_guard_e2e::fixtures::requests::{build_create_request, build_subresource_request, build_update_request};

use crate::match_conditions::ExpressionEvaluator;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum AcceptedBy {
    Both,
    Neither,
    /// The gate handles only `spec.replicas` of the main resource, and only a decrease.
    ConditionOnly,
    /// The condition lists its kinds, and leaves finalizers to `not-cleanup`.
    GateOnly,
}

struct Case {
    name: String,
    request: Value,
    accepted_by: AcceptedBy,
}

fn list_cases() -> Vec<Case> {
    use AcceptedBy::*;
    let mut cases = Vec::new();
    let mut add_case = |name: &str, request: Value, accepted_by| {
        cases.push(Case { name: format!("{} {name}", request["kind"]["kind"]), request, accepted_by });
    };
    for kind in ["Deployment", "ReplicaSet", "StatefulSet", "ReplicationController"] {
        let old = build_workload(kind, &build_pod()).with_finalizer();
        let lowered = (&old).with("/spec/replicas", 1);
        let updates = [
            ("decrease", lowered.clone(), Both),
            ("decrease to zero", (&old).with("/spec/replicas", 0), Both),
            ("increase", (&old).with("/spec/replicas", 3), Neither),
            ("template change", (&lowered).with("/spec/template/spec/hostPID", true), Neither),
            ("other spec field", (&lowered).with("/spec/minReadySeconds", 1), Neither),
            ("new label", (&lowered).with("/metadata/labels/team", "a"), Neither),
            ("new finalizer", (&lowered).with("/metadata/finalizers/-", "example.com/other"), Neither),
            ("removed finalizer", (&lowered).without("/metadata/finalizers"), GateOnly),
            ("other annotation", lowered.clone().with_annotation("example.com/team", "a"), Neither),
        ];
        for (name, object, accepted_by) in updates {
            add_case(name, build_update_request(&old, &object), accepted_by);
        }
        for key in [
            "deployment.kubernetes.io/desired-replicas",
            "deployment.kubernetes.io/max-replicas",
            "kubectl.kubernetes.io/last-applied-configuration",
        ] {
            let annotated = old.clone().with_annotation(key, "2");
            add_case(key, build_update_request(&annotated, &lowered.clone().with_annotation(key, "1")), Both);
            add_case("added annotation", build_update_request(&old, &lowered.clone().with_annotation(key, "1")), Both);
            add_case("annotation alone", build_update_request(&old, &annotated), ConditionOnly);
        }
        add_case("creation", build_create_request(&lowered).with("/oldObject", Value::Null), Neither);
        add_case("status", build_subresource_request("status", &old, &lowered), Neither);
        add_case("scale to zero", build_scale_request(&old, 0), ConditionOnly);
        add_case("scale up", build_scale_request(&old, 3), Neither);
    }
    for kind in ["Job", "CronJob"] {
        let running = build_workload(kind, &build_pod());
        let suspended = (&running).with("/spec/suspend", true);
        add_case("suspension", build_update_request(&running, &suspended), ConditionOnly);
        add_case("resumption", build_update_request(&suspended, &running), Neither);
    }
    let widget = build_object("example.com/v1", "Widget", "w").with("/spec/replicas", 2);
    add_case("decrease", build_update_request(&widget, &(&widget).with("/spec/replicas", 1)), GateOnly);
    cases
}

#[test]
fn accepts_listed_updates_in_gate_and_condition() {
    let evaluator = ExpressionEvaluator::start(&load_manifest("recommended")["spec"]["matchConditions"][1]);
    let settings = json!({"mode": "gate", "gate": {"pass": ["scaleDown"]}});
    for Case { name, request, accepted_by } in list_cases() {
        let is_accepted_by = |only| accepted_by == AcceptedBy::Both || accepted_by == only;
        let is_accepted = validate_request(&request, &settings).accepted;
        assert_eq!(is_accepted, is_accepted_by(AcceptedBy::GateOnly), "gate: {name}");
        assert_eq!(evaluator.skips_request(&request), is_accepted_by(AcceptedBy::ConditionOnly), "condition: {name}");
    }
}
