//! The rules. A rule reports violations and proposes edits. It knows nothing of phases, ratcheting or other rules.

mod always_pull_images;
mod fields;
mod finalizers;
mod images;
mod node_drain;
mod pod_defaults;
mod pod_security;
mod service_account_token;
mod toleration_seconds;

mod input;
mod registry;
mod rule_set;
#[cfg(test)]
mod test_support;

pub use input::{RuleConfiguration, RuleInput};
pub use registry::list_enabled_rules;
pub use rule_set::{RuleSet, ValidatedObject};

use crate::json::{Json, ParseError};
use crate::kubernetes::{Kind, RequestTarget};
use crate::model::{Action, ControlId, LookupCache, Violation};
use crate::patching::PatchBuilder;

/// What the pipeline must do for a rule.
#[derive(Clone, Copy, Default)]
pub struct RuleRequirements {
    pub target: RuleTarget,
    pub scale_support: ScaleSupport,
    /// The rule needs `RuleInput::namespace`, which costs a lookup.
    pub reads_namespace: bool,
    /// It can read a field that the API server or a controller adds to a pod, and not to its template.
    pub reads_server_defaults: bool,
    /// It compares a template with the stored one, which then needs the same defaults.
    pub compares_old_template: bool,
    /// Other edits can give it more to write, so it runs again after them.
    pub depends_on_other_edits: bool,
    pub age_limit: AgeLimit,
}

/// How a rule leaves old objects and workloads unchanged.
#[derive(Clone, Copy, Default)]
pub enum AgeLimit {
    #[default]
    None,
    /// It does not run for those that are older than `existingWorkloads.skipDefaults`.
    SkipDefaults,
    /// It only validates those that are older than this time, in Unix seconds.
    WritesFrom(i64),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RuleTarget {
    /// Pods and pod templates. A template is never patched: the rule mutates and validates a copy of it.
    #[default]
    Pod,
    /// The object of a CREATE or UPDATE.
    Object,
    /// The stored object of a DELETE.
    Deletion,
}

/// What a rule needs to validate the `scale` subresource of the kinds that it applies to.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ScaleSupport {
    /// The number of replicas does not affect the rule.
    #[default]
    None,
    Replicas,
    /// A lookup of the workload. If that fails, the request has a violation with this action.
    Workload(Action),
}

/// Implemented by the settings type of each rule. Each `fields` entry is one instance.
pub trait Rule {
    /// The rule, or the one control that this instance implements.
    fn get_id(&self) -> ControlId;

    fn get_requirements(&self) -> RuleRequirements {
        RuleRequirements::default()
    }

    fn applies_to(&self, kind: &Kind) -> bool {
        kind.get_pod_template_path().is_some()
    }

    /// Parses the fields that the rule reads without a view.
    fn parse_untyped_fields(&self, _kind: &Kind, _object: &mut Json) -> Result<(), ParseError> {
        Ok(())
    }

    fn mutate<'a>(&'a self, _input: &RuleInput, _patch: &mut PatchBuilder<'_, 'a>) {}

    fn validate(&self, _input: &RuleInput, _violations: &mut Vec<Violation>) {}

    /// Runs the lookup for a pending violation, after exemptions and ratcheting. Returns whether the violation remains.
    fn resolve_lookup(&self, _violation: &mut Violation, _target: &RequestTarget, _lookups: &mut LookupCache) -> bool {
        true
    }
}
