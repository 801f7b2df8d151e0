//! `existingWorkloads`: extends ratcheting from an object to its workload.
//!
//! A replacement pod keeps the violations of its owner's stored template. That is safe only if no template is
//! stored unvalidated, and if a superseded revision cannot run again. docs/lifecycle.md has the argument.

pub(super) mod owner;
mod replacement;
mod revision;

mod template_diff;

pub use owner::is_sent_by_owner_controller;
pub use revision::needs_revision_check;

use std::borrow::Cow;

use owner::{OwnerReference, StoredWorkload, copy_app_armor_annotations, get_creation_time};

use super::changed_containers::ChangedContainers;
use super::{ValidatedObject, match_violations};
use crate::json::Json;
use crate::kubernetes::views::Pod;
use crate::kubernetes::{FieldPath, Kind, PathScope, RequestTarget, UserInfo, WorkloadController};
use crate::model::{ACCESS_PROBE_NAME, Disposition, LookupCache, Violation};
use crate::settings::existing_workloads::ExistingWorkloads;

/// Runs the pod rules on a workload other than the object of the request.
pub trait TemplateValidator {
    /// The violations that the pods of `object` would have, after exemptions. `None` if `object` is malformed.
    fn validate_template<'j>(
        &'j self,
        kind: &Kind<'j>,
        object: Json<'j>,
        skips_defaults: bool,
    ) -> Option<ValidatedObject<'j, 'j>>;
}

pub struct WorkloadRatchet<'w> {
    pub settings: &'w ExistingWorkloads,
    pub target: &'w RequestTarget<'w>,
    pub user: &'w UserInfo<'w>,
    pub validator: &'w dyn TemplateValidator,
}

impl WorkloadRatchet<'_> {
    /// Whether `podDefaults` is off for this pod, or for the pods of this workload. `old_object` is null on CREATE.
    pub fn skips_defaults(&self, object: &Json, old_object: &Json, lookups: &mut LookupCache) -> bool {
        if !self.settings.skip_defaults {
            return false;
        }
        if self.target.kind.is_pod() {
            // A failed lookup must not deny a compliant pod, so that pod gets the defaults.
            return !old_object.is_set() && self.fetch_pod_owner(object, lookups).is_ok_and(|owner| owner.is_some());
        }
        self.template_skips_defaults(&self.target.kind, object, old_object, lookups)
    }

    /// If the age is unknown, the template is validated without defaults, which is stricter.
    fn template_skips_defaults(
        &self,
        kind: &Kind,
        object: &Json,
        stored_object: &Json,
        lookups: &mut LookupCache,
    ) -> bool {
        self.settings.skip_defaults && self.is_old_workload(kind, object, stored_object, lookups).unwrap_or(true)
    }

    fn is_before_cutoff(&self, stored_object: &Json) -> bool {
        let cutoff = self.settings.created_before.as_ref();
        cutoff.is_none_or(|cutoff| get_creation_time(stored_object).is_some_and(|created| created < cutoff.start))
    }

    /// Whether the top-level workload of `object` was created before `createdBefore`. A restart creates a new
    /// ReplicaSet, so the age of the Deployment or CronJob counts. Only `stored_object` has a trusted timestamp.
    fn is_old_workload(
        &self,
        kind: &Kind,
        object: &Json,
        stored_object: &Json,
        lookups: &mut LookupCache,
    ) -> Result<bool, String> {
        match OwnerReference::find(kind, object).filter(|_| self.settings.created_before.is_some()) {
            Some(parent) => {
                Ok(self.is_before_cutoff(&parent.fetch_live_owner(&self.target.namespace, lookups)?.parse()))
            }
            None => Ok(self.is_before_cutoff(stored_object)),
        }
    }

    fn verify_age(
        &self,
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

    /// Returns the reason why the pods of the request's workload would not be ratcheted, so that a restart never
    /// removes a pod that cannot return.
    pub fn verify_replacement(
        &self,
        object: &Json,
        old_object: &Json,
        lookups: &mut LookupCache,
    ) -> Result<(), String> {
        self.verify_age(&self.target.kind, object, old_object, lookups)?;
        let Some(controller) = WorkloadController::find(&self.target.kind) else { return Ok(()) };
        // Only access is tested, so the object need not exist.
        [controller, controller.get_pod_controller()].into_iter().try_for_each(|controller| {
            StoredWorkload::fetch(controller, &self.target.namespace, ACCESS_PROBE_NAME, lookups).map(drop)
        })
    }

    /// The containers that a template update changes. A pod-level change affects all of them.
    ///
    /// `current` and `stored` need only the violations that can have changed.
    pub fn find_changed_containers(
        &self,
        [object, old_object]: [&Json; 2],
        current: &ValidatedObject,
        stored: &ValidatedObject,
    ) -> ChangedContainers {
        let kind = &self.target.kind;
        let (Some(pod), Some(path)) = (Pod::from_object(kind, object), kind.get_pod_template_path()) else {
            return ChangedContainers::default();
        };
        let templates = [object.get_dotted(path), old_object.get_dotted(path)];
        match template_diff::list_changed_containers(
            self.settings,
            templates,
            &select_pod(kind, current),
            &select_pod(kind, stored),
        ) {
            Some(scopes) => {
                ChangedContainers::new(&pod, &|container| scopes.binary_search(&container.part.scope).is_ok())
            }
            None => ChangedContainers::from_pod_level_change(&pod),
        }
    }

    /// The template of `object` with its denied violations, or `None` if it has none.
    fn list_denied_violations<'j>(
        &'j self,
        kind: &Kind<'j>,
        object: &Json<'j>,
        skips_defaults: bool,
    ) -> Option<ValidatedObject<'j, 'j>> {
        let mut validated = self.validator.validate_template(kind, object.clone(), skips_defaults)?;
        validated.violations.retain(|violation| violation.disposition == Disposition::Denied);
        (!validated.violations.is_empty()).then_some(validated)
    }

    /// For each violation of `current`, whether the template of `owner` has it too.
    ///
    /// An exempt violation does not count: the exemption admitted that template, and may not cover `current`.
    fn match_owner_violations(
        &self,
        kind: &Kind,
        current: &ValidatedObject,
        owner: &StoredWorkload,
        skips_defaults: bool,
    ) -> Vec<bool> {
        let owner_kind = &owner.controller.kind;
        let mut owner_object = owner.parse();
        if kind.is_pod() {
            copy_app_armor_annotations(&mut owner_object);
        }
        let Some(validated) = self.list_denied_violations(owner_kind, &owner_object, skips_defaults) else {
            return vec![false; current.violations.len()];
        };
        let mut flags =
            match_violations(&select_pod(kind, current), &select_pod(owner_kind, &validated)).current_flags.into_iter();
        current.violations.iter().map(|violation| is_in_pod(kind, violation) && flags.next() == Some(true)).collect()
    }
}

fn is_in_pod(kind: &Kind, violation: &Violation) -> bool {
    kind.is_pod() || violation.place.scope != PathScope::Object
}

/// The pod template of `validated` with its violations, whose paths become those of a Pod.
fn select_pod<'o, 'a>(kind: &Kind, validated: &'o ValidatedObject<'_, 'a>) -> ValidatedObject<'o, 'a> {
    let template_path = kind.get_pod_template_path().unwrap_or_default();
    let convert_path = |path: &FieldPath| path.to_pod_path(kind);
    let violations = validated.violations.iter().filter(|violation| is_in_pod(kind, violation)).map(|violation| {
        let mut violation = Violation { place: convert_path(&violation.place), ..violation.clone() };
        let read_paths = violation.evidence.iter_mut().flat_map(|evidence| &mut evidence.read_paths);
        read_paths.for_each(|path| *path = convert_path(path));
        violation
    });
    ValidatedObject {
        object: Cow::Borrowed(validated.object.get_dotted(template_path)),
        violations: violations.collect(),
    }
}
