//! Builds the narrowest exemptions for the denied violations, and merges equal ones across namespaces.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lifecycle_guard::pod_security_controls::{HOST_NAMESPACES, RULE};
use lifecycle_guard::text::Glob;
use lifecycle_guard::{ImageReference, Violation};
use lifecycle_guard_preview::{ObjectResult, Outcome, ViolationView, WorkloadName};
use serde::Serialize;
use serde_json::{Value, json};

use super::risk::describe_risk;

/// Workloads that `reason` names. The others are counted.
const MAX_NAMED_WORKLOADS: usize = 5;

#[derive(Serialize)]
pub struct Suggestion {
    pub entry: Value,
    /// Why the entry is unsafe, if it is.
    pub risk: Option<String>,
}

/// What violations must have in common to share an entry.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Scope<'r> {
    risk: Option<String>,
    images: BTreeSet<String>,
    /// Set for an entry with `values`, which would apply to each of its rules.
    valued_rule: Option<&'r str>,
    is_read_only: bool,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Grant<'r> {
    rules: BTreeSet<&'r str>,
    values: BTreeSet<&'r str>,
}

type Workloads<'r> = BTreeSet<&'r WorkloadName>;

/// Also returns a message for each workload that gets no entry.
pub fn build_suggestions<'r>(
    results: impl Iterator<Item = &'r ObjectResult>,
    existing: &[Value],
) -> (Vec<Suggestion>, BTreeSet<String>) {
    let mut omissions = BTreeSet::new();
    let mut by_namespace = BTreeMap::<_, (Grant, Workloads)>::new();
    for result in results {
        let namespace = result.name.namespace.as_deref().filter(|_| result.name.kind != "Namespace");
        let namespace = namespace.filter(|name| !Glob::from(*name).has_wildcard());
        for violation in result.violations.iter().filter(|violation| violation.get_outcome() == Outcome::Denied) {
            if violation.pod.as_ref().is_some_and(|pod| pod.is_debugger) {
                omissions.insert(format!("{}: a debug pod gets no exemption; delete it", result.workload));
            } else if let Some(namespace) = namespace {
                let value = find_exempt_value(violation);
                let (grant, workloads) = by_namespace.entry((build_scope(violation, value), namespace)).or_default();
                grant.rules.insert(&violation.rule);
                grant.values.extend(value);
                workloads.insert(&result.workload);
            } else {
                omissions.insert(format!(
                    "{}: no exemption is narrow enough for an object outside a namespace",
                    result.workload
                ));
            }
        }
    }
    let mut merged = BTreeMap::<_, (Vec<&str>, Workloads)>::new();
    for ((scope, namespace), (grant, workloads)) in by_namespace {
        let (namespaces, all_workloads) = merged.entry((scope, grant)).or_default();
        namespaces.push(namespace);
        all_workloads.extend(workloads);
    }
    let mut names: HashSet<_> = existing.iter().filter_map(|entry| Some(entry["name"].as_str()?.to_owned())).collect();
    let suggestions = merged.into_iter().map(|((scope, grant), (namespaces, workloads))| {
        let mut entry = json!({
            "name": generate_name(&grant, &workloads, &mut names), "namespaces": namespaces, "rules": grant.rules,
            "reason": format_reason(&workloads),
        });
        for (key, value) in [
            ("images", json!(scope.images)),
            ("values", json!(grant.values)),
            ("readOnlyMounts", json!(scope.is_read_only)),
        ] {
            if value != json!([]) && value != false {
                entry[key] = value;
            }
        }
        Suggestion { entry, risk: scope.risk }
    });
    (suggestions.collect(), omissions)
}

/// Returns the value that `values` can name. An unset field has none, and some values are not reported.
fn find_exempt_value(violation: &ViolationView) -> Option<&str> {
    match violation.value.as_deref()? {
        // The key tells `hostNetwork` from `hostPID`.
        "true" if violation.rule.split_once('/') == Some((RULE, HOST_NAMESPACES)) => violation.path.rsplit('.').next(),
        "" | Violation::HIDDEN_VALUE | Violation::COMPOSITE_VALUE => None,
        value => Some(value),
    }
}

fn build_scope<'r>(violation: &'r ViolationView, value: Option<&str>) -> Scope<'r> {
    let images = violation.pod.iter().flat_map(|pod| pod.images.iter());
    let images: Option<BTreeSet<_>> = images.map(|image| Some(ImageReference::parse(image)?.to_string())).collect();
    Scope {
        risk: describe_risk(violation, value),
        // One invalid reference means that no list of images matches the pod.
        images: images.unwrap_or_default(),
        valued_rule: value.map(|_| &*violation.rule),
        is_read_only: violation.pod.as_ref().is_some_and(|pod| pod.is_read_only_volume),
    }
}

/// Returns a name that is valid and not in `names`, and adds it to them.
fn generate_name(grant: &Grant, workloads: &Workloads, names: &mut HashSet<String>) -> String {
    let workload = workloads.first().map_or("", |workload| &workload.name);
    let control = grant.rules.first().and_then(|rule| rule.rsplit('/').next()).unwrap_or_default();
    let sanitize =
        |text: &str| text.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(27).collect::<String>();
    let base = format!("{}-{}", sanitize(workload), sanitize(control)).trim_matches('-').to_owned();
    let numbered = (names.len()..).map(|number| format!("{base}-{}", number + 1));
    let name = [base.clone()].into_iter().chain(numbered).find(|name| !names.contains(name)).unwrap_or_default();
    names.insert(name.clone());
    name
}

fn format_reason(workloads: &Workloads) -> String {
    let named: Vec<_> = workloads.iter().take(MAX_NAMED_WORKLOADS).map(ToString::to_string).collect();
    let other_count = workloads.len() - named.len();
    let others = if other_count == 0 { String::new() } else { format!(" and {other_count} more") };
    format!("needed by {}{others}", named.join(", "))
}
