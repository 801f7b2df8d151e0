//! The updates that let an older copy of a template run, which must be a permitted change from the current template.

use std::collections::BTreeSet;

use super::adoption::list_added_owners;
use super::permitted_change::{PodChange, is_suspended_job};
use super::templates::{get_template, is_template_changed};
use super::{WorkloadRatchet, build_denial};
use crate::json::Json;
use crate::kubernetes::{Kind, RequestTarget, UserInfo, WorkloadController};
use crate::lifecycle::Evaluation;
use crate::lifecycle::owner::OwnerReference;
use crate::model::{Disposition, LookupCache, Phase, Violation};
use crate::settings::existing_workloads::ExistingWorkloads;

const REPLICA_SET: Kind = Kind::new("apps", "ReplicaSet");
const DEPLOYMENT: Kind = Kind::new("apps", "Deployment");
const HASH_LABEL: &str = "pod-template-hash";

/// Whether the update of `[object, old_object]` must be compared with the owner's template, even if no rule reads it.
pub fn needs_revision_check(
    settings: &ExistingWorkloads,
    target: &RequestTarget,
    user: &UserInfo,
    [object, old_object]: [&Json; 2],
) -> bool {
    let is_replica_set = target.kind == REPLICA_SET && target.subresource.is_empty();
    let is_scale = target.scaled_kind == Some(REPLICA_SET);
    (is_scale || is_replica_set)
        && raises_replicas(settings, target, user, [object, old_object])
        && (is_scale || is_revision(old_object))
        || !list_added_owners(settings, &target.kind, object, old_object).is_empty()
}

/// The Deployment controller may raise a running revision, as it does during a rollout.
fn raises_replicas(settings: &ExistingWorkloads, target: &RequestTarget, user: &UserInfo, objects: [&Json; 2]) -> bool {
    // A Scale omits zero. In a ReplicaSet, the API server defaults an unset value to 1.
    let default_count = i64::from(target.scaled_kind.is_none());
    let [count, old_count] =
        objects.map(|object| object.get("spec").to_shallow_parsed().get("replicas").as_i64().unwrap_or(default_count));
    let is_controller = WorkloadController::find(&DEPLOYMENT)
        .is_some_and(|controller| settings.is_controller(controller, &user.username));
    count > old_count && (old_count == 0 || !is_controller)
}

/// Whether the stored `scale` can be that of a Deployment's ReplicaSet, so that the ReplicaSet must be read.
pub fn may_be_revision(settings: &ExistingWorkloads, scale: &Json) -> bool {
    let selector = scale.get("status").to_shallow_parsed().get("selector").to_reported_value();
    // Without replicas, any ReplicaSet can have gained an old owner.
    let is_stopped = scale.get("spec").to_shallow_parsed().get("replicas").as_i64().unwrap_or(0) == 0;
    selector.is_none_or(|text| text.contains(HASH_LABEL)) || (is_stopped && settings.created_before.is_some())
}

/// The selector is immutable, so this holds for an orphaned revision too.
fn is_revision(replica_set: &Json) -> bool {
    let spec = replica_set.get("spec").to_shallow_parsed();
    spec.get("selector").to_shallow_parsed().get("matchLabels").to_shallow_parsed().get(HASH_LABEL).is_set()
        || OwnerReference::find(&REPLICA_SET, replica_set).is_some()
}

impl WorkloadRatchet<'_, '_> {
    /// Adds the violations that an older revision or an added owner brings to the request.
    pub fn add_revision_violations(self, object: &Json, violations: &mut Vec<Violation>, lookups: &mut LookupCache) {
        let Evaluation { target, old_object, phase, .. } = self.evaluation;
        if *phase == Phase::New && violations.iter().any(|violation| violation.disposition == Disposition::Denied) {
            return;
        }
        let mut added = self.check_adoption(object, lookups);
        if added.is_empty() && old_object.is_set() {
            added = match &*target.kind.name {
                "ReplicaSet" | "Job" if self.starts_revision(object) => self.compare_with_owner(object, lookups),
                "StatefulSet" => self.check_update_strategy(object, lookups),
                "Deployment" => Vec::from_iter(self.check_paused_deployment(object, lookups)),
                _ => added,
            };
        }
        let added_keys = BTreeSet::from_iter(added.iter().map(|violation| (&violation.control_id, &violation.path)));
        // A violation that the request denies already stays denied for a maintainer.
        let is_final = |violation: &Violation| {
            violation.disposition == Disposition::Denied && violation.maintainer_change.is_none()
        };
        violations
            .retain(|violation| is_final(violation) || !added_keys.contains(&(&violation.control_id, &violation.path)));
        let final_keys =
            BTreeSet::from_iter(violations.iter().map(|violation| (&violation.control_id, &violation.path)));
        added.retain(|violation| !final_keys.contains(&(&violation.control_id, &violation.path)));
        violations.extend(added);
    }

    /// Whether the update raises a Deployment's ReplicaSet, or places or resumes a CronJob's Job.
    fn starts_revision(self, object: &Json) -> bool {
        let Evaluation { target, user, old_object, checks_revision, .. } = self.evaluation;
        if target.kind == REPLICA_SET {
            return *checks_revision
                && raises_replicas(self.settings, target, user, [object, old_object])
                && is_revision(old_object);
        }
        is_suspended_job(self.evaluation, old_object)
            && (!is_suspended_job(self.evaluation, object) || is_template_changed(&target.kind, object, old_object))
            && self.find_owner(object).is_some()
    }

    /// A Job cannot leave its CronJob in the update that starts it.
    fn find_owner<'j>(&'j self, object: &'j Json) -> Option<OwnerReference<'j>> {
        let Evaluation { target, old_object, .. } = self.evaluation;
        let stored_owner = || OwnerReference::find(&target.kind, old_object).filter(|_| target.kind != REPLICA_SET);
        OwnerReference::find(&target.kind, object).or_else(stored_owner)
    }

    fn compare_with_owner(self, object: &Json, lookups: &mut LookupCache) -> Vec<Violation> {
        let Evaluation { target, .. } = self.evaluation;
        let revision = (&target.kind, object.clone());
        // A compliant revision needs no lookup.
        let mut violations = self.compare_revision(object, revision.clone(), None, lookups);
        if violations.is_empty() {
            return violations;
        }
        let reference = self.find_owner(object).ok_or_else(|| "it has no owner".to_owned());
        let cause = reference.and_then(|reference| {
            let owner = reference.fetch_live_owner(&target.namespace, lookups)?;
            self.evaluation.set_workload(&owner);
            violations =
                self.compare_revision(object, revision, Some((&reference.controller.kind, owner.parse())), lookups);
            Ok(format!("{} does not have this violation", reference.describe()))
        });
        let note = format!(
            "this {} may run only with the violations of its owner: {}",
            target.kind.name,
            cause.unwrap_or_else(|cause| cause)
        );
        for violation in &mut violations {
            match &mut violation.maintainer_change {
                Some(fields) => *fields = format!("{fields} from the template of the owner").into(),
                None => violation.append_note(&note),
            }
        }
        violations
    }

    /// A paused Deployment scales its older revision, so that must be able to run beside the new template.
    fn check_paused_deployment(self, object: &Json, lookups: &mut LookupCache) -> Option<Violation> {
        let Evaluation { target, old_object, .. } = self.evaluation;
        if !object.get_dotted("spec.paused").is_true() || !is_template_changed(&target.kind, object, old_object) {
            return None;
        }
        let violations = self.compare_revision(
            object,
            (&target.kind, old_object.clone()),
            Some((&target.kind, object.clone())),
            lookups,
        );
        let control_id = &violations.iter().find(|violation| !violation.is_unresolved)?.control_id;
        let remediation = format!(
            "resume the Deployment in the same update; while it is paused, its pods come from the older template, which could not start again with {control_id}"
        );
        Some(build_denial("spec.paused", "true", remediation))
    }

    /// The violations of `revision` that the `current` workload lacks, and the host access that their differences
    /// affect, which has a `maintainer_change`. Each workload is a kind and an object. `object` is that of the request.
    pub fn compare_revision(
        self,
        object: &Json,
        revision: (&Kind, Json),
        current: Option<(&Kind, Json)>,
        lookups: &mut LookupCache,
    ) -> Vec<Violation> {
        let (evaluation, creation_time) = (self.evaluation, self.evaluation.find_time_for_writes(object, lookups));
        let revision = evaluation.validate_template(revision.0, revision.1, creation_time, &Json::Null);
        let Some((kind, current)) = current.filter(|_| !revision.validated.violations.is_empty()) else {
            return revision.validated.violations;
        };
        let current = evaluation.validate_template(
            kind,
            current,
            creation_time,
            get_template(&revision.kind, &revision.validated.object),
        );
        let mut flags = current.match_violations(&revision.kind, &revision.validated).into_iter();
        let has_host_access = revision.validated.violations.iter().any(|violation| violation.is_host_access);
        let change = if has_host_access {
            self.compare_pods(&revision.to_pod_version(), &current.to_pod_version(), lookups)
        } else {
            PodChange::default()
        };
        let mut violations = revision.validated.violations;
        violations.retain_mut(|violation| {
            let (is_shared, is_affected) =
                (flags.next() == Some(true), violation.is_host_access && change.affects_violation(violation));
            violation.maintainer_change =
                (is_shared && is_affected && !violation.is_unresolved).then(|| change.fields.clone());
            !is_shared || is_affected
        });
        violations
    }
}
