//! Runs the checks of the rules on the mutated object.

use std::borrow::Cow;

use super::mutate::MutatedObject;
use crate::lifecycle::{Evaluation, EvaluationMode};
use crate::rules::ValidatedObject;

pub fn list_violations<'o, 'a>(
    evaluation: &Evaluation<'a>,
    mutated: &'o MutatedObject<'a>,
    mode: EvaluationMode,
) -> ValidatedObject<'o, 'a> {
    let object = &mutated.effective.object;
    let mut validated = match mode {
        EvaluationMode::Validate => evaluation.validate_object(object, &evaluation.old_object, &mutated.exemptions),
        EvaluationMode::Mutate => ValidatedObject { object: Cow::Borrowed(object), violations: Vec::new() },
    };
    validated.violations.extend(mutated.effective.lookup_failures.iter().cloned());
    validated
}
