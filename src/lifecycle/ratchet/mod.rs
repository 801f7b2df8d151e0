//! Ratcheting: an object keeps the violations that it has, and cannot gain one.
//!
//! With `existingWorkloads`, a replacement pod keeps the violations of its owner's stored template. That is safe only if
//! no template is stored unvalidated, and if a superseded revision cannot run again. docs/lifecycle.md has the argument.

mod changed_containers;
mod item_narrowing;
mod item_paths;
mod replacement;
mod revision;
mod stored_object;
mod template_diff;
mod templates;
mod violation_matching;
mod warnings;
mod workload_age;

pub use revision::{may_be_revision, needs_revision_check};
pub use warnings::warn_about_denied_pods;
pub use workload_age::skips_defaults;

use super::Evaluation;
use crate::exemptions::ObjectExemptions;
use crate::json::Json;
use crate::model::{LookupCache, Phase, Violation};
use crate::rules::ValidatedObject;
use crate::settings::existing_workloads::ExistingWorkloads;

pub struct RatchetedViolations {
    pub violations: Vec<Violation>,
    pub warnings: Vec<String>,
}

/// Applies the exemptions and ratcheting to the violations of `object`, and drops the lookups that they make unnecessary.
pub fn ratchet_violations<'a>(
    evaluation: &Evaluation<'a>,
    object: &Json<'a>,
    validated: ValidatedObject<'_, 'a>,
    exemptions: &ObjectExemptions,
    lookups: &mut LookupCache,
) -> RatchetedViolations {
    let mut violations = stored_object::ratchet_update(evaluation, object, validated, exemptions, lookups);
    let mut warnings = Vec::new();
    if let Some(workloads) = WorkloadRatchet::new(evaluation) {
        if evaluation.checks_revision {
            workloads.add_revision_violations(object, &mut violations, lookups);
        } else if evaluation.phase == Phase::New {
            warnings.extend(workloads.ratchet_new_object(object, &mut violations, lookups));
        }
        warnings.extend(workloads.warn_about_partition(object));
    }
    RatchetedViolations { violations, warnings }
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
}
