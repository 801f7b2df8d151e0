//! `serviceAccountToken`: `automountServiceAccountToken` of a ServiceAccount is false unless it is set.

use super::{Rule, RuleInput, RuleRequirements, RuleTarget};
use crate::json::Json;
use crate::kubernetes::{FieldPath, Kind, PathScope};
use crate::model::{ControlId, EditKind, Violation, ViolationCollector};
use crate::patching::PatchBuilder;
use crate::settings::RuleSettings;
use crate::settings::service_account_token::{ServiceAccountToken, TokenMode};

fn find_unset_field(mode: TokenMode, input: &RuleInput) -> Option<FieldPath> {
    let account = input.get_service_account()?;
    let is_selected = mode == TokenMode::ChangeAll || account.get_metadata().get_name().as_str() == "default";
    let is_unset = is_selected && !account.get_automount_token().is_set();
    is_unset.then(|| FieldPath::new(PathScope::Object, "automountServiceAccountToken"))
}

impl Rule for ServiceAccountToken {
    fn get_id(&self) -> ControlId {
        Self::ID.without_control()
    }

    fn get_requirements(&self) -> RuleRequirements {
        RuleRequirements { target: RuleTarget::Object, ..RuleRequirements::default() }
    }

    fn applies_to(&self, kind: &Kind) -> bool {
        self.get_mode() != TokenMode::NoChange && kind.is_core("ServiceAccount")
    }

    fn mutate<'a>(&'a self, input: &RuleInput, patch: &mut PatchBuilder<'_, 'a>) {
        if let Some(path) = find_unset_field(self.get_mode(), input) {
            patch.set_value(&self.get_id(), EditKind::MutableDefault, path, Json::Bool(false));
        }
    }

    fn validate(&self, input: &RuleInput, violations: &mut Vec<Violation>) {
        if let Some(path) = find_unset_field(self.get_mode(), input) {
            let mut collector = ViolationCollector::new(self.get_id(), self.get_action(), violations);
            collector.add_violation(path, None, "set it to false, or to true if its pods call the API");
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::test_support::run_rule;

    #[test]
    fn selects_accounts_by_mode_and_keeps_set_value() {
        for (mode, account, expected_count) in [
            ("change-default", r#"{"metadata": {"name": "default"}}"#, 1),
            ("change-default", r#"{"metadata": {"name": "app"}}"#, 0),
            ("change-all", r#"{"metadata": {"name": "app"}}"#, 1),
            ("change-all", r#"{"automountServiceAccountToken": true}"#, 0),
            ("no-change", r#"{"metadata": {"name": "default"}}"#, 0),
        ] {
            let result = run_rule("serviceAccountToken", &format!("{mode:?}"), "ServiceAccount", account);
            assert_eq!(result.edits, vec!["automountServiceAccountToken=false"; expected_count], "{mode} {account}");
            assert_eq!(result.violations.len(), expected_count, "{mode} {account}");
        }
    }
}
