//! Policy resources: their rules, selectors and mistakes.

use lifecycle_guard_e2e::fixtures::library::{list_rule_names, load_library_settings};
use lifecycle_guard_e2e::fixtures::objects::*;
use lifecycle_guard_e2e::fixtures::requests::load_recorded_request;
use serde_json::{Value, json};

use crate::common::{format_list, run_check, run_cli};
use crate::helpers::*;

#[test]
fn applies_rules_and_selectors_of_policy_resource() {
    let input =
        format_list(&[build_privileged_pod(), build_privileged_pod().with("/metadata/namespace", "kube-system")]);
    let reasons = |policy: Value| {
        let report = run_check(&policy, &["-o", "json"], &input).parse_json();
        [0, 1].map(|index| report["objects"][index]["reason"].clone())
    };
    assert_eq!(reasons(load_manifest("recommended")), [json!(null), json!("not-registered")]);
    assert_eq!(reasons(load_example("zone")), ["not-registered"; 2]);
}

#[test]
fn validates_custom_resource_with_irregular_plural() {
    let policy = load_example("machine-deployment").with("/spec/rules/0/resources", json!(["machinery"]));
    let machines =
        build_object("cluster.k8s.io/v1alpha1", "MachineDeployment", "m").with("/metadata/namespace", "kube-system");
    let output = run_check(&policy, &[], machines.to_string());
    assert!(output.exit_code == 1 && output.stdout.contains("denied: fields/known-ami"), "{}", output.stdout);
}

fn build_policy(settings: Value) -> Value {
    load_manifest("recommended").with("/spec/settings", settings)
}

#[track_caller]
fn assert_policy_rejected(policy: &Value, message: &str) {
    let output = run_check(policy, &[], build_workload("Deployment", &build_pod()).to_string());
    assert!(output.exit_code == 2 && output.stderr.contains(message), "{}", output.stderr);
}

#[test]
fn evaluates_namespace_selector_from_input() {
    let requirement = json!({"key": "tier", "operator": "In", "values": ["strict"]});
    let policy = build_policy(json!({})).with("/spec/namespaceSelector/matchExpressions/-", requirement);
    let build_namespace =
        |name| build_cluster_scoped_object("v1", "Namespace", name).with("/metadata/labels/tier", name);
    let pods =
        ["strict", "lax", "absent", "kubewarden"].map(|name| build_privileged_pod().with("/metadata/namespace", name));
    let report = check_objects(&policy, &[], &[&pods[..], &["strict", "lax"].map(build_namespace)].concat());
    let results =
        [0, 1, 2, 3].map(|index| json!([report["objects"][index]["outcome"], report["objects"][index]["unknown"]]));
    let unknown = json!(["the labels of Namespace absent"]);
    assert_eq!(json!(results), json!([["denied", null], ["skipped", null], ["denied", unknown], ["skipped", null]]));
}

#[test]
fn ignores_namespace_match_labels_like_kubewarden() {
    let policy =
        build_policy(json!({})).with("/spec/namespaceSelector/matchLabels/kubernetes.io~1metadata.name", "other");
    let output = run_check(&policy, &[], build_privileged_pod().to_string());
    assert!(output.exit_code == 1 && output.stderr.contains("Kubewarden ignores"), "{}", output.stderr);
    let unmodified = policy.with("/spec/allowInsideAdmissionControllerNamespace", true);
    assert_eq!(check_objects(&unmodified, &[], &[build_privileged_pod()])["objects"][0]["reason"], "not-registered");
}

#[test]
fn applies_object_selector_and_monitor_mode() {
    let policy =
        build_policy(json!({})).with("/spec/objectSelector/matchLabels/touched", "yes").with("/spec/mode", "monitor");
    let report = check_objects(&policy, &[], &[build_privileged_pod().with_test_label(), build_privileged_pod()]);
    assert_eq!(
        list_violations(&report["objects"][0]),
        ["warned podSecurity/privileged spec.containers[0].securityContext.privileged"]
    );
    assert_eq!(report["objects"][1]["reason"], "not-registered");
}

#[test]
fn runs_mutating_policies_before_validating_ones() {
    let entry = json!({"name": "team", "kinds": ["Pod"], "path": "metadata.labels.team"});
    let validating = build_policy(json!({"mode": "validate", "fields": [(&entry).with("/required", true)]}))
        .with("/spec/mutating", false);
    let mutating = build_policy(json!({"fields": [entry.with("/default", "none")]})).with("/metadata/name", "z");
    let directory = create_directory(&[("mutating.json", &mutating.to_string())]);
    let alone = check_objects(&validating, &[], &[build_pod()]);
    assert!(list_violations(&alone["objects"][0]).contains(&"denied fields/team metadata.labels.team".to_owned()));
    let both = check_objects(&validating, &["-s", &format_path(&directory, "mutating.json")], &[build_pod()]);
    assert_eq!(both["objects"][0]["outcome"], "defaulted");
}

#[test]
fn rejects_policy_that_would_not_be_enforced_as_written() {
    let entry = json!({"name": "type", "kinds": ["Ingress.networking.k8s.io"], "path": "spec.tls", "required": true});
    assert_policy_rejected(
        &build_policy(json!({"fields": [entry]})),
        "spec.settings.fields[0]: spec.rules omits Ingress",
    );
    assert_policy_rejected(&build_policy(json!({})).with("/spec/setings", json!({})), "did you mean `settings`?");
    assert_policy_rejected(&build_policy(json!({})).with("/settings", json!({})), "unknown field `settings`");
    assert_policy_rejected(&build_policy(json!({})).with("/spec/mutating", false), "set spec.mutating to true");
    let token_policy = load_example("zone").with("/spec/settings/serviceAccountToken", "change-all");
    assert_policy_rejected(&token_policy, "spec.settings.serviceAccountToken: spec.rules omits ServiceAccount");
    assert_policy_rejected(&build_policy(load_example_settings("zone")), "ensure[0]: spec.rules omits Zone");
    let ungranted = load_example("machine-deployment").without("/spec/contextAwareResources");
    let output = run_check(&ungranted, &[], load_recorded_request("machinedeployment-create")["object"].to_string());
    assert!(output.stderr.contains("needs v1 ConfigMap in spec.contextAwareResources"), "{}", output.stderr);
}

#[test]
fn rejects_path_that_is_not_in_kubernetes_schema() {
    let build_settings =
        |kinds, path| json!({"fields": [{"name": "a", "kinds": kinds, "path": path, "noneOf": ["x"]}]});
    for (path, message) in [
        (
            "spec.containers[*].imagePulPolicy",
            "unknown field `imagePulPolicy` in Container; did you mean `imagePullPolicy`?",
        ),
        ("spec.containers.image", "spec.containers is a list; did you mean `spec.containers[*]`?"),
        ("spec.hostPID.value", "spec.hostPID is a scalar"),
    ] {
        assert_policy_rejected(&build_settings(json!(["Pod"]), path), message);
    }
    let partial = run_check(
        &build_settings(json!(["Deployment.apps", "DaemonSet.apps"]), "spec.replicas"),
        &[],
        build_pod().to_string(),
    );
    assert!(partial.exit_code == 0 && partial.stderr.contains("warning: fields[0].path: "), "{}", partial.stderr);
    assert_eq!(
        run_check(&build_settings(json!(["Widget.example.com"]), "spec.any"), &[], build_pod().to_string()).stderr,
        ""
    );
}

#[test]
fn accepts_every_shipped_policy() {
    for policy in load_policy_resources().iter().filter(|policy| policy["kind"] != "ClusterAdmissionPolicyGroup") {
        let output = run_check(policy, &[], format_list(&[]));
        assert_eq!((output.exit_code, &*output.stderr), (0, ""), "{}", policy["metadata"]["name"]);
    }
    assert_eq!(
        run_cli(&["check", "-s", "deploy/recommended.yaml", "-s", "deploy/trial.yaml"], format_list(&[])).exit_code,
        0
    );
}

#[test]
fn rejects_unknown_path_in_any_part_of_entry() {
    let check = json!({"path": "image", "required": true});
    for (entry, message) in [
        (json!({"path": "resources.limit.cpu", "required": true}), "fields[0].path: resources.limit.cpu is not in"),
        (json!({"forEach": "port", "path": "hostPort", "max": 1}), "fields[0].forEach: "),
        (
            json!({"forEach": "ports", "anyOf": [{"path": "hostPort", "max": 1}, {"path": "hostPrt", "max": 1}]}),
            "fields[0].anyOf[1].path: ",
        ),
        (json!({"path": "env[nam=A].value", "required": true}), "did you mean `name`?"),
        (json!({"path": "resources.limits.cpu", "max": {"path": "resources.request.cpu"}}), "fields[0].max.path: "),
        (check.with("/when/-", json!({"path": "$.spec.hostNetwrk", "required": true})), "did you mean `hostNetwork`?"),
    ] {
        assert_policy_rejected(&json!({"fields": [entry.with("/name", "a").with("/each", "container")]}), message);
    }
}

#[test]
fn rejects_entry_that_scale_down_condition_bypasses() {
    let entry = json!({"name": "replicas", "kinds": ["Deployment.apps"], "path": "spec.replicas", "min": 2});
    let condition = json!({"name": "not-scale-down", "expression": "!(resource in ['apps/deployments'])"});
    let policy = build_policy(json!({"fields": [entry]})).with("/spec/matchConditions", json!([condition]));
    assert_policy_rejected(
        &policy,
        "remove 'apps/deployments', or a scale-down or suspension bypasses fields/replicas",
    );
}

fn build_replica_entry(kind: &str) -> Value {
    json!({"name": "replicas", "kinds": [kind], "path": "spec.replicas", "min": 2})
}

#[test]
fn rejects_scale_down_condition_beside_replica_rule_in_profile_or_for_every_kind() {
    let profile =
        json!({"name": "a", "namespaces": ["a"], "settings": {"fields": [build_replica_entry("Deployment.apps")]}});
    for settings in [json!({"profiles": [profile]}), json!({"fields": [build_replica_entry("*")]})] {
        assert_policy_rejected(&build_policy(settings), "or a scale-down or suspension bypasses fields/replicas");
    }
}

#[test]
fn rejects_policy_that_lacks_needed_scale_subresource() {
    let build_rule = |resources: &[&str]| json!({"apiGroups": ["*"], "resources": resources, "operations": ["*"]});
    let build_scaled_policy = |settings: &Value, resources: &[&str]| {
        build_policy(settings.clone()).without("/spec/matchConditions").with("/spec/rules", [build_rule(resources)])
    };
    for (settings, resources, missing) in [
        (json!({"existingWorkloads": {}}), "*", "replicasets/scale"),
        (json!({"fields": [build_replica_entry("Deployment.apps")]}), "*", "deployments/scale"),
        (json!({"fields": [build_replica_entry("*")]}), "deployments", "deployments/scale"),
    ] {
        assert_policy_rejected(&build_scaled_policy(&settings, &[resources]), &format!("add UPDATE of {missing}, or"));
        let output = run_check(&build_scaled_policy(&settings, &[resources, missing]), &[], format_list(&[]));
        assert_eq!((output.exit_code, &*output.stderr), (0, ""), "{settings}");
    }
}

#[test]
fn gives_simulated_pod_same_defaults_as_template() {
    let settings = json!({"fields": [
        {"name": "account", "each": "pod", "path": "spec.serviceAccount", "required": true},
        {"name": "name", "each": "pod", "path": "metadata.name", "required": true, "oneOf": ["web-*"]},
        {"name": "request", "each": "container", "path": "resources.requests.cpu", "required": true},
    ]});
    let pod = build_pod().with("/metadata/name", "web-a").with("/spec/containers/0/resources/limits/cpu", 1);
    let generated = build_workload("Job", &pod).without("/metadata/name").with("/metadata/generateName", "web-");
    let report = check_objects(&settings, &[], &[build_workload("Deployment", &pod), generated, pod]);
    assert_eq!(report["summary"]["total"], json!({"defaulted": 3}), "{report}");
}

#[test]
fn evaluates_trial_as_enforcement() {
    let trial = build_policy(json!({"mode": "trial"})).with("/spec/mutating", false).with("/spec/mode", "monitor");
    let report = check_objects(&trial, &[], &[build_privileged_pod(), build_pod()]);
    assert_eq!(report["summary"]["total"], json!({"denied": 1, "defaulted": 1}));
}

#[test]
fn rejects_settings_that_kubewarden_cannot_store() {
    let settings = json!({"helpText": "x".repeat(460_000)});
    assert_policy_rejected(&build_policy(settings.clone()), "over the limit of 450000");
    let output = run_check(&settings, &[], build_pod().to_string());
    assert!(output.exit_code == 0 && output.stderr.contains("over the limit of 450000"), "{}", output.stderr);
}

#[test]
fn warns_about_resource_that_namespaced_policy_may_not_target() {
    let policy = build_policy(json!({})).with("/kind", "AdmissionPolicy");
    let get_warnings = |policy: &Value| run_check(policy, &[], build_pod().to_string()).stderr;
    assert_eq!(get_warnings(&policy), "");
    let warnings = get_warnings(&policy.with("/spec/rules/0/resources/-", "serviceaccounts"));
    assert!(
        warnings.contains("serviceaccounts") && warnings.contains("namespacedPoliciesAllowedResources"),
        "{warnings}"
    );
}

#[test]
fn reports_omitted_write_and_hides_variable() {
    let settings = json!({"fields": [
        {"name": "limit", "each": "container", "path": "resources.limits.cpu", "default": 1},
        {"name": "literal", "each": "container", "path": "env[*].value", "forbidden": true},
    ]});
    let pod = build_pod()
        .with("/spec/containers/0/resources/requests/cpu", 2)
        .with("/spec/containers/0/env/-", json!({"name": "A", "value": "x7k2p"}));
    let deployment = build_workload("Deployment", &pod).to_string();
    let text = run_check(&settings, &[], &deployment).stdout;
    assert!(text.contains("fields/limit: spec.template.spec.containers[0].resources.limits.cpu (in each Pod that it creates): a request would exceed"), "{text}");
    for flags in [&["-v"][..], &["-o", "json"], &["-o", "sarif"], &["-o", "junit"], &["--suggest-exemptions"]] {
        let output = run_check(&settings, flags, &deployment).stdout;
        assert!(output.contains("fields/literal") && !output.contains("x7k2p"), "{output}");
    }
}

#[test]
fn prints_no_warning_for_library_rules() {
    let output = run_check(&load_library_settings(list_rule_names()), &[], build_pod().to_string());
    assert_eq!(output.stderr, "");
}
