//! Valid settings that need no lookup.

use proptest::bool::weighted;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use super::generate_fields;
use crate::fixtures::objects::{JsonEdit, build_all_rules_settings};

/// One `fields` entry for each scope, condition, operator and write.
fn list_field_entries() -> Vec<Value> {
    serde_saphyr::from_str(include_str!("field_entries.yaml")).unwrap()
}

/// Generates settings without exemptions and without `action: warn`.
pub fn generate_strict_settings() -> BoxedStrategy<Value> {
    let rules = build_all_rules_settings()
        .with("/finalizers/ensure/0/kinds", json!(["Pod", "Deployment.apps"]))
        .with("/images/deny/-", "*/miner:*")
        .with("/fields/0/required", true);
    let choices = rules.as_object().unwrap().iter().map(|(key, rule)| (key.clone(), json!([rule]))).collect();
    let entries = subsequence(list_field_entries(), 0..=3).prop_shuffle();
    (generate_fields(0.5, choices), entries, option::weighted(0.33, 0..=37), weighted(0.17))
        .prop_map(|(settings, entries, minor_version, is_validate_mode)| {
            let mut settings = entries.into_iter().fold(settings, |settings, entry| settings.with("/fields/-", entry));
            if let Some(minor_version) = minor_version {
                settings["podSecurity"]["version"] = json!(format!("v1.{minor_version}"));
            }
            if is_validate_mode { settings.with("/mode", "validate") } else { settings }
        })
        .boxed()
}

pub fn generate_settings() -> BoxedStrategy<Value> {
    let exempt_rule = select(vec!["podDefaults", "podSecurity", "podSecurity/privileged", "alwaysPullImages"]);
    (generate_strict_settings(), option::weighted(0.33, exempt_rule), any::<bool>())
        .prop_map(|(mut settings, exempt_rule, only_warns)| {
            if let Some(rule) = exempt_rule {
                settings["exemptions"] = json!([{"images": ["registry.example.com/agent:*"], "rules": [rule]}]);
            }
            if only_warns { settings.with("/podSecurity/action", "warn") } else { settings }
        })
        .boxed()
}
