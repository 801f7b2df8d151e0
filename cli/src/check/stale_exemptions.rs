//! Finds the exemptions that a cluster no longer needs, or that are about to expire.

use std::collections::BTreeMap;

use anyhow::Result;
use k8s_openapi::jiff::Timestamp;
use lifecycle_guard::{EXPIRY_WARNING_SECONDS, Time};
use lifecycle_guard_preview::{Document, Policy};
use serde::Serialize;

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
    let now = Timestamp::now().as_second();
    // By content, because a validating policy repeats the entries of the mutating one.
    let mut entries = BTreeMap::new();
    for policy in policies {
        let Some(exemptions) = policy.raw_settings["exemptions"].as_array().filter(|list| !list.is_empty()) else {
            continue;
        };
        let used = documents.map(|documents| find_used_entries(context, policy, exemptions, documents)).transpose()?;
        for (index, entry) in exemptions.iter().enumerate() {
            let (_, _, may_be_used) = entries.entry(entry.to_string()).or_insert((index, entry, false));
            *may_be_used |= used.as_ref().is_none_or(|used| used.contains(&index))
                || ["users", "groups"].iter().any(|key| !entry[key].is_null());
        }
    }
    let mut entries = Vec::from_iter(entries.into_values());
    entries.sort_by_key(|(index, ..)| *index);
    let stale = entries.into_iter().filter_map(|(index, entry, may_be_used)| {
        let expires = entry["expires"].as_str().unwrap_or_default();
        let (state, message) = match Time::try_from(expires.to_owned()).ok().map(|expiry| expiry.end - now) {
            Some(..=0) => ("expired", format!("expired on {expires}")),
            _ if !may_be_used => ("unused", "matches nothing".to_owned()),
            Some(..=EXPIRY_WARNING_SECONDS) => ("expiring", format!("expires on {expires}")),
            _ => return None,
        };
        let name = entry["name"].as_str().map_or_else(|| format!("exemptions[{index}]"), str::to_owned);
        Some(StaleExemption { name, state, message })
    });
    Ok(stale.collect())
}
