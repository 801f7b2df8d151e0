//! A violation that the stored object has does not deny, unless it affects a changed container.

use super::WorkloadRatchet;
use super::changed_containers::ChangedContainers;
use super::permitted_change::is_suspended_job;
use super::template_diff::is_queue_key;
use super::templates::{is_pod_changed, is_template_changed};
use super::violation_matching::match_violations;
use super::workload_update::WorkloadUpdate;
use crate::exemptions::ObjectExemptions;
use crate::json::{Json, split_dotted_path};
use crate::kubernetes::PathScope;
use crate::kubernetes::views::Pod;
use crate::lifecycle::Evaluation;
use crate::lifecycle::gate::find_replica_change;
use crate::model::{Disposition, LookupCache, Phase, Violation};
use crate::rules::ValidatedObject;

/// What the stored object already had.
pub struct Baseline<'b, 'a> {
    pub stored: ValidatedObject<'b, 'a>,
    pub exemptions: ObjectExemptions<'b>,
    /// For each violation of the updated object, the index of the same one in `stored`.
    pub stored_indexes: Vec<Option<usize>>,
    /// Whether new pods will run the updated template.
    pub replaces_pods: bool,
}

/// Applies the exemptions, and ratchets the violations that the stored object has.
pub fn ratchet_update<'a>(
    evaluation: &Evaluation<'a>,
    object: &Json<'a>,
    current: &mut ValidatedObject<'_, 'a>,
    exemptions: &ObjectExemptions,
    lookups: &mut LookupCache,
) {
    let Evaluation { target, old_object, phase, .. } = evaluation;
    let baseline =
        (old_object.is_set() && !current.violations.is_empty()).then(|| Baseline::new(evaluation, object, current));
    let mut update = WorkloadRatchet::new(evaluation).zip(baseline.as_ref()).and_then(|(workloads, baseline)| {
        WorkloadUpdate::new(workloads, object, current, baseline, exemptions, lookups)
    });
    let pods = baseline
        .as_ref()
        .and_then(|_| Pod::from_object(&target.kind, object).zip(Pod::from_object(&target.kind, old_object)));
    let changed_images =
        pods.map(|(pod, old_pod)| ChangedContainers::from_images(&pod, &old_pod, |a, b| a == b)).unwrap_or_default();
    let mut container_exemptions = ContainerExemptions::new(exemptions);
    // A terminating workload creates no pods.
    let replaces_pods =
        baseline.as_ref().is_some_and(|baseline| baseline.replaces_pods) && *phase != Phase::Terminating;
    let mut stored_violations = baseline.iter().flat_map(Baseline::iter_matches);
    let is_started =
        baseline.is_some() && find_replica_change(object, old_object).is_some_and(|change| change.old_replicas == 0);
    current.violations.retain_mut(|violation| {
        let (scope, stored) = (violation.path.scope, stored_violations.next().flatten());
        let is_existing = stored.is_some() || (is_started && is_below_minimum_replicas(violation));
        if exemptions.apply_exemption(violation, scope) {
            return !violation.is_unresolved || (violation.disposition == Disposition::Warned && !is_existing);
        }
        if let Some((update, stored)) =
            update.as_mut().zip(stored).filter(|(update, _)| update.decides_violation(violation))
        {
            return update.ratchet_violation(violation, stored, lookups);
        }
        if !is_existing || violation.is_unresolved {
            return !is_existing;
        }
        if replaces_pods && scope != PathScope::Object {
            violation.append_note("a changed template is not ratcheted");
        } else if changed_images.list_affected_containers(&scope).is_empty() {
            violation.disposition = Disposition::Ratcheted;
        } else if !container_exemptions.apply_exemptions(violation, &changed_images) {
            violation.append_note("a new image or container is not ratcheted");
        }
        true
    });
}

/// Whether the update changes no pod and adds no violation, so that it passes without any exemption.
pub fn is_fully_ratcheted<'a>(evaluation: &Evaluation<'a>, object: &Json<'a>, current: &ValidatedObject) -> bool {
    evaluation.old_object.is_set()
        && !is_pod_changed(&evaluation.target.kind, object, &evaluation.old_object)
        && !Baseline::new(evaluation, object, current).stored_indexes.contains(&None)
}

/// An autoscaler starts a stopped workload with one replica, whatever its minimum is.
fn is_below_minimum_replicas(violation: &Violation) -> bool {
    violation.ratchet_key.as_ref().is_some_and(|key| key.is_below_minimum)
        && violation.path.iter_segments().eq(split_dotted_path("spec.replicas"))
}

impl<'b, 'a> Baseline<'b, 'a> {
    fn new(evaluation: &'b Evaluation<'a>, object: &Json<'a>, current: &ValidatedObject) -> Self {
        let (kind, old_object) = (&evaluation.target.kind, &evaluation.old_object);
        let exemptions = evaluation.exemptions.match_object(kind, old_object);
        let mut stored = evaluation.validate_object(old_object, old_object, &exemptions);
        // A violation that an image exempted must not outlive that image. No check on containers covers these.
        stored.violations.retain(|violation| {
            !((violation.is_unresolved || violation.path.scope == PathScope::Object)
                && exemptions.is_exempt_by_image(violation))
        });
        let replaces_pods = is_template_changed(kind, object, old_object) && !is_job_placement(evaluation, object);
        Baseline { stored_indexes: match_violations(current, &stored), stored, exemptions, replaces_pods }
    }

    /// For each violation of the updated object, the same one in the stored object.
    pub fn iter_matches(&self) -> impl Iterator<Item = Option<&Violation>> {
        self.stored_indexes.iter().map(|index| self.stored.violations.get((*index)?))
    }
}

/// Whether the update changes only the scheduling fields and template metadata of a suspended Job, as a queueing
/// controller does. Metadata can drive a sidecar injector, so `existingWorkloads` limits it to that controller's keys.
fn is_job_placement(evaluation: &Evaluation, job: &Json) -> bool {
    let is_unchanged = |path: &str, is_ignored: &dyn Fn(&str) -> bool| {
        let [value, old_value] = [job, &evaluation.old_object].map(|job| job.get_dotted(path).to_shallow_parsed());
        value.is_equal_ignoring(&old_value, is_ignored)
    };
    let is_ignored_metadata = |key: &str| evaluation.workloads.is_none() || is_queue_key(key);
    is_suspended_job(evaluation, &evaluation.old_object)
        && is_unchanged("spec.template.spec", &|key| {
            matches!(key, "affinity" | "nodeSelector" | "schedulingGates" | "tolerations")
        })
        && is_unchanged("spec.template.metadata.labels", &is_ignored_metadata)
        && is_unchanged("spec.template.metadata.annotations", &is_ignored_metadata)
}

/// A changed container of a pod counts as the only container of a new pod, for exemptions too.
pub struct ContainerExemptions<'c> {
    exemptions: &'c ObjectExemptions<'c>,
    /// Every pod-level violation affects all changed containers, which would take quadratic time.
    distinct_containers: Option<Vec<PathScope>>,
}

impl<'c> ContainerExemptions<'c> {
    pub fn new(exemptions: &'c ObjectExemptions<'c>) -> Self {
        ContainerExemptions { exemptions, distinct_containers: None }
    }

    /// Returns whether `violation` affects containers of `changed`, and all of them are exempt from it.
    pub fn apply_exemptions(&mut self, violation: &mut Violation, changed: &ChangedContainers) -> bool {
        let (exemptions, scope) = (self.exemptions, violation.path.scope);
        let mut affected = changed.list_affected_containers(&scope);
        if scope == PathScope::Pod {
            affected = self.distinct_containers.get_or_insert_with(|| exemptions.list_distinct_containers(affected));
        }
        let is_covered =
            !affected.is_empty() && affected.iter().all(|container| exemptions.covers_violation(violation, *container));
        for container in affected.iter().filter(|_| is_covered) {
            if exemptions.apply_exemption(violation, *container) && violation.disposition == Disposition::Warned {
                break;
            }
        }
        is_covered
    }
}
