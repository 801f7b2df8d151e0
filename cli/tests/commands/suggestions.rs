//! `--suggest-exemptions`.

use k8s_openapi::jiff::Timestamp;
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

fn build_node_agent(tag: &str) -> Value {
    build_host_path_pod("/var/log", true)
        .with_security_context(json!({"privileged": true, "capabilities": {"add": ["NET_ADMIN"]}}))
        .with("/spec/hostPID", true)
        .with("/spec/containers/0/image", format!("example.com:5000/agent{tag}"))
}

#[test]
fn admits_workload_with_its_pods_and_other_tags_by_one_entry() {
    for (_, kind) in WORKLOAD_KINDS {
        let workload = build_workload(kind, &build_node_agent(":1"));
        let (yaml, settings) = apply_suggestions(&json!({}), &["--include-unsafe"], std::slice::from_ref(&workload));
        assert_eq!(settings["exemptions"].as_array().unwrap().len(), 1, "{yaml}");
        let upgrade = [build_workload(kind, &build_node_agent(&format!(":2@sha256:{:064}", 1)))];
        let baseline = create_directory(&[("old.json", &workload.to_string())]);
        let output = run_check(&settings, &["--baseline", &format_path(&baseline, "old.json")], format_list(&upgrade));
        assert_eq!(output.exit_code, 0, "{yaml}{}", output.stdout);
        let objects = [
            workload.clone(),
            workload.with("/metadata/name", "other"),
            build_workload(kind, &build_node_agent("-other:1")),
        ];
        let outcomes = objects.map(|object| check_objects(&settings, &[], &[object])["objects"][0]["outcome"].take());
        assert_eq!(outcomes, ["defaulted", "denied", "denied"], "{yaml}");
    }
}

#[test]
fn admits_other_tags_of_image_that_violates_rule() {
    let settings = json!({"images": {"allow": ["example.com/*"]}});
    let build_deployment = |image| [build_workload("Deployment", &build_pod().with("/spec/containers/0/image", image))];
    let (yaml, settings) = apply_suggestions(&settings, &[], &build_deployment("nginx:1"));
    let exit_codes =
        ["nginx:2", "redis:1"].map(|image| run_check(&settings, &[], format_list(&build_deployment(image))).exit_code);
    assert_eq!(exit_codes, [0, 1], "{yaml}");
}

#[test]
fn names_cluster_scoped_and_generated_objects() {
    let kinds = ["Namespace", "ClusterRole.rbac.authorization.k8s.io", "Job.batch"];
    let settings =
        json!({"fields": [{"name": "team", "kinds": kinds, "path": "metadata.labels.team", "required": true}]});
    let objects = [
        build_cluster_scoped_object("v1", "Namespace", "demo"),
        build_cluster_scoped_object("rbac.authorization.k8s.io/v1", "ClusterRole", "reader"),
        build_workload("Job", &build_pod()).without("/metadata/name").with("/metadata/generateName", "hook-"),
    ];
    let (yaml, settings) = apply_suggestions(&settings, &["--expires", "30d"], &objects);
    let entries = settings["exemptions"].as_array().unwrap();
    let targets = Value::from_iter(entries.iter().map(|entry| json!([entry["namespaces"], entry["names"][0]])));
    assert_eq!(targets, json!([[null, "reader"], [null, "demo"], [["demo"], "hook-*"]]));
    let expiry: Timestamp = entries[0]["expires"].as_str().unwrap().parse().unwrap();
    assert_eq!(expiry.duration_since(Timestamp::now()).as_hours(), 30 * 24 - 1);
    assert!(!yaml.contains("onExpiry"));
    assert_eq!(run_check(&settings, &[], format_list(&objects)).exit_code, 0, "{yaml}");
}

#[test]
fn admits_pods_of_custom_resource() {
    let spec = build_workload("Deployment", &build_capability_pod("NET_ADMIN"))["spec"].take();
    let objects = [build_object("argoproj.io/v1alpha1", "Rollout", "web").with("/spec", spec)];
    let (yaml, settings) = apply_suggestions(&json!({}), &[], &objects);
    assert_eq!(settings["exemptions"][0]["names"], json!(["web-*"]));
    assert_eq!(run_check(&settings, &[], format_list(&objects)).exit_code, 0, "{yaml}");
}

#[test]
fn records_ratcheted_violations_for_restoring_user() {
    let workload = build_workload("DaemonSet", &build_node_agent(":1"));
    let (settings, stored) = (json!({"existingWorkloads": {}}), [with_uid(workload.clone())]);
    assert_eq!(apply_suggestions(&settings, &["--include-unsafe"], &stored).1["exemptions"], json!([]));
    let flags = ["--include-unsafe", "--include-ratcheted", "--for-user", "restorer"];
    let (yaml, settings) = apply_suggestions(&settings, &flags, &stored);
    let exit_codes = ["restorer", "editor"].map(|user| {
        let request = json!({
            "operation": "CREATE", "kind": {"group": "apps", "version": "v1", "kind": "DaemonSet"}, "namespace": "demo",
            "userInfo": {"username": user}, "object": workload,
        });
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
        run_check(&settings, &[], review.to_string()).exit_code
    });
    assert_eq!(exit_codes, [0, 1], "{yaml}");
    assert_eq!(list_outcomes(&check_objects(&settings, &[], &stored))[0].rsplit(' ').next(), Some("ratcheted"));
}

#[test]
fn rejects_invalid_options() {
    for (flags, expected) in [
        (&["--suggest-exemptions", "--include-ratcheted"][..], "--for-user"),
        (&["--suggest-exemptions", "--for-user", "*"], "one user name"),
        (&["--suggest-exemptions", "--expires", "0d"], "at least 1s"),
        (&["--suggest-exemptions", "-oconfigmap"], "needs exemptionsFrom"),
        (&["-oconfigmap"], "needs --suggest-exemptions"),
    ] {
        let output = run_check(&json!({}), flags, build_pod().to_string());
        assert!(output.exit_code == 2 && output.stderr.contains(expected), "{}", output.stderr);
    }
}

#[test]
fn writes_config_maps_with_only_the_rules_that_they_can_lift() {
    let rules = ["podSecurity", "podSecurity/capabilities_baseline", "podSecurity/hostNamespaces"];
    let settings = json!({"exemptionsFrom": {"namespace": "exemptions", "rules": rules}});
    let existing = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "demo", "namespace": "exemptions"},
        "data": {"suggested-1.yaml": "- {names: [kept]}\n"},
    });
    let objects = [
        build_workload("CronJob", &build_capability_pod("NET_ADMIN")),
        build_workload("Deployment", &build_capability_pod("NET_ADMIN").with("/metadata/namespace", "other")),
        build_host_path_pod("/var/log", true),
        build_pod().with("/spec/hostPID", true).with("/metadata/namespace", "unsafe"),
        existing,
    ];
    let output = run_check(&settings, &["--suggest-exemptions", "-oconfigmap"], format_list(&objects));
    assert!(output.stderr.contains("a ConfigMap cannot lift podSecurity/hostPathVolumes"), "{}", output.stderr);
    assert!(!output.stdout.contains("/var/log") && output.stdout.contains("[kept]"), "{}", output.stdout);
    let input = format!("{}\n---\n{}", format_list(&objects[..4]), output.stdout);
    let report = run_check(&settings, &["-ojson"], input).parse_json();
    assert_eq!(report["errors"], json!([]));
    let outcomes = [0, 1, 2, 3].map(|index| &report["objects"][index]["outcome"]);
    assert_eq!(outcomes, ["defaulted", "defaulted", "denied", "denied"], "{}", output.stdout);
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
        build_host_path_pod("/var/snap/microk8s/common/run", true),
        build_host_path_pod("/var/log/docker.sock.d", true),
        build_host_path_pod("/opt/unknown", true),
        build_capability_pod("SYS_ADMIN"),
        build_capability_pod("ALL"),
        build_pod().with_security_context(json!({"windowsOptions": {"hostProcess": true}})),
        build_host_path_pod("/var/log", true)
            .with("/spec/containers/0/volumeDevices/-", json!({"name": "host", "devicePath": "/dev/a"})),
    ] {
        let pods = [pod];
        let (yaml, settings) = apply_suggestions(&json!({}), &[], &pods);
        assert!(settings["exemptions"] == json!([]) && yaml.contains("# Risk: anyone who can create"), "{yaml}");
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
        "name": "web-hostPathVolumes", "namespaces": ["demo"], "kinds": ["Pod"], "names": ["web"],
        "images": ["registry.example.com/app:*"],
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
    let scopes = [("a", "app:1"), ("a", "other:1"), ("b", "app:1")];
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
