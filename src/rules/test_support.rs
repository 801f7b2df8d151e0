//! Runs one rule on a new object, without the pipeline.

use super::{RuleConfiguration, RuleSet};
use crate::exemptions::ObjectExemptions;
use crate::json::Json;
use crate::kubernetes::Kind;
use crate::patching::{PatchBuilder, WritePolicy};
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
    let mut rules = RuleSet::new(configuration, kind);
    rules.retain_rules(|control_id, _| control_id.rule.as_str() == rule_id);
    let (mut object, mut patch) = (Json::Raw(object_text), PatchBuilder::new(&write_policy, &exemptions));
    rules.parse_object(&mut object).unwrap();
    let violations = rules.validate_object(&object, &Json::Null, &exemptions).violations;
    rules.mutate_object(&mut object, &Json::Null, &mut patch).unwrap();
    let paths = patch.record.applied_edits.iter().map(|edit| &edit.path);
    RuleResult {
        violations: violations.iter().map(|violation| format!("{} {}", violation.control_id, violation.path)).collect(),
        edits: paths.map(|path| format!("{path}={}", object.get_path(path.iter_segments()).to_json_string())).collect(),
    }
}
