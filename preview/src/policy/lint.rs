//! Finds settings that are valid but would not be enforced. The module cannot: it sees neither `rules` nor a schema.

use lifecycle_guard::RequiredRequests::{Subresource, Writes};
use lifecycle_guard::{Necessity, Requirements, ResourceRequirement, ScaleDownReader, Settings};
use serde_json::Value;

use super::PolicyResource;
use crate::error::FieldError;
use crate::object::iter_items;
use crate::schema::find_plural;
use crate::schema::paths::explain_unknown_path;

/// Returns an error for a path that none of its entry's kinds has, and a warning for one that only some lack.
pub fn validate_field_paths(settings: &Settings) -> Result<Vec<String>, FieldError> {
    let mut warnings = Vec::new();
    for entry in settings.list_field_rule_paths() {
        if let Some(kind) = entry.kinds.iter().find(|kind| kind.group == "admissionregistration.k8s.io") {
            let cause = format!("the API server sends no {} to a webhook", kind.name);
            warnings.push(format!("{}: {cause}, so only an audit runs this entry", entry.location));
        }
        for path in &entry.paths {
            let causes: Vec<_> = entry.kinds.iter().filter_map(|kind| explain_unknown_path(kind, path)).collect();
            let Some(cause) = causes.first() else { continue };
            let message = format!("{} is not in the Kubernetes schema: {cause}", path.pattern);
            let error = FieldError::new(&path.location, message).prepend_path(&entry.location);
            if causes.len() == entry.kinds.len() && !entry.is_for_every_kind {
                return Err(error);
            }
            warnings.push(error.to_string());
        }
    }
    Ok(warnings)
}

pub fn validate_registration(requirement: &ResourceRequirement, policy: &PolicyResource) -> Result<(), FieldError> {
    const CONSEQUENCE: &str = "existingWorkloads would ratchet the pods of a template that was never validated";
    let ResourceRequirement { location, kind, requests } = requirement;
    let (name, plural, rules) = (&kind.name, find_plural(kind), &policy.registration.rules);
    let is_sent =
        |operation, subresource| rules.iter().any(|rule| rule.matches(operation, &kind.group, plural, subresource));
    let missing: Vec<_> = ["CREATE", "UPDATE"].into_iter().filter(|operation| !is_sent(operation, "")).collect();
    match (requests, &missing[..]) {
        (Writes(Necessity::NamedForMutation), _) if !policy.is_mutating => Ok(()),
        (Writes(Necessity::Named | Necessity::NamedForMutation), [_, _]) => {
            let message = format!("spec.rules omits {name}, so the policy never receives one");
            Err(FieldError::new(format!("spec.settings.{location}"), message))
        }
        (Writes(Necessity::Trusted), _) if !policy.registration.object_selector.is_empty() => {
            Err(FieldError::new("spec.objectSelector", format!("remove it, or {CONSEQUENCE}")))
        }
        (Writes(Necessity::Trusted), [operation, ..]) => {
            Err(FieldError::new("spec.rules", format!("add {operation} of {name}, or {CONSEQUENCE}")))
        }
        // A policy that receives no update of the kind validates only new objects.
        (Subresource("scale"), _) if is_sent("UPDATE", "") && !is_sent("UPDATE", "scale") => {
            let resource = plural.unwrap_or_default();
            Err(FieldError::new(
                "spec.rules",
                format!("add UPDATE of {resource}/scale, or scaling bypasses {location}"),
            ))
        }
        _ => Ok(()),
    }
}

/// The shipped `not-scale-down` condition keeps some changes of `spec.replicas` and `spec.suspend` from the policy.
pub fn validate_match_conditions(requirements: &Requirements, conditions: &Value) -> Result<(), FieldError> {
    let mut conditions = iter_items(conditions).enumerate();
    let Some((index, condition)) = conditions.find(|(_, condition)| condition["name"] == "not-scale-down") else {
        return Ok(());
    };
    for ScaleDownReader { kind, control_id } in &requirements.scale_down_readers {
        let listed = format!("'{}/{}'", kind.group, find_plural(kind).unwrap_or_default());
        if condition["expression"].as_str().is_some_and(|expression| expression.contains(&listed)) {
            let message = format!("remove {listed}, or a scale-down or suspension bypasses {control_id}");
            return Err(FieldError::new(format!("spec.matchConditions[{index}].expression"), message));
        }
    }
    Ok(())
}

/// A kind that `existingWorkloads` reads for a few requests only, so a policy without the grant is still usable.
pub(crate) struct OptionalGrant {
    pub api_version: &'static str,
    pub kind: &'static str,
    consequence: &'static str,
}

static OPTIONAL_GRANTS: [OptionalGrant; 2] = [
    OptionalGrant {
        api_version: "apps/v1",
        kind: "ControllerRevision",
        consequence: "a violating pod of a StatefulSet's older revision is denied during a rollout",
    },
    OptionalGrant {
        api_version: "v1",
        kind: "ServiceAccount",
        consequence: "an editor who writes the default of automountServiceAccountToken in a workload with host access is denied",
    },
];

impl OptionalGrant {
    pub fn format_warning(&self, policy_name: &str) -> String {
        let OptionalGrant { api_version, kind, consequence } = self;
        format!("{policy_name}: spec.contextAwareResources omits {api_version} {kind}, so {consequence}")
    }
}

/// Returns the optional grants that `policy` lacks, and that no setting other than `existingWorkloads` needs.
pub fn list_omitted_grants(requirements: &Requirements, policy: &PolicyResource) -> Vec<&'static OptionalGrant> {
    let has_existing_workloads =
        requirements.resources.iter().any(|entry| entry.requests == Writes(Necessity::Trusted));
    let is_omitted = |OptionalGrant { api_version, kind, .. }: &&OptionalGrant| {
        let readers =
            requirements.lookups.iter().filter(|lookup| lookup.api_version == *api_version && lookup.kind == *kind);
        has_existing_workloads && readers.count() == 1 && !policy.is_granted(api_version, kind)
    };
    OPTIONAL_GRANTS.iter().filter(is_omitted).collect()
}
