//! Ratchets a new pod against its owner's template, and a new Job against its CronJob's.

use super::WorkloadRatchet;
use super::templates::get_template;
use super::violation_matching::match_violations;
use crate::json::Json;
use crate::kubernetes::WorkloadController;
use crate::kubernetes::controller_fields::is_controller_label;
use crate::lifecycle::Evaluation;
use crate::lifecycle::age::read_creation_time;
use crate::lifecycle::owner::{OwnerReference, StoredWorkload};
use crate::model::{ACCESS_PROBE_NAME, ControlId, Disposition, LookupCache, Violation};
use crate::rules::ValidatedObject;
use crate::text::join_with_limit;

impl WorkloadRatchet<'_, '_> {
    /// Returns the reason why the pods of the request's workload would not be ratcheted, so that a restart never
    /// removes a pod that cannot return.
    pub fn verify_replacement(self, object: &Json, lookups: &mut LookupCache) -> Result<(), String> {
        let target = &self.evaluation.target;
        self.verify_age(|cutoff| self.evaluation.find_creation_time(object, cutoff, lookups))?;
        let Some(controller) = WorkloadController::find(&target.kind) else { return Ok(()) };
        // Only access is tested, so the object need not exist.
        [controller, controller.get_pod_controller()].into_iter().try_for_each(|controller| {
            StoredWorkload::fetch(controller, &target.namespace, ACCESS_PROBE_NAME, lookups).map(drop)
        })
    }

    fn verify_age(self, find_creation_time: impl FnOnce(i64) -> Result<i64, String>) -> Result<(), String> {
        match &self.settings.created_before {
            Some(cutoff) if find_creation_time(cutoff.start)? >= cutoff.start => {
                Err(format!("the workload was not created before {}", cutoff.text))
            }
            _ => Ok(()),
        }
    }

    /// Ratchets the denied violations of a new object that its owner's template has too. Returns a warning if it did.
    pub fn ratchet_new_object(
        self,
        object: &Json,
        current: &mut ValidatedObject,
        lookups: &mut LookupCache,
    ) -> Option<String> {
        let Evaluation { target, rules, .. } = self.evaluation;
        // A valid value needs no owner, and its lookup is cached.
        rules.resolve_lookups(&mut current.violations, target, lookups);
        // Any user can claim an owner. `kubectl create job --from` does, and is verified.
        let may_inherit = rules.pod_controller.is_some() || target.kind.is("batch", "Job");
        let has_eligible = current.violations.iter().any(|violation| self.is_eligible(violation));
        let reference = OwnerReference::find(&target.kind, object).filter(|_| may_inherit && has_eligible)?;
        let (flags, cause) = match self.match_owner(&reference, object, current, lookups) {
            Ok(flags) => (flags, format!("the template of {} does not have this violation", reference.describe())),
            Err(cause) => (Vec::new(), cause),
        };
        let (expired, mut controls) = (self.match_expired_exemptions(object), Vec::<ControlId>::new());
        for (index, violation) in
            current.violations.iter_mut().enumerate().filter(|(_, violation)| self.is_eligible(violation))
        {
            if flags.get(index) != Some(&true) {
                violation.append_note(&format!("not ratcheted: {cause}"));
            } else if expired.iter_covering_entries(violation).any(|entry| entry.on_expiry.is_some()) {
                violation.is_overdue = true;
            } else {
                violation.disposition = Disposition::Ratcheted;
                controls.extend((!controls.contains(&violation.control_id)).then(|| violation.control_id.clone()));
            }
        }
        let list = join_with_limit(controls.iter(), ", ", 1000);
        (!controls.is_empty())
            .then(|| format!("existingWorkloads: accepted with the old violations of {}: {list}", reference.describe()))
    }

    fn is_eligible(self, violation: &Violation) -> bool {
        violation.disposition == Disposition::Denied && self.settings.matches_control(&violation.control_id)
    }

    /// For each violation of `current`, whether its live, old owner has it too.
    fn match_owner(
        self,
        reference: &OwnerReference,
        object: &Json,
        current: &ValidatedObject,
        lookups: &mut LookupCache,
    ) -> Result<Vec<bool>, String> {
        let (evaluation, kind, owner_kind) =
            (self.evaluation, &self.evaluation.target.kind, &reference.controller.kind);
        let response = reference.fetch_live_owner(&evaluation.target.namespace, lookups)?;
        let owner = response.parse();
        self.verify_age(|_| evaluation.follow_owners(owner_kind, &owner, read_creation_time(&owner), lookups))?;
        if evaluation.find_sending_controller(object).is_none() {
            if !is_same_job_template(get_template(kind, object), get_template(owner_kind, &owner)) {
                return Err(format!("the template differs from that of {}", reference.describe()));
            }
            self.verify_replacement(object, lookups)?;
            evaluation.set_workload(&response);
        }
        let (creation_time, pod) =
            (evaluation.find_time_for_writes(object, lookups), get_template(kind, &current.object));
        let match_template =
            |owner| evaluation.validate_template(owner_kind, owner, creation_time, pod).match_violations(kind, current);
        let mut flags = match_template(owner.clone());
        // A manual Job is known only now to belong to a CronJob that an exemption names.
        let exemptions = evaluation.exemptions.match_object(kind, object);
        for (flag, violation) in flags.iter_mut().zip(&current.violations) {
            *flag |= exemptions.covers_violation(violation, violation.path.scope);
        }
        let is_complete =
            flags.iter().zip(&current.violations).all(|(flag, violation)| *flag || !self.is_eligible(violation));
        let more_flags = if is_complete {
            None
        } else if kind.is_pod() {
            self.fetch_revision_of_pod(object, &owner, lookups)?.map(match_template)
        } else {
            let job = evaluation.validate_created_job(&owner, Some(object.get_dotted("metadata.name")));
            job.map(|job| match_violations(current, &job).iter().map(Option::is_some).collect())
        };
        flags.iter_mut().zip(more_flags.unwrap_or_default()).for_each(|(flag, is_matched)| *flag |= is_matched);
        Ok(flags)
    }
}

/// The API server adds the selector's labels to a Job's template before validating webhooks run.
fn is_same_job_template(job_template: &Json, source_template: &Json) -> bool {
    let [job_template, source_template] = [job_template.to_deep_parsed(), source_template.to_deep_parsed()];
    let [metadata, source_metadata] = [job_template.get("metadata"), source_template.get("metadata")];
    job_template.get("spec").is_equal(source_template.get("spec"))
        && metadata.is_equal_ignoring(source_metadata, &|key| key == "labels")
        && metadata.get("labels").is_equal_ignoring(source_metadata.get("labels"), &is_controller_label)
}
