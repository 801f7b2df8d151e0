//! Builds an exemption for each workload or object, and splits it where one entry would admit more than the input has.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use lifecycle_guard::pod_security_controls::*;
use lifecycle_guard::text::Glob;
use lifecycle_guard::{ImageReference, Violation};
use lifecycle_guard_preview::{ObjectResult, Outcome, Policy, Sender, ViolationView};
use serde::Serialize;
use serde_json::{Value, json};

use super::SuggestionArgs;
use super::risk::describe_risk;
use crate::check::CheckedObject;

#[derive(Serialize)]
pub struct Suggestion {
    pub entry: Value,
    /// Why the entry is withheld, if it is.
    pub risk: Option<String>,
    #[serde(skip)]
    pub namespace: Option<String>,
}

/// The object conditions of an entry.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Target<'r> {
    namespace: Option<&'r str>,
    kind: &'r str,
    name: String,
}

/// What the violations of one target must have in common to share an entry.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Scope<'r> {
    is_withheld: bool,
    images: BTreeSet<String>,
    /// `values` apply to each rule of an entry. `None` is for violations without a value.
    value_group: Option<&'r str>,
    is_read_only: bool,
}

#[derive(Default)]
struct Grant<'r> {
    rules: BTreeSet<&'r str>,
    values: BTreeSet<&'r str>,
    has_read_only_volume: bool,
    risk: Option<String>,
}

type Occurrence<'r> = (&'r ObjectResult, &'r ViolationView);

pub struct SuggestionBuilder<'b> {
    pub args: &'b SuggestionArgs,
    pub policies: &'b [Policy],
    /// Whether the entries are for the ConfigMaps of `exemptionsFrom`.
    pub is_delegated: bool,
}

impl SuggestionBuilder<'_> {
    /// Also returns warnings, one for each violation that gets no entry. No new entry has the name of an `existing` one.
    pub fn build_suggestions<'e>(
        &self,
        objects: &[CheckedObject],
        existing: impl Iterator<Item = &'e Value>,
    ) -> (Vec<Suggestion>, Vec<String>) {
        let mut warnings = BTreeSet::new();
        let mut by_target = BTreeMap::<_, Vec<Occurrence>>::new();
        for CheckedObject { result, .. } in objects {
            for violation in result.violations.iter().filter(|violation| self.needs_entry(violation)) {
                match self.select_target(result, violation) {
                    Ok(target) => by_target.entry(target).or_default().push((result, violation)),
                    Err(cause) => _ = warnings.insert(format!("{}: {cause}", result.workload)),
                }
            }
        }
        let mut names = existing.filter_map(|entry| Some(entry["name"].as_str()?.to_owned())).collect();
        let mut suggestions = Vec::new();
        for (target, mut occurrences) in by_target {
            let reason = format!("needed by {}", occurrences[0].0.workload);
            if self.args.for_user.is_some() {
                self.retain_user_requests(&mut occurrences, &mut warnings);
            }
            for (scope, grant) in self.group_violations(&occurrences) {
                let mut entry = json!({
                    "name": generate_name(&target, &grant, &mut names), "kinds": [target.kind], "names": [target.name],
                    "rules": grant.rules, "reason": reason,
                });
                for (key, value) in [
                    ("namespaces", json!(target.namespace.filter(|_| !self.is_delegated).as_slice())),
                    ("users", json!(self.args.for_user.as_slice())),
                    ("images", json!(scope.images)),
                    ("values", json!(grant.values)),
                    ("readOnlyMounts", json!(grant.has_read_only_volume)),
                    ("expires", json!(self.args.expires)),
                ] {
                    if value != json!([]) && value != false && !value.is_null() {
                        entry[key] = value;
                    }
                }
                suggestions.push(Suggestion {
                    entry,
                    risk: grant.risk,
                    namespace: target.namespace.map(str::to_owned),
                });
            }
        }
        let mut warnings = Vec::from_iter(warnings);
        let withheld_count = suggestions.iter().filter(|suggestion| suggestion.risk.is_some()).count();
        if withheld_count > 0 {
            warnings.push(format!("unsafe entries left out: {withheld_count}; review them, or give --include-unsafe"));
        }
        (suggestions, warnings)
    }

    fn needs_entry(&self, violation: &ViolationView) -> bool {
        let outcome = violation.get_outcome();
        outcome == Outcome::Denied || (outcome == Outcome::Ratcheted && self.args.include_ratcheted)
    }

    /// Fails with the reason why `violation` gets no entry.
    fn select_target<'r>(&self, result: &'r ObjectResult, violation: &ViolationView) -> Result<Target<'r>, String> {
        let target = result.exemption_target.as_ref().expect("Options::finds_exemption_target is set");
        let namespace = result.name.namespace.as_deref().filter(|name| !name.is_empty() && target.kind != "Namespace");
        if violation.pod.as_ref().is_some_and(|pod| pod.is_debugger) {
            return Err("a debug pod gets no exemption; delete it".to_owned());
        }
        if self.is_delegated && namespace.is_none() {
            return Err("a ConfigMap cannot exempt a cluster-scoped object; add an entry to the settings".to_owned());
        }
        if self.is_delegated
            && !self
                .policies
                .iter()
                .all(|policy| policy.settings.permits_delegation(&violation.control_id, violation.is_host_access))
        {
            let rule = &violation.rule;
            return Err(format!(
                "a ConfigMap cannot lift {rule}; add it to exemptionsFrom.rules, or add an entry to the settings"
            ));
        }
        let name = target.name.clone().filter(|_| !namespace.is_some_and(|name| Glob::from(name).has_wildcard()));
        let name = name.ok_or("no entry matches only this object, because its name is empty or contains `*` or `?`")?;
        // The policy does not follow the owner reference of a pod to a custom resource.
        Ok(match violation.created_kind {
            Some(_) if !target.is_workload => Target { namespace, kind: "Pod", name: format!("{name}-*") },
            _ => Target { namespace, kind: &target.kind, name },
        })
    }

    /// An entry with `users` does not match the requests of a controller. Ratcheting admits those, for a violation
    /// that the workload has too.
    fn retain_user_requests(&self, occurrences: &mut Vec<Occurrence>, warnings: &mut BTreeSet<String>) {
        let is_user_request = |(result, violation): &Occurrence| {
            let sender = result.exemption_target.as_ref().map(|target| target.sender);
            violation.created_kind.is_none()
                && (sender == Some(Sender::User) || (sender == Some(Sender::Operator) && !self.args.include_ratcheted))
        };
        let has_ratcheting = self
            .policies
            .iter()
            .all(|policy| !matches!(policy.raw_settings["existingWorkloads"], Value::Null | Value::Bool(false)));
        let removed = Vec::from_iter(occurrences.extract_if(.., |occurrence| !is_user_request(occurrence)));
        let retained: HashSet<_> =
            occurrences.iter().map(|(_, violation)| (&violation.rule, &violation.value)).collect();
        for (result, ViolationView { rule, value, .. }) in removed {
            if !retained.contains(&(rule, value)) {
                let cause = "a controller sends the object that violates it; run again without --for-user";
                warnings.insert(format!("{}: no entry for {rule}, because {cause}", result.workload));
            }
        }
        for (result, _) in occurrences {
            if !has_ratcheting && result.exemption_target.as_ref().is_some_and(|target| target.is_workload) {
                warnings.insert(format!("{}: with --for-user, its pods need existingWorkloads", result.workload));
            }
        }
    }

    fn group_violations<'r>(&self, occurrences: &[Occurrence<'r>]) -> BTreeMap<Scope<'r>, Grant<'r>> {
        let is_read_only =
            |violation: &ViolationView| violation.pod.as_ref().is_some_and(|pod| pod.is_read_only_volume);
        let has_read_only_volume = occurrences.iter().any(|(_, violation)| is_read_only(violation));
        let mut grants = BTreeMap::<_, Grant>::new();
        for (_, violation) in occurrences {
            let value = find_exempt_value(violation);
            let risk = describe_risk(violation, value).filter(|_| !self.args.include_unsafe);
            let scope = Scope {
                is_withheld: risk.is_some(),
                images: list_repositories(violation).unwrap_or_default(),
                value_group: value
                    .map(|value| if has_distinct_syntax(violation, value) { RULE } else { &violation.rule }),
                // `readOnlyMounts` has no effect on a violation outside a volume.
                is_read_only: is_read_only(violation) || (has_read_only_volume && !violation.path.contains("volumes[")),
            };
            let grant = grants.entry(scope).or_default();
            grant.rules.insert(&violation.rule);
            grant.values.extend(value);
            grant.has_read_only_volume |= is_read_only(violation);
            grant.risk = grant.risk.take().or(risk);
        }
        grants
    }
}

fn is_container_image(violation: &ViolationView) -> bool {
    violation.container.is_some() && violation.path.ends_with("].image")
}

/// Returns the value that `values` can name. An unset field has none, and some values are not reported.
fn find_exempt_value(violation: &ViolationView) -> Option<&str> {
    match violation.value.as_deref()? {
        // `images` names the repository, so that the entry outlasts the tag.
        _ if is_container_image(violation) && list_repositories(violation).is_some() => None,
        // The key tells `hostNetwork` from `hostPID`.
        "true" if violation.rule.starts_with(RULE) && !violation.path.ends_with(']') => {
            violation.path.rsplit('.').next()
        }
        "" | Violation::HIDDEN_VALUE | Violation::COMPOSITE_VALUE => None,
        value => Some(value),
    }
}

/// Whether `value` has no meaning for any other control for which this function returns true.
fn has_distinct_syntax(violation: &ViolationView, value: &str) -> bool {
    match violation.rule.split_once('/').unwrap_or_default() {
        (RULE, PRIVILEGED | HOST_NAMESPACES | WINDOWS_HOST_PROCESS) => true,
        (RULE, HOST_PATH_VOLUMES) => value.starts_with('/'),
        (RULE, "hostPorts") => value.parse::<u16>().is_ok(),
        (RULE, CAPABILITIES_BASELINE) => value.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'),
        _ => false,
    }
}

/// Returns patterns for any tag or digest of the images that `violation` applies to, if it needs them. One invalid
/// reference means that no pattern matches the pod.
fn list_repositories(violation: &ViolationView) -> Option<BTreeSet<String>> {
    let pod = violation.pod.as_ref().filter(|_| violation.is_host_access || is_container_image(violation))?;
    let format_pattern = |image: &String| Some(ImageReference::parse(image)?.format_repository() + ":*");
    pod.images.iter().map(format_pattern).collect()
}

/// Returns a name that is valid and not in `names`, and adds it to them.
fn generate_name(target: &Target, grant: &Grant, names: &mut HashSet<String>) -> String {
    let control = grant.rules.first().and_then(|rule| rule.rsplit('/').next()).unwrap_or_default();
    let sanitize =
        |text: &str| text.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(27).collect::<String>();
    let base =
        format!("{}-{}", sanitize(&target.name).trim_end_matches('-'), sanitize(control)).trim_matches('-').to_owned();
    let numbered = (names.len()..).map(|number| format!("{base}-{}", number + 1));
    let name = [base.clone()].into_iter().chain(numbered).find(|name| !names.contains(name)).unwrap_or_default();
    names.insert(name.clone());
    name
}
