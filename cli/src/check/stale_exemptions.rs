//! Finds the exemptions that a cluster no longer needs, or that are about to expire.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use lifecycle_guard::{EXPIRY_WARNING_SECONDS, Time};
use lifecycle_guard_preview::{Document, Policy};
use serde::Serialize;
use serde_json::Value;

use super::CheckedObject;
use super::config_maps::ConfigMaps;
use super::evaluation::EvaluationContext;
use super::exemption_usage::find_used_entries;

#[derive(Serialize)]
pub struct StaleExemption {
    /// The entry's `name`, or its path in the settings.
    pub name: String,
    /// `unused`, `expiring` or `expired`.
    state: &'static str,
    pub message: String,
}

/// `documents` are those of the whole cluster. Without them, or for an entry with `users` or `groups`, it cannot be
/// known that an entry is unused.
pub fn list_stale_exemptions(
    context: &EvaluationContext,
    policies: &[Policy],
    documents: Option<&[&Document]>,
) -> Result<Vec<StaleExemption>> {
    // By content, because a validating policy repeats the entries of the mutating one.
    let mut entries = BTreeMap::new();
    for policy in policies {
        let Some(exemptions) = policy.raw_settings["exemptions"].as_array().filter(|list| !list.is_empty()) else {
            continue;
        };
        let used = documents.map(|documents| find_used_entries(context, policy, exemptions, documents)).transpose()?;
        for (index, entry) in exemptions.iter().enumerate() {
            let (_, _, may_be_used) = entries.entry(entry.to_string()).or_insert((index, entry, false));
            *may_be_used |= used.as_ref().is_none_or(|used| used.contains(&index));
        }
    }
    let mut entries = Vec::from_iter(entries.into_values());
    entries.sort_by_key(|(index, ..)| *index);
    let stale = entries.into_iter().filter_map(|(index, entry, may_be_used)| {
        let name = entry["name"].as_str().map_or_else(|| format!("exemptions[{index}]"), str::to_owned);
        classify_entry(name, entry, (!may_be_used).then_some("matches nothing"))
    });
    Ok(stale.collect())
}

/// An entry is unused if `objects` are known and none of them uses it. Without `is_full_scan`, that also needs an
/// object in the entry's namespace.
pub fn list_stale_delegated_exemptions(
    config_maps: &ConfigMaps,
    objects: Option<&[CheckedObject]>,
    is_full_scan: bool,
) -> Vec<StaleExemption> {
    let mut used_by_namespace = BTreeMap::<_, BTreeSet<_>>::new();
    for CheckedObject { result, .. } in objects.filter(|_| !config_maps.is_empty()).unwrap_or_default() {
        used_by_namespace.entry(result.name.namespace.as_deref()).or_default().extend(&result.exemptions);
    }
    let unused_message = if is_full_scan { "matches nothing" } else { "matches none of the checked objects" };
    let mut stale = Vec::new();
    for ((namespace, name), config_map) in config_maps {
        let used = used_by_namespace.get(&Some(name.as_str()));
        for (entry_name, entry) in &config_map.entries {
            let is_unused = used.map_or(is_full_scan && objects.is_some(), |used| {
                !used.contains(&format!("ConfigMap:{entry_name}"))
            });
            let name = format!("ConfigMap {namespace}/{name}: {entry_name}");
            stale.extend(classify_entry(name, entry, is_unused.then_some(unused_message)));
        }
    }
    stale
}

/// `unused_message` is set if no object uses `entry`. It is ignored for an entry with `users` or `groups`.
fn classify_entry(name: String, entry: &Value, unused_message: Option<&str>) -> Option<StaleExemption> {
    let expires = entry["expires"].as_str().unwrap_or_default();
    let remaining_seconds = Time::try_from(expires.to_owned()).ok().map(|time| time.end - Timestamp::now().as_second());
    let unused_message = unused_message.filter(|_| entry["users"].is_null() && entry["groups"].is_null());
    let (state, message) = match (remaining_seconds, unused_message) {
        (Some(..=0), _) => ("expired", format!("expired on {expires}")),
        (_, Some(message)) => ("unused", message.to_owned()),
        (Some(..=EXPIRY_WARNING_SECONDS), _) => ("expiring", format!("expires on {expires}")),
        _ => return None,
    };
    Some(StaleExemption { name, state, message })
}
