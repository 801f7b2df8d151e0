//! `existingWorkloads` behind the API server and the controller manager.
//!
//! The cases of one test share a control plane. Each has its own namespace and thread. After the setup they
//! take turns, because concurrent evaluations exceed the policy timeout on a loaded machine.

mod accepted;
mod configurations;
mod denied;
mod host_access;
mod installation;
mod owner_lookups;
mod replacement;
mod settings_changes;
mod tenant;

use std::sync::{Mutex, mpsc};
use std::thread;

use crate::prelude::*;
use installation::{prepare_chart, wait_for_next_second};
use tenant::Tenant;

const PRIVILEGED: &str = "podSecurity/privileged containers[0].securityContext.privileged";
const HOST_PATH: &str = "podSecurity/hostPathVolumes volumes[0].hostPath.path";

/// A namespace name, and a function that creates workloads, calls `wait_for_policy` and then acts as an editor.
type Case = (&'static str, fn(&Tenant));

fn start_cluster() -> Cluster {
    let audit_rule = json!({"level": "Metadata", "verbs": ["create"], "resources": [{"resources": ["pods"]}]});
    let audit_policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [audit_rule]});
    let policy_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&policy_file, audit_policy.to_string()).unwrap();
    let policy_flag = format!("--audit-policy-file={}", policy_file.path().display());
    let cluster = Cluster::start_with_flags(&[&policy_flag, "--audit-log-path=audit.log"]).with_controllers();
    // Admission taints a new node as not ready, which would keep DaemonSet pods off it.
    cluster.patch(&cluster.create_node("node-1", "True"), "", json!({"spec": {"taints": null}})).unwrap();
    cluster
}

#[test]
fn keeps_existing_workloads_running_under_shipped_manifest() {
    run_cases(&[accepted::CASES, denied::CASES].concat(), |_| vec![load_manifest("recommended")]);
}

#[test]
fn limits_host_access_and_replaces_pods_under_chart() {
    run_cases(&[host_access::CASES, replacement::CASES].concat(), |cluster| {
        let existing_workloads = json!({"skipDefaults": wait_for_next_second(cluster)});
        prepare_chart(
            cluster,
            &json!({"existingWorkloads": existing_workloads, "profiles": replacement::build_profiles()}),
        )
    });
}

/// Calls `prepare_policies` after the setup of all `cases`, and serves the policies that it returns.
fn run_cases(cases: &[Case], prepare_policies: impl FnOnce(&Cluster) -> Vec<Value>) {
    let cluster = start_cluster();
    let policy_lock = Mutex::new(());
    thread::scope(|scope| {
        let policy_guard = policy_lock.lock().unwrap();
        let (setup_sender, setup_receiver) = mpsc::channel::<()>();
        let mut threads = Vec::new();
        for &(namespace, run_case) in cases {
            let (cluster, gate) = (&cluster, (setup_sender.clone(), &policy_lock));
            let run_thread = move || run_case(&Tenant::create(cluster, namespace).with_policy_gate(gate));
            let builder = thread::Builder::new().name(namespace.to_owned());
            threads.push((namespace, builder.spawn_scoped(scope, run_thread).unwrap()));
        }
        // The channel closes when every case has finished its setup or has panicked.
        drop(setup_sender);
        setup_receiver.recv().unwrap_err();

        let _running_policy = cluster.serve_policies_unmodified(&prepare_policies(&cluster), None);
        drop(policy_guard);
        let failed_cases: Vec<_> =
            threads.into_iter().filter_map(|(name, thread)| thread.join().is_err().then_some(name)).collect();
        assert_eq!(failed_cases, [""; 0]);
    });
}
