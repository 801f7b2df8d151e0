mod causes;
mod connection;
mod custom_resources;
mod dependents;
mod proxy;
mod scanning;

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;
use lifecycle_guard_e2e::cluster::*;
use lifecycle_guard_e2e::fixtures::objects::*;
use serde_json::{Value, json};

use crate::common::{CommandOutput, run_cli};

fn run_doctor(cluster: &Cluster, user: &str, flags: &[&str]) -> CommandOutput {
    run_cli(&[&["doctor", "--kubeconfig", cluster.write_kubeconfig(user).to_str().unwrap()], flags].concat(), "")
}

/// The JSON report of everything that is past its deadline.
fn fetch_report(cluster: &Cluster, flags: &[&str]) -> Value {
    run_doctor(cluster, "admin", &[&["--older-than", "0s", "-o", "json"], flags].concat()).parse_json()
}

fn find_stuck<'r>(report: &'r Value, name: &str) -> &'r Value {
    report["stuck"].as_array().unwrap().iter().find(|object| object["name"] == name).expect(name)
}

/// The command of the first cause of the object `name`, without `--kubeconfig`.
fn get_next_command<'r>(report: &'r Value, name: &str) -> &'r str {
    find_stuck(report, name)["causes"][0]["next"].as_str().unwrap().split(" --kubeconfig").next().unwrap()
}

/// Each cause as `name cause culprit`.
fn list_causes(report: &Value) -> Vec<String> {
    let stuck = report["stuck"].as_array().unwrap().iter();
    let each = stuck.flat_map(|one| {
        one["causes"].as_array().unwrap().iter().map(move |cause| [&one["name"], &cause["cause"], &cause["culprit"]])
    });
    each.map(|arguments| arguments.map(|word| word.as_str().unwrap()).join(" "))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

fn create_terminating(cluster: &Cluster, object: Value) -> Value {
    let created = cluster.create(&object.with_finalizer());
    cluster.delete(&created, "Background").unwrap();
    created
}

/// A pod that waits for its kubelet, and is overdue in a second.
fn create_stopping_pod(cluster: &Cluster, node: &str) -> Value {
    let pod = cluster.create(&build_pod().with("/metadata/name", format!("on-{node}")).with("/spec/nodeName", node));
    let path = format!("/api/v1/namespaces/demo/pods/on-{node}");
    cluster.send_request("DELETE", &path, &json!({"gracePeriodSeconds": 1})).unwrap();
    pod
}

fn wait_until_overdue(objects: &[Value]) {
    let deadlines = objects.iter().filter_map(|object| object["metadata"]["deletionTimestamp"].as_str());
    let latest = deadlines.map(|deadline| deadline.parse::<Timestamp>().unwrap()).max().unwrap();
    wait_until("every deletionTimestamp has passed", || Timestamp::now() > latest);
}

fn build_rule(group: &str, resource: &str, operation: &str) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["*"], "resources": [resource], "operations": [operation]})
}

/// Registers a webhook on `port` for the objects that have the label `webhook: <name>`.
fn register_selective_webhook(cluster: &Cluster, name: &str, is_mutating: bool, rule: Value, port: u16) -> Value {
    let spec = json!({"mutating": is_mutating, "rules": [rule], "objectSelector": {"matchLabels": {"webhook": name}}});
    let policy = build_cluster_scoped_object("policies.kubewarden.io/v1", "ClusterAdmissionPolicy", name);
    cluster.register_webhook(&policy.with("/spec", spec), port)
}
