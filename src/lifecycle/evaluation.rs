//! What every stage of the pipeline knows about a request that the rules evaluate.

use std::cell::OnceCell;

use super::age::UnknownAge;
use super::classification::{EvaluationMode, EvaluationPlan};
use super::effective_object::EffectiveObject;
use super::owner::find_sending_controller;
use crate::exemptions::RequestExemptions;
use crate::json::{Json, ParseError};
use crate::kubernetes::{Operation, Request, RequestTarget, UserInfo, WorkloadController};
use crate::model::{AppliedEdit, LookupCache, Phase, RequestNamespace, Violation};
use crate::patching::{PatchBuilder, WritePolicy};
use crate::rules::{RuleSet, RuleTarget};
use crate::settings::existing_workloads::ExistingWorkloads;
use crate::settings::{Mode, Settings};

pub struct Evaluation<'a> {
    pub settings: &'a Settings,
    /// For `scale`, its kind is that of the workload.
    pub target: RequestTarget<'a>,
    pub user: UserInfo<'a>,
    pub phase: Phase,
    /// Null unless the request is an UPDATE.
    pub old_object: Json<'a>,
    pub namespace: RequestNamespace,
    pub rules: RuleSet<'a>,
    pub exemptions: RequestExemptions<'a>,
    /// Those of the controller that creates the workload's pods, if they can differ from the user's.
    pub(super) pod_exemptions: Option<RequestExemptions<'a>>,
    /// Set if `existingWorkloads` applies. The audit scanner keeps reporting every violation.
    pub(super) workloads: Option<&'a ExistingWorkloads>,
    pub(super) checks_revision: bool,
    pub unknown_age: Option<UnknownAge>,
    /// Why some exemptions could not be read or matched.
    pub exemption_failure: OnceCell<String>,
}

impl<'a> Evaluation<'a> {
    /// Parses the objects. `None` for a DELETE that changes nothing, because its object is already terminating.
    pub fn new(
        mut request: Request<'a>,
        plan: EvaluationPlan<'a>,
        mode: EvaluationMode,
        lookups: &mut LookupCache,
    ) -> Result<Option<(Self, EffectiveObject<'a>)>, ParseError> {
        let EvaluationPlan { scope, reencoded_object, checks_revision, is_template_copy, .. } = plan;
        request.operation.parse_objects(&|object| scope.rules.parse_object(object))?;
        let Some(phase) = Phase::from_operation(&request.target.kind, &request.operation) else { return Ok(None) };
        let (object, old_object) = match request.operation {
            Operation::Create(object) | Operation::Audit(object) | Operation::UpdateWithoutOldObject(object) => {
                (object, Json::Null)
            }
            Operation::Update { object, old_object } => (object, old_object),
            Operation::Delete { old_object } if phase != Phase::Terminating && mode == EvaluationMode::Validate => {
                (old_object, Json::Null)
            }
            Operation::Delete { .. } | Operation::Connect => return Ok(None),
        };
        let (settings, mut target) = (scope.rules.configuration.settings, request.target);
        target.kind = target.scaled_kind.clone().unwrap_or(target.kind);
        let controller = WorkloadController::find(&target.kind).filter(|_| scope.exemptions.depends_on_user());
        let pod_exemptions = controller.map(|controller| {
            RequestExemptions::new(
                settings,
                &scope.namespace,
                &UserInfo::from_controller(controller.get_pod_controller()),
                lookups,
            )
        });
        let is_ratcheted =
            target.kind.get_pod_template_path().is_some() && !matches!(phase, Phase::Stored | Phase::Unknown);
        let mut evaluation = Evaluation {
            settings,
            workloads: settings.get_existing_workloads(&target.namespace).filter(|_| is_ratcheted),
            target,
            user: request.user,
            phase,
            old_object,
            namespace: scope.namespace,
            rules: scope.rules,
            exemptions: scope.exemptions,
            pod_exemptions,
            checks_revision,
            unknown_age: None,
            exemption_failure: OnceCell::new(),
        };
        if is_template_copy {
            evaluation.rules.retain_requirements(|requirements| requirements.target != RuleTarget::Pod);
        }
        let effective =
            EffectiveObject { reencoded_object, ..evaluation.build_effective_object(object, mode, lookups)? };
        if evaluation.target.kind.is_pod() && phase == Phase::New {
            evaluation.rules.pod_controller = evaluation.find_sending_controller(&effective.object);
        }
        evaluation.load_central_inputs(&effective.object, lookups);
        evaluation.apply_age_limits(&effective.object, lookups);
        Ok(Some((evaluation, effective)))
    }

    /// What `rules` would write to `object`, and its violations after that. It shows whether a lookup can matter.
    pub(super) fn preview_outcome(&self, rules: &RuleSet<'a>, object: &Json<'a>) -> (Vec<AppliedEdit>, Vec<Violation>) {
        let (exemptions, mut copy) = (self.exemptions.match_object(&self.target.kind, object), object.clone());
        let write_policy = WritePolicy::new(&self.target.kind, self.phase, object, &self.old_object);
        let mut patch = PatchBuilder::new(&write_policy, &exemptions);
        if self.settings.mode != Mode::Validate {
            _ = rules.mutate_object(&mut copy, &self.old_object, &mut patch);
        }
        (patch.record.applied_edits, rules.validate_object(&copy, &self.old_object, &exemptions).violations)
    }

    pub(super) fn find_sending_controller(&self, object: &Json) -> Option<&'static WorkloadController> {
        find_sending_controller(self.settings, &self.target.kind, object, &self.user)
    }
}
