//! Validates the stored object, as the baseline for ratcheting an update.

use std::borrow::Cow;

use super::evaluation::Evaluation;
use crate::json::{Json, split_dotted_path};
use crate::kubernetes::PathScope;
use crate::lifecycle::{
    self, Phase, RatchetBaseline, TemplateChange, ValidatedObject, ViolationMatches, WorkloadRatchet,
};
use crate::model::Violation;

impl<'a> Evaluation<'_, 'a> {
    pub(super) fn build_baseline<'o, 'w>(
        &self,
        object: &'o Json<'a>,
        current: &mut ValidatedObject<'o, 'a>,
        workloads: Option<&WorkloadRatchet<'w>>,
    ) -> RatchetBaseline<'w> {
        let (kind, old_object) = (&self.target.kind, self.old_object);
        if !old_object.is_set() {
            return RatchetBaseline::default();
        }
        let changes_template = lifecycle::is_template_changed(kind, object, old_object);
        let replaces_pods =
            changes_template && !lifecycle::is_suspended_job_placement(kind, object, old_object, workloads.is_some());
        // Most updates only change metadata. Then every list item keeps its index, and the copies can be freed.
        let keeps_items = object.is_equal_ignoring(old_object, &|key| key == "metadata" || key == "status")
            && object
                .get_dotted("metadata.ownerReferences")
                .is_equal(old_object.get_dotted("metadata.ownerReferences"));
        if keeps_items {
            current.object = Cow::Borrowed(object);
        }
        let old_exemptions = self.match_exemptions(old_object);
        let mut stored = self.rules.validate_object(old_object, old_object, &old_exemptions, true);
        if keeps_items {
            stored.object = Cow::Borrowed(old_object);
        }
        let workloads = workloads.filter(|_| replaces_pods);

        // A violation that an image exempted must not outlive that image. The check on changed containers ensures
        // this, except for lookups, for paths outside the pod, and where `allowChanges` permits another tag.
        let exempt_violations = stored.violations.extract_if(.., |violation| {
            let escapes_container_check =
                violation.is_unresolved || violation.place.scope == PathScope::Object || workloads.is_some();
            escapes_container_check && old_exemptions.is_exempt_by_image(violation)
        });
        let exempt_violations: Vec<_> = exempt_violations.collect();
        // Scaling a workload leaves the indexes in its template too.
        let is_in_template = |violation: &Violation| !kind.is_pod() && violation.place.scope != PathScope::Object;
        let keeps_indexes = keeps_items || (!changes_template && current.violations.iter().all(is_in_template));
        let ViolationMatches { current_flags: mut is_existing, stored_flags } =
            if keeps_indexes && current.violations == stored.violations {
                let flags = vec![true; stored.violations.len()];
                ViolationMatches { current_flags: flags.clone(), stored_flags: flags }
            } else {
                lifecycle::match_violations(current, &stored)
            };
        let changed_containers = workloads.map(|workloads| {
            let mut stored_flags = stored_flags.into_iter();
            stored
                .violations
                .retain(|violation| stored_flags.next() == Some(false) || violation.get_excess().is_some());
            stored.violations.extend(exempt_violations);
            let changed = current
                .violations
                .iter()
                .zip(&is_existing)
                .filter(|(violation, flag)| !**flag || violation.get_excess().is_some());
            let violations = changed.map(|(violation, _)| violation.clone()).collect();
            let current = ValidatedObject { object: Cow::Borrowed(&current.object), violations };
            workloads.find_changed_containers([object, old_object], &current, &stored)
        });
        // An autoscaler starts a stopped workload with one replica, whatever its minimum is.
        if is_existing.contains(&false)
            && lifecycle::find_replica_change(object, old_object).is_some_and(|change| change.old_replicas == 0)
        {
            for (violation, flag) in current.violations.iter().zip(&mut is_existing) {
                *flag |= violation.evidence.as_ref().is_some_and(|evidence| evidence.is_below_minimum)
                    && violation.place.iter_segments().eq(split_dotted_path("spec.replicas"));
            }
        }
        match workloads.zip(changed_containers) {
            Some((workloads, changed_containers)) => RatchetBaseline {
                is_existing,
                changed_containers,
                template_change: TemplateChange::Ratcheted(workloads.settings),
            },
            // A terminating workload creates no pods.
            None if replaces_pods && self.phase != Phase::Terminating => RatchetBaseline {
                is_existing,
                template_change: TemplateChange::NotRatcheted,
                ..RatchetBaseline::default()
            },
            None => RatchetBaseline::from_images(kind, [object, old_object], is_existing),
        }
    }
}
