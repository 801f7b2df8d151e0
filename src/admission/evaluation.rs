//! Evaluates the rules on one request that was not skipped.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::pipeline::EvaluationMode;
use super::redaction::redact_violations;
use super::reencoded_cleanup::ReencodedUpdate;
use super::rule_set::RuleSet;
use super::template_validator::PodRuleValidator;
use super::{Decision, DecisionContext, Patch};
use crate::exemptions::{ObjectExemptions, RequestExemptions, explain_near_misses};
use crate::json::{Json, ParseError, split_dotted_path};
use crate::kubernetes::views::Pod;
use crate::kubernetes::{PathScope, RequestTarget, UserInfo};
use crate::lifecycle::{
    self, PatchBuilder, Phase, RatchetBaseline, TemplateValidator, ValidatedObject, WorkloadRatchet, WritePolicy,
};
use crate::model::{Disposition, LookupCache, RequestNamespace, Violation};
use crate::settings::{Mode, Settings, SettingsSource};
use crate::text::join_with_limit;

pub struct Evaluation<'e, 'a> {
    pub settings: &'a Settings,
    pub source: &'e dyn SettingsSource,
    pub rules: RuleSet<'a>,
    pub namespace: &'e RequestNamespace,
    pub target: &'e RequestTarget<'a>,
    pub user: &'e UserInfo<'a>,
    pub exemptions: &'e RequestExemptions<'a>,
    /// The exemptions that the pods of a workload get from their controller.
    pub pod_exemptions: &'e RequestExemptions<'a>,
    pub phase: Phase,
    /// Null unless the request is an UPDATE or a DELETE.
    pub old_object: &'e Json<'a>,
    pub is_template_copy: bool,
    pub checks_revision: bool,
    pub skips_defaults: bool,
    /// For the rules that cannot run, because the workload of a `scale` request cannot be read.
    pub lookup_failures: Vec<Violation>,
}

impl<'a> Evaluation<'_, 'a> {
    pub fn evaluate_deletion(&self, mut context: DecisionContext, lookups: &mut LookupCache) -> Decision<'a> {
        let exemptions = self.exemptions.match_object(&self.target.kind, self.old_object);
        let mut violations = self.rules.validate_deletion(self.old_object, &exemptions);
        lifecycle::assign_dispositions(&mut violations, &RatchetBaseline::default(), &exemptions, &mut || Ok(()));
        self.rules.resolve_lookups(&mut violations, self.target, lookups);
        self.explain_denials(self.old_object, &mut violations, lookups);
        context.set_exemptions(exemptions.list_used_exemptions());
        Decision::new(self.phase, violations, None, context)
    }

    /// Validates `workload` with the replicas of the request's Scale.
    pub fn evaluate_scaled_workload(
        self,
        scale: &Json,
        workload: Json,
        context: DecisionContext,
        lookups: &mut LookupCache,
    ) -> Result<Decision<'a>, ParseError> {
        let [mut object, mut old_object] = [scale, self.old_object].map(|scale| {
            let mut object = workload.clone();
            object.set_path(
                split_dotted_path("spec.replicas"),
                Json::Integer(scale.get_dotted("spec.replicas").as_i64().unwrap_or_default()),
            );
            object
        });
        self.rules.parse_object(&mut object).and_then(|()| self.rules.parse_object(&mut old_object))?;
        let (phase, evaluation) = (self.phase, Evaluation { old_object: &old_object, ..self });
        let (Decision::Accepted { violations, context, .. } | Decision::Denied { violations, context, .. }) =
            evaluation.evaluate_object(object, None, EvaluationMode::Validate, context, lookups)?
        else {
            return Ok(Decision::Gated);
        };
        Ok(Decision::new(phase, violations, None, context))
    }

    /// `reencoded_object` is the object as it was sent, if `object` has had its stored encoding restored.
    pub fn evaluate_object(
        mut self,
        mut object: Json<'a>,
        reencoded_object: Option<Json<'a>>,
        mode: EvaluationMode,
        mut context: DecisionContext,
        lookups: &mut LookupCache,
    ) -> Result<Decision<'a>, ParseError> {
        let effective_object = lifecycle::build_effective_object(self.target, &object, self.old_object);
        let sent_pod = effective_object.map(|effective| std::mem::replace(&mut object, effective));
        self.apply_skip_defaults(&object, lookups);
        let exemptions = self.match_exemptions(&object);
        let write_policy = match self.settings.mode {
            Mode::Enforce | Mode::Trial => WritePolicy::new(self.target, self.phase, &object, self.old_object),
            Mode::Validate | Mode::Gate => WritePolicy::ReadOnly,
        };
        let is_new_pod = self.target.kind.is_pod() && self.phase == Phase::New;
        let sent_labels = is_new_pod.then(|| object.get_dotted(lifecycle::LABELS_PATH).clone());
        let mut patch = PatchBuilder::new(&write_policy, &exemptions);
        let restores_encoding = matches!(write_policy, WritePolicy::Update { phase: Phase::Live, .. })
            && reencoded_object.is_some_and(|sent| {
                ReencodedUpdate { sent: &sent, restored: &object, old_object: self.old_object }
                    .adds_violation(&self.rules)
            });
        if matches!(write_policy, WritePolicy::Update { .. }) {
            patch.applied_edits = self.rules.restore_writes(&mut object, self.old_object, &exemptions)?;
        }
        self.rules.mutate_object(&mut object, self.old_object, &exemptions, &mut patch)?;
        if let Some(labels) = sent_labels.filter(|_| !patch.applied_edits.is_empty()) {
            lifecycle::restore_selected_labels((self.target, self.user), &labels, &mut object, &mut patch, lookups);
        }
        let PatchBuilder { applied_edits: edits, omitted_edits, warnings, violations: unconverged_edits, .. } = patch;
        (context.warnings, context.omitted_edits) = (warnings, omitted_edits);
        let mut violations = match mode {
            EvaluationMode::Validate => self.validate_object(&object, &exemptions, &mut context, lookups),
            EvaluationMode::Mutate => Vec::new(),
        };
        violations.extend(unconverged_edits);
        for mut violation in std::mem::take(&mut self.lookup_failures) {
            if exemptions.apply_exemption(&mut violation, PathScope::Object).is_none() {
                violations.push(violation);
            }
        }
        context.set_exemptions(exemptions.list_used_exemptions());
        let patch = (!edits.is_empty() || restores_encoding).then(|| match sent_pod {
            Some(sent_pod) => Patch { object: lifecycle::replace_ephemeral_containers(sent_pod, &object), edits },
            None => Patch { object, edits },
        });
        Ok(Decision::new(self.phase, violations, patch, context))
    }

    fn explain_denials(&self, object: &Json, violations: &mut [Violation], lookups: &mut LookupCache) {
        explain_near_misses(self.source, (self.namespace, self.user), (&self.target.kind, object), violations, lookups);
    }

    fn build_validator(&self) -> PodRuleValidator<'_> {
        PodRuleValidator { configuration: &self.rules.configuration, exemptions: self.pod_exemptions }
    }

    /// `None` unless `existingWorkloads` applies. The audit scanner keeps reporting every violation.
    fn build_workload_ratchet<'w>(&'w self, validator: &'w PodRuleValidator) -> Option<WorkloadRatchet<'w>> {
        let settings = self.settings.get_existing_workloads(&self.target.namespace)?;
        let has_pods = self.target.kind.get_pod_template_path().is_some() || self.checks_revision;
        (has_pods && !matches!(self.phase, Phase::Stored | Phase::Unknown)).then_some(WorkloadRatchet {
            settings,
            target: self.target,
            user: self.user,
            validator,
        })
    }

    fn apply_skip_defaults(&mut self, object: &Json, lookups: &mut LookupCache) {
        let validator = self.build_validator();
        let workloads = self.build_workload_ratchet(&validator).filter(|_| !self.is_template_copy);
        if workloads.is_some_and(|workloads| workloads.skips_defaults(object, self.old_object, lookups)) {
            self.skips_defaults = true;
            self.rules.remove_pod_defaults();
        }
    }

    /// For a request that an exemption for its user or group covers in full.
    pub fn warn_about_exempt_template(mut self, object: &Json, lookups: &mut LookupCache) -> Option<String> {
        self.apply_skip_defaults(object, lookups);
        self.warn_about_denied_pods(object, lookups)
    }

    /// A warning if a new or changed template is accepted only for the requesting user, so that its pods will be denied.
    fn warn_about_denied_pods(&self, object: &Json, lookups: &mut LookupCache) -> Option<String> {
        let kind = &self.target.kind;
        let is_new_template = self.phase == Phase::New
            || (self.phase == Phase::Live && lifecycle::is_template_changed(kind, object, self.old_object));
        if kind.is_pod()
            || !is_new_template
            || !self.target.subresource.is_empty()
            || !self.exemptions.depends_on_user()
        {
            return None;
        }
        let validator = self.build_validator();
        let mut violations = validator.validate_template(kind, object.clone(), self.skips_defaults)?.violations;
        violations.retain(|violation| violation.disposition == Disposition::Denied && !violation.is_unresolved);
        if let Some(workloads) = self.build_workload_ratchet(&validator).filter(|_| !violations.is_empty())
            && workloads.verify_replacement(object, self.old_object, lookups).is_ok()
        {
            violations.retain(|violation| !workloads.settings.matches_control(&violation.control_id));
        }
        let controls = join_with_limit(violations.iter().map(|violation| &violation.control_id), ", ", 120);
        (!violations.is_empty()).then(|| format!("the pods of this template will be denied, because a user or group exemption does not cover them: {controls}"))
    }

    pub(super) fn match_exemptions(&self, object: &Json<'a>) -> ObjectExemptions<'a> {
        self.exemptions.match_object(&self.target.kind, object)
    }

    fn validate_object(
        &self,
        object: &Json<'a>,
        exemptions: &ObjectExemptions,
        context: &mut DecisionContext,
        lookups: &mut LookupCache,
    ) -> Vec<Violation> {
        let validator = self.build_validator();
        let workloads = self.build_workload_ratchet(&validator);
        let mut violations = self.apply_ratcheting(object, exemptions, workloads.as_ref(), lookups);
        match &workloads {
            Some(workloads) if self.checks_revision => {
                self.add_revision_violations(workloads, object, &mut violations, lookups)
            }
            Some(workloads) if self.phase == Phase::New && !violations.is_empty() => {
                let mut validated = ValidatedObject { object: Cow::Borrowed(object), violations };
                context.warnings.extend(workloads.ratchet_new_object(
                    object,
                    &mut validated,
                    self.skips_defaults,
                    lookups,
                ));
                violations = validated.violations;
            }
            _ => {}
        }
        context.warnings.extend(
            workloads
                .and_then(|workloads| workloads.warn_about_partition(object, self.old_object, self.skips_defaults)),
        );
        if violations.is_empty() {
            return violations;
        }
        if self.is_mirror_pod_from_its_node(object) {
            violations.iter_mut().for_each(Violation::downgrade_to_warning);
        }
        if self.target.scaled_kind.is_none() {
            self.explain_denials(object, &mut violations, lookups);
        }
        context.describe_object(&self.target.kind, object, &mut violations);
        if violations.iter().all(|violation| violation.disposition != Disposition::Denied) {
            context.warnings.extend(self.warn_about_denied_pods(object, lookups));
        }
        redact_violations(&self.target.kind, &mut violations);
        violations
    }

    /// The violations of `object`, after exemptions, ratcheting against the stored object, and lookups.
    fn apply_ratcheting(
        &self,
        object: &Json<'a>,
        exemptions: &ObjectExemptions,
        workloads: Option<&WorkloadRatchet>,
        lookups: &mut LookupCache,
    ) -> Vec<Violation> {
        let mut validated = self.rules.validate_object(object, self.old_object, exemptions, !self.is_template_copy);
        if validated.violations.is_empty() {
            return Vec::new();
        }
        let baseline = self.build_baseline(object, &mut validated, workloads);
        let mut violations = validated.violations;
        let mut verify_replacement =
            || workloads.map_or(Ok(()), |workloads| workloads.verify_replacement(object, self.old_object, lookups));
        lifecycle::assign_dispositions(&mut violations, &baseline, exemptions, &mut verify_replacement);
        self.rules.resolve_lookups(&mut violations, self.target, lookups);
        violations
    }

    fn add_revision_violations(
        &self,
        workloads: &WorkloadRatchet,
        object: &Json,
        violations: &mut Vec<Violation>,
        lookups: &mut LookupCache,
    ) {
        let mut superseded = workloads.check_revision(object, self.old_object, lookups);
        let kind = self.target.scaled_kind.as_ref().unwrap_or(&self.target.kind);
        RuleSet::new(self.rules.configuration.clone(), kind.clone()).resolve_lookups(
            &mut superseded,
            self.target,
            lookups,
        );
        let format_key = |violation: &Violation| format!("{} {}", violation.control_id, violation.place);
        let mut superseded_keys = BTreeSet::new();
        superseded_keys.extend(superseded.iter().map(format_key));
        violations.retain(|violation| !superseded_keys.contains(&format_key(violation)));
        violations.extend(superseded);
    }

    /// A static pod runs regardless of admission, so denying its mirror pod would only hide it.
    fn is_mirror_pod_from_its_node(&self, object: &Json<'a>) -> bool {
        let stored_object = if self.old_object.is_set() { self.old_object } else { object };
        let is_own_node = |pod: Pod| {
            pod.metadata.is_mirror_pod()
                && self.user.username.strip_prefix("system:node:") == Some(pod.spec.get_node_name().as_str())
        };
        self.target.kind.is_pod()
            && Pod::from_object_without_containers(&self.target.kind, stored_object).is_some_and(is_own_node)
            && self.user.iter_groups().any(|group| group == "system:nodes")
    }
}
