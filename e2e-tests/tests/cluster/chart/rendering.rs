use lifecycle_guard_e2e::assertions::{ResponseAssertions, validate_request, validate_with_cluster};
use lifecycle_guard_e2e::fixtures::requests::build_create_request;
use lifecycle_guard_host::FakeCluster;

use super::*;

fn list_strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The resources in the rules of `policy`, sorted and joined with spaces.
fn format_resources(policy: &Value) -> String {
    let rules = policy["spec"]["rules"].as_array().unwrap();
    let mut resources: Vec<_> = rules.iter().flat_map(|rule| list_strings(&rule["resources"])).collect();
    resources.sort_unstable();
    resources.join(" ")
}

fn build_values_without_pod_rules(settings: Value) -> Value {
    build_values(settings.with("/podSecurity", false).with("/podDefaults", false))
}

fn build_entry(kind: &str, path: &str) -> Value {
    json!({"name": "entry", "kinds": [kind], "path": path, "required": true})
}

#[test]
fn derives_rules_from_settings() {
    const POD: &str = "pods pods/ephemeralcontainers pods/resize";
    let workloads =
        format!("cronjobs daemonsets deployments jobs {POD} replicasets replicationcontrollers statefulsets");
    let build_profile = |settings| json!({"profiles": [{"name": "p", "namespaces": ["a"], "settings": settings}]});
    let each_entry = json!({"name": "entry", "each": "container", "path": "resources.limits", "required": true});
    let cases = [
        (json!({"serviceAccountToken": "change-default"}), "serviceaccounts"),
        (json!({"serviceAccountToken": {"mode": "no-change"}, "tolerationSeconds": {"notReady": 5}}), POD),
        (json!({"fields": [build_entry("Pod", "spec.priorityClassName")]}), POD),
        (json!({"fields": [build_entry("NetworkPolicy.networking.k8s.io", "spec.ingress")]}), "networkpolicies"),
        (json!({"fields": [build_entry("Deployment.apps", "spec.replicas")]}), "deployments deployments/scale"),
        (json!({"fields": [each_entry]}), &workloads),
        (json!({"alwaysPullImages": {}}), &workloads),
        (json!({"images": {"allow": ["registry.example.com/*"]}}), &workloads),
        (build_profile(json!({"podSecurity": {"level": "restricted"}})), &workloads),
        (build_profile(json!({"fields": [build_entry("Endpoints", "subsets")]})), "endpoints"),
    ];
    for (settings, expected) in cases {
        let policies = render_policies(&build_values_without_pod_rules((&settings).with("/existingWorkloads", false)));
        assert_eq!(policies.iter().map(format_resources).collect::<Vec<_>>(), [expected; 2], "{settings}");
        assert!(policies.iter().all(|policy| policy["spec"]["contextAwareResources"].is_null()), "{settings}");
    }

    let wildcard = build_values_without_pod_rules(json!({"fields": [build_entry("*", "metadata.labels.team")]}));
    let status_rule =
        json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["services/status"], "operations": ["UPDATE"]});
    let wildcard = wildcard.with("/additionalKinds/-", "Service").with("/additionalRules/-", status_rule);
    assert_eq!(format_resources(&render_policies(&wildcard)[0]), "services services/status");

    let ensure = json!({"finalizers": {"ensure": [{"kinds": ["Secret"], "name": "example.com/hold"}]}});
    let policies = render_policies(&build_values_without_pod_rules(ensure));
    assert_eq!(
        policies.iter().map(format_resources).collect::<Vec<_>>(),
        ["secrets"],
        "no validating policy is needed"
    );
}

#[test]
fn renders_same_settings_in_every_stage() {
    let settings = json!({
        "existingWorkloads": {"createdBefore": "2027-01-06T00:00:00Z"},
        "podDefaults": {"runAsUser": 1_000_000_000},
        "exemptions": [{"namespaces": ["no", "1e3"], "reason": "{{ fail }}: \"#\n---\nx", "expires": "2999-06-30"}],
    });
    let expected = (&settings).with("/existingWorkloads/skipDefaults", true);
    let policies =
        ["enforce", "warn"].map(|stage| render_policies(&build_values(settings.clone()).with("/stage", stage)));
    let get_summary = |policy: &Value| {
        let spec = &policy["spec"];
        assert_eq!((&spec["settings"]).without("/mode"), expected);
        json!([
            policy["metadata"]["name"],
            spec["settings"]["mode"],
            spec["mutating"],
            spec["failurePolicy"],
            spec["mode"]
        ])
    };
    let expected_summaries = json!([
        ["guard", null, true, "Fail", null],
        ["guard-twin", "validate", false, "Fail", null],
        ["guard-trial", "trial", false, "Ignore", "monitor"],
    ]);
    assert_eq!(Value::from_iter(policies.concat().iter().map(get_summary)), expected_summaries);
}

#[test]
fn renders_skip_defaults_time_and_maintainers_unchanged() {
    let existing = json!({
        "skipDefaults": "2027-01-08T00:00:00Z",
        "maintainers": [{"groups": ["storage"], "namespaces": ["longhorn-system"]}],
        "controllerUsers": ["aksService"],
    });
    let tightened = (&existing).with("/createdBefore", "2028-01-01").with("/maintainers", json!([]));
    for existing in [existing, tightened] {
        for policy in render_policies(&build_values(json!({"existingWorkloads": existing}))) {
            assert_eq!(policy["spec"]["settings"]["existingWorkloads"], existing);
        }
    }
}

#[test]
fn looks_up_owner_of_compliant_pod_only_in_mutating_policy() {
    let replica_set = build_workload("ReplicaSet", &build_pod())
        .with("/metadata/uid", "1")
        .with("/metadata/creationTimestamp", "2020-01-01T00:00:00Z");
    let request = build_create_request(&build_owned_pod(&replica_set))
        .with("/userInfo/username", format_controller_username("ReplicaSet"));
    let count_lookups = |policy: &Value| {
        let cluster = FakeCluster { objects: vec![replica_set.clone()], ..FakeCluster::default() };
        let (response, calls) = validate_with_cluster(cluster, &request, &policy["spec"]["settings"]);
        response.assert_unchanged();
        calls.len()
    };
    let policies = render_policies(&build_values(json!({"existingWorkloads": {"skipDefaults": "2021-01-01"}})));
    assert_eq!(Vec::from_iter(policies.iter().map(count_lookups)), [1, 0]);
    assert_eq!(["recommended", "validate-twin", "trial"].map(|name| count_lookups(&load_manifest(name))), [0; 3]);
}

#[test]
fn installs_settings_intact_or_fails() {
    for text in ["\u{7f}", "\u{80}", "a\u{85}b", "\u{2028}", "\u{feff}", "\u{ffff}", "\u{1b}", " a\n\n b \n", "é😀"]
    {
        let values = build_values(json!({"existingWorkloads": false, "helpText": text}));
        // YAML input can only have these characters as escapes.
        let escaped: String = values
            .to_string()
            .chars()
            .map(|c| if c < '\u{7f}' { c.to_string() } else { format!("\\U{:08x}", u32::from(c)) })
            .collect();
        match run_helm(&["template", "guard"], &escaped) {
            Ok(output) => {
                let policies: Vec<Value> = serde_saphyr::from_multiple(&output).unwrap();
                assert_eq!(policies[0]["spec"]["settings"]["helpText"], text);
            }
            Err(message) => assert!(message.contains("cannot write as YAML"), "{text:?}: {message}"),
        }
    }
}

#[test]
fn gives_validating_policy_defaults_of_mutating_one() {
    let policies =
        render_policies(&build_values(json!({"existingWorkloads": false, "podSecurity": {"level": "restricted"}})));
    let pod = build_pod().with_security_context(json!({"runAsNonRoot": true, "capabilities": {"drop": ["ALL"]}}));
    for policy in policies {
        validate_request(&build_create_request(&build_workload("Deployment", &pod)), &policy["spec"]["settings"])
            .assert_unchanged();
    }
}

#[test]
fn registers_scale_for_wildcard_kind() {
    let values = build_values_without_pod_rules(json!({"fields": [build_entry("*", "spec.replicas")]}));
    let policy = &render_policies(&values.with("/additionalKinds", json!(["Service", "StatefulSet.apps"])))[0];
    assert_eq!(format_resources(policy), "services statefulsets statefulsets/scale");
}

#[test]
fn keeps_only_matching_exemptions_in_node_drain_policy() {
    let exemptions = json!([
        {"groups": ["all-rules"]},
        {"users": ["two-rules"], "rules": ["fields/entry", "nodeDrain"]},
        {"users": ["other-rule"], "rules": ["fields/entry"]},
        {"users": ["namespaced"], "namespaces": ["a"]},
    ]);
    let settings = json!({"nodeDrain": {}, "exemptions": exemptions, "fields": [build_entry("Service", "spec.type")]});
    let spec = render_policies(&build_values_without_pod_rules(settings)).pop().unwrap()["spec"].take();
    let expected =
        json!([{"groups": ["all-rules"], "rules": ["nodeDrain"]}, {"users": ["two-rules"], "rules": ["nodeDrain"]}]);
    assert_eq!((&spec["settings"]["exemptions"], &spec["failurePolicy"]), (&expected, &json!("Ignore")));
}

#[test]
fn sends_scale_down_if_an_entry_can_read_it() {
    let cases = [
        ("spec.replicas", true),
        ("$.spec[\"replicas\"]", true),
        ("spec", true),
        ("spec[*]", true),
        ("metadata.annotations[*]", true),
        ("metadata.annotations[\"deployment.kubernetes.io/max-replicas\"]", true),
        ("metadata.annotations[\"example.com/team\"]", false),
        ("spec.template.spec.containers[*].image", false),
    ];
    for (path, is_sent) in cases {
        let settings = json!({"existingWorkloads": false, "fields": [build_entry("Deployment.apps", path)]});
        let condition = render_policies(&build_values(settings))[0]["spec"]["matchConditions"][1].to_string();
        assert_eq!(
            (!condition.contains("apps/deployments"), condition.contains("apps/replicasets")),
            (is_sent, true),
            "{path}"
        );
    }
}

#[test]
fn rejects_incomplete_or_misspelt_values() {
    let valid = build_values(json!({"existingWorkloads": false}));
    run_helm(&["lint", "--strict"], &valid).unwrap();
    let cases = [
        (build_values(json!({})), "needs a time in skipDefaults or createdBefore"),
        (build_values(json!({"existingWorkloads": {"skipDefaults": true}})), "needs a time"),
        ((&valid).without("/module"), "module is required"),
        ((&valid).with("/stage", "audit"), "/stage"),
        ((&valid).with("/setings", json!({})), "setings"),
        ((&valid).with("/settings/podSecurty", json!({})), "podSecurty"),
        ((&valid).with("/settings/podSecurity/level", "strict"), "/settings/podSecurity"),
        ((&valid).with("/settings/mode", "gate"), "'mode' not allowed"),
        ((&valid).with("/settings/fields/-", build_entry("Mouse.example.com", "spec")), "customKinds"),
        ((&valid).with("/settings/fields/-", build_entry("*", "spec")), "additionalKinds"),
        (build_values_without_pod_rules(json!({})), "enable no rule"),
        ((&valid).with("/settings/helpText", "x".repeat(230_000)), "over the limit of 450000"),
    ];
    for (values, expected) in cases {
        let message = run_helm(&["template", "guard"], &values).unwrap_err();
        assert!(message.contains(expected), "{values}: {message}");
    }
}
