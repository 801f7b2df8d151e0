//! Tests that need the real kwctl and policy-server.

use std::path::Path;

use lifecycle_guard_e2e::assertions::validate_request;
use lifecycle_guard_e2e::fixtures::requests::list_recorded_names;
use lifecycle_guard_host::resolve_project_path;

use crate::prelude::*;

fn run_kwctl(home: &Path, arguments: &[&str]) -> String {
    let mut kwctl = build_kubewarden_command("kwctl", home).expect("KUBEWARDEN_BIN is not set");
    let output = kwctl.current_dir(resolve_project_path("")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn evaluate_recording(home: &Path, module: &str, recording: &str, flags: &[&str]) -> Value {
    let request = format!("--request-path=test_data/reviews/{recording}.json");
    serde_json::from_str(&run_kwctl(
        home,
        &[&["run", "--sigstore-trust-config=none.json", &request, module], flags].concat(),
    ))
    .unwrap()
}

#[test]
#[ignore = "needs KUBEWARDEN_BIN"]
fn kwctl_matches_embedded_host_responses() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let home = tempfile::tempdir().unwrap();
    for settings in [json!({}), json!({"mode": "gate"})] {
        for name in list_recorded_names() {
            let kwctl_response = evaluate_recording(
                home.path(),
                "annotated-policy.wasm",
                &name,
                &["--settings-json", &settings.to_string()],
            );
            let host_response = validate_request(&load_recorded_request(&name), &settings);
            let patch = kwctl_response["patch"]
                .as_str()
                .map_or(json!([]), |patch| serde_json::from_slice(&BASE64_STANDARD.decode(patch).unwrap()).unwrap());
            assert_eq!(kwctl_response["allowed"], host_response.accepted, "{name}");
            assert_eq!(kwctl_response["auditAnnotations"], json!(host_response.annotations), "{name}");
            assert_eq!(patch, json!(host_response.patch), "{name}");
        }
    }
}

#[test]
#[ignore = "needs KUBEWARDEN_BIN"]
fn kwctl_inspects_and_pulls_module() {
    let (home, registry) = (tempfile::tempdir().unwrap(), Registry::start());
    let metadata = run_kwctl(home.path(), &["inspect", "--output=yaml", "annotated-policy.wasm"]);
    assert!(metadata.contains("pods/ephemeralcontainers") && metadata.contains("protocolVersion: v1"), "{metadata}");

    let sources = home.path().join("sources.yml");
    std::fs::write(&sources, json!({"insecure_sources": [registry.host]}).to_string()).unwrap();
    let module = format!("registry://{}", registry.push_module());
    let response =
        evaluate_recording(home.path(), &module, "pod-create-mirror", &["--sources-path", sources.to_str().unwrap()]);
    assert!(response["status"]["message"].as_str().unwrap().contains("podSecurity/hostNamespaces"));
}

#[test]
#[ignore = "needs KUBEWARDEN_BIN"]
fn skips_other_group_members_when_gate_accepts() {
    let cluster = Cluster::start();
    let old = cluster.create(&build_pod().with_finalizer());
    // This module replaces the other members. In gate mode it rejects every request that reaches it here.
    let group = load_manifest("group")
        .with("/spec/policies/unprivileged/settings/mode", "gate")
        .with("/spec/policies/no_host_namespaces/settings", json!({}));
    let _running_policy = cluster.serve_policies(&[group]);

    cluster.patch(&old, "", build_label_patch()).unwrap();
    cluster.delete(&old, "Background").unwrap();
    let swap = cluster.patch(&old, "", json!({"spec": {"activeDeadlineSeconds": 5}}));
    assert!(swap.unwrap_err().message.contains("pods may not be privileged"));
    cluster.remove_finalizers(&old).unwrap();
    assert_eq!(cluster.get(&old), None);
}
