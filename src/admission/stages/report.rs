//! Explains the violations, hides credentials, and builds the decision.

use super::mutate::MutatedObject;
use crate::admission::redaction::redact_violations;
use crate::admission::{Decision, DecisionContext, Patch};
use crate::exemptions::{UsedExemption, explain_near_misses};
use crate::json::Json;
use crate::kubernetes::{FieldPath, PathScope, Request};
use crate::lifecycle::{Evaluation, RatchetedViolations, warn_about_denied_pods};
use crate::model::{Action, Disposition, LookupCache, Phase, RuleId, ViolationCollector};
use crate::settings::{Mode, Settings, SettingsSource};

pub fn build_decision<'a>(
    evaluation: &Evaluation<'a>,
    mutated: MutatedObject<'_, 'a>,
    resolved: RatchetedViolations,
    source: &dyn SettingsSource,
    lookups: &mut LookupCache,
) -> Decision<'a> {
    let Evaluation { settings, target, namespace, user, .. } = evaluation;
    let MutatedObject { effective, exemptions, record, restores_encoding } = mutated;
    let (object, mut violations) = (effective.object, resolved.violations);
    let mut context = DecisionContext {
        profile: evaluation.rules.configuration.profile.map(|profile| profile.name.clone()),
        help_text: settings.help_text.clone(),
        warnings: [record.warnings, resolved.warnings].concat(),
        omitted_edits: record.omitted_edits,
        ..DecisionContext::default()
    };
    explain_near_misses(
        source,
        (namespace, user, &evaluation.exemptions),
        (&target.kind, &object),
        &mut violations,
        lookups,
    );
    context.describe_object(&target.kind, &object, &mut violations);
    if !violations.is_empty() && violations.iter().all(|violation| violation.disposition != Disposition::Denied) {
        context.warnings.extend(warn_about_denied_pods(evaluation, &object, lookups));
    }
    redact_violations(&target.kind, &mut violations);
    if let Some(cause) = evaluation.exemption_failure.get() {
        let note = format!("some exemptions were not applied: {cause}");
        match violations
            .iter_mut()
            .filter(|violation| violation.disposition == Disposition::Denied)
            .min_by_key(|violation| violation.to_string())
        {
            Some(violation) => violation.append_note(&note),
            None => context.warnings.push(note),
        }
    }
    violations.extend(record.violations);
    context.set_exemptions(exemptions.list_used_exemptions());
    let edits = record.applied_edits;
    let patch = (!edits.is_empty() || restores_encoding)
        .then(|| Patch { object: effective.writable_parts.into_patched_object(object), edits });
    apply_mode(settings, Decision::new(evaluation.phase, violations, patch, context))
}

/// For a template whose user is exempt from every rule.
pub fn accept_exempt_template<'a>(
    evaluation: &Evaluation,
    object: &Json,
    exemption: UsedExemption,
    lookups: &mut LookupCache,
) -> Decision<'a> {
    let mut context = DecisionContext::from_exemption(exemption);
    context.warnings.extend(warn_about_denied_pods(evaluation, object, lookups));
    Decision::Exempt(context)
}

pub fn deny_unreadable_namespace<'a>(request: Request, settings: &Settings, cause: &str) -> Decision<'a> {
    let mut violations = Vec::new();
    ViolationCollector::new(RuleId("namespace").without_control(), Action::Deny, &mut violations)
        .add_pending_lookup(
            FieldPath::new(PathScope::Object, "metadata.namespace"),
            request.target.namespace.to_string(),
        )
        .mark_lookup_failed(&format!("cannot read the Namespace: {cause}"));
    let context = DecisionContext { help_text: settings.help_text.clone(), ..DecisionContext::default() };
    apply_mode(settings, Decision::new(request.into_phase().unwrap_or(Phase::Unknown), violations, None, context))
}

fn apply_mode<'a>(settings: &Settings, decision: Decision<'a>) -> Decision<'a> {
    if settings.mode == Mode::Trial { decision.into_trial() } else { decision }
}
