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
#[cfg(test)]
mod test_support;

pub use input::{RuleConfiguration, RuleInput};
pub use registry::list_enabled_rules;

use crate::json::{Json, ParseError};
use crate::kubernetes::{Kind, RequestTarget};
use crate::lifecycle::PatchBuilder;
use crate::model::{Action, ControlId, LookupCache, Violation};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleTarget {
    /// Pods and pod templates. A template is never patched: the rule mutates and validates a copy of it.
    Pod,
    /// The object of a CREATE or UPDATE.
    Object,
    /// The stored object of a DELETE.
    Deletion,
}

/// What a rule needs to validate the `scale` subresource of the kinds that it applies to.
#[derive(Clone, Copy, PartialEq)]
pub enum ScaleSupport {
    /// The number of replicas does not affect the rule.
    None,
    Replicas,
    /// A lookup of the workload. If that fails, the request has a violation with this action.
    Workload(Action),
}

/// Implemented by the settings type of each rule. Each `fields` entry is one instance.
pub trait Rule {
    /// The rule, or the one control that this instance implements.
    fn get_id(&self) -> ControlId;

    fn get_target(&self) -> RuleTarget {
        RuleTarget::Pod
    }

    fn applies_to(&self, kind: &Kind) -> bool {
        kind.get_pod_template_path().is_some()
    }

    fn get_scale_support(&self) -> ScaleSupport {
        ScaleSupport::None
    }

    /// Whether the rule can read a field that the API server or a controller adds to a pod, and not to its template.
    fn reads_server_defaults(&self) -> bool {
        false
    }

    /// Whether the rule compares a template with the stored one, which then needs the same defaults.
    fn compares_old_template(&self) -> bool {
        false
    }

    /// Whether the rule needs `RuleInput::namespace`, which costs a lookup.
    fn reads_namespace(&self) -> bool {
        false
    }

    /// Parses the fields that the rule reads without a view.
    fn parse_untyped_fields(&self, _kind: &Kind, _object: &mut Json) -> Result<(), ParseError> {
        Ok(())
    }

    /// Whether other edits can give the rule more to write, so that it must run again after them.
    fn depends_on_other_edits(&self) -> bool {
        false
    }

    fn mutate<'a>(&'a self, _input: &RuleInput, _patch: &mut PatchBuilder<'_, 'a>) {}

    fn validate(&self, _input: &RuleInput, _violations: &mut Vec<Violation>) {}

    /// Runs the lookup for a pending violation, after exemptions and ratcheting. Returns whether the violation remains.
    fn resolve_lookup(&self, _violation: &mut Violation, _target: &RequestTarget, _lookups: &mut LookupCache) -> bool {
        true
    }
}
