//! The chart's policies and RBAC in a test cluster.

use crate::chart::run_helm;
use crate::prelude::*;

/// Creates the RBAC objects that the chart renders for `settings`, and returns its policies.
pub fn prepare_chart(cluster: &Cluster, settings: &Value) -> Vec<Value> {
    let values =
        json!({"module": "registry://registry.example.com/guard:v1", "stage": "enforce", "settings": settings});
    let documents: Vec<Value> =
        serde_saphyr::from_multiple(&run_helm(&["template", "guard"], &values).unwrap()).unwrap();
    let (policies, rbac): (Vec<_>, _) =
        documents.into_iter().partition(|document| document["kind"] == "ClusterAdmissionPolicy");
    for object in &rbac {
        // An earlier installation may have created it.
        cluster.try_create(object).or_else(|_| cluster.replace(object)).unwrap();
    }
    policies
}

/// Serves the chart's policies for `settings` only while `run_case` runs.
pub fn run_with_chart(cluster: &Cluster, settings: &Value, run_case: impl FnOnce()) {
    let policies = prepare_chart(cluster, settings);
    let _running_policy = cluster.serve_policies_unmodified(&policies, None);
    run_case();
    policies.iter().for_each(|policy| cluster.unregister_webhook(policy));
}

/// Returns a timestamp that is later than the creation of every stored object, and not in the future.
pub fn wait_for_next_second(cluster: &Cluster) -> Value {
    let probe = build_object("v1", "ConfigMap", "probe");
    let get_server_time = || cluster.create_dry_run(&probe).unwrap().object["metadata"]["creationTimestamp"].take();
    let start_time = get_server_time();
    wait_until("the next second starts", || get_server_time() != start_time);
    get_server_time()
}
