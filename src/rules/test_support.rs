//! Runs one rule on a new object, without the pipeline.

use super::{RuleConfiguration, RuleInput, list_enabled_rules};
use crate::exemptions::ObjectExemptions;
use crate::json::Json;
use crate::kubernetes::{Kind, views};
use crate::lifecycle::{PatchBuilder, WritePolicy};
use crate::settings::Settings;

pub struct RuleResult {
    /// Each as `rule/control path`, found before the edits.
    pub violations: Vec<String>,
    /// Each as `path=value`.
    pub edits: Vec<String>,
}

/// `rule_settings` is the JSON value of the settings key `rule_id`, and `kind_name` is a core kind.
pub fn run_rule(rule_id: &str, rule_settings: &str, kind_name: &str, object_text: &str) -> RuleResult {
    let settings = Settings::parse(&format!(r#"{{"{rule_id}": {rule_settings}}}"#)).unwrap();
    let configuration = RuleConfiguration { settings: &settings, profile: None, namespace: None };
    let (kind, exemptions) = (Kind::new("", kind_name), ObjectExemptions::default());
    let write_policy = WritePolicy::Create { is_controller_owned: false };
    let (mut violations, mut patch) = (Vec::new(), PatchBuilder::new(&write_policy, &exemptions));
    let mut object = Json::parse_text(object_text, views::get_schema(&kind)).unwrap();

    let mut rules = list_enabled_rules(&configuration, &kind);
    rules.retain(|rule| rule.get_id().rule.as_str() == rule_id);
    for rule in rules {
        rule.parse_untyped_fields(&kind, &mut object).unwrap();
        let input = RuleInput::new(&kind, [&object, &Json::Null], &exemptions, &configuration);
        rule.validate(&input, &mut violations);
        rule.mutate(&input, &mut patch);
        drop(input);
        patch.apply_edits(&kind, &mut object);
    }
    let paths = patch.applied_edits.iter().map(|edit| &edit.path);
    RuleResult {
        violations: violations
            .iter()
            .map(|violation| format!("{} {}", violation.control_id, violation.place))
            .collect(),
        edits: paths.map(|path| format!("{path}={}", object.get_path(path.iter_segments()).to_json_string())).collect(),
    }
}
