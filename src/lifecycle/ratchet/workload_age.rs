//! Whether a workload is older than `existingWorkloads.createdBefore`.

use super::WorkloadRatchet;
use crate::json::Json;
use crate::kubernetes::Kind;
use crate::kubernetes::metadata::Metadata;
use crate::kubernetes::views::View;
use crate::lifecycle::Evaluation;
use crate::lifecycle::owner::OwnerReference;
use crate::model::LookupCache;

/// Whether `podDefaults` is off for this pod, or for the pods of this workload.
pub fn skips_defaults(evaluation: &Evaluation, object: &Json, lookups: &mut LookupCache) -> bool {
    let Some(workloads) =
        WorkloadRatchet::new(evaluation).filter(|workloads| workloads.settings.get_defaults_cutoff().is_some())
    else {
        return false;
    };
    if evaluation.target.kind.is_pod() {
        // A failed lookup must not deny a compliant pod, so that pod gets the defaults.
        return !evaluation.old_object.is_set()
            && workloads.fetch_pod_owner(object, lookups).is_ok_and(|owner| owner.is_some());
    }
    workloads.template_skips_defaults(object, lookups)
}

impl WorkloadRatchet<'_, '_> {
    /// If the age is unknown, the template is validated without defaults, which is stricter.
    pub fn template_skips_defaults(self, object: &Json, lookups: &mut LookupCache) -> bool {
        let Evaluation { target, old_object, .. } = self.evaluation;
        self.settings.get_defaults_cutoff().is_some()
            && self.is_old_workload(&target.kind, object, old_object, lookups).unwrap_or(true)
    }

    pub fn is_before_cutoff(self, stored_object: &Json) -> bool {
        let creation_time = || View::<Metadata>::from_object(stored_object).get_creation_time();
        self.settings
            .created_before
            .as_ref()
            .is_none_or(|cutoff| creation_time().is_some_and(|time| time < cutoff.start))
    }

    /// A restart creates a new ReplicaSet, so the age of the Deployment or CronJob counts. Only `stored_object` has a
    /// trusted timestamp.
    fn is_old_workload(
        self,
        kind: &Kind,
        object: &Json,
        stored_object: &Json,
        lookups: &mut LookupCache,
    ) -> Result<bool, String> {
        match OwnerReference::find(kind, object).filter(|_| self.settings.created_before.is_some()) {
            Some(parent) => {
                Ok(self.is_before_cutoff(&parent.fetch_live_owner(&self.evaluation.target.namespace, lookups)?.parse()))
            }
            None => Ok(self.is_before_cutoff(stored_object)),
        }
    }

    pub fn verify_age(
        self,
        kind: &Kind,
        object: &Json,
        stored_object: &Json,
        lookups: &mut LookupCache,
    ) -> Result<(), String> {
        let is_old = self.is_old_workload(kind, object, stored_object, lookups)?;
        is_old
            .then_some(())
            .ok_or_else(|| "the workload was not created before existingWorkloads.createdBefore".to_owned())
    }
}
