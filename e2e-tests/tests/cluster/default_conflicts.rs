//! A default never makes the API server reject a pod that it accepts without the policy.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use lifecycle_guard_e2e::assertions::POLICY;
use lifecycle_guard_e2e::assertions::validate_request;
use lifecycle_guard_e2e::strategies::{check_property, generate_fields};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde::Deserialize;

use crate::prelude::*;

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

#[derive(Clone, Deserialize)]
struct ConstraintGroup {
    fragments: Vec<Value>,
    defaults: BTreeMap<String, Vec<Value>>,
}

#[derive(Clone, Debug)]
struct FieldDefault {
    pointer: String,
    value: Value,
}

fn load_constraint_groups() -> Vec<ConstraintGroup> {
    let mut groups: BTreeMap<String, ConstraintGroup> =
        serde_saphyr::from_str(include_str!("default_conflicts.yaml")).unwrap();
    let full_annotations = json!({"metadata": {"annotations": {"a": "x".repeat(MAX_ANNOTATION_BYTES - 10)}}});
    groups.get_mut("dns-and-metadata").unwrap().fragments.push(full_annotations);
    groups.into_values().collect()
}

impl ConstraintGroup {
    fn list_defaults(&self) -> Vec<FieldDefault> {
        let expand_entry = |(pointer, values): (&String, &Vec<Value>)| {
            let pointer = match pointer[1..].split_once('/').unwrap() {
                ("container", rest) => format!("/spec/containers/0/{rest}"),
                ("init", rest) => format!("/spec/initContainers/0/{rest}"),
                _ => pointer.clone(),
            };
            values.clone().into_iter().map(move |value| FieldDefault { pointer: pointer.clone(), value })
        };
        self.defaults.iter().flat_map(expand_entry).collect()
    }
}

impl FieldDefault {
    fn build_rule(&self, index: usize) -> Value {
        let segments = self.pointer.split('/').skip(1).map(|token| match token {
            "0" => "[*]".to_owned(),
            key if key.contains('.') => format!("[{:?}]", key.replace("~1", "/")),
            key => format!(".{key}"),
        });
        let path = segments.collect::<String>();
        json!({"name": format!("f{index}"), "kinds": ["Pod"], "path": path[1..], "default": self.value})
    }
}

fn merge_fragments(fragments: &[Value]) -> Value {
    let mut merged = json!({});
    fragments.iter().for_each(|fragment| json_patch::merge(&mut merged, fragment));
    merged
}

fn build_named_container(name: &str, fields: &Value) -> Value {
    merge_fragments(&[build_container(name), if fields.is_null() { json!({}) } else { fields.clone() }])
}

fn assemble_pod(fragments: &[Value]) -> Value {
    let mut pod = merge_fragments(&[&[build_pod()], fragments].concat());
    pod["spec"]["containers"][0] = build_named_container("app", &pod["container"]);
    for (name, pointer) in [("second", "/spec/containers/-"), ("init", "/spec/initContainers/-")] {
        if pod[name].is_object() {
            let container = build_named_container(name, &pod[name]);
            pod = pod.with(pointer, container);
        }
    }
    pod.without("/container").without("/second").without("/init")
}

fn build_settings(defaults: &[FieldDefault], pod_defaults: Value) -> Value {
    let rules: Vec<_> = defaults.iter().enumerate().map(|(index, default)| default.build_rule(index)).collect();
    json!({"podSecurity": {"level": "privileged"}, "podDefaults": pod_defaults.with("/action", "warn"), "fields": rules})
}

/// What the webhook uses and records for the current request. Without `settings` it accepts the request unchanged.
#[derive(Default)]
struct WebhookState {
    settings: Option<Value>,
    patch: Option<String>,
}

/// An API server whose webhook can change its settings for each request.
struct Harness {
    state: Arc<Mutex<WebhookState>>,
    _webhook: Webhook,
    cluster: Cluster,
}

impl Harness {
    fn start() -> Self {
        let (cluster, state) = (Cluster::start(), Arc::<Mutex<WebhookState>>::default());
        let webhook_state = state.clone();
        let webhook = Webhook::start(&cluster, move |_, request| {
            let mut state = webhook_state.lock().unwrap();
            let Some(settings) = &state.settings else { return build_allow_response(&Value::Null) };
            let response = validate_request(request, settings);
            state.patch = (!response.patch.is_empty()).then(|| response.patch.to_string());
            build_admission_response(response, true)
        });
        cluster.register_webhook(&load_manifest("recommended").without("/spec/matchConditions"), webhook.port);
        Harness { state, _webhook: webhook, cluster }
    }

    /// Returns whether the policy patched the request, or an error if only the policy makes it fail.
    fn compare_results(&self, settings: &Value, send_request: impl Fn() -> ApiResult) -> Result<bool, String> {
        if POLICY.validate_settings(settings).unwrap().is_some() {
            return Ok(false);
        }
        self.state.lock().unwrap().settings = Some(settings.clone());
        let result = send_request();
        let patch = std::mem::take(&mut *self.state.lock().unwrap()).patch;
        match result {
            Ok(_) => Ok(patch.is_some()),
            Err(_) if send_request().is_err() => Ok(false),
            Err(error) => Err(format!("{} {:.300}; patch: {}", error.code, error.message, patch.unwrap_or_default())),
        }
    }
}

#[test]
fn accepts_every_pair_of_fragment_and_default() {
    let harness = Harness::start();
    let is_valid = |pod: &Value| harness.cluster.create_dry_run(pod).map(drop);
    let (mut failures, mut pair_count, mut patched_count) = (Vec::new(), 0, 0);
    for group in load_constraint_groups() {
        let fragments = [vec![json!({})], group.fragments.clone()].concat();
        let pods: Vec<_> = fragments.iter().map(|fragment| assemble_pod(std::slice::from_ref(fragment))).collect();
        failures.extend(pods.iter().filter_map(|pod| Some(format!("invalid fragment: {:?}", is_valid(pod).err()?))));
        for default in group.list_defaults() {
            let has_parent =
                |pod: &&Value| default.pointer.rsplit_once("/0/").is_none_or(|(list, _)| pod.pointer(list).is_some());
            if !pods
                .iter()
                .filter(has_parent)
                .any(|pod| is_valid(&pod.with(&default.pointer, default.value.clone())).is_ok())
            {
                failures.push(format!("{default:?} is invalid in every pod"));
            }
            let settings = build_settings(std::slice::from_ref(&default), json!({}));
            for (fragment, pod) in fragments.iter().zip(&pods) {
                pair_count += 1;
                match harness.compare_results(&settings, || harness.cluster.create_dry_run(pod)) {
                    Ok(is_patched) => patched_count += usize::from(is_patched),
                    Err(error) => failures.push(format!(
                        "{} = {} with {:.200}: {error}",
                        default.pointer,
                        default.value,
                        fragment.to_string()
                    )),
                }
            }
        }
    }
    println!("{patched_count} of {pair_count} pairs were patched");
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
    assert!(patched_count > pair_count / 3, "only {patched_count} of {pair_count} pairs were patched");
}

/// Generates pod fragments and settings, mostly from one group so that they interact.
fn generate_case() -> impl Strategy<Value = (Vec<Value>, Vec<FieldDefault>, Value)> {
    let groups = load_constraint_groups();
    let any_fragment = select(groups.iter().flat_map(|group| group.fragments.clone()).collect::<Vec<_>>());
    let any_default = select(groups.iter().flat_map(ConstraintGroup::list_defaults).collect::<Vec<_>>());
    let pod_defaults = generate_fields(
        0.3,
        json!({
            "seccompProfile": ["RuntimeDefault", "Localhost/b"], "allowPrivilegeEscalation": [false], "runAsUser": [65534],
            "runAsGroup": [65534], "runAsNonRoot": [true], "dropCapabilities": [["ALL"], ["NET_RAW"]],
        }),
    );
    proptest::strategy::Union::new(groups.iter().map(|group| {
        (
            vec(prop_oneof![4 => select(group.fragments.clone()), 1 => any_fragment.clone()], 0..=3),
            vec(prop_oneof![4 => select(group.list_defaults()), 1 => any_default.clone()], 0..=4),
            pod_defaults.clone(),
        )
    }))
}

/// `DEFAULT_CONFLICT_CASES` overrides `default_count`, for longer runs.
fn get_case_count(default_count: u32) -> u32 {
    std::env::var("DEFAULT_CONFLICT_CASES").map_or(default_count, |count| count.parse().unwrap())
}

#[test]
fn accepts_generated_pods_with_generated_defaults() {
    let (harness, case_count) = (Harness::start(), get_case_count(3000));
    let patched_count = check_property(case_count, generate_case(), |(fragments, defaults, pod_defaults)| {
        let pod = assemble_pod(&fragments);
        harness
            .compare_results(&build_settings(&defaults, pod_defaults), || harness.cluster.create_dry_run(&pod))
            .unwrap()
    });
    println!("{patched_count} of {case_count} generated pods were patched");
}

#[test]
fn accepts_generated_ephemeral_containers_with_generated_defaults() {
    let (harness, case_count) = (Harness::start(), get_case_count(1000));
    let patched_count = check_property(case_count, generate_case(), |(fragments, mut defaults, pod_defaults)| {
        let pod = assemble_pod(&fragments).without("/metadata/name").with("/metadata/generateName", "pod-");
        let Ok(ApiResponse { object: stored, .. }) = harness.cluster.try_create(&pod) else { return false };
        let mut container = build_container("debug");
        for field in ["securityContext", "volumeMounts", "env", "envFrom"] {
            container[field] = pod["spec"]["containers"][0][field].clone();
        }
        for default in &mut defaults {
            default.pointer = default.pointer.replace("/spec/containers/", "/spec/ephemeralContainers/");
        }
        let add_container =
            || harness.cluster.patch(&stored, "/ephemeralcontainers?dryRun=All", build_debug_patch(container.clone()));
        harness.compare_results(&build_settings(&defaults, pod_defaults), add_container).unwrap()
    });
    println!("{patched_count} of {case_count} generated ephemeral containers were patched");
}
