//! Ratchets a new pod against its owner's template, and a new Job against its CronJob's.

use std::collections::BTreeMap;

use super::WorkloadRatchet;
use super::owner::{OwnerReference, StoredWorkload};
use super::template_diff::{is_same_job_template, is_same_repository};
use crate::json::{Json, Schema};
use crate::kubernetes::views::Pod;
use crate::kubernetes::{ContainerList, PathScope};
use crate::lifecycle::changed_containers::ChangedContainers;
use crate::lifecycle::{ValidatedObject, is_template_changed, match_violations};
use crate::model::{ControlId, Disposition, LookupCache, Violation};
use crate::settings::existing_workloads::AllowedChange;
use crate::text::join_with_limit;

impl WorkloadRatchet<'_> {
    /// The live, old owner of a pod that the owner's controller sent. `None` for any other pod.
    pub(super) fn fetch_pod_owner(
        &self,
        pod: &Json,
        lookups: &mut LookupCache,
    ) -> Result<Option<StoredWorkload>, String> {
        let reference = OwnerReference::find(&self.target.kind, pod);
        let Some(reference) = reference.filter(|owner| owner.controller.has_username(&self.user.username)) else {
            return Ok(None);
        };
        let owner = reference.fetch_live_owner(&self.target.namespace, lookups)?;
        let object = owner.parse();
        self.verify_age(&owner.controller.kind, &object, &object, lookups)?;
        Ok(Some(owner))
    }

    /// The live, old CronJob of a Job that has the same template, as `kubectl create job --from` creates.
    fn fetch_source_cron_job(&self, job: &Json, lookups: &mut LookupCache) -> Result<Option<StoredWorkload>, String> {
        let Some(reference) = OwnerReference::find(&self.target.kind, job) else { return Ok(None) };
        let cron_job = reference.fetch_live_owner(&self.target.namespace, lookups)?;
        if !is_same_job_template(
            job.get_dotted("spec.template"),
            cron_job.parse().get_dotted("spec.jobTemplate.spec.template"),
        ) {
            return Err(format!("the template differs from that of {}", reference.describe()));
        }
        self.verify_replacement(job, &Json::Null, lookups)?;
        Ok(Some(cron_job))
    }

    /// Ratchets the denied violations of a new object that its owner's template has too. Returns a warning if it did.
    pub fn ratchet_new_object(
        &self,
        object: &Json,
        validated: &mut ValidatedObject,
        skips_defaults: bool,
        lookups: &mut LookupCache,
    ) -> Option<String> {
        let kind = &self.target.kind;
        let is_eligible = |violation: &Violation| {
            violation.disposition == Disposition::Denied && self.settings.matches_control(&violation.control_id)
        };
        if !validated.violations.iter().any(is_eligible) {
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
                let eligible = validated.violations.iter_mut().filter(|violation| is_eligible(violation));
                eligible.for_each(|violation| violation.append_note(&format!("not ratcheted: {cause}")));
                return None;
            }
        };
        let description = OwnerReference::find(kind, object)?.describe();
        let flags = self.match_owner_violations(kind, validated, &owner, skips_defaults);
        let unverified = self.find_unverified_containers(object, &owner);
        let mut ratcheted_controls = Vec::<ControlId>::new();
        for (violation, is_in_template) in
            validated.violations.iter_mut().zip(flags).filter(|(violation, _)| is_eligible(violation))
        {
            if !is_in_template {
                violation
                    .append_note(&format!("not ratcheted: the template of {description} does not have this violation"));
            } else if !unverified.list_affected_containers(&violation.place.scope).is_empty() {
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

    /// A warning if a StatefulSet update fixes a violation that the pods below its partition keep.
    pub fn warn_about_partition(&self, object: &Json, old_object: &Json, skips_defaults: bool) -> Option<String> {
        let kind = &self.target.kind;
        if !kind.is("apps", "StatefulSet") || !old_object.is_set() || !is_template_changed(kind, object, old_object) {
            return None;
        }
        let mut strategy = object.get_dotted("spec.updateStrategy").clone();
        strategy.parse_fields(Schema::DEEP).ok()?;
        strategy.get_dotted("rollingUpdate.partition").as_i64().filter(|partition| *partition > 0)?;
        let current = self.validator.validate_template(kind, object.clone(), skips_defaults)?;
        let stored = self.validator.validate_template(kind, old_object.clone(), skips_defaults)?;
        let mut flags = stored.violations.iter().zip(match_violations(&stored, &current).current_flags);
        let (fixed, _) = flags.find(|(violation, remains)| {
            !remains && violation.disposition == Disposition::Denied && !violation.is_unresolved
        })?;
        Some(format!(
            "existingWorkloads: a pod below the partition still violates {}, and cannot be replaced until the partition is lowered",
            fixed.control_id
        ))
    }

    /// A StatefulSet can create a pod from an older ControllerRevision, which is not validated and could be forged.
    /// Returns the containers of such a pod that run something else than the current template.
    fn find_unverified_containers(&self, pod: &Json, owner: &StoredWorkload) -> ChangedContainers {
        if !owner.controller.kind.is("apps", "StatefulSet") {
            return ChangedContainers::default();
        }
        let (mut stateful_set, mut parsed_pod) = (owner.parse(), pod.clone());
        _ = stateful_set.parse_fields(Schema::DEEP).and_then(|()| parsed_pod.parse_fields(Schema::DEEP));
        let Some(pod_view) =
            Pod::from_object(&self.target.kind, pod).filter(|_| !is_from_current_template(&parsed_pod, &stateful_set))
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
