//! The conditions of an exemption that depend on the object: kind, name, labels, images, values and mounts.

use std::cell::{Cell, LazyCell};
use std::collections::BTreeSet;

use super::candidate::{Candidate, Mismatch};
use super::{RequestExemptions, UsedExemption};
use crate::json::{Json, PathSegment};
use crate::kubernetes::views::Pod;
use crate::kubernetes::{ImageReference, Kind, PathScope};
use crate::model::{ControlId, Disposition, ObjectIdentity, Violation};
use crate::settings::{Exemption, ExemptionsFrom};

use crate::text::Glob;

pub(super) struct MatchedEntry<'s> {
    pub candidate: Candidate<'s>,
    /// The sorted containers whose image matches. `None` if the entry covers the whole object.
    containers: Option<Vec<PathScope>>,
    /// The sorted volumes that these containers mount, and no other container.
    own_volumes: Vec<PathScope>,
    is_used: Cell<bool>,
}

impl MatchedEntry<'_> {
    /// As `covers_scope`, and also a volume of the matching containers. Host access through one affects the whole node.
    pub fn covers_part(&self, scope: PathScope, is_host_access: bool) -> bool {
        self.covers_scope(scope) || (self.own_volumes.binary_search(&scope).is_ok() && !is_host_access)
    }

    /// An image condition covers a scope other than a container only if every container matches.
    pub fn covers_scope(&self, scope: PathScope) -> bool {
        self.containers.as_ref().is_none_or(|containers| containers.binary_search(&scope).is_ok())
    }

    pub fn covers_value(&self, violation: &Violation) -> bool {
        let globs = &self.candidate.entry.values;
        let matches_text = |text: &str| globs.iter().any(|glob| matches_value(&glob.0, text));
        // `true` does not say which field is set, so the field's name matches too.
        let matches_field_name =
            || matches!(violation.path.iter_segments().last(), Some(PathSegment::Key(key)) if matches_text(&key));
        globs.is_empty()
            || violation
                .value
                .as_deref()
                .is_some_and(|value| matches_text(value) || (value == "true" && matches_field_name()))
    }

    fn mark_used(&self) -> bool {
        self.is_used.set(true);
        true
    }
}

/// `/var/log/*` must not match a path that leaves the directory.
fn matches_value(glob: &Glob, value: &str) -> bool {
    glob.0 == value || (glob.matches(value) && !value.split('/').any(|component| component == ".."))
}

/// The exemptions of one object.
#[derive(Default)]
pub struct ObjectExemptions<'s> {
    pub(super) entries: Vec<MatchedEntry<'s>>,
    /// The sorted volumes that a container can write to. Computed only if an entry has `readOnlyMounts`.
    writable_volumes: Vec<PathScope>,
    /// The entries that do not match the object itself, and could match its workload.
    workload_entries: Vec<&'s Exemption>,
    exemptions_from: Option<&'s ExemptionsFrom>,
}

impl RequestExemptions<'_> {
    pub fn match_object(&self, kind: &Kind, object: &Json) -> ObjectExemptions<'_> {
        ObjectExemptions::new(self, kind, object).retain_entries(None)
    }

    /// The entries that would match if they had not expired.
    pub fn match_expired(&self, kind: &Kind, object: &Json) -> ObjectExemptions<'_> {
        ObjectExemptions::new(self, kind, object).retain_entries(Some(Mismatch::Expired))
    }
}

impl<'s> ObjectExemptions<'s> {
    /// Every violation and edit scans the remaining entries.
    fn retain_entries(mut self, mismatch: Option<Mismatch>) -> Self {
        self.entries.retain(|matched| {
            matched.candidate.mismatch == mismatch
                && matched.containers.as_ref().is_none_or(|scopes| !scopes.is_empty())
        });
        self
    }

    /// Adds the delegated entries of `other`, which was matched after they were read.
    pub fn add_delegated_entries(&mut self, mut other: Self) {
        self.entries.extend(other.entries.extract_if(.., |matched| matched.candidate.entry.is_delegated));
        self.writable_volumes = other.writable_volumes;
    }

    pub fn has_workload_entries(&self) -> bool {
        !self.workload_entries.is_empty()
    }

    /// Whether knowing the workload of the object could exempt it from `control_id`.
    pub fn needs_workload(&self, control_id: &ControlId) -> bool {
        self.workload_entries.iter().any(|entry| entry.rules.matches_control(control_id))
    }

    pub(super) fn new(exemptions: &'s RequestExemptions<'s>, kind: &Kind, object: &Json) -> Self {
        let pod = exemptions.needs_images().then(|| Pod::from_object(kind, object)).flatten();
        let containers = pod.iter().flat_map(|pod| &pod.containers);
        let images: Vec<_> =
            containers.map(|container| (container.part.scope, ImageReference::parse(container.get_image()))).collect();
        let mut candidates = exemptions.list_candidates(&mut images.iter().filter_map(|(_, image)| image.as_ref()));
        let identity = LazyCell::new(|| ObjectIdentity::new(kind, object));
        let is_namespaced = exemptions.has_namespace && !kind.is_core("Namespace");
        let unmatched = candidates.extract_if(.., |Candidate { entry, .. }| {
            let matches_object = || {
                entry.matches_object(&identity)
                    || exemptions.get_workload().is_some_and(|workload| entry.matches_object(workload))
            };
            entry.has_object_condition() && ((is_namespaced && entry.needs_cluster_scope()) || !matches_object())
        });
        let workload_entries =
            unmatched.map(|candidate| candidate.entry).filter(|entry| entry.can_name_workload()).collect();
        let match_entry = |candidate: &Candidate<'s>| {
            let patterns = &candidate.entry.images;
            let matches_image = |image: &ImageReference| patterns.iter().any(|pattern| pattern.matches(image));
            let matching = images.iter().filter(|(_, image)| image.as_ref().is_some_and(matches_image));
            let scopes: Vec<_> = matching.map(|(scope, _)| *scope).collect();
            let covers_object = patterns.is_empty() || (!scopes.is_empty() && scopes.len() == images.len());
            let partial_match = pod.as_ref().filter(|_| !covers_object && !scopes.is_empty());
            MatchedEntry {
                candidate: *candidate,
                own_volumes: partial_match.map(|pod| list_own_volumes(pod, &scopes)).unwrap_or_default(),
                containers: (!covers_object).then_some(scopes),
                is_used: Cell::new(false),
            }
        };
        let needs_mounts = candidates.iter().any(|candidate| candidate.entry.read_only_mounts);
        let writable_volumes = needs_mounts.then(|| list_writable_volumes(kind, object)).flatten().unwrap_or_default();
        ObjectExemptions {
            entries: candidates.iter().map(match_entry).collect(),
            writable_volumes,
            workload_entries,
            exemptions_from: exemptions.settings.exemptions_from.as_ref(),
        }
    }

    /// The entries that disable a control itself. A delegated one, or one with `values`, only accepts violations.
    fn iter_disabling(&self, control_id: &ControlId) -> impl Iterator<Item = &MatchedEntry<'s>> {
        self.entries.iter().filter(|matched| {
            let entry = matched.candidate.entry;
            entry.values.is_empty() && !entry.is_delegated && entry.rules.matches_control(control_id)
        })
    }

    /// Whether `control_id` must not write in `scope`.
    pub fn is_exempt(&self, control_id: &ControlId, scope: PathScope) -> bool {
        self.iter_disabling(control_id).any(|matched| matched.covers_part(scope, false) && matched.mark_used())
    }

    /// Whether at least one container is exempt from `control_id`.
    pub fn is_any_scope_exempt(&self, control_id: &ControlId) -> bool {
        self.iter_disabling(control_id).next().is_some()
    }

    /// One of `containers` for each distinct set of entries that covers them.
    pub fn list_distinct_containers(&self, containers: &[PathScope]) -> Vec<PathScope> {
        let mut signatures = BTreeSet::<String>::new();
        let build_signature =
            |scope| self.entries.iter().map(|matched| if matched.covers_scope(scope) { '1' } else { '0' }).collect();
        containers.iter().copied().filter(|scope| signatures.insert(build_signature(*scope))).collect()
    }

    pub(super) fn covers_mounts(&self, matched: &MatchedEntry, violation: &Violation) -> bool {
        !matched.candidate.entry.read_only_mounts || self.writable_volumes.binary_search(&violation.path.scope).is_err()
    }

    pub(super) fn permits_entry(&self, matched: &MatchedEntry, violation: &Violation) -> bool {
        !matched.candidate.entry.is_delegated
            || self
                .exemptions_from
                .is_some_and(|source| source.permits_control(&violation.control_id, violation.is_host_access))
    }

    fn iter_covering(&self, violation: &Violation, scope: PathScope) -> impl Iterator<Item = &MatchedEntry<'s>> {
        self.entries.iter().filter(move |matched| {
            matched.candidate.entry.rules.matches_control(&violation.control_id)
                && matched.covers_part(scope, violation.is_host_access)
                && matched.covers_value(violation)
                && self.covers_mounts(matched, violation)
                && self.permits_entry(matched, violation)
        })
    }

    /// Applies the entry that covers `violation` for the containers of `scope`, preferring one that does not warn.
    /// Returns whether there is one.
    pub fn apply_exemption(&self, violation: &mut Violation, scope: PathScope) -> bool {
        let covering = self.iter_covering(violation, scope).min_by_key(|matched| matched.candidate.entry.warns());
        let Some(candidate) = covering.filter(|matched| matched.mark_used()).map(|matched| matched.candidate) else {
            return false;
        };
        violation.exemption = Some(candidate.describe().to_string().into());
        violation.disposition = if candidate.entry.warns() { Disposition::Warned } else { Disposition::Exempt };
        true
    }

    pub fn covers_violation(&self, violation: &Violation, scope: PathScope) -> bool {
        self.iter_covering(violation, scope).next().is_some()
    }

    pub fn iter_covering_entries(&self, violation: &Violation) -> impl Iterator<Item = &'s Exemption> {
        self.iter_covering(violation, violation.path.scope).map(|matched| matched.candidate.entry)
    }

    /// Whether an entry with an image condition covers `violation`.
    pub fn is_exempt_by_image(&self, violation: &Violation) -> bool {
        self.iter_covering_entries(violation).any(|entry| !entry.images.is_empty())
    }

    pub fn list_used_exemptions(&self) -> Vec<UsedExemption> {
        self.entries
            .iter()
            .filter(|matched| matched.is_used.get())
            .map(|matched| matched.candidate.describe())
            .collect()
    }
}

/// The volumes that at least one of the sorted `containers` mounts, and no other container.
fn list_own_volumes(pod: &Pod, containers: &[PathScope]) -> Vec<PathScope> {
    let (mut own_names, mut other_names) = (BTreeSet::new(), BTreeSet::new());
    for container in &pod.containers {
        let is_own = containers.binary_search(&container.part.scope).is_ok();
        if is_own { &mut own_names } else { &mut other_names }.extend(container.list_used_volumes());
    }
    let is_own = |name: &str| own_names.contains(name) && !other_names.contains(name);
    pod.iter_volumes().filter(|volume| is_own(volume.fields.get_name().as_str())).map(|volume| volume.scope).collect()
}

/// The sorted volumes that a container can write to.
pub fn list_writable_volumes(kind: &Kind, object: &Json) -> Option<Vec<PathScope>> {
    let (pod, mut names) = (Pod::from_object(kind, object)?, BTreeSet::new());
    names.extend(pod.containers.iter().flat_map(|container| container.list_writable_volumes()));
    let volumes = pod.iter_volumes().filter(|volume| names.contains(volume.fields.get_name().as_str()));
    Some(volumes.map(|volume| volume.scope).collect())
}
