//! The order of evaluation: skip checks, then exemptions, defaults, validation, ratcheting and lookups.

use super::evaluation::Evaluation;
use super::namespace_scope::{NamespaceScope, deny_unreadable_namespace};
use super::reencoded_cleanup::ReencodedUpdate;
use super::skip::{find_rule_skip, is_template_copy, needs_revision_check};
use super::{Decision, DecisionContext};
use crate::exemptions::RequestExemptions;
use crate::json::{Json, ParseError, ParseErrorKind};
use crate::kubernetes::{Operation, Request, UserInfo, WorkloadController};
use crate::lifecycle::{self, Phase};
use crate::model::{LookupCache, LookupProvider, Offline, RequestNamespace, SkipReason};
use crate::settings::{Mode, Settings, SettingsError, SettingsSource};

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

#[derive(Clone, Copy, PartialEq)]
pub enum EvaluationMode {
    Validate,
    Mutate,
}

/// The settings are not loaded for cleanup, so that even invalid settings cannot block a deletion.
pub fn evaluate_request<'a>(
    mut request: Request<'a>,
    source: &'a dyn SettingsSource,
    mode: EvaluationMode,
    lookups: &mut dyn LookupProvider,
) -> Result<Decision<'a>, ParseError> {
    let mut reencoded_object = None;
    let namespace = RequestNamespace::new(&request);
    let load_settings = || source.load_for_namespace(namespace.name.as_deref()).map_err(convert_settings_error);
    if let Operation::Update { object, old_object } = &mut request.operation {
        if lifecycle::is_cleanup(&request.target, object, old_object) {
            return Ok(Decision::Skipped(SkipReason::Cleanup));
        }
        if let Some(restored) = lifecycle::restore_stored_encoding(&request.target.kind, object, old_object) {
            let sent = reencoded_object.insert(std::mem::replace(object, restored));
            if lifecycle::is_cleanup(&request.target, object, old_object) {
                let is_live = !old_object.get_dotted("metadata.deletionTimestamp").is_set();
                let update = ReencodedUpdate { sent, restored: object, old_object };
                return Ok(match is_live.then(load_settings) {
                    Some(Ok(settings)) => update.decide_cleanup(&request.target, &namespace, settings),
                    _ => Decision::Skipped(SkipReason::Cleanup),
                });
            }
        }
    }
    let settings = load_settings()?;
    match (settings.mode, mode) {
        (Mode::Gate, EvaluationMode::Validate) => {
            Ok(lifecycle::evaluate_gate(&mut request, &settings.gate.pass).map_or(Decision::Gated, Decision::Skipped))
        }
        (Mode::Gate, EvaluationMode::Mutate) => Ok(Decision::Skipped(SkipReason::NoRule)),
        (Mode::Enforce | Mode::Validate | Mode::Trial, _) => {
            let lookups = &mut LookupCache::new(lookups);
            let decision = match NamespaceScope::new(&request, namespace, settings, lookups) {
                Ok(scope) => evaluate_rules(request, reencoded_object, scope, source, mode, lookups)?,
                Err(reason) => Decision::Skipped(reason),
            };
            Ok(if settings.mode == Mode::Trial { decision.into_trial() } else { decision })
        }
    }
}

fn convert_settings_error(error: SettingsError) -> ParseError {
    ParseError::new(ParseErrorKind::InvalidValue, error.to_string()).prepend_key("settings")
}

/// Applies the skip checks and full exemptions, and reads the Namespace only if neither decides the request.
fn evaluate_rules<'a>(
    request: Request<'a>,
    reencoded_object: Option<Json<'a>>,
    mut scope: NamespaceScope<'a>,
    source: &dyn SettingsSource,
    mode: EvaluationMode,
    lookups: &mut LookupCache,
) -> Result<Decision<'a>, ParseError> {
    let settings = scope.rules.configuration.settings;
    // A template that only its user's exemption admits can need a warning about its pods.
    let may_need_warning = |scope: &NamespaceScope| {
        mode == EvaluationMode::Validate
            && scope.exemptions.depends_on_user()
            && WorkloadController::find(&request.target.kind).is_some()
    };
    let early_skip = scope.find_skip_for_all_profiles(&request);
    let needs_rules =
        early_skip.is_none() && (scope.exemptions.find_full_exemption().is_none() || may_need_warning(&scope));
    let resolution = if needs_rules { scope.resolve_namespace(&request, lookups) } else { Ok(()) };
    // A full exemption holds even while the Namespace cannot be read.
    match (scope.exemptions.find_full_exemption(), resolution) {
        (Some(_), Ok(())) if needs_rules && may_need_warning(&scope) => {}
        (Some(exemption), _) => return Ok(Decision::Exempt(DecisionContext::from_exemption(exemption))),
        (None, Err(_)) if mode == EvaluationMode::Mutate => return Ok(Decision::Skipped(SkipReason::NoRule)),
        (None, Err(cause)) => return Ok(deny_unreadable_namespace(request, settings, &cause)),
        (None, Ok(())) => {
            let has_target = |target| scope.rules.has_target(target);
            if let Some(reason) = early_skip.or_else(|| find_rule_skip(&request, settings, &has_target)) {
                return Ok(Decision::Skipped(reason));
            }
        }
    }
    run_evaluation(request, reencoded_object, scope, source, mode, lookups)
}

fn run_evaluation<'a>(
    mut request: Request<'a>,
    reencoded_object: Option<Json<'a>>,
    NamespaceScope { namespace, mut rules, exemptions }: NamespaceScope<'a>,
    source: &dyn SettingsSource,
    mode: EvaluationMode,
    lookups: &mut LookupCache,
) -> Result<Decision<'a>, ParseError> {
    let settings = rules.configuration.settings;
    request.operation.parse_objects(&|object| rules.parse_object(object))?;
    let Some(phase) = Phase::from_operation(&request.target.kind, &request.operation) else {
        return Ok(Decision::Skipped(SkipReason::Operation));
    };
    let (is_template_copy, checks_revision) = (is_template_copy(&request), needs_revision_check(&request, settings));
    let Request { target, user, operation } = request;
    let (object, old_object) = match operation {
        Operation::Create(object) | Operation::Audit(object) | Operation::UpdateWithoutOldObject(object) => {
            (Some(object), Json::Null)
        }
        Operation::Update { object, old_object } => (Some(object), old_object),
        // A repeated DELETE does not change a terminating object.
        Operation::Delete { old_object } if phase != Phase::Terminating && mode == EvaluationMode::Validate => {
            (None, old_object)
        }
        Operation::Delete { .. } | Operation::Connect => return Ok(Decision::Skipped(SkipReason::Operation)),
    };
    // The pods of a workload come from its controller, so an exemption for the requesting user does not cover them.
    let workload_controller = WorkloadController::find(&target.kind).filter(|_| exemptions.depends_on_user());
    let pod_exemptions = workload_controller.map(|controller| {
        RequestExemptions::new(
            settings,
            &namespace,
            &UserInfo::from_controller(controller.get_pod_controller()),
            lookups,
        )
    });
    let profile = rules.configuration.profile.map(|profile| profile.name.clone());
    let context = DecisionContext { profile, help_text: settings.help_text.clone(), ..DecisionContext::default() };
    let scaled_workload = (rules.reads_scaled_workload()
        && mode == EvaluationMode::Validate
        && exemptions.find_full_exemption().is_none())
    .then(|| lifecycle::fetch_scaled_workload(&target, &old_object, lookups));
    let lookup_failures = match &scaled_workload {
        Some(Err(cause)) => rules.remove_workload_rules(cause),
        _ => Vec::new(),
    };
    let evaluation = Evaluation {
        lookup_failures,
        settings,
        source,
        rules,
        namespace: &namespace,
        target: &target,
        user: &user,
        exemptions: &exemptions,
        pod_exemptions: pod_exemptions.as_ref().unwrap_or(&exemptions),
        phase,
        old_object: &old_object,
        is_template_copy,
        checks_revision,
        skips_defaults: false,
    };
    match (object, exemptions.find_full_exemption()) {
        (object, Some(exemption)) => {
            let mut context = DecisionContext::from_exemption(exemption);
            context.warnings.extend(object.and_then(|object| evaluation.warn_about_exempt_template(&object, lookups)));
            Ok(Decision::Exempt(context))
        }
        (Some(object), None) => match scaled_workload {
            Some(Ok(workload)) => evaluation.evaluate_scaled_workload(&object, workload.parse(), context, lookups),
            _ => evaluation.evaluate_object(object, reencoded_object, mode, context, lookups),
        },
        (None, None) => Ok(evaluation.evaluate_deletion(context, lookups)),
    }
}
