//! Finds settings that are valid but would not be enforced. The module cannot: it sees neither `rules` nor a schema.

use lifecycle_guard::{PatternSegment, Settings, WORKLOAD_CONTROLLERS};
use serde_json::Value;

use super::Policy;
use super::registration::Registration;
use crate::error::FieldError;
use crate::object::{ObjectType, iter_items};
use crate::schema::list_versions;
use crate::schema::paths::find_unknown_paths;

/// Lists the top-level settings and those of each profile, each with the prefix of its paths.
fn list_rule_sets(settings: &Value) -> impl Iterator<Item = (String, &Value)> {
    let profiles = iter_items(&settings["profiles"]).enumerate();
    let nested = profiles.map(|(index, profile)| (format!("profiles[{index}].settings."), &profile["settings"]));
    [(String::new(), settings)].into_iter().chain(nested)
}

fn list_field_entries(settings: &Value) -> impl Iterator<Item = (String, &Value)> {
    list_rule_sets(settings).flat_map(|(prefix, rules)| {
        iter_items(&rules["fields"]).enumerate().map(move |(index, entry)| (format!("{prefix}fields[{index}]"), entry))
    })
}

fn list_entry_kinds(entry: &Value) -> impl Iterator<Item = (&str, &str)> {
    let names = iter_items(&entry["kinds"]).filter_map(Value::as_str).filter(|name| *name != "*");
    names.map(|name| name.split_once('.').map_or(("", name), |(kind, group)| (group, kind)))
}

/// Lists the group and kind of everything that a `fields` or `finalizers` entry names.
pub fn list_settings_kinds(settings: &Value) -> impl Iterator<Item = (&str, &str)> {
    let finalizers = list_rule_sets(settings).flat_map(|(_, rules)| iter_items(&rules["finalizers"]["ensure"]));
    list_field_entries(settings).map(|(_, entry)| entry).chain(finalizers).flat_map(list_entry_kinds)
}

/// Returns an error for a path that none of its entry's kinds has, and a warning for one that only some lack.
pub fn validate_field_paths(settings: &Value) -> Result<Vec<String>, FieldError> {
    let mut warnings = Vec::new();
    for (location, entry) in list_field_entries(settings) {
        if let Some((_, kind)) = list_entry_kinds(entry).find(|(group, _)| *group == "admissionregistration.k8s.io") {
            warnings.push(format!(
                "{location}: the API server sends no {kind} to a webhook, so only an audit runs this entry"
            ));
        }
        for unknown in find_unknown_paths(entry) {
            let error = unknown.error.prepend_path(&location);
            if unknown.is_unknown_in_every_kind {
                return Err(error);
            }
            warnings.push(error.to_string());
        }
    }
    Ok(warnings)
}

/// Lists the group and kind that each setting acts on, with the path of that setting.
fn list_required_kinds(settings: &Value, is_mutating: bool) -> Vec<(String, (&str, &str))> {
    let mut required = Vec::new();
    for (location, entry) in list_field_entries(settings) {
        let kinds = list_entry_kinds(entry).chain(entry["each"].is_string().then_some(("", "Pod")));
        required.extend(kinds.map(|kind| (location.clone(), kind)));
    }
    for (prefix, rules) in list_rule_sets(settings) {
        let token = &rules["serviceAccountToken"];
        if token.get("mode").unwrap_or(token).as_str().is_some_and(|mode| mode != "no-change") {
            required.push((format!("{prefix}serviceAccountToken"), ("", "ServiceAccount")));
        }
        for (index, entry) in iter_items(&rules["finalizers"]["ensure"]).enumerate().filter(|_| is_mutating) {
            required.extend(list_entry_kinds(entry).map(|kind| (format!("{prefix}finalizers.ensure[{index}]"), kind)));
        }
    }
    required
}

pub fn validate_registration(
    policy: &Policy,
    registration: &Registration,
    is_mutating: bool,
) -> Result<(), FieldError> {
    let is_registered = |group: &str, kind: &str, operation: &str| {
        let plural = ObjectType::new(&format!("{group}/"), kind).find_plural();
        registration
            .rules
            .iter()
            .any(|rule| rule.matches_operation(operation) && rule.matches_resource(group, plural, ""))
    };
    for (location, (group, kind)) in list_required_kinds(&policy.raw_settings, is_mutating) {
        if !is_registered(group, kind, "CREATE") && !is_registered(group, kind, "UPDATE") {
            let message = format!("spec.rules omits {kind}, so the policy never receives one");
            return Err(FieldError::new(format!("spec.settings.{location}"), message));
        }
    }

    if !policy.settings.has_existing_workloads() {
        return Ok(());
    }
    let consequence = "existingWorkloads would ratchet the pods of a template that was never validated";
    if !registration.object_selector.is_empty() {
        return Err(FieldError::new("spec.objectSelector", format!("remove it, or {consequence}")));
    }
    for (group, kind) in WORKLOAD_CONTROLLERS.iter().map(|controller| (&*controller.kind.group, &*controller.kind.name))
    {
        if let Some(operation) = ["CREATE", "UPDATE"].iter().find(|operation| !is_registered(group, kind, operation)) {
            return Err(FieldError::new("spec.rules", format!("add {operation} of {kind}, or {consequence}")));
        }
    }
    Ok(())
}

/// The shipped `not-scale-down` condition keeps some changes of `spec.replicas` and `spec.suspend` from the policy.
pub fn validate_match_conditions(settings: &Settings, conditions: &Value) -> Result<(), FieldError> {
    let Some((index, condition)) =
        iter_items(conditions).enumerate().find(|(_, condition)| condition["name"] == "not-scale-down")
    else {
        return Ok(());
    };
    let is_bypassed = |path: &Vec<PatternSegment>| matches!(&path[..], [PatternSegment::Key(parent), PatternSegment::Key(key)] if parent == "spec" && (key == "replicas" || key == "suspend"));
    for entry in settings.list_field_rule_paths().iter().filter(|entry| entry.paths.iter().any(is_bypassed)) {
        for resource in entry.kinds.iter().flat_map(|kind| list_versions(&kind.group, &kind.name)) {
            let listed = format!("'{}/{}'", resource.group, resource.plural);
            if condition["expression"].as_str().is_some_and(|expression| expression.contains(&listed)) {
                let message = format!("remove {listed}, or a scale-down or suspension bypasses fields/{}", entry.name);
                return Err(FieldError::new(format!("spec.matchConditions[{index}].expression"), message));
            }
        }
    }
    Ok(())
}
