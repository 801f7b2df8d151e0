//! Looks up the values that are new, and neither exempt nor denied already.

use crate::lifecycle::{Evaluation, RatchetedViolations};
use crate::model::LookupCache;

pub fn resolve_values(
    evaluation: &Evaluation,
    mut ratcheted: RatchetedViolations,
    lookups: &mut LookupCache,
) -> RatchetedViolations {
    evaluation.rules.resolve_lookups(&mut ratcheted.violations, &evaluation.target, lookups);
    ratcheted
}
