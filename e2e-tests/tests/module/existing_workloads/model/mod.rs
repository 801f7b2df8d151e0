//! Seeded sequences of user and controller operations on a model of the API server and the controllers.
//!
//! Liveness: a workload that ran before can always run again.
//! Safety: no violation appears on a container that did not have it, and no editor changes what a container with host
//! access runs, or where. `oracle` decides that without the policy.

mod controllers;
mod operations;
mod oracle;
mod store;

use lifecycle_guard_e2e::strategies::check_property;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::CUTOFF_TIMESTAMP;
use crate::prelude::*;
use operations::{VIOLATION_COUNT, add_violation, apply_operation, generate_operation};
use store::Store;

/// Generates a workload that predates the policy, with one to three violations.
fn generate_workload() -> impl Strategy<Value = Value> {
    // The kinds that own other workloads have the most transitions.
    let kinds = WORKLOAD_KINDS.iter().map(|(_, kind)| *kind).chain([
        "Deployment",
        "Deployment",
        "Deployment",
        "CronJob",
        "CronJob",
        "StatefulSet",
    ]);
    (select(kinds.collect::<Vec<_>>()), vec((0..VIOLATION_COUNT, 0..2usize), 1..=3)).prop_map(|(kind, violations)| {
        let pod = build_pod()
            .with("/spec/containers/-", build_container("helper"))
            .with("/spec/volumes/-", json!({"name": "shared", "emptyDir": {}}));
        let pod = pod.with("/spec/containers/0/volumeMounts/-", json!({"name": "shared", "mountPath": "/shared"}));
        let pod =
            violations.into_iter().fold(pod, |pod, (violation, container)| add_violation(&pod, violation, container));
        build_workload(kind, &pod)
    })
}

#[test]
fn keeps_old_workloads_running_and_admits_no_new_violation() {
    let options = select(vec![json!({}), json!({"createdBefore": CUTOFF_TIMESTAMP})]);
    let strategy = (options, vec(generate_workload(), 1..=2), vec(generate_operation(), 4..20));
    let root_rule = json!({"name": "root", "each": "container", "path": "securityContext.runAsUser", "noneOf": [0]});
    check_property(300, strategy, |(options, workloads, operations)| {
        let mut store = Store::new(&workloads, json!({"existingWorkloads": options, "fields": [root_rule]}));
        for operation in &operations {
            apply_operation(&mut store, operation);
            store.run_controllers();
        }
        store.denial_count > 0 && store.ratcheted_update_count > 0
    });
}
