//! Runs the checks of the rules on the mutated object.

use std::borrow::Cow;

use crate::exemptions::ObjectExemptions;
use crate::lifecycle::{EffectiveObject, Evaluation, EvaluationMode};
use crate::model::LookupCache;
use crate::rules::ValidatedObject;

/// If the object has a violation, `exemptions` gains the entries of `exemptionsFrom`.
pub fn list_violations<'o, 'e, 'a>(
    evaluation: &'e Evaluation<'a>,
    effective: &'o EffectiveObject<'a>,
    exemptions: &mut ObjectExemptions<'e>,
    mode: EvaluationMode,
    lookups: &mut LookupCache,
) -> ValidatedObject<'o, 'a> {
    let object = &effective.object;
    if mode == EvaluationMode::Mutate {
        return ValidatedObject { object: Cow::Borrowed(object), violations: Vec::new() };
    }
    let mut validated = evaluation.validate_object(object, &evaluation.old_object, exemptions);
    validated.violations.extend(effective.lookup_failures.iter().cloned());
    evaluation.load_delegated_exemptions(object, &validated, exemptions, lookups);
    validated
}
