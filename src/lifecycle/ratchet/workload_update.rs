//! Which old violations a change of a template or a pod keeps, with `existingWorkloads`.
//!
//! Host access survives only the changes that do not affect it, unless a maintainer makes them. Any other violation
//! survives every change.

use std::borrow::Cow;

use super::WorkloadRatchet;
use super::changed_containers::ChangedContainers;
use super::permitted_change::{PodChange, PodVersion};
use super::stored_object::{Baseline, ContainerExemptions};
use super::template_diff::is_same_repository;
use super::templates::{get_template, is_pod_changed, is_restart, select_pod};
use crate::exemptions::{ObjectExemptions, list_writable_volumes};
use crate::json::Json;
use crate::kubernetes::PathScope;
use crate::kubernetes::views::Pod;
use crate::lifecycle::Evaluation;
use crate::model::{Disposition, LookupCache, Violation};
use crate::rules::ValidatedObject;

pub struct WorkloadUpdate<'u, 'a> {
    workloads: WorkloadRatchet<'u, 'a>,
    object: &'u Json<'a>,
    baseline: &'u Baseline<'u, 'a>,
    /// Empty unless an old violation is host access.
    change: PodChange,
    /// The containers that are new, or have an image from another repository.
    changed_repositories: ChangedContainers,
    /// Sorted.
    writable_volumes: Vec<PathScope>,
    container_exemptions: ContainerExemptions<'u>,
    /// Those of the stored object.
    expired_exemptions: ObjectExemptions<'u>,
    is_restart: bool,
    verification: Option<Result<(), String>>,
}

impl<'u, 'a> WorkloadUpdate<'u, 'a> {
    /// `None` if the update changes neither a template nor the spec of a pod.
    pub fn new(
        workloads: WorkloadRatchet<'u, 'a>,
        object: &'u Json<'a>,
        current: &ValidatedObject<'_, 'a>,
        baseline: &'u Baseline<'u, 'a>,
        exemptions: &'u ObjectExemptions<'u>,
        lookups: &mut LookupCache,
    ) -> Option<Self> {
        let Evaluation { target, old_object, .. } = workloads.evaluation;
        let kind = &target.kind;
        if !is_pod_changed(kind, object, old_object) {
            return None;
        }
        let (pod, old_pod) = Pod::from_object(kind, object).zip(Pod::from_object(kind, old_object))?;
        let keeps_host_access = baseline.iter_matches().flatten().any(|violation| violation.is_host_access);
        let had_exemptions = baseline
            .iter_matches()
            .flatten()
            .any(|stored| baseline.exemptions.covers_violation(stored, stored.path.scope));
        Some(WorkloadUpdate {
            workloads,
            object,
            baseline,
            change: if keeps_host_access {
                compare_with_stored(workloads, object, current, baseline, lookups)
            } else {
                PodChange::default()
            },
            changed_repositories: if had_exemptions {
                ChangedContainers::from_images(&pod, &old_pod, is_same_repository)
            } else {
                ChangedContainers::default()
            },
            writable_volumes: had_exemptions.then(|| list_writable_volumes(kind, object)).flatten().unwrap_or_default(),
            container_exemptions: ContainerExemptions::new(exemptions),
            expired_exemptions: workloads.match_expired_exemptions(old_object),
            is_restart: is_restart(kind, object, old_object),
            verification: None,
        })
    }

    /// If not, `violation` is ratcheted as without `existingWorkloads`.
    pub fn decides_violation(&self, violation: &Violation) -> bool {
        violation.path.scope != PathScope::Object
            && (self.baseline.replaces_pods || self.workloads.settings.matches_control(&violation.control_id))
    }

    /// Decides on `violation`, which no exemption covers and which the stored object has as `stored`.
    /// Returns false for a lookup that is unnecessary.
    pub fn ratchet_violation(
        &mut self,
        violation: &mut Violation,
        stored: &Violation,
        lookups: &mut LookupCache,
    ) -> bool {
        let is_affected = violation.is_host_access && self.change.affects_violation(violation);
        if violation.is_unresolved {
            return is_affected || self.find_obstacle(violation, stored).is_some();
        }
        if let Some(note) =
            self.find_obstacle(violation, stored).or_else(|| self.verify_replacement(violation, lookups))
        {
            violation.append_note(&note);
            return true;
        }
        let is_pod = self.workloads.evaluation.target.kind.is_pod();
        if is_pod && self.container_exemptions.apply_exemptions(violation, &self.change.containers) {
            return true;
        }
        let leaves_exempt_image = self.baseline.exemptions.is_exempt_by_image(stored)
            && (violation.is_host_access
                || !self.changed_repositories.list_affected_containers(&violation.path.scope).is_empty());
        if is_affected {
            violation.maintainer_change = Some(self.change.fields.clone());
        } else if leaves_exempt_image {
            violation.maintainer_change = Some("the image that an exemption names".into());
        } else {
            violation.disposition = Disposition::Ratcheted;
        }
        true
    }

    /// The reason why nobody keeps `violation` through this update.
    fn find_obstacle(&self, violation: &mut Violation, stored: &Violation) -> Option<Cow<'static, str>> {
        let was_read_only = self.baseline.exemptions.iter_covering_entries(stored).any(|entry| entry.read_only_mounts);
        if was_read_only && self.writable_volumes.binary_search(&violation.path.scope).is_ok() {
            return Some("it was exempt only while the volume was read-only".into());
        }
        if !self.baseline.replaces_pods {
            return None;
        }
        if !self.workloads.settings.matches_control(&violation.control_id) {
            return Some("this rule is not ratcheted in a changed template".into());
        }
        let mut expired = self.expired_exemptions.iter_covering_entries(stored);
        violation.is_overdue = expired.any(|entry| !self.is_restart || entry.on_expiry.is_some());
        violation.is_overdue.then_some("it is overdue, because its exemption has expired".into())
    }

    /// The reason why the new pods would not keep `violation`.
    fn verify_replacement(&mut self, violation: &Violation, lookups: &mut LookupCache) -> Option<Cow<'static, str>> {
        if !self.baseline.replaces_pods || violation.disposition != Disposition::Denied {
            return None;
        }
        let verification =
            self.verification.get_or_insert_with(|| self.workloads.verify_replacement(self.object, lookups));
        verification.as_ref().err().map(|cause| format!("the replacement pods would be denied: {cause}").into())
    }
}

fn compare_with_stored<'a>(
    workloads: WorkloadRatchet<'_, 'a>,
    object: &Json<'a>,
    current: &ValidatedObject<'_, 'a>,
    baseline: &Baseline<'_, 'a>,
    lookups: &mut LookupCache,
) -> PodChange {
    let Evaluation { target, old_object, .. } = workloads.evaluation;
    let kind = &target.kind;
    let mut is_stored_matched = vec![false; baseline.stored.violations.len()];
    for index in baseline.stored_indexes.iter().flatten() {
        is_stored_matched.get_mut(*index).into_iter().for_each(|flag| *flag = true);
    }
    // Only the violations that changed can make a change a fix, and nothing fixes a stored pod.
    let select_changed = |validated, is_matched: &dyn Fn(usize) -> bool| {
        select_pod(kind, validated, &|index, violation| {
            !kind.is_pod() && (!is_matched(index) || violation.get_excess().is_some())
        })
    };
    let current = select_changed(current, &|index| matches!(baseline.stored_indexes.get(index), Some(Some(_))));
    let stored = select_changed(&baseline.stored, &|index| is_stored_matched.get(index) == Some(&true));
    workloads.compare_pods(
        &PodVersion { template: get_template(kind, object), validated: current },
        &PodVersion { template: get_template(kind, old_object), validated: stored },
        lookups,
    )
}
