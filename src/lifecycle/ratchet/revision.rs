//! Keeps a violating ReplicaSet or Job from running under an owner that does not have its violation.

use std::collections::BTreeSet;

use super::WorkloadRatchet;
use super::template_diff::is_same_pod_spec;
use crate::json::Json;
use crate::kubernetes::{Kind, RequestTarget};
use crate::lifecycle::Evaluation;
use crate::lifecycle::owner::OwnerReference;
use crate::model::{LookupCache, Violation};
use crate::settings::existing_workloads::ExistingWorkloads;

const REPLICA_SET: Kind = Kind::new("apps", "ReplicaSet");
const HASH_LABEL: &str = "pod-template-hash";

/// Whether the update must be checked against the owner's template, whoever sends it.
pub fn needs_revision_check(
    settings: &ExistingWorkloads,
    target: &RequestTarget,
    object: &Json,
    old_object: &Json,
) -> bool {
    is_scale_from_zero(target, object, old_object)
        || (settings.created_before.is_some() && !list_added_owners(&target.kind, object, old_object).is_empty())
}

fn is_scale_from_zero(target: &RequestTarget, object: &Json, old_object: &Json) -> bool {
    let is_scale = target.scaled_kind == Some(REPLICA_SET);
    // A Scale omits zero. In a ReplicaSet, the API server defaults an unset value to 1.
    let get_replicas =
        |object: &Json| object.get("spec").to_shallow_parsed().get("replicas").as_i64().unwrap_or(i64::from(!is_scale));
    (is_scale || (target.kind == REPLICA_SET && target.subresource.is_empty() && is_deployment_revision(old_object)))
        && get_replicas(old_object) == 0
        && get_replicas(object) > 0
}

/// Whether `scale` can be that of a Deployment's ReplicaSet, so that the ReplicaSet must be read.
pub fn may_be_revision(scale: &Json) -> bool {
    let selector = scale.get("status").to_shallow_parsed().get("selector").to_reported_value();
    selector.is_none_or(|text| text.contains(HASH_LABEL))
}

/// The selector is immutable, so this holds for an orphaned revision too.
fn is_deployment_revision(replica_set: &Json) -> bool {
    let spec = replica_set.get("spec").to_shallow_parsed();
    spec.get("selector").to_shallow_parsed().get("matchLabels").to_shallow_parsed().get(HASH_LABEL).is_set()
}

/// Every added reference counts, because removing the ones before it is cleanup, which is never validated.
fn list_added_owners<'j>(kind: &Kind, object: &'j Json, old_object: &Json) -> Vec<OwnerReference<'j>> {
    if !kind.is_created_from_template() {
        return Vec::new();
    }
    let mut old_uids = BTreeSet::new();
    old_uids.extend(OwnerReference::iter_all(kind, old_object).map(|owner| owner.uid));
    OwnerReference::iter_all(kind, object).filter(|owner| !old_uids.contains(&*owner.uid)).collect()
}

impl WorkloadRatchet<'_, '_> {
    /// Adds the violations that deny an update for which [`needs_revision_check`] holds.
    pub fn add_revision_violations(self, object: &Json, violations: &mut Vec<Violation>, lookups: &mut LookupCache) {
        let Evaluation { target, old_object, .. } = self.evaluation;
        let mut superseded = self.check_adoption(object, lookups);
        if superseded.is_empty() && is_scale_from_zero(target, object, old_object) && is_deployment_revision(old_object)
        {
            superseded = self.list_superseded_violations(object, lookups);
        }
        let superseded_keys =
            BTreeSet::from_iter(superseded.iter().map(|violation| (&violation.control_id, &violation.path)));
        violations.retain(|violation| !superseded_keys.contains(&(&violation.control_id, &violation.path)));
        violations.extend(superseded);
    }

    /// An old owner would pass its age on to a newer workload, so the two must have the same pod spec.
    fn check_adoption(self, object: &Json, lookups: &mut LookupCache) -> Vec<Violation> {
        let Evaluation { target, old_object, .. } = self.evaluation;
        let (kind, added_owners) = (&target.kind, list_added_owners(&target.kind, object, old_object));
        if added_owners.is_empty() || self.is_before_cutoff(old_object) {
            return Vec::new();
        }
        let mut violations = self
            .evaluation
            .validate_template(kind, object.clone(), self.settings.get_defaults_cutoff().is_some())
            .violations;
        let verification = added_owners.iter().filter(|_| !violations.is_empty()).try_for_each(|reference| {
            let owner = reference.fetch_live_owner(&target.namespace, lookups)?;
            let owner_object = owner.parse();
            let owner_template =
                owner_object.get_dotted(owner.controller.kind.get_pod_template_path().unwrap_or_default());
            let is_permitted = !self.is_before_cutoff(&owner_object)
                || is_same_pod_spec(object.get_dotted("spec.template"), owner_template);
            is_permitted
                .then_some(())
                .ok_or_else(|| format!("the pod spec differs from that of {}", reference.describe()))
        });
        let Err(cause) = verification else { return Vec::new() };
        let note = format!("a {} that is newer than createdBefore may not gain this owner: {cause}", kind.name);
        violations.iter_mut().for_each(|violation| violation.append_note(&note));
        violations
    }

    /// The denied violations of the template of `object` that its live owner does not have.
    fn list_superseded_violations(self, object: &Json, lookups: &mut LookupCache) -> Vec<Violation> {
        let (evaluation, kind) = (self.evaluation, &self.evaluation.target.kind);
        let skips_defaults = self.template_skips_defaults(object, lookups);
        let mut validated = evaluation.validate_template(kind, object.clone(), skips_defaults);
        if validated.violations.is_empty() {
            return Vec::new();
        }
        let reference = OwnerReference::find(kind, object).ok_or_else(|| "it has no owner".to_owned());
        let flags = reference.and_then(|reference| {
            let owner = reference.fetch_live_owner(&evaluation.target.namespace, lookups)?;
            Ok((
                evaluation.match_owner_violations(&validated, &owner, skips_defaults),
                format!("{} does not have this violation", reference.describe()),
            ))
        });
        let (flags, cause) = flags.unwrap_or_else(|cause| (Vec::new(), cause));
        let mut flags = flags.into_iter();
        validated.violations.retain(|_| flags.next() != Some(true));
        let note = format!("this {} may run only with the violations of its owner: {cause}", kind.name);
        validated.violations.iter_mut().for_each(|violation| violation.append_note(&note));
        validated.violations
    }
}
