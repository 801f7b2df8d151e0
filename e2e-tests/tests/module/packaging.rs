//! Consistency of metadata.yml, deploy/, examples/, the schema, the docs and the crate.

use std::fs;

use lifecycle_guard_e2e::fixtures::library::{list_rule_names, load_library_settings};
use lifecycle_guard_host::{read_yaml, resolve_project_path};

use crate::manual_examples::extract_settings_from_docs;
use crate::prelude::*;

fn load_metadata() -> Value {
    read_yaml(resolve_project_path("metadata.yml")).unwrap()
}

/// Returns the spec that references this module: the policy's, or that of a group's gate member.
fn get_module_spec(policy: &Value) -> &Value {
    policy.pointer("/spec/policies/guard").unwrap_or(&policy["spec"])
}

#[test]
fn accepts_every_settings_example_in_module_and_schema() {
    let mut schemas = boon::Schemas::new();
    let schema = boon::Compiler::new()
        .compile(resolve_project_path("settings.schema.json").to_str().unwrap(), &mut schemas)
        .unwrap();
    let schema_error = |settings: &Value| schemas.validate(settings, schema).err().map(|error| error.to_string());
    let in_docs: Vec<_> = extract_settings_from_docs().into_iter().flat_map(|(_, examples)| examples).collect();
    assert!(in_docs.len() >= 8, "{}", in_docs.len());
    let in_manifests = load_policy_resources().into_iter().map(|policy| get_module_spec(&policy)["settings"].clone());
    for settings in
        in_manifests.chain(in_docs).chain([build_all_rules_settings(), load_library_settings(list_rule_names())])
    {
        assert_eq!(POLICY.validate_settings(&settings).unwrap(), None, "{settings}");
        assert_eq!(schema_error(&settings), None, "{settings}");
    }
    for invalid in [
        json!({"podSecurty": {}}),
        json!({"mode": "audit"}),
        json!({"podDefaults": {"runAsUser": 0}}),
        json!({"fields": [{}]}),
    ] {
        assert!(schema_error(&invalid).is_some(), "{invalid}");
    }
}

#[test]
fn uses_same_version_everywhere() {
    let (annotations, version) = (load_metadata()["annotations"].take(), env!("CARGO_PKG_VERSION"));
    assert_eq!(annotations["io.kubewarden.policy.version"], version);
    let chart = read_yaml(resolve_project_path("charts/lifecycle-guard/Chart.yaml")).unwrap();
    assert_eq!([&chart["version"], &chart["appVersion"]], [version; 2]);
    let module = format!("registry://{}:v{version}", annotations["io.kubewarden.policy.ociUrl"].as_str().unwrap());
    for policy in load_policy_resources() {
        assert_eq!(get_module_spec(&policy)["module"], module);
    }
    assert!(fs::read_to_string(resolve_project_path("CHANGELOG.md")).unwrap().contains(&format!("## {version}\n")));
}

#[test]
fn registers_metadata_rules_in_manifests() {
    // The manifests do not enable serviceAccountToken.
    let expected_rules =
        load_metadata()["rules"].take().with("/0/resources", json!(["pods", "replicationcontrollers"]));
    for name in ["recommended", "trial", "validate-twin"] {
        assert_eq!(load_manifest(name)["spec"]["rules"], expected_rules, "{name}");
        assert_eq!(load_manifest(name)["spec"]["contextAwareResources"], load_metadata()["contextAwareResources"]);
        let expected = json!({"skipDefaults": "2999-01-01T00:00:00Z"});
        assert_eq!(load_manifest(name)["spec"]["settings"]["existingWorkloads"], expected, "{name}");
    }
    let validating_settings = load_manifest("validate-twin")["spec"]["settings"].take().without("/podDefaults");
    assert_eq!(validating_settings, load_manifest("recommended")["spec"]["settings"].take().with("/mode", "validate"));
}

#[test]
fn ships_separate_read_only_role_with_each_policy() {
    let mut expected_resources = WORKLOAD_KINDS.map(|(_, kind)| format!("{}s", kind.to_lowercase())).to_vec();
    expected_resources.extend(["controllerrevisions", "serviceaccounts"].map(str::to_owned));
    expected_resources.sort();
    for manifest_name in ["recommended", "trial", "validate-twin"] {
        let name = &load_manifest(manifest_name)["metadata"]["name"];
        let [role, binding] = &load_policy_rbac(name)[..] else { panic!("expected a role and a binding for {name}") };
        assert_eq!([&role["metadata"]["name"], &binding["metadata"]["name"], &binding["roleRef"]["name"]], [name; 3]);
        let (review, rules) = role["rules"].as_array().unwrap().split_last().unwrap();
        assert_eq!((&review["resources"], &review["verbs"]), (&json!(["subjectaccessreviews"]), &json!(["create"])));
        assert!(rules.iter().all(|rule| rule["verbs"] == json!(["get"])), "{role}");
        let resources = rules.iter().flat_map(|rule| rule["resources"].as_array().unwrap());
        let mut resources: Vec<_> = resources.filter_map(Value::as_str).collect();
        resources.sort_unstable();
        assert_eq!(resources, expected_resources);
    }
}

#[test]
fn keeps_kube_system_and_cleanup_available_during_outage() {
    let outside = json!([{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system"]}]);
    for policy in load_policy_resources() {
        let is_for_machines = policy == load_example("machine-deployment");
        assert!(is_for_machines || policy["spec"]["namespaceSelector"] == json!({"matchExpressions": outside}));
        assert_eq!(policy["spec"]["matchConditions"][0], load_manifest("match-conditions")["matchConditions"][0]);
    }
}

#[test]
fn embeds_metadata_within_size_limit() {
    let (plain, annotated) = (
        fs::read(resolve_project_path("policy.wasm")).unwrap(),
        fs::read(resolve_project_path("annotated-policy.wasm")).unwrap(),
    );
    assert!(annotated.len() <= 1_500_000, "{} bytes", annotated.len());
    let section = String::from_utf8_lossy(annotated.strip_prefix(&*plain).unwrap()).into_owned();
    let embedded: Value = serde_json::from_str(section.split_once("io.kubewarden.metadata").unwrap().1).unwrap();
    assert_eq!(
        embedded.without("/annotations/io.kubewarden.policy.usage"),
        load_metadata().with("/protocolVersion", "v1")
    );
}
