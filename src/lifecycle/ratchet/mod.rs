//! Ratcheting: an object keeps the violations that it has, and cannot gain one.
//!
//! With `existingWorkloads`, a replacement pod keeps the violations of its owner's stored template. That is safe only if
//! no template is stored unvalidated, and if a superseded revision cannot run again. docs/lifecycle.md has the argument.

mod adoption;
mod changed_containers;
mod effective_values;
mod item_narrowing;
mod item_paths;
mod maintainers;
mod permitted_change;
mod replacement;
mod revision;
mod stateful_set;
mod stored_object;
mod template_diff;
mod templates;
mod violation_matching;
mod warnings;
mod workload_update;

pub use revision::{may_be_revision, needs_revision_check};
pub use stored_object::is_fully_ratcheted;
pub use warnings::warn_about_denied_pods;

use super::Evaluation;
use crate::exemptions::ObjectExemptions;
use crate::json::Json;
use crate::kubernetes::{FieldPath, PathScope};
use crate::model::{Action, Disposition, LookupCache, Phase, Violation};
use crate::rules::ValidatedObject;
use crate::settings::RuleSettings;
use crate::settings::existing_workloads::ExistingWorkloads;
use crate::text::join_with_limit;

pub struct RatchetedViolations {
    pub violations: Vec<Violation>,
    pub warnings: Vec<String>,
}

/// Applies the exemptions and ratcheting to the violations of `object`, and drops the lookups that they make unnecessary.
pub fn ratchet_violations<'a>(
    evaluation: &Evaluation<'a>,
    object: &Json<'a>,
    mut validated: ValidatedObject<'_, 'a>,
    exemptions: &ObjectExemptions,
    lookups: &mut LookupCache,
) -> RatchetedViolations {
    stored_object::ratchet_update(evaluation, object, &mut validated, exemptions, lookups);
    let mut warnings = Vec::new();
    if let Some(workloads) = WorkloadRatchet::new(evaluation) {
        if evaluation.phase == Phase::New {
            warnings.extend(workloads.ratchet_new_object(object, &mut validated, lookups));
        }
        workloads.add_revision_violations(object, &mut validated.violations, lookups);
        workloads.resolve_maintainer_changes(&mut validated.violations, lookups);
        warnings.extend(workloads.mark_overdue_violations(object, &mut validated.violations));
    }
    RatchetedViolations { violations: validated.violations, warnings }
}

/// An evaluation to which `existingWorkloads` applies.
#[derive(Clone, Copy)]
struct WorkloadRatchet<'w, 'a> {
    evaluation: &'w Evaluation<'a>,
    settings: &'w ExistingWorkloads,
}

impl<'w, 'a> WorkloadRatchet<'w, 'a> {
    fn new(evaluation: &'w Evaluation<'a>) -> Option<Self> {
        evaluation.workloads.map(|settings| WorkloadRatchet { evaluation, settings })
    }

    /// The entries that would cover the violations of `object`, if they had not expired.
    fn match_expired_exemptions(self, object: &Json) -> ObjectExemptions<'w> {
        self.evaluation.exemptions.match_expired(&self.evaluation.target.kind, object)
    }

    /// Returns a warning if a ratcheted violation is overdue.
    fn mark_overdue_violations(self, object: &Json, violations: &mut [Violation]) -> Option<String> {
        let is_ratcheted = |violation: &&mut Violation| violation.disposition == Disposition::Ratcheted;
        let mut ratcheted = violations.iter_mut().filter(is_ratcheted).peekable();
        let expired = ratcheted.peek().map(|_| self.match_expired_exemptions(object))?;
        let mut controls = Vec::new();
        for violation in ratcheted.filter(|violation| expired.covers_violation(violation, violation.path.scope)) {
            violation.is_overdue = true;
            controls.extend((!controls.contains(&violation.control_id)).then(|| violation.control_id.clone()));
        }
        let list = join_with_limit(controls.iter(), ", ", 120);
        (!controls.is_empty())
            .then(|| format!("overdue: the exemption has expired, so the next change of the template must fix {list}"))
    }
}

/// A denial by `existingWorkloads` itself, for the field at `path` of the object.
fn build_denial(path: &'static str, value: &str, remediation: String) -> Violation {
    let path = FieldPath::new(PathScope::Object, path);
    Violation::new(
        ExistingWorkloads::ID.without_control(),
        Action::Deny,
        path,
        Some(value.to_owned()),
        remediation.into(),
    )
}
