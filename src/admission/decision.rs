//! The result of a request, as data.

use super::DecisionContext;
use crate::json::Json;

use crate::model::{AppliedEdit, Disposition, Phase, SkipReason, Violation};

pub enum Decision<'a> {
    /// Accepted unchanged, without running a rule.
    Skipped(SkipReason),
    /// Accepted unchanged, because an exemption covers every rule. It is reported as skipped.
    Exempt(DecisionContext),
    /// `mode: gate` leaves the request to the other members of its group.
    Gated,
    Accepted {
        phase: Phase,
        violations: Vec<Violation>,
        patch: Option<Patch<'a>>,
        context: DecisionContext,
    },
    Denied {
        phase: Phase,
        violations: Vec<Violation>,
        context: DecisionContext,
    },
}

impl<'a> Decision<'a> {
    pub(super) fn new(
        phase: Phase,
        mut violations: Vec<Violation>,
        patch: Option<Patch<'a>>,
        context: DecisionContext,
    ) -> Self {
        violations.sort_unstable_by(|a, b| {
            (a.disposition, &a.control_id, &a.path).cmp(&(b.disposition, &b.control_id, &b.path))
        });
        if violations.first().is_some_and(|first| first.disposition == Disposition::Denied) {
            Decision::Denied { phase, violations, context }
        } else {
            Decision::Accepted { phase, violations, patch, context }
        }
    }

    /// The violations, sorted by disposition, rule and path.
    pub fn list_violations(&self) -> &[Violation] {
        match self {
            Decision::Skipped(_) | Decision::Exempt(_) | Decision::Gated => &[],
            Decision::Accepted { violations, .. } | Decision::Denied { violations, .. } => violations,
        }
    }

    pub fn get_patch(&self) -> Option<&Patch<'a>> {
        match self {
            Decision::Accepted { patch, .. } => patch.as_ref(),
            Decision::Skipped(_) | Decision::Exempt(_) | Decision::Gated | Decision::Denied { .. } => None,
        }
    }

    pub fn get_context(&self) -> Option<&DecisionContext> {
        match self {
            Decision::Exempt(context) | Decision::Accepted { context, .. } | Decision::Denied { context, .. } => {
                Some(context)
            }
            Decision::Skipped(_) | Decision::Gated => None,
        }
    }

    /// The warnings other than warned violations.
    pub fn get_warnings(&self) -> &[String] {
        self.get_context().map_or(&[], |context| &context.warnings)
    }

    pub fn get_skip_reason(&self) -> Option<SkipReason> {
        match self {
            Decision::Skipped(reason) => Some(*reason),
            Decision::Exempt(_) => Some(SkipReason::Exemption),
            Decision::Gated | Decision::Accepted { .. } | Decision::Denied { .. } => None,
        }
    }

    /// The decision of `mode: trial`: each denial becomes a warning, and nothing is patched.
    pub(super) fn into_trial(self) -> Self {
        let (Decision::Accepted { phase, mut violations, mut context, .. }
        | Decision::Denied { phase, mut violations, mut context }) = self
        else {
            return self;
        };
        violations.iter_mut().for_each(Violation::downgrade_to_warning);
        context.warnings.clear();
        Decision::new(phase, violations, None, context)
    }

    pub fn get_phase(&self) -> Option<Phase> {
        match self {
            Decision::Skipped(_) | Decision::Exempt(_) | Decision::Gated => None,
            Decision::Accepted { phase, .. } | Decision::Denied { phase, .. } => Some(*phase),
        }
    }

    /// The value of the `outcome` audit annotation.
    pub fn get_outcome(&self) -> &'static str {
        match self {
            Decision::Skipped(_) | Decision::Exempt(_) => "skipped",
            Decision::Gated => "gated",
            Decision::Accepted { patch: None, .. } => "accepted",
            Decision::Accepted { patch: Some(_), .. } => "patched",
            Decision::Denied { .. } => "denied",
        }
    }
}

/// The object after the edits.
pub struct Patch<'a> {
    pub(super) object: Json<'a>,
    pub edits: Vec<AppliedEdit>,
}

impl Patch<'_> {
    /// The whole patched object.
    pub fn to_json(&self) -> String {
        self.object.to_json_string()
    }
}
