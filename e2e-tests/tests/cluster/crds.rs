use lifecycle_guard_host::read_yaml;

use crate::chart::{build_full_values, render_policies, run_helm};
use crate::prelude::*;

#[test]
#[ignore = "needs KUBEWARDEN_CRDS: a directory with the CRDs of ClusterAdmissionPolicy and its group"]
fn accepts_every_manifest_under_kubewarden_crds() {
    let cluster = Cluster::start();
    for file in std::fs::read_dir(std::env::var_os("KUBEWARDEN_CRDS").expect("KUBEWARDEN_CRDS is not set")).unwrap() {
        cluster.create(&read_yaml(file.unwrap().path()).unwrap());
    }
    for policy in load_policy_resources() {
        wait_until("the kind is served", || cluster.list(&policy, "").is_ok());
        // The API server drops a field that the CRD lacks, and warns of it.
        assert_eq!(cluster.try_create(&policy).unwrap().warnings, [""; 0], "{}", policy["metadata"]["name"]);
    }
    assert_installs_and_upgrades_chart(&cluster);
}

/// The cluster has the policies of deploy/ already.
fn assert_installs_and_upgrades_chart(cluster: &Cluster) {
    let kubeconfig = cluster.write_kubeconfig("admin");
    let prototype = load_manifest("recommended");
    let list_names = || -> Vec<Value> {
        let policies = cluster.list(&prototype, "app.kubernetes.io/managed-by=Helm").unwrap();
        policies.iter().map(|policy| policy["metadata"]["name"].clone()).collect()
    };
    let stages = [
        ("warn", &["lifecycle-guard-node-drain-trial", "lifecycle-guard-trial"][..]),
        ("enforce", &["lifecycle-guard", "lifecycle-guard-node-drain", "lifecycle-guard-twin"]),
        ("warn", &["lifecycle-guard-node-drain-trial", "lifecycle-guard-trial"]),
    ];
    for (stage, expected_names) in stages {
        let flags =
            ["upgrade", "--install", "--take-ownership", "--force-conflicts", "lifecycle-guard", "--kubeconfig"];
        let values = build_full_values().with("/stage", stage);
        run_helm(&[&flags[..], &[kubeconfig.to_str().unwrap()]].concat(), &values).unwrap();
        assert_eq!(list_names(), expected_names);
    }
    for policy in render_policies(&build_full_values()) {
        assert_eq!(cluster.create_dry_run(&policy).unwrap().warnings, [""; 0], "{}", policy["metadata"]["name"]);
    }
}
