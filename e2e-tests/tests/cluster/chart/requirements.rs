//! The chart cannot call `Settings::list_requirements`, so its templates derive the same facts. Both must agree.

use std::collections::BTreeSet;

use lifecycle_guard::{Kind, RequiredRequests, Requirements, Settings};
use lifecycle_guard_e2e::fixtures::library::{list_rule_names, load_library_settings};
use lifecycle_guard_e2e::strategies::{generate_fields, generate_settings, sample_values};
use lifecycle_guard_host::{list_files, read_yaml};
use lifecycle_guard_preview::{Namespaces, Policy, Submission, build_request};

use super::*;

/// The kinds that `kinds: ["*"]` applies to.
const ADDITIONAL_KINDS: [Kind; 2] = [Kind::new("", "Service"), Kind::new("apps", "StatefulSet")];

/// The `group/resource` of `kind`. The values give each custom kind its lowercase name as the resource.
fn format_resource(kind: &Kind) -> String {
    static KINDS: std::sync::LazyLock<Value> = std::sync::LazyLock::new(load_kinds_table);
    let resource = KINDS[kind.to_string()]["resource"].as_str().map_or(kind.name.to_lowercase(), str::to_owned);
    format!("{}/{resource}", kind.group)
}

fn load_kinds_table() -> Value {
    read_yaml(resolve_project_path("charts/lifecycle-guard/files/kinds.yaml")).unwrap()
}

fn parse_lookup_kind<'k>(api_version: &'k str, name: &'k str) -> Kind<'k> {
    Kind::new(api_version.split_once('/').map_or("", |(group, _)| group), name)
}

fn list_required_facts(requirements: &Requirements) -> BTreeSet<String> {
    let written = requirements.resources.iter().filter(|entry| matches!(entry.requests, RequiredRequests::Writes(_)));
    let sent_kinds: Vec<_> = written.map(|entry| entry.kind.clone()).chain(ADDITIONAL_KINDS).collect();
    let mut facts = BTreeSet::new();
    for kind in &sent_kinds {
        let resource = format_resource(kind);
        facts.extend(["CREATE", "UPDATE"].map(|operation| format!("rule {operation} {resource}")));
        let can_scale_down = kind.get_pod_template_path().is_some() && !["Pod", "DaemonSet"].contains(&&*kind.name);
        if can_scale_down && requirements.scale_down_readers.iter().all(|reader| reader.kind != *kind) {
            facts.insert(format!("not-scale-down {resource}"));
        }
    }
    for entry in &requirements.resources {
        let resource = format_resource(&entry.kind);
        facts.extend(match entry.requests {
            RequiredRequests::Writes(_) => None,
            RequiredRequests::Deletions => Some(format!("rule DELETE {resource}")),
            RequiredRequests::Subresource(name) => {
                sent_kinds.contains(&entry.kind).then(|| format!("rule UPDATE {resource}/{name}"))
            }
        });
    }
    if requirements.reviews_access {
        facts.insert("rbac create authorization.k8s.io/subjectaccessreviews null null".to_owned());
    }
    let lookups = requirements.lookups.iter();
    for lookup in lookups.filter(|lookup| lookup.request_kind.as_ref().is_none_or(|kind| sent_kinds.contains(kind))) {
        facts.insert(format!("grant {} {}", lookup.api_version, lookup.kind));
        let resource = format_resource(&parse_lookup_kind(&lookup.api_version, &lookup.kind));
        let (namespace, name) = (json!(lookup.namespace), json!(lookup.name));
        let verbs = if lookup.is_list { &["get", "list", "watch"][..] } else { &["get"] };
        facts.extend(verbs.iter().map(|verb| format!("rbac {verb} {resource} {namespace} {name}")));
    }
    facts
}

fn iter_items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Each combination of an entry of `rule[action_key]` with a resource of `rule`.
fn list_rule_entries(rule: &Value, action_key: &str) -> Vec<String> {
    let mut entries = Vec::new();
    for action in iter_items(&rule[action_key]).filter_map(Value::as_str) {
        for group in iter_items(&rule["apiGroups"]).filter_map(Value::as_str) {
            let resources = iter_items(&rule["resources"]).filter_map(Value::as_str);
            entries.extend(resources.map(|resource| format!("{action} {group}/{resource}")));
        }
    }
    entries
}

fn list_rendered_facts(policies: &[Value], rbac: &[Value]) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for spec in policies.iter().map(|policy| &policy["spec"]) {
        let rules = iter_items(&spec["rules"]).flat_map(|rule| list_rule_entries(rule, "operations"));
        facts.extend(rules.map(|entry| format!("rule {entry}")));
        let grants = iter_items(&spec["contextAwareResources"]);
        facts.extend(grants.map(|grant| format!("grant {} {}", grant["apiVersion"], grant["kind"]).replace('"', "")));
        let expression = spec["matchConditions"][1]["expression"].as_str().unwrap_or_default();
        let listed = expression.split(['[', ']']).nth(1).unwrap_or_default().split('\'').skip(1).step_by(2);
        facts.extend(listed.map(|resource| format!("not-scale-down {resource}")));
    }
    for role in rbac {
        for rule in iter_items(&role["rules"]) {
            let (namespace, name) = (&role["metadata"]["namespace"], &rule["resourceNames"][0]);
            facts.extend(
                list_rule_entries(rule, "verbs").iter().map(|entry| format!("rbac {entry} {namespace} {name}")),
            );
        }
    }
    facts
}

fn list_requirements(settings: &Value) -> Requirements {
    let mut settings = settings.clone();
    // The rule applies at every level, but the chart registers nothing for the level that has no check.
    let replace_privileged = |rules: &mut Value| {
        if let Some(rule) = rules.get_mut("podSecurity").filter(|rule| **rule == json!({"level": "privileged"})) {
            *rule = false.into();
        }
    };
    replace_privileged(&mut settings);
    let profiles = settings.get_mut("profiles").and_then(Value::as_array_mut).into_iter().flatten();
    profiles.for_each(|profile| replace_privileged(&mut profile["settings"]));
    Settings::parse(&settings.to_string()).unwrap().list_requirements()
}

#[track_caller]
fn assert_chart_meets_requirements(mut settings: Value) {
    // The stage selects the mode.
    settings.as_object_mut().unwrap().retain(|key, _| key != "mode" && key != "gate");
    if settings["existingWorkloads"].is_object() {
        settings["existingWorkloads"]["skipDefaults"] = "2027-01-08".into();
    } else {
        settings["existingWorkloads"] = false.into();
    }
    let requirements = list_requirements(&settings);
    let mut values = build_values(settings.clone())
        .with("/additionalKinds", ADDITIONAL_KINDS.map(|kind| kind.to_string()).to_vec())
        .with("/validateAfterMutation", false);
    let looked_up = requirements.lookups.iter().map(|lookup| parse_lookup_kind(&lookup.api_version, &lookup.kind));
    for kind in looked_up.chain(requirements.resources.iter().map(|entry| entry.kind.clone())) {
        if !kind.is_built_in() {
            values["customKinds"][kind.to_string()] = json!({"resource": kind.name.to_lowercase()});
        }
    }
    let (policies, rbac) = render_chart(&values);
    let (required, rendered) = (list_required_facts(&requirements), list_rendered_facts(&policies, &rbac));
    let (missing, surplus) = (&required - &rendered, &rendered - &required);
    assert!(missing.is_empty() && surplus.is_empty(), "{settings}: the chart lacks {missing:?} and adds {surplus:?}");
    for policy in &policies {
        let error = Policy::from_resource(policy, &Namespaces::default()).err();
        // Generated settings can have a path that a kind lacks.
        assert!(error.as_ref().is_none_or(|error| error.path.ends_with("path")), "{settings}: {error:?}");
    }
}

/// Removes the default pod rules, which would hide what the other settings need.
fn disable_default_rules(settings: Value) -> Value {
    let mut combined = json!({"podSecurity": false, "podDefaults": false});
    json_patch::merge(&mut combined, &settings);
    combined
}

#[test]
fn meets_requirements_of_each_library_rule() {
    for name in list_rule_names() {
        assert_chart_meets_requirements(disable_default_rules(load_library_settings([name])));
    }
    assert_chart_meets_requirements(load_library_settings(list_rule_names()));
}

#[test]
fn meets_requirements_of_each_manual_example() {
    let pages = [list_files("docs").unwrap(), vec![resolve_project_path("README.md")]].concat();
    for page in pages.iter().filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        for block in std::fs::read_to_string(page).unwrap().split("```yaml\n").skip(1) {
            let settings: Value = serde_saphyr::from_str(block.split("```").next().unwrap()).unwrap();
            assert_chart_meets_requirements(disable_default_rules(settings));
        }
    }
}

#[test]
fn meets_requirements_of_generated_settings() {
    sample_values(generate_settings(), 20).into_iter().for_each(assert_chart_meets_requirements);

    let mut entries = vec![
        json!({"each": "pod", "path": "metadata.labels.team", "set": "a"}),
        json!({"each": "container", "path": "workingDir", "default": "/", "createdAfter": "2027-01-08"}),
        json!({"each": "container", "path": "image", "existsIn": {"apiVersion": "v1", "kind": "ConfigMap", "name": "a"}}),
    ];
    let checks = [
        json!({"path": "spec.replicas", "min": 2}),
        json!({"path": "spec.replicas", "max": {"path": "metadata.labels.limit"}}),
        json!({"path": "spec.suspend", "noneOf": [true]}),
        json!({"forEach": "metadata.annotations", "noneOf": ["a"]}),
        json!({"path": "metadata.labels.team", "set": "a"}),
        json!({"path": "metadata.labels.team", "default": "a", "createdAfter": "2027-01-08"}),
    ];
    for kind in ["*", "Pod", "Deployment.apps", "Job.batch", "Widget.example.com"] {
        entries.extend(checks.iter().map(|check| check.with("/kinds/-", kind)));
    }
    let ensure = json!([{"kinds": ["ReplicaSet.apps", "Secret"], "name": "example.com/hold"}]);
    let rules = json!({
        "fields": Value::from_iter(entries.into_iter().map(|entry| json!([entry.with("/name", "entry")]))),
        "finalizers": [{"ensure": ensure}, {"ensure": ensure, "dropLateAdditions": true}],
    });
    let rare_rules = json!({
        "podSecurity": [{"level": "privileged"}, {"namespaceLabelPrefix": "example.com"}],
        "serviceAccountToken": ["no-change", "change-all"],
        "tolerationSeconds": [{"notReady": 5}],
    });
    let top_level = json!({
        "existingWorkloads": [{}, {"maintainers": []}],
        "nodeDrain": [{}],
        "exemptions": [[{"namespaceLabels": {"tier": "open"}}]],
    });
    let generate_rules = || (generate_fields(0.7, rules.clone()), generate_fields(0.15, rare_rules.clone()));
    let cases = sample_values((generate_fields(0.15, top_level), generate_rules(), generate_rules()), 80);
    for (mut settings, (common, rare), (mut profile, rare_in_profile)) in cases {
        json_patch::merge(&mut settings, &common);
        json_patch::merge(&mut settings, &rare);
        json_patch::merge(&mut profile, &rare_in_profile);
        settings["profiles"] = json!([{"name": "profile", "namespaces": ["a"], "settings": profile}]);
        assert_chart_meets_requirements(disable_default_rules(settings));
    }
}

#[test]
fn meets_requirements_of_maintainers_and_created_after() {
    for maintainers in [json!([]), json!([{"groups": ["a"]}]), json!([{"users": ["a"]}, {"policyAdmins": true}])] {
        assert_chart_meets_requirements(json!({"existingWorkloads": {"maintainers": maintainers}}));
    }
    let entry = json!({"name": "team", "path": "metadata.labels.team", "default": "a", "createdAfter": "2027-01-08"});
    let entries = ["*", "Pod", "ReplicaSet.apps", "Job.batch", "Service"].map(|kind| (&entry).with("/kinds/-", kind));
    for entry in entries.into_iter().chain([entry.with("/each", "pod")]) {
        assert_chart_meets_requirements(disable_default_rules(json!({"fields": [entry]})));
    }
}

#[test]
fn meets_requirements_of_object_exemptions() {
    assert_chart_meets_requirements(json!({"exemptionsFrom": {"namespace": "exemptions"}}));
    for entry in [
        json!({"kinds": ["Service"]}),
        json!({"kinds": ["Service", "Job.batch"]}),
        json!({"names": ["a"]}),
        json!({"labels": {"a": "b"}}),
    ] {
        assert_chart_meets_requirements(json!({"exemptions": [entry.with("/namespaces/-", "demo")]}));
    }
}

#[test]
fn lists_kinds_with_resource_names_of_kubernetes() {
    for (name, entry) in load_kinds_table().as_object().unwrap() {
        let (kind, group) = name.split_once('.').unwrap_or((name, ""));
        let api_version = format!("{group}/{}", entry["version"].as_str().unwrap_or("v1"));
        let object = build_object(api_version.trim_start_matches('/'), kind, "a");
        // The version of a stored object is not validated.
        let object = object.with("/metadata/uid", "1");
        let request = build_request(Submission { object, ..Submission::default() }, "demo").unwrap();
        assert_eq!(request["resource"]["resource"], entry["resource"], "{name}");
    }
}
