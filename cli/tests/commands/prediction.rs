//! Server defaults, the pods of a workload, stored objects and the baseline.

use lifecycle_guard_e2e::fixtures::objects::*;
use lifecycle_guard_e2e::fixtures::requests::load_recorded_request;
use serde_json::json;

use crate::common::{format_list, run_check, run_cli};
use crate::helpers::*;

#[test]
fn converts_string_data_before_validation() {
    let rule = json!({"name": "r", "kinds": ["Secret"], "path": "data.key", "required": true, "noneOf": ["YmFk"]});
    let output = |text: &str| {
        run_check(
            &json!({"fields": [rule]}),
            &[],
            build_object("v1", "Secret", "s").with("/stringData/key", text).to_string(),
        )
    };
    assert!(output("bad").stdout.contains("Secret demo/s: data.key is (hidden)"));
    assert_eq!(output("good").exit_code, 0);
}

#[test]
fn reports_offline_lookup_as_not_checked() {
    let report = run_check(
        &load_example("machine-deployment"),
        &["-o", "json"],
        load_recorded_request("machinedeployment-create")["object"].to_string(),
    );
    assert_eq!((report.exit_code, list_outcomes(&report.parse_json())), (0, vec!["1 workers notChecked".to_owned()]));
    let text = run_check(&json!({"images": {"mustResolve": true}}), &[], build_pod().to_string()).stdout;
    assert!(text.contains("not checked: images/mustResolve") && text.contains("defaulted: podDefaults"), "{text}");
}

#[test]
fn lists_workloads_whose_replacement_pods_are_denied() {
    let of_deployment = |name: &str| {
        let pod = with_uid(build_privileged_pod()).with("/metadata/name", name).with_controller_owner("ReplicaSet");
        pod.with("/metadata/ownerReferences/0/name", "web-abc").with("/metadata/labels/pod-template-hash", "abc")
    };
    let objects = [
        of_deployment("web-abc-1"),
        of_deployment("web-abc-2"),
        with_uid(build_workload("Deployment", &build_privileged_pod())),
        with_uid(build_privileged_pod()).with("/metadata/name", "bare"),
        with_uid(build_privileged_pod()).with("/metadata/name", "done").with("/status/phase", "Succeeded"),
        with_uid(build_pod()).with("/spec/ephemeralContainers/-/securityContext/privileged", true),
        with_uid(load_recorded_request("pod-create-mirror")["object"].take()),
        build_privileged_pod().with("/metadata/name", "not-applied-yet"),
    ];
    assert_eq!(
        run_cli(&["check", "-o", "json"], format_list(&objects)).parse_json()["summary"]["atRisk"],
        json!([{"namespace": "demo", "kind": "Deployment", "name": "web"}, {"namespace": "demo", "kind": "Pod", "name": "bare"}])
    );
}

#[test]
fn applies_pod_entries_to_pods_of_each_workload_kind() {
    let settings =
        json!({"fields": [{"name": "team", "kinds": ["Pod"], "path": "metadata.labels.team", "required": true}]});
    for kind in ["ReplicationController", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"] {
        let template = if kind == "CronJob" { "spec.jobTemplate.spec.template" } else { "spec.template" };
        let workload = build_workload(kind, &build_pod());
        let labeled = (&workload).with(&format!("/{}/metadata/labels/team", template.replace('.', "/")), "a");
        let report = check_objects(&settings, &[], &[workload, labeled]);
        assert_eq!(
            list_violations(&report["objects"][0]),
            [format!("denied fields/team {template}.metadata.labels.team")]
        );
        let path = format!("{template}.spec.securityContext.seccompProfile");
        let expected = json!({"rule": "podDefaults/seccompProfile", "path": path, "createdKind": "Pod"});
        assert_eq!(report["objects"][1]["defaulted"][0], expected);
    }
}

#[test]
fn reports_template_violation_once() {
    let report = check_objects(&json!({}), &[], &[build_workload("Deployment", &build_privileged_pod())]);
    let expected = "denied podSecurity/privileged spec.template.spec.containers[0].securityContext.privileged";
    assert_eq!(list_violations(&report["objects"][0]), [expected]);
}

#[test]
fn compares_kinds_with_their_group() {
    let node = build_object("example.com/v1", "Node", "n");
    let job = with_uid(build_object("example.com/v1", "Job", "j"))
        .with("/status/conditions/-", json!({"type": "Complete", "status": "True"}));
    let report = check_objects(&json!({}), &[], &[node, job]);
    assert_eq!(
        (&report["objects"][0]["namespace"], &report["objects"][1]["reason"]),
        (&json!("demo"), &json!("no-rule"))
    );
}

#[test]
fn applies_server_defaults_that_change_decision() {
    let build_entry =
        |name, path, value| json!({"name": name, "kinds": ["Pod"], "path": path, "oneOf": [value], "required": true});
    let settings = json!({"fields": [
        build_entry("cpu", "spec.containers[*].resources.requests.cpu", "500m"),
        build_entry("memory", "spec.containers[*].resources.limits.memory", "1536Mi"),
        build_entry("pull", "spec.containers[*].imagePullPolicy", "IfNotPresent"),
        build_entry("account", "spec.serviceAccountName", "default"),
    ]});
    let pod = build_pod().with("/spec/containers/0/resources/limits", json!({"cpu": 0.5, "memory": "1.5Gi"}));
    let pod = pod.with("/spec/containers/0/imagePullPolicy", "").with("/spec/serviceAccountName", "");
    let on_host = (&pod).with("/spec/hostNetwork", true).with("/spec/containers/0/ports/-/containerPort", 80);
    let report = check_objects(&settings, &[], &[pod, on_host]);
    assert_eq!(report["objects"][0]["findings"], json!([]));
    assert!(
        list_violations(&report["objects"][1])
            .contains(&"denied podSecurity/hostPorts spec.containers[0].ports[0].hostPort".to_owned())
    );
}

#[test]
fn resolves_lookups_from_input() {
    let machines = load_recorded_request("machinedeployment-create")["object"].take();
    let catalog =
        build_object("v1", "ConfigMap", "amis").with("/metadata/namespace", "kube-system").with("/data/other", "");
    let report = check_objects(&load_example("machine-deployment"), &[], &[machines.without("/metadata/uid"), catalog]);
    assert!(list_violations(&report["objects"][0])[0].starts_with("denied fields/known-ami spec.template"));
    assert_eq!(report["objects"][0]["outcome"], "denied");
}

#[test]
fn ratchets_violations_of_baseline() {
    let settings =
        json!({"fields": [{"name": "team", "kinds": ["Pod"], "path": "metadata.labels.team", "required": true}]});
    let old = build_workload("Deployment", &build_privileged_pod());
    let directory = create_directory(&[("old.json", &old.to_string())]);
    for (object, exit_code, outcome) in [
        (old.clone(), 0, "ratcheted"),
        ((&old).with("/spec/replicas", 5), 0, "ratcheted"),
        ((&old).with("/spec/template/spec/containers/0/image", "other"), 1, "denied"),
        ((&old).with("/metadata/name", "renamed"), 1, "denied"),
    ] {
        let output =
            run_check(&settings, &["--baseline", &format_path(&directory, ""), "-o", "json"], object.to_string());
        let result = &output.parse_json()["objects"][0];
        assert_eq!((output.exit_code, &result["outcome"]), (exit_code, &json!(outcome)), "{result}");
        let rules: Vec<_> = result["findings"].as_array().unwrap().iter().map(|violation| &violation["rule"]).collect();
        assert_eq!(rules, ["podSecurity/privileged", "fields/team"]);
    }
    assert_eq!(run_cli(&["check", "--baseline", "missing"], old.to_string()).exit_code, 2);
}

#[test]
fn selects_profile_from_namespaces_in_input() {
    let profile = json!({"name": "strict", "namespaceLabels": {"tier": "strict"}, "settings": {"podSecurity": {"level": "restricted"}}});
    let build_namespace =
        |name| build_cluster_scoped_object("v1", "Namespace", name).with("/metadata/labels/tier", name);
    let pods = ["strict", "lax", "absent"].map(|name| build_pod().with("/metadata/namespace", name));
    let report = check_objects(
        &json!({"profiles": [profile]}),
        &[],
        &[&pods[..], &["strict", "lax"].map(build_namespace)].concat(),
    );
    assert_eq!([0, 1, 2].map(|index| &report["objects"][index]["outcome"]), ["denied", "defaulted", "notChecked"]);
    assert!(
        list_violations(&report["objects"][0])[0]
            .starts_with("denied podSecurity/capabilities_restricted spec.containers[0]")
    );
    assert_eq!(report["objects"][2]["unknown"], json!(["the labels of Namespace absent"]));
}

#[test]
fn applies_exemption_until_it_expires() {
    let check_expiry = |expires| {
        let entry = json!({"name": "legacy", "namespaces": ["demo"], "rules": ["podSecurity"], "expires": expires});
        check_objects(&json!({"exemptions": [entry]}), &[], &[build_privileged_pod()])["summary"].take()
    };
    assert_eq!(check_expiry("2200-01-01")["byExemption"], json!({"legacy": {"defaulted": 1}}));
    assert_eq!(check_expiry("2020-01-01")["byRule"]["podSecurity/privileged"], json!({"denied": 1}));
}
