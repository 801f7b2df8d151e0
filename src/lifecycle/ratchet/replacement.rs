//! Ratchets a new pod against its owner's template, and a new Job against its CronJob's.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::WorkloadRatchet;
use super::changed_containers::ChangedContainers;
use super::template_diff::{is_same_job_template, is_same_repository};
use crate::json::{Json, Schema};
use crate::kubernetes::views::Pod;
use crate::kubernetes::{ContainerList, PathScope, WorkloadController};
use crate::lifecycle::Evaluation;
use crate::lifecycle::owner::{OwnerReference, StoredWorkload};
use crate::model::{ACCESS_PROBE_NAME, ControlId, Disposition, LookupCache, Violation};
use crate::rules::ValidatedObject;
use crate::settings::existing_workloads::AllowedChange;
use crate::text::join_with_limit;

impl WorkloadRatchet<'_, '_> {
    /// Returns the reason why the pods of the request's workload would not be ratcheted, so that a restart never
    /// removes a pod that cannot return.
    pub fn verify_replacement(self, object: &Json, lookups: &mut LookupCache) -> Result<(), String> {
        let Evaluation { target, old_object, .. } = self.evaluation;
        self.verify_age(&target.kind, object, old_object, lookups)?;
        let Some(controller) = WorkloadController::find(&target.kind) else { return Ok(()) };
        // Only access is tested, so the object need not exist.
        [controller, controller.get_pod_controller()].into_iter().try_for_each(|controller| {
            StoredWorkload::fetch(controller, &target.namespace, ACCESS_PROBE_NAME, lookups).map(drop)
        })
    }

    /// The live, old owner of a pod that the owner's controller sent. `None` for any other pod.
    pub fn fetch_pod_owner(self, pod: &Json, lookups: &mut LookupCache) -> Result<Option<StoredWorkload>, String> {
        let Evaluation { target, user, .. } = self.evaluation;
        let reference =
            OwnerReference::find(&target.kind, pod).filter(|owner| owner.controller.has_username(&user.username));
        let Some(reference) = reference else { return Ok(None) };
        let owner = reference.fetch_live_owner(&target.namespace, lookups)?;
        let object = owner.parse();
        self.verify_age(&owner.controller.kind, &object, &object, lookups)?;
        Ok(Some(owner))
    }

    /// The live, old CronJob of a Job that has the same template, as `kubectl create job --from` creates.
    fn fetch_source_cron_job(self, job: &Json, lookups: &mut LookupCache) -> Result<Option<StoredWorkload>, String> {
        let target = &self.evaluation.target;
        let Some(reference) = OwnerReference::find(&target.kind, job) else { return Ok(None) };
        let cron_job = reference.fetch_live_owner(&target.namespace, lookups)?;
        if !is_same_job_template(
            job.get_dotted("spec.template"),
            cron_job.parse().get_dotted("spec.jobTemplate.spec.template"),
        ) {
            return Err(format!("the template differs from that of {}", reference.describe()));
        }
        self.verify_replacement(job, lookups)?;
        Ok(Some(cron_job))
    }

    /// Ratchets the denied violations of a new object that its owner's template has too. Returns a warning if it did.
    pub fn ratchet_new_object(
        self,
        object: &Json,
        violations: &mut Vec<Violation>,
        lookups: &mut LookupCache,
    ) -> Option<String> {
        let (evaluation, kind) = (self.evaluation, &self.evaluation.target.kind);
        // A valid value needs no owner, and its lookup is cached.
        evaluation.rules.resolve_lookups(violations, &evaluation.target, lookups);
        let is_eligible = |violation: &Violation| {
            violation.disposition == Disposition::Denied && self.settings.matches_control(&violation.control_id)
        };
        if !violations.iter().any(is_eligible) {
            return None;
        }
        let owner = match kind {
            _ if kind.is_pod() => self.fetch_pod_owner(object, lookups),
            _ if kind.is("batch", "Job") => self.fetch_source_cron_job(object, lookups),
            _ => Ok(None),
        };
        let owner = match owner {
            Ok(owner) => owner?,
            Err(cause) => {
                let eligible = violations.iter_mut().filter(|violation| is_eligible(violation));
                eligible.for_each(|violation| violation.append_note(&format!("not ratcheted: {cause}")));
                return None;
            }
        };
        let description = OwnerReference::find(kind, object)?.describe();
        let validated = ValidatedObject { object: Cow::Borrowed(object), violations: std::mem::take(violations) };
        let flags = evaluation.match_owner_violations(&validated, &owner, evaluation.skips_defaults);
        *violations = validated.violations;
        let unverified = self.find_unverified_containers(object, &owner);
        let mut ratcheted_controls = Vec::<ControlId>::new();
        for (violation, is_in_template) in
            violations.iter_mut().zip(flags).filter(|(violation, _)| is_eligible(violation))
        {
            if !is_in_template {
                violation
                    .append_note(&format!("not ratcheted: the template of {description} does not have this violation"));
            } else if !unverified.list_affected_containers(&violation.path.scope).is_empty() {
                violation.append_note(&format!(
                    "not ratcheted: the image or command differs from the template of {description}"
                ));
            } else {
                violation.disposition = Disposition::Ratcheted;
                if !ratcheted_controls.contains(&violation.control_id) {
                    ratcheted_controls.push(violation.control_id.clone());
                }
            }
        }
        (!ratcheted_controls.is_empty()).then(|| {
            format!(
                "existingWorkloads: accepted with the old violations of {description}: {}",
                join_with_limit(ratcheted_controls.iter(), ", ", 1000)
            )
        })
    }

    /// A StatefulSet can create a pod from an older ControllerRevision, which is not validated and could be forged.
    /// Returns the containers of such a pod that run something else than the current template.
    fn find_unverified_containers(self, pod: &Json, owner: &StoredWorkload) -> ChangedContainers {
        if !owner.controller.kind.is("apps", "StatefulSet") {
            return ChangedContainers::default();
        }
        let (mut stateful_set, mut parsed_pod) = (owner.parse(), pod.clone());
        _ = stateful_set.parse_fields(Schema::DEEP).and_then(|()| parsed_pod.parse_fields(Schema::DEEP));
        let Some(pod_view) = Pod::from_object(&self.evaluation.target.kind, pod)
            .filter(|_| !is_from_current_template(&parsed_pod, &stateful_set))
        else {
            return ChangedContainers::default();
        };
        let mut template_containers = BTreeMap::new();
        for list in ContainerList::ALL {
            let containers = stateful_set.get_dotted("spec.template.spec").get(list.get_key()).as_array();
            template_containers.extend(containers.iter().map(|container| (container.get("name").as_str(), container)));
        }
        let allows_tags = self.settings.allow_changes.contains(&AllowedChange::ImageTags);
        ChangedContainers::new(&pod_view, &|view| {
            let PathScope::Container(list, index) = view.part.scope else { return true };
            let container = parsed_pod.get("spec").get(list.get_key()).as_array().get(index);
            !container.zip(template_containers.get(view.part.name)).is_some_and(|(container, template)| {
                let is_unchanged = |key: &str| container.get(key).is_equal(template.get(key));
                (is_unchanged("image")
                    || (allows_tags && is_same_repository(container.get("image"), template.get("image"))))
                    && is_unchanged("command")
                    && is_unchanged("args")
            })
        })
    }
}

/// The status must be current, or a partition could be set and removed again before the lookup.
fn is_from_current_template(pod: &Json, stateful_set: &Json) -> bool {
    let (strategy, status) = (stateful_set.get_dotted("spec.updateStrategy"), stateful_set.get("status"));
    (strategy.get("type").as_str() == "OnDelete" || strategy.get_dotted("rollingUpdate.partition").as_i64() == Some(0))
        && status.get("observedGeneration").is_equal(stateful_set.get_dotted("metadata.generation"))
        && status.get("updateRevision").is_equal(pod.get_dotted("metadata.labels.controller-revision-hash"))
}
