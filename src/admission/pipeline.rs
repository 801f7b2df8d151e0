//! The order of evaluation: one classification, and then the stages.

use super::stages::{lookup, mutate, ratchet, report, validate};
use super::{Decision, DecisionContext, Patch};
use crate::json::{ParseError, ParseErrorKind, take_unparsed_read};
use crate::kubernetes::Request;
use crate::lifecycle::{Classification, Evaluation, EvaluationMode, EvaluationPlan, classify_request};
use crate::model::{LookupCache, LookupProvider, Offline, Phase, SkipReason};
use crate::settings::{Settings, SettingsSource};

/// The decision that [`validate`](crate::validate) serializes.
pub fn decide<'a>(
    request: Request<'a>,
    settings: &'a Settings,
    lookups: &mut dyn LookupProvider,
) -> Result<Decision<'a>, ParseError> {
    evaluate_request(request, settings, EvaluationMode::Validate, lookups)
}

/// The decision that [`mutate`](crate::mutate) serializes: defaults, without validation or lookups.
pub fn apply_defaults<'a>(request: Request<'a>, settings: &'a Settings) -> Result<Decision<'a>, ParseError> {
    evaluate_request(request, settings, EvaluationMode::Mutate, &mut Offline)
}

pub fn evaluate_request<'a>(
    mut request: Request<'a>,
    source: &'a dyn SettingsSource,
    mode: EvaluationMode,
    provider: &mut dyn LookupProvider,
) -> Result<Decision<'a>, ParseError> {
    let lookups = &mut LookupCache::new(provider);
    take_unparsed_read();
    let decision = match classify_request(&mut request, source, mode, lookups)? {
        Classification::Skipped(reason) => Decision::Skipped(reason),
        Classification::ReencodedCleanup(object) => Decision::new(
            Phase::Live,
            Vec::new(),
            Some(Patch { object, edits: Vec::new() }),
            DecisionContext::default(),
        ),
        Classification::Gated => Decision::Gated,
        Classification::Exempt(exemption) => Decision::Exempt(DecisionContext::from_exemption(exemption)),
        Classification::UnreadableNamespace { settings, cause } => {
            report::deny_unreadable_namespace(request, settings, &cause)
        }
        Classification::Evaluate(plan) => run_stages(request, *plan, source, mode, lookups)?,
    };
    if take_unparsed_read() {
        return Err(ParseError::new(ParseErrorKind::Internal, "the policy read a field that it had not parsed"));
    }
    Ok(decision)
}

fn run_stages<'a>(
    request: Request<'a>,
    mut plan: EvaluationPlan<'a>,
    source: &dyn SettingsSource,
    mode: EvaluationMode,
    lookups: &mut LookupCache,
) -> Result<Decision<'a>, ParseError> {
    let full_exemption = plan.full_exemption.take();
    let Some((evaluation, effective)) = Evaluation::new(request, plan, mode, lookups)? else {
        return Ok(Decision::Skipped(SkipReason::Operation));
    };
    if let Some(exemption) = full_exemption {
        return Ok(report::accept_exempt_template(&evaluation, &effective.object, exemption, lookups));
    }
    let mut mutated = mutate::write_defaults(&evaluation, effective, lookups)?;
    let validated = validate::list_violations(&evaluation, &mutated.effective, &mut mutated.exemptions, mode, lookups);
    let ratcheted = ratchet::assign_dispositions(&evaluation, &mutated, validated, mode, lookups);
    let resolved = lookup::resolve_values(&evaluation, ratcheted, lookups);
    Ok(report::build_decision(&evaluation, mutated, resolved, source, lookups))
}
