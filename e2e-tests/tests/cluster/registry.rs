use std::process::Command;
use std::sync::Arc;

use lifecycle_guard_e2e::assertions::ResponseAssertions;
use lifecycle_guard_e2e::fixtures::requests::build_create_request;
use lifecycle_guard_host::{FakeCluster, PolicyModule};

use crate::prelude::*;

#[test]
fn pulls_and_runs_pushed_module() {
    let registry = Registry::start();
    let image = registry.push_module();
    let (_, manifest) = Registry::fetch_manifest(&image).unwrap().unwrap();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v1+json");
    assert_eq!(manifest["layers"].as_array().unwrap().len(), 1);
    assert_eq!(manifest["layers"][0]["mediaType"], "application/vnd.wasm.content.layer.v1+wasm");
    assert_eq!(manifest["annotations"]["io.kubewarden.policy.title"], "lifecycle-guard");

    let directory = tempfile::tempdir().unwrap();
    assert!(
        Command::new("oras")
            .args(["pull", "--plain-http", &image])
            .current_dir(&directory)
            .output()
            .unwrap()
            .status
            .success()
    );
    let pulled = PolicyModule::load(directory.path().join("policy.wasm")).unwrap();
    let response = pulled.validate(
        &build_create_request(&build_pod().with("/spec/hostPID", true)),
        &Value::Null,
        Arc::new(FakeCluster::default()),
    );
    response.unwrap().assert_denied(&["podSecurity/hostNamespaces spec.hostPID"]);
}

#[test]
fn resolves_only_new_images() {
    let (cluster, registry) = (Cluster::start(), Registry::start());
    let (present, host) = (registry.push_module(), registry.host.clone());
    let with_tag =
        |tag: &str| build_pod().with("/spec/containers/0/image", format!("{host}/policies/lifecycle-guard:{tag}"));
    let old = cluster.create(&with_tag("gone"));
    // policy-server pulls the module from the same registry.
    let policy = load_manifest("recommended").with("/spec/module", format!("registry://{present}"));
    let _running_policy =
        cluster.serve_policies_unmodified(&[policy.with("/spec/settings/images/mustResolve", true)], Some(&registry));

    let new = |tag| cluster.create_dry_run(&with_tag(tag).with("/metadata/name", "new"));
    new("v1").unwrap();
    assert_api_denied(new("gone"), "images/mustResolve spec.containers[0].image");
    drop(registry);
    assert_api_denied(new("v2"), "images/mustResolve error sending request");
    cluster.patch(&old, "", build_label_patch()).unwrap();
}
