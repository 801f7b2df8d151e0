//! Decides whether the rules evaluate a request. It reads the Namespace only if nothing else decides.

use std::rc::Rc;

use super::cleanup::is_cleanup;
use super::gate::evaluate_gate;
use super::owner::find_sending_controller;
use super::ratchet::needs_revision_check;
use super::reencoding::{adds_violation, restore_stored_encoding};
use super::scope::{RequestScope, list_candidate_rules};
use crate::exemptions::{RequestExemptions, UsedExemption};
use crate::json::{Json, ParseError, ParseErrorKind};
use crate::kubernetes::metadata::{Metadata, is_controller_owned};
use crate::kubernetes::views::View;
use crate::kubernetes::{Operation, Request, WorkloadController};
use crate::model::{LookupCache, RequestNamespace, SkipReason};
use crate::rules::{RuleSet, RuleTarget};
use crate::settings::{Mode, Settings, SettingsSource};
use crate::text::matches_any;

#[derive(Clone, Copy, PartialEq)]
pub enum EvaluationMode {
    Validate,
    /// Only writes defaults, and makes no lookup.
    Mutate,
}

pub enum Classification<'a> {
    /// Accepted unchanged. This includes cleanup.
    Skipped(SkipReason),
    /// Cleanup that is accepted as this object, which has the stored encoding back.
    ReencodedCleanup(Json<'a>),
    Gated,
    Exempt(UsedExemption),
    /// Falling back to the top-level settings would be a bypass.
    UnreadableNamespace {
        settings: &'a Settings,
        cause: Rc<str>,
    },
    Evaluate(Box<EvaluationPlan<'a>>),
}

pub struct EvaluationPlan<'a> {
    pub scope: RequestScope<'a>,
    /// The object as it was sent, if the request's object has had its stored encoding restored.
    pub reencoded_object: Option<Json<'a>>,
    /// `existingWorkloads` must compare this ReplicaSet or Job with its owner, whoever sends it.
    pub checks_revision: bool,
    /// The pod rules ignore the object, because a controller copied its template from a validated workload.
    pub is_template_copy: bool,
    /// It covers the user in full, so the rules only warn about the pods of the template.
    pub full_exemption: Option<UsedExemption>,
}

/// The settings are not loaded for cleanup, so that even invalid settings cannot block a deletion.
pub fn classify_request<'a>(
    request: &mut Request<'a>,
    source: &'a dyn SettingsSource,
    mode: EvaluationMode,
    lookups: &mut LookupCache,
) -> Result<Classification<'a>, ParseError> {
    let mut reencoded_object = None;
    if let Operation::Update { object, old_object } = &mut request.operation {
        if is_cleanup(&request.target, object, old_object) {
            return Ok(Classification::Skipped(SkipReason::Cleanup));
        }
        if let Some(restored) = restore_stored_encoding(&request.target.kind, object, old_object) {
            let sent = reencoded_object.insert(std::mem::replace(object, restored));
            if is_cleanup(&request.target, object, old_object) {
                let restored = find_required_encoding(request, sent, source);
                return Ok(
                    restored.map_or(Classification::Skipped(SkipReason::Cleanup), Classification::ReencodedCleanup)
                );
            }
        }
    }
    let namespace = RequestNamespace::new(request);
    let settings = source
        .load_for_namespace(namespace.name.as_deref())
        .map_err(|error| ParseError::new(ParseErrorKind::InvalidValue, error.to_string()).prepend_key("settings"))?;
    Ok(match (settings.mode, mode) {
        (Mode::Gate, EvaluationMode::Validate) => {
            evaluate_gate(request, &settings.gate.pass).map_or(Classification::Gated, Classification::Skipped)
        }
        (Mode::Gate, EvaluationMode::Mutate) => Classification::Skipped(SkipReason::NoRule),
        (Mode::Enforce | Mode::Validate | Mode::Trial, _) => {
            Classifier::new(request, settings, mode).classify_by_rules(namespace, reencoded_object, lookups)
        }
    })
}

/// The restored object of re-encoded cleanup, if storing `sent` would add a violation. It runs no mutation and makes no
/// lookup, so every profile that can match counts.
fn find_required_encoding<'a>(
    request: &Request<'a>,
    sent: &Json<'a>,
    source: &'a dyn SettingsSource,
) -> Option<Json<'a>> {
    let Operation::Update { object, old_object } = &request.operation else { return None };
    let namespace = RequestNamespace::new(request);
    let may_patch =
        request.target.subresource.is_empty() && !View::<Metadata>::from_object(old_object).is_terminating();
    let settings = may_patch.then(|| source.load_for_namespace(namespace.name.as_deref()))?.ok()?;
    let is_required = settings.mode == Mode::Enforce
        && !is_exempt_namespace(settings, &namespace)
        && list_candidate_rules(request, &namespace, settings)
            .iter()
            .any(|rules| adds_violation(rules, sent, object, old_object));
    is_required.then(|| object.clone())
}

fn is_exempt_namespace(settings: &Settings, namespace: &RequestNamespace) -> bool {
    namespace.name.as_deref().is_some_and(|name| matches_any(&settings.exempt_namespaces, name))
}

struct Classifier<'c, 'a> {
    request: &'c Request<'a>,
    settings: &'a Settings,
    mode: EvaluationMode,
    checks_revision: bool,
    is_template_copy: bool,
}

impl<'c, 'a> Classifier<'c, 'a> {
    fn new(request: &'c Request<'a>, settings: &'a Settings, mode: EvaluationMode) -> Self {
        let Request { target, user, operation } = request;
        let checks_revision = match (operation, settings.get_existing_workloads(&target.namespace)) {
            (Operation::Update { object, old_object }, Some(workloads)) => {
                needs_revision_check(workloads, target, user, [object, old_object])
            }
            _ => false,
        };
        let is_template_copy = match operation {
            // The scanner reports the owner's template.
            Operation::Audit(object) => is_controller_owned(&target.kind, object),
            Operation::Create(object)
            | Operation::UpdateWithoutOldObject(object)
            | Operation::Update { object, .. } => {
                target.kind.is_created_from_template()
                    && find_sending_controller(settings, &target.kind, object, user).is_some()
            }
            Operation::Delete { .. } | Operation::Connect => false,
        };
        Classifier { request, settings, mode, checks_revision, is_template_copy }
    }

    fn classify_by_rules(
        self,
        namespace: RequestNamespace,
        reencoded_object: Option<Json<'a>>,
        lookups: &mut LookupCache,
    ) -> Classification<'a> {
        let Classifier { request, settings, checks_revision, is_template_copy, .. } = self;
        let candidates = list_candidate_rules(request, &namespace, settings);
        let skip_for_all_profiles = self.find_skip_reason(&candidates);
        let rules = match (skip_for_all_profiles, candidates.into_iter().next()) {
            (Some(reason @ (SkipReason::Operation | SkipReason::Subresource)), _) => {
                return Classification::Skipped(reason);
            }
            (_, Some(rules)) if !is_exempt_namespace(settings, &namespace) => rules,
            _ => return Classification::Skipped(SkipReason::ExemptNamespace),
        };
        let exemptions = RequestExemptions::new(settings, &namespace, &request.user, lookups);
        let mut scope = RequestScope { namespace, rules, exemptions };
        let needs_rules = skip_for_all_profiles.is_none()
            && (scope.exemptions.find_full_exemption().is_none() || self.may_warn_about_pods(&scope));
        let resolution = if needs_rules { scope.resolve_namespace(request, lookups) } else { Ok(()) };
        // A full exemption holds even while the Namespace cannot be read.
        let full_exemption = match (scope.exemptions.find_full_exemption(), resolution) {
            (Some(exemption), Ok(())) if needs_rules && self.may_warn_about_pods(&scope) => Some(exemption),
            (Some(exemption), _) => return Classification::Exempt(exemption),
            (None, Err(_)) if self.mode == EvaluationMode::Mutate => {
                return Classification::Skipped(SkipReason::NoRule);
            }
            (None, Err(cause)) => return Classification::UnreadableNamespace { settings, cause },
            (None, Ok(())) => {
                match skip_for_all_profiles.or_else(|| self.find_skip_reason(std::slice::from_ref(&scope.rules))) {
                    Some(reason) => return Classification::Skipped(reason),
                    None => None,
                }
            }
        };
        Classification::Evaluate(Box::new(EvaluationPlan {
            scope,
            reencoded_object,
            checks_revision,
            is_template_copy,
            full_exemption,
        }))
    }

    /// A template that only its user's exemption admits gets pods from a controller, which is not exempt.
    fn may_warn_about_pods(&self, scope: &RequestScope) -> bool {
        self.mode == EvaluationMode::Validate
            && scope.exemptions.depends_on_user()
            && WorkloadController::find(&self.request.target.kind).is_some()
    }

    /// The reason why none of `rule_sets` has anything to validate or write.
    fn find_skip_reason(&self, rule_sets: &[RuleSet]) -> Option<SkipReason> {
        let Request { target, operation, .. } = self.request;
        let has_target = |rule_target| rule_sets.iter().any(|rules| rules.has_target(rule_target));
        let has_object_rule = has_target(RuleTarget::Object) || self.checks_revision;
        let is_update = matches!(operation, Operation::Update { .. } | Operation::UpdateWithoutOldObject(_));
        // An update of any other subresource contains the parent object.
        let is_ignored_scale = target.subresource == "scale" && !(target.scaled_kind.is_some() && has_object_rule);
        match operation {
            Operation::Connect => Some(SkipReason::Operation),
            Operation::Delete { old_object } if !old_object.is_set() || !has_target(RuleTarget::Deletion) => {
                Some(SkipReason::Operation)
            }
            _ if !target.subresource.is_empty() && (!is_update || is_ignored_scale) => Some(SkipReason::Subresource),
            Operation::Delete { .. } => None,
            _ if has_object_rule => None,
            _ if has_target(RuleTarget::Pod) => self.is_template_copy.then_some(SkipReason::ControllerOwned),
            _ => Some(SkipReason::NoRule),
        }
    }
}
