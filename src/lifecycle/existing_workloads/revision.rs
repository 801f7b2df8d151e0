//! Keeps a violating ReplicaSet or Job from running under an owner that does not have its violation.

use std::collections::BTreeSet;

use super::WorkloadRatchet;
use super::owner::OwnerReference;
use super::template_diff::is_same_pod_spec;
use crate::json::Json;
use crate::kubernetes::{FieldPath, Kind, PathScope, RequestTarget};
use crate::lifecycle::fetch_scaled_workload;
use crate::model::{Action, LookupCache, Violation, ViolationCollector};
use crate::settings::RuleSettings;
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

impl WorkloadRatchet<'_> {
    /// The violations that deny an update for which [`needs_revision_check`] holds.
    pub fn check_revision(&self, object: &Json, old_object: &Json, lookups: &mut LookupCache) -> Vec<Violation> {
        let kind = &self.target.kind;
        if self.target.scaled_kind.is_some() {
            return self.check_scale(old_object, lookups);
        }
        let violations = self.check_adoption(object, old_object, lookups);
        if violations.is_empty() && is_scale_from_zero(self.target, object, old_object) {
            return self.list_superseded_violations(kind, object, old_object, lookups);
        }
        violations
    }

    /// An old owner would pass its age on to a newer workload, so the two must have the same pod spec.
    fn check_adoption(&self, object: &Json, old_object: &Json, lookups: &mut LookupCache) -> Vec<Violation> {
        let kind = &self.target.kind;
        let added_owners = list_added_owners(kind, object, old_object);
        if added_owners.is_empty() || self.is_before_cutoff(old_object) {
            return Vec::new();
        }
        let skips_defaults = self.settings.skip_defaults;
        let Some(validated) = self.list_denied_violations(kind, object, skips_defaults) else { return Vec::new() };
        let mut violations = validated.violations;
        let verification = added_owners.iter().try_for_each(|reference| {
            let owner = reference.fetch_live_owner(&self.target.namespace, lookups)?;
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

    /// A Scale has no template, so the ReplicaSet is read.
    fn check_scale(&self, scale: &Json, lookups: &mut LookupCache) -> Vec<Violation> {
        let selector = scale.get("status").to_shallow_parsed().get("selector").to_reported_value();
        if selector.is_some_and(|text| !text.contains(HASH_LABEL)) {
            return Vec::new();
        }
        let name = scale.get_dotted("metadata.name").as_str();
        let cause = match fetch_scaled_workload(self.target, scale, lookups) {
            Ok(stored) => match stored.parse() {
                object if is_deployment_revision(&object) => {
                    return self.list_superseded_violations(&REPLICA_SET, &object, &object, lookups);
                }
                _ => return Vec::new(),
            },
            Err(cause) => cause,
        };
        let mut violations = Vec::new();
        let mut collector =
            ViolationCollector::new(ExistingWorkloads::ID.without_control(), Action::Deny, &mut violations);
        collector
            .add_violation(FieldPath::new(PathScope::Object, "metadata.name"), Some(name.to_owned()), "")
            .mark_lookup_failed(&cause);
        violations
    }

    /// The denied violations of the template of `object` that its live owner does not have.
    fn list_superseded_violations(
        &self,
        kind: &Kind,
        object: &Json,
        stored_object: &Json,
        lookups: &mut LookupCache,
    ) -> Vec<Violation> {
        let skips_defaults = self.template_skips_defaults(kind, object, stored_object, lookups);
        let Some(mut validated) = self.list_denied_violations(kind, object, skips_defaults) else { return Vec::new() };
        let reference = OwnerReference::find(kind, object).ok_or_else(|| "it has no owner".to_owned());
        let flags = reference.and_then(|reference| {
            let owner = reference.fetch_live_owner(&self.target.namespace, lookups)?;
            Ok((
                self.match_owner_violations(kind, &validated, &owner, skips_defaults),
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
