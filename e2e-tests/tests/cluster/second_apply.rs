//! Applying the same manifest again changes nothing, whatever the policy wrote. These tests need `kubectl` on PATH.

use std::path::Path;
use std::process::Command;

use lifecycle_guard_e2e::strategies::{generate_fields, sample_values};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::prelude::*;

/// A path from the pod, its operator and its value. Some values change when the API server stores them.
const WRITES: &str = r#"
- [metadata.labels.team, set, platform]
- [metadata.annotations.owner, default, nobody]
- [spec.enableServiceLinks, set, false]
- [spec.hostIPC, set, false]
- [spec.nodeSelector, set, {pool: shared}]
- [spec.tolerations, append, [{key: spot, operator: Exists}, {key: arm, value: "yes"}]]
- [spec.dnsConfig.options, append, [{name: ndots, value: "2"}]]
- [spec.volumes, append, [{name: roots, configMap: {name: roots}}]]
- [spec.affinity.podAntiAffinity, default, {}]
- [spec.terminationGracePeriodSeconds, set, 20]
- ['spec.containers[*].args', append, [--verbose]]
- ['spec.containers[*].env', append, [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]]
- ['spec.containers[*].ports', append, [{containerPort: 9090}]]
- ['spec.containers[*].resources.limits.cpu', set, 1.5]
- ['spec.containers[*].resources.requests.memory', default, 0.5Gi]
- ['spec.containers[*].readinessProbe', set, {httpGet: {port: 80}}]
- ['spec.containers[*].securityContext.capabilities.drop', append, [NET_RAW]]
- ['spec.containers[*].imagePullPolicy', set, Never]
"#;

fn generate_profile_settings() -> impl Strategy<Value = Value> {
    let writes: Vec<(String, String, Value)> = serde_saphyr::from_str(WRITES).unwrap();
    let built_in_rules = json!({"alwaysPullImages": [true], "tolerationSeconds": [{"notReady": 60}]});
    (subsequence(writes, 1..8), generate_fields(0.3, built_in_rules)).prop_map(|(writes, mut settings)| {
        if writes.iter().any(|(path, ..)| path.ends_with("imagePullPolicy")) {
            settings["alwaysPullImages"] = json!(false);
        }
        let entries = writes.iter().enumerate().flat_map(|(index, (path, operator, value))| {
            let kinds = ["Deployment.apps", "Job.batch"];
            [
                json!({"name": format!("p{index}"), "kinds": ["Pod"], "path": path, operator: value}),
                json!({"name": format!("t{index}"), "kinds": kinds, "path": format!("spec.template.{path}"), operator: value}),
            ]
        });
        settings.with("/fields", Value::from_iter(entries))
    })
}

fn generate_manifest() -> impl Strategy<Value = Value> {
    let spec = json!({
        "enableServiceLinks": [true], "hostIPC": [true], "nodeName": ["node-1"], "nodeSelector": [{"pool": "gpu"}],
        "tolerations": [[{"key": "gpu", "operator": "Exists"}]], "dnsConfig": [{"options": [{"name": "edns0"}]}],
        "volumes": [[{"name": "cache", "emptyDir": {}}]], "terminationGracePeriodSeconds": [45],
    });
    let container = json!({
        "args": [["serve"]], "env": [[{"name": "A", "value": "1"}]], "ports": [[{"containerPort": 80}]],
        "resources": [{"limits": {"cpu": "500m"}}, {"requests": {"cpu": "100m"}}],
        "readinessProbe": [{"tcpSocket": {"port": 81}}], "securityContext": [{"capabilities": {"drop": ["MKNOD"]}}],
    });
    (select(["Pod", "Deployment", "Job"].to_vec()), generate_fields(0.5, spec), generate_fields(0.5, container))
        .prop_map(|(kind, spec, container)| {
            let mut pod = build_pod();
            json_patch::merge(&mut pod["spec"]["containers"][0], &container);
            json_patch::merge(&mut pod["spec"], &spec);
            match kind {
                "Pod" => pod.with("/metadata/labels/team", "shop"),
                _ => build_workload(kind, &pod)
                    .without("/spec/template/metadata/annotations")
                    .with("/spec/template/metadata/labels/team", "shop"),
            }
        })
}

/// Returns the generation, labels and spec of each object.
fn apply_manifests(kubeconfig: &Path, manifests: &[Value], is_server_side: bool) -> Vec<Value> {
    let file = kubeconfig.with_file_name("manifests.json");
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": manifests}).to_string()).unwrap();
    let mut kubectl = Command::new("kubectl");
    kubectl.args(["apply", "--output=json", &format!("--server-side={is_server_side}"), "--filename"]).arg(&file);
    let output =
        kubectl.env("KUBECONFIG", kubeconfig).env("HOME", file.parent().unwrap()).output().expect("cannot run kubectl");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let list: Value = serde_json::from_slice(&output.stdout).unwrap();
    let summarize =
        |object: &Value| json!([object["metadata"]["generation"], object["metadata"]["labels"], object["spec"]]);
    list["items"].as_array().unwrap().iter().map(summarize).collect()
}

#[test]
fn changes_no_generation_in_second_apply() {
    const PROFILE_COUNT: usize = 20;
    let cluster = Cluster::start();
    let profiles = sample_values(generate_profile_settings(), PROFILE_COUNT as u32).into_iter().enumerate().map(
        |(index, settings)| {
            let name = format!("team-{index}");
            cluster.create_namespace(&name, json!({}));
            json!({"name": name, "namespaces": [name], "settings": settings})
        },
    );
    let settings = json!({"podSecurity": false, "profiles": Value::from_iter(profiles)});
    let _policy = cluster.serve_policies(&[load_manifest("recommended").with("/spec/settings", settings.clone())]);
    let kubeconfig = cluster.write_kubeconfig("admin");
    for is_server_side in [false, true] {
        let manifests = sample_values(generate_manifest(), 120).into_iter().enumerate().map(|(index, manifest)| {
            manifest
                .with("/metadata/name", format!("web-{index}-{is_server_side}"))
                .with("/metadata/namespace", format!("team-{}", index % PROFILE_COUNT))
        });
        let manifests: Vec<_> = manifests.collect();
        let [created, reapplied] = [(); 2].map(|()| apply_manifests(&kubeconfig, &manifests, is_server_side));
        assert_eq!(created.len(), manifests.len());
        assert!(
            created.iter().filter(|summary| summary.to_string().contains("spot")).count() > 5,
            "too few objects were patched"
        );
        for (index, (created, reapplied)) in created.iter().zip(&reapplied).enumerate() {
            let (changes, profile) =
                (json_patch::diff(created, reapplied), &settings["profiles"][index % PROFILE_COUNT]);
            assert!(changes.is_empty(), "{changes} in {} under {profile}", manifests[index]);
        }
    }
}
