//! The age of a workload, which decides whether it gets defaults and whether its violations are ratcheted.
//!
//! A restart creates a new ReplicaSet, so the Deployment or CronJob at the top of the owner chain counts.

use std::collections::BTreeSet;

use super::Evaluation;
use super::owner::OwnerReference;
use crate::json::Json;
use crate::kubernetes::Kind;
use crate::kubernetes::metadata::Metadata;
use crate::kubernetes::views::View;
use crate::model::{AppliedEdit, LookupCache, OmittedEdit, Phase};
use crate::patching::{PatchBuilder, WritePolicy};
use crate::rules::RuleSet;
use crate::settings::Mode;

/// Creation times before and after every cutoff.
pub const OLDEST: i64 = i64::MIN;
const NEWEST: i64 = i64::MAX;

/// The writes that a pod did not get, because the age of its workload could not be read.
pub struct UnknownAge {
    pub warning: String,
    pub omitted_edits: Vec<OmittedEdit>,
}

impl<'a> Evaluation<'a> {
    /// Disables the writes that the object is too old for. Its owners are read only if that can change the response.
    pub(super) fn apply_age_limits(&mut self, object: &Json<'a>, lookups: &mut LookupCache) {
        let defaults_cutoff = self.get_defaults_cutoff();
        let Some(cutoff) = self.rules.find_earliest_cutoff(defaults_cutoff) else { return };
        let mut dependent_edits = Vec::new();
        if self.reads_owners(object, cutoff, lookups) {
            let mut old_rules = self.rules.clone();
            old_rules.apply_age_limits(OLDEST, defaults_cutoff);
            let [old_edits, edits] = [&old_rules, &self.rules].map(|rules| self.list_edits(rules, object));
            let exemptions = self.exemptions.match_object(&self.target.kind, object);
            let is_compliant = |rules: &RuleSet<'a>| {
                rules.validate_object(object, &self.old_object, &exemptions).violations.is_empty()
            };
            if edits.iter().map(|edit| &edit.control_id).eq(old_edits.iter().map(|edit| &edit.control_id))
                && [&old_rules, &self.rules].into_iter().all(is_compliant)
            {
                return;
            }
            let kept_controls = BTreeSet::from_iter(old_edits.iter().map(|edit| &edit.control_id));
            dependent_edits.extend(edits.into_iter().filter(|edit| !kept_controls.contains(&edit.control_id)));
        }
        let creation_time = self.find_creation_time(object, cutoff, lookups).unwrap_or_else(|cause| {
            let omit_edit = |AppliedEdit { control_id, path, .. }| OmittedEdit {
                control_id,
                path,
                cause: "the age of the workload is unknown".into(),
            };
            self.unknown_age = (!dependent_edits.is_empty()).then(|| UnknownAge {
                warning: format!("the pod gets no defaults, because the age of its workload is unknown: {cause}"),
                omitted_edits: dependent_edits.into_iter().map(omit_edit).collect(),
            });
            OLDEST
        });
        self.rules.apply_age_limits(creation_time, defaults_cutoff);
    }

    /// What `rules` write to `object`.
    fn list_edits(&self, rules: &RuleSet<'a>, object: &Json<'a>) -> Vec<AppliedEdit> {
        let exemptions = self.exemptions.match_object(&self.target.kind, object);
        let write_policy = WritePolicy::new(&self.target.kind, self.phase, object, &self.old_object);
        let mut patch = PatchBuilder::new(&write_policy, &exemptions);
        if self.settings.mode != Mode::Validate {
            _ = rules.mutate_object(&mut object.clone(), &self.old_object, &mut patch);
        }
        patch.record.applied_edits
    }

    pub(super) fn get_defaults_cutoff(&self) -> Option<i64> {
        // A new ephemeral container always gets the defaults.
        let workloads = self.workloads.filter(|_| !(self.target.kind.is_pod() && self.old_object.is_set()));
        Some(workloads?.get_defaults_cutoff()?.start)
    }

    /// The creation time that decides which writes the pods of `object` get. If it is unknown, they get none.
    pub(super) fn find_time_for_writes(&self, object: &Json, lookups: &mut LookupCache) -> i64 {
        let rules = RuleSet::new(self.rules.configuration.clone(), self.target.kind.clone());
        let cutoff = rules.find_earliest_cutoff(self.get_defaults_cutoff());
        cutoff.map_or(NEWEST, |cutoff| self.find_creation_time(object, cutoff, lookups).unwrap_or(OLDEST))
    }

    /// The creation time of the workload of the request's `object`, for a comparison with `cutoff` or a later time.
    pub(super) fn find_creation_time(
        &self,
        object: &Json,
        cutoff: i64,
        lookups: &mut LookupCache,
    ) -> Result<i64, String> {
        let own_time = self.get_own_creation_time(object, lookups);
        if !self.reads_owners(object, cutoff, lookups) {
            return Ok(own_time);
        }
        self.follow_owners(&self.target.kind, object, own_time, lookups)
    }

    fn reads_owners(&self, object: &Json, cutoff: i64, lookups: &mut LookupCache) -> bool {
        // Every workload is older than a cutoff in the future.
        OwnerReference::find(&self.target.kind, object).is_some()
            && !self.is_pod_from_user()
            && lookups.get_current_time().is_none_or(|now| cutoff <= now)
    }

    /// Any user can claim an owner, so such a pod has no workload.
    fn is_pod_from_user(&self) -> bool {
        self.target.kind.is_pod() && self.rules.pod_controller.is_none()
    }

    /// Only a stored object has a trusted timestamp.
    pub(super) fn get_own_creation_time(&self, object: &Json, lookups: &mut LookupCache) -> i64 {
        match self.phase {
            Phase::New if self.is_pod_from_user() => NEWEST,
            Phase::New => lookups.get_current_time().unwrap_or(NEWEST),
            Phase::Stored => read_creation_time(object),
            _ => read_creation_time(&self.old_object),
        }
    }

    /// The creation time of the last object of the owner chain that is live and has the referenced uid.
    pub(super) fn follow_owners(
        &self,
        kind: &Kind,
        object: &Json,
        own_time: i64,
        lookups: &mut LookupCache,
    ) -> Result<i64, String> {
        let Some(reference) = OwnerReference::find(kind, object) else { return Ok(own_time) };
        let Some(owner) = reference.fetch_live_metadata(&self.target.namespace, lookups)? else { return Ok(own_time) };
        let object = owner.parse();
        self.follow_owners(&owner.controller.kind, &object, read_creation_time(&object), lookups)
    }
}

pub fn read_creation_time(stored_object: &Json) -> i64 {
    View::<Metadata>::from_object(stored_object).get_creation_time().unwrap_or(NEWEST)
}
