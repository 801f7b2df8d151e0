//! `fields`: checks and writes on paths in any kind.

mod evaluator;
mod exists_in;
mod fingerprint;
mod groups;
mod immutable;
mod mutation;
mod operands;
mod operators;
mod parsing;
mod remediation;
mod roots;

use super::{AgeLimit, Rule, RuleInput, RuleRequirements, RuleTarget, ScaleSupport};
use crate::json::{Json, ParseError};
use crate::kubernetes::{FieldPath, Kind, RequestTarget};
use crate::model::{ControlId, LookupCache, Violation};
use crate::patching::PatchBuilder;
use crate::settings::RuleSettings;
use crate::settings::fields::{FieldRule, FieldRules};
use evaluator::{CheckMode, EntryEvaluator};

impl Rule for FieldRule {
    fn get_id(&self) -> ControlId {
        FieldRules::ID.with_control(self.name.clone())
    }

    fn get_requirements(&self) -> RuleRequirements {
        let scale_support = match self.reads_replicas() {
            false => ScaleSupport::None,
            true if self.reads_only_scale_fields() => ScaleSupport::Replicas,
            true => ScaleSupport::Workload(self.action),
        };
        RuleRequirements {
            target: if self.each.is_some() { RuleTarget::Pod } else { RuleTarget::Object },
            scale_support,
            reads_namespace: false,
            reads_server_defaults: self.each.is_some(),
            compares_old_template: self.each.is_some() && self.check.immutable,
            depends_on_other_edits: self.iter_writes().next().is_some(),
            age_limit: self.created_after.as_ref().map_or(AgeLimit::None, |time| AgeLimit::WritesFrom(time.start)),
        }
    }

    fn applies_to(&self, kind: &Kind) -> bool {
        self.applies_to_kind(kind)
    }

    fn parse_untyped_fields(&self, kind: &Kind, object: &mut Json) -> Result<(), ParseError> {
        parsing::parse_read_fields(self, kind, object)
    }

    fn mutate<'a>(&'a self, input: &RuleInput, patch: &mut PatchBuilder<'_, 'a>) {
        mutation::propose_writes(self, input, patch);
    }

    fn validate(&self, input: &RuleInput, violations: &mut Vec<Violation>) {
        let first_index = violations.len();
        let mut evaluator = EntryEvaluator::new(self, input, violations);
        evaluator.visit_applicable_roots(&mut |evaluator, root| {
            evaluator.evaluate_check(&self.check, root, CheckMode::Report);
        });
        for violation in evaluator.violations.iter_mut().skip(first_index).filter(|_| !self.message.is_empty()) {
            violation.set_message(&self.message);
        }
        evaluator.report_errors();
        for violation in violations.iter_mut().skip(first_index) {
            let read_paths = violation.ratchet_key.iter().flat_map(|key| &key.read_paths);
            let is_in_baseline_field = || read_paths.chain([&violation.path]).any(FieldPath::is_in_baseline_field);
            violation.is_host_access = self.host_access.unwrap_or_else(is_in_baseline_field);
        }
    }

    fn resolve_lookup(&self, violation: &mut Violation, target: &RequestTarget, lookups: &mut LookupCache) -> bool {
        let source = self.check.exists_in.as_deref();
        source.is_none_or(|source| exists_in::resolve_lookup(source, violation, target, lookups))
    }
}
