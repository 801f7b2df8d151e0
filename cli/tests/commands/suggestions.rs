//! `--suggest-exemptions`.

use lifecycle_guard_e2e::fixtures::objects::*;
use lifecycle_guard_e2e::strategies::{generate_pod, generate_strict_settings, sample_values};
use serde_json::{Value, json};

use crate::common::{format_list, run_check};
use crate::helpers::*;

/// Returns the YAML that is printed, and `settings` with its exemptions.
fn apply_suggestions(settings: &Value, flags: &[&str], objects: &[Value]) -> (String, Value) {
    let yaml = run_check(settings, &[&["--suggest-exemptions"], flags].concat(), format_list(objects)).stdout;
    let exemptions = serde_saphyr::from_str::<Value>(&yaml).expect(&yaml)["exemptions"].take();
    (yaml, settings.with("/exemptions", exemptions))
}

fn build_host_path_pod(path: &str, is_read_only: bool) -> Value {
    let mount = json!({"name": "host", "mountPath": "/host", "readOnly": is_read_only});
    build_pod()
        .with("/spec/volumes/-", json!({"name": "host", "hostPath": {"path": path}}))
        .with("/spec/containers/0/volumeMounts/-", mount)
}

fn build_capability_pod(capability: &str) -> Value {
    build_pod().with_security_context(json!({"capabilities": {"add": [capability]}}))
}

#[test]
fn merges_equal_entries_across_namespaces() {
    let tenants = Vec::from_iter((100..300).map(|index| format!("tenant-{index}")));
    let pods = Vec::from_iter(
        tenants.iter().map(|name| build_capability_pod("NET_ADMIN").with("/metadata/namespace", name.as_str())),
    );
    let (_, settings) = apply_suggestions(&json!({}), &[], &pods);
    assert_eq!(settings["exemptions"].as_array().unwrap().len(), 1);
    assert_eq!(settings["exemptions"][0]["namespaces"], json!(tenants));
    assert!(settings["exemptions"][0]["reason"].as_str().unwrap().ends_with("Pod tenant-104/web and 195 more"));
    assert_eq!(check_objects(&settings, &[], &pods)["summary"]["total"], json!({"defaulted": 200}));
}

#[test]
fn comments_out_entries_that_give_control_of_node() {
    for pod in [
        build_privileged_pod(),
        build_pod().with("/spec/hostPID", true),
        build_host_path_pod("/var/log", false),
        build_host_path_pod("/", true),
        build_host_path_pod("/var/run/docker.sock", true),
        build_host_path_pod("/var/log/../lib/kubelet", true),
        build_capability_pod("SYS_ADMIN"),
        build_capability_pod("ALL"),
        build_pod().with_security_context(json!({"windowsOptions": {"hostProcess": true}})),
        build_host_path_pod("/var/log", true)
            .with("/spec/containers/0/volumeDevices/-", json!({"name": "host", "devicePath": "/dev/a"})),
    ] {
        let pods = [pod];
        let (yaml, settings) = apply_suggestions(&json!({}), &[], &pods);
        assert!(settings["exemptions"] == json!([]) && yaml.contains("# Risk: anyone who can create a pod"), "{yaml}");
        let (_, settings) = apply_suggestions(&json!({}), &["--include-unsafe"], &pods);
        assert_eq!(run_check(&settings, &[], format_list(&pods)).exit_code, 0, "{settings}");
    }
}

#[test]
fn suggests_nothing_for_debug_pod() {
    let debugger = with_uid(build_host_path_pod("/", false))
        .with("/spec/hostPID", true)
        .with("/spec/containers/0/name", "debugger");
    let (yaml, settings) = apply_suggestions(&json!({}), &["--include-unsafe"], &[debugger]);
    assert!(
        settings["exemptions"] == json!([]) && yaml.contains("# Pod demo/web: a debug pod gets no exemption"),
        "{yaml}"
    );
}

#[test]
fn warns_when_entries_exceed_client_side_apply() {
    let build_unique_pod = |index| {
        build_capability_pod("NET_ADMIN")
            .with("/spec/containers/0/image", format!("registry.example.com/app-{index}:1"))
    };
    let (yaml, _) = apply_suggestions(&json!({}), &[], &Vec::from_iter((0..1800).map(build_unique_pod)));
    assert!(yaml.lines().next().unwrap().contains("kubectl apply --server-side"));
}

#[test]
fn admits_generated_input() {
    let pods = sample_values(generate_pod(), 300);
    for (settings, pods) in sample_values(generate_strict_settings(), 10).iter().zip(pods.chunks(30)) {
        let objects = Vec::from_iter(pods.iter().flat_map(|pod| [build_workload("CronJob", pod), pod.clone()]));
        assert!(check_objects(settings, &[], &objects)["summary"]["total"]["denied"].as_u64() > Some(0));
        let (yaml, settings) = apply_suggestions(settings, &["--include-unsafe"], &objects);
        assert_eq!(check_objects(&settings, &[], &objects)["summary"]["total"]["denied"], Value::Null, "{yaml}");
    }
}

#[test]
fn narrows_entry_by_value_and_read_only_mount() {
    let (_, settings) = apply_suggestions(
        &json!({"exemptions": [{"users": ["admin"]}]}),
        &[],
        &[build_host_path_pod("/var/log", true)],
    );
    let expected = json!({
        "name": "web-hostPathVolumes", "namespaces": ["demo"], "images": ["registry.example.com/app:1"],
        "rules": ["podSecurity/hostPathVolumes"], "values": ["/var/log"], "readOnlyMounts": true, "reason": "needed by Pod demo/web",
    });
    assert_eq!(settings["exemptions"], json!([{"users": ["admin"]}, expected]));
    let pods = [("/var/log", true), ("/var/log", false), ("/", true), ("/var/log-other", true)];
    let report =
        check_objects(&settings, &[], &pods.map(|(path, is_read_only)| build_host_path_pod(path, is_read_only)));
    assert_eq!(
        [0, 1, 2, 3].map(|index| &report["objects"][index]["outcome"]),
        ["defaulted", "denied", "denied", "denied"]
    );
}

#[test]
fn admits_exactly_the_values_of_its_input() {
    let variants = [
        build_host_path_pod("/var/log", false),
        build_host_path_pod("/var/log/pods", true),
        build_host_path_pod("/", true),
        build_capability_pod("NET_ADMIN"),
        build_capability_pod("SYS_ADMIN"),
        build_pod().with("/spec/hostPID", true),
        build_pod().with("/spec/hostIPC", true),
        build_pod().with("/spec/containers/0/ports/-", json!({"containerPort": 80, "hostPort": 80})),
        build_pod().with("/spec/containers/0/ports/-", json!({"containerPort": 80, "hostPort": 8080})),
        build_pod().with("/spec/securityContext/sysctls/-", json!({"name": "kernel.msgmax", "value": "1"})),
        build_pod().with("/spec/securityContext/sysctls/-", json!({"name": "kernel.msgmnb", "value": "1"})),
        build_privileged_pod(),
    ];
    let scopes = [("a", "app:1"), ("a", "app:2"), ("b", "app:1")];
    let universe = Vec::from_iter(scopes.iter().flat_map(|(namespace, image)| {
        variants.iter().map(|pod| pod.with("/metadata/namespace", *namespace).with("/spec/containers/0/image", *image))
    }));
    for mask in sample_values(proptest::collection::vec(proptest::bool::ANY, universe.len()), 20) {
        let input = Vec::from_iter(
            universe.iter().zip(&mask).filter(|(_, is_selected)| **is_selected).map(|(pod, _)| pod.clone()),
        );
        let (yaml, settings) = apply_suggestions(&json!({}), &["--include-unsafe"], &input);
        let report = check_objects(&settings, &[], &universe);
        let admitted =
            Vec::from_iter(report["objects"].as_array().unwrap().iter().map(|object| object["outcome"] != "denied"));
        assert_eq!(admitted, mask, "{yaml}");
    }
}
