//! An old owner passes its age on, so a newer ReplicaSet or Job may gain one only with that owner's pod spec.

use std::collections::BTreeSet;

use super::templates::get_template;
use super::{WorkloadRatchet, build_denial};
use crate::json::Json;
use crate::kubernetes::Kind;
use crate::lifecycle::Evaluation;
use crate::lifecycle::age::{OLDEST, read_creation_time};
use crate::lifecycle::owner::OwnerReference;
use crate::model::{LookupCache, Phase, Violation};
use crate::settings::existing_workloads::ExistingWorkloads;

/// The times at which the age of a workload makes a difference.
fn iter_cutoffs(settings: &ExistingWorkloads) -> impl Iterator<Item = i64> {
    settings.created_before.iter().chain(settings.get_defaults_cutoff()).map(|time| time.start)
}

/// Every added reference counts, because removing the ones before it is cleanup, which is never validated.
pub fn list_added_owners<'j>(
    settings: &ExistingWorkloads,
    kind: &Kind,
    object: &'j Json,
    old_object: &Json,
) -> Vec<OwnerReference<'j>> {
    if !kind.is_created_from_template() || iter_cutoffs(settings).next().is_none() {
        return Vec::new();
    }
    let mut old_uids = BTreeSet::new();
    old_uids.extend(OwnerReference::iter_all(kind, old_object).map(|owner| owner.uid));
    OwnerReference::iter_all(kind, object).filter(|owner| !old_uids.contains(&*owner.uid)).collect()
}

impl WorkloadRatchet<'_, '_> {
    pub fn check_adoption(self, object: &Json, lookups: &mut LookupCache) -> Vec<Violation> {
        let Evaluation { target, old_object, phase, .. } = self.evaluation;
        let (kind, added_owners) = (&target.kind, list_added_owners(self.settings, &target.kind, object, old_object));
        // A denied adoption would stop the Deployment's sync. Raising the replicas is checked instead.
        if added_owners.is_empty() || object.get_dotted("spec.replicas").as_i64() == Some(0) {
            return Vec::new();
        }
        let own_time = self.evaluation.get_own_creation_time(object, lookups);
        let Some(cutoff) = iter_cutoffs(self.settings).filter(|cutoff| *cutoff <= own_time).max() else {
            return Vec::new();
        };
        let mut violations = match phase {
            Phase::New => Vec::new(),
            _ => self.evaluation.validate_template(kind, object.clone(), OLDEST, &Json::Null).validated.violations,
        };
        if violations.is_empty() && self.evaluation.find_sending_controller(object).is_some() {
            return violations;
        }
        let Err(cause) =
            added_owners.iter().try_for_each(|reference| self.verify_owner(reference, object, cutoff, lookups))
        else {
            return Vec::new();
        };
        let note = format!("a newer {} may gain an old owner only with that owner's pod spec: {cause}", kind.name);
        violations.iter_mut().for_each(|violation| violation.append_note(&note));
        if violations.iter().all(|violation| violation.is_unresolved)
            && self.evaluation.find_sending_controller(object).is_none()
        {
            return vec![build_denial("metadata.ownerReferences", Violation::COMPOSITE_VALUE, note)];
        }
        violations
    }

    fn verify_owner(
        self,
        reference: &OwnerReference,
        object: &Json,
        cutoff: i64,
        lookups: &mut LookupCache,
    ) -> Result<(), String> {
        let Evaluation { target, .. } = self.evaluation;
        let metadata = reference.fetch_live_metadata(&target.namespace, lookups)?;
        if metadata.is_none_or(|owner| read_creation_time(&owner.parse()) >= cutoff) {
            return Ok(());
        }
        let owner = reference.fetch_live_owner(&target.namespace, lookups)?;
        let get_spec = |kind, object: &Json| get_template(kind, object).get("spec").to_deep_parsed().into_owned();
        let is_same_spec =
            get_spec(&target.kind, object).is_equal(&get_spec(&reference.controller.kind, &owner.parse()));
        is_same_spec.then_some(()).ok_or_else(|| format!("the pod spec differs from that of {}", reference.describe()))
    }
}
