//! The exemptions of one request.

use std::cell::OnceCell;
use std::rc::Rc;

use super::candidate::{Candidate, EntryMatcher, Mismatch, UsedExemption, matches_user};
use crate::kubernetes::{ImageReference, UserInfo};
use crate::model::{LookupCache, ObjectIdentity, RequestNamespace};
use crate::settings::{Exemption, ExemptionGroup, Settings};

/// What costs a lookup, and so is read only once an object needs it.
#[derive(Default)]
struct LateInputs {
    /// The top-level workload of an object that its controller sends.
    workload: OnceCell<ObjectIdentity>,
    delegated_entries: OnceCell<Vec<DelegatedEntry>>,
}

/// An entry of a ConfigMap, with the fields of its `Candidate`.
struct DelegatedEntry {
    entry: Exemption,
    mismatch: Option<Mismatch>,
    expires_soon: bool,
}

/// The entries whose request-level conditions hold, can hold once the Namespace has been read, or held until they expired.
pub struct RequestExemptions<'s> {
    /// In the order of the settings. With an index, it lacks the entries of the `Repository` groups.
    candidates: Vec<Candidate<'s>>,
    pub(super) settings: &'s Settings,
    pub(super) has_namespace: bool,
    inputs: Rc<LateInputs>,
    /// With an index: what those entries are compared with once the images are known, and the time.
    deferred_matcher: Option<(EntryMatcher, Option<i64>)>,
}

impl<'s> RequestExemptions<'s> {
    pub fn new(
        settings: &'s Settings,
        namespace: &RequestNamespace,
        user: &UserInfo,
        lookups: &mut LookupCache,
    ) -> Self {
        Self::from_matcher(
            settings,
            EntryMatcher { namespace: namespace.clone(), keeps_near_misses: false },
            user,
            lookups,
        )
    }

    pub(super) fn from_matcher(
        settings: &'s Settings,
        matcher: EntryMatcher,
        user: &UserInfo,
        lookups: &mut LookupCache,
    ) -> Self {
        let mut indexes = Vec::new();
        match &settings.exemption_index {
            Some(index) => {
                for group in [ExemptionGroup::WithoutImages, ExemptionGroup::WithImages] {
                    matcher.collect_indexes(index, &group, &mut indexes);
                }
            }
            None => indexes.extend(0..settings.exemptions.len()),
        }
        let candidates = collect_candidates(settings, indexes, &mut |entry| {
            matcher
                .match_entry(entry, matches_user(&entry.users, &entry.groups, user), &mut || lookups.get_current_time())
        });
        let has_namespace = matcher.namespace.name.is_some();
        let deferred_matcher = settings.exemption_index.as_ref().map(|_| (matcher, lookups.get_current_time()));
        RequestExemptions { candidates, settings, has_namespace, inputs: Rc::default(), deferred_matcher }
    }

    /// Uses the workload and the delegated entries that `other` has, or will get.
    pub fn share_inputs(&mut self, other: &RequestExemptions) {
        self.inputs = Rc::clone(&other.inputs);
    }

    pub fn set_workload(&self, workload: ObjectIdentity) {
        _ = self.inputs.workload.set(workload);
    }

    pub(super) fn get_workload(&self) -> Option<&ObjectIdentity> {
        self.inputs.workload.get()
    }

    pub fn set_delegated_entries(
        &self,
        entries: Vec<Exemption>,
        namespace: &RequestNamespace,
        user: &UserInfo,
        lookups: &mut LookupCache,
    ) {
        let matcher = EntryMatcher { namespace: namespace.clone(), keeps_near_misses: true };
        let entries = entries.into_iter().filter_map(|entry| {
            let Candidate { mismatch, expires_soon, .. } =
                matcher.match_entry(&entry, matches_user(&entry.users, &entry.groups, user), &mut || {
                    lookups.get_current_time()
                })?;
            Some(DelegatedEntry { entry, mismatch, expires_soon })
        });
        _ = self.inputs.delegated_entries.set(entries.collect());
    }

    fn iter_delegated(&self) -> impl Iterator<Item = Candidate<'_>> {
        let entries = self.inputs.delegated_entries.get().into_iter().flatten();
        entries.map(|DelegatedEntry { entry, mismatch, expires_soon }| Candidate {
            entry,
            mismatch: *mismatch,
            expires_soon: *expires_soon,
        })
    }

    /// Whether an entry with `labels` matches the request, so that a Scale does not stand for its workload.
    pub fn reads_labels(&self) -> bool {
        self.iter_matching().any(|candidate| !candidate.entry.labels.is_empty())
    }

    /// Whether the result of `list_candidates` can have an entry with `images`.
    pub(super) fn needs_images(&self) -> bool {
        self.deferred_matcher.is_some()
            || self
                .candidates
                .iter()
                .copied()
                .chain(self.iter_delegated())
                .any(|candidate| !candidate.entry.images.is_empty())
    }

    /// The candidates for an object with `images`: those of the settings in their order, and then the delegated ones.
    pub(super) fn list_candidates(&self, images: &mut dyn Iterator<Item = &ImageReference>) -> Vec<Candidate<'_>> {
        self.list_central_candidates(images).into_iter().chain(self.iter_delegated()).collect()
    }

    fn list_central_candidates(&self, images: &mut dyn Iterator<Item = &ImageReference>) -> Vec<Candidate<'_>> {
        let Some(((matcher, current_time), index)) =
            self.deferred_matcher.as_ref().zip(self.settings.exemption_index.as_ref())
        else {
            return self.candidates.clone();
        };
        let mut indexes: Vec<_> = self.candidates.iter().map(|candidate| candidate.entry.index).collect();
        for image in images {
            matcher.collect_indexes(index, &ExemptionGroup::Repository(image.repository.clone()), &mut indexes);
        }
        let mut known_candidates = self.candidates.iter().copied().peekable();
        collect_candidates(self.settings, indexes, &mut |entry| {
            let known = known_candidates.next_if(|candidate| candidate.entry.index == entry.index);
            known.or_else(|| matcher.match_entry(entry, true, &mut || *current_time))
        })
    }

    fn iter_matching(&self) -> impl Iterator<Item = &Candidate<'s>> + Clone {
        self.candidates.iter().filter(|candidate| candidate.mismatch.is_none())
    }

    /// Whether an entry matches except for labels of a Namespace that has not been read.
    pub fn needs_namespace(&self) -> bool {
        self.candidates.iter().any(|candidate| candidate.mismatch == Some(Mismatch::UnreadNamespace))
    }

    /// An entry that exempts the request from every rule.
    pub fn find_full_exemption(&self) -> Option<UsedExemption> {
        self.iter_matching().find(|candidate| candidate.entry.exempts_all_rules()).map(Candidate::describe)
    }

    /// Whether an entry matches by user or group.
    pub fn depends_on_user(&self) -> bool {
        self.iter_matching().any(|candidate| !candidate.entry.users.is_empty() || !candidate.entry.groups.is_empty())
    }
}

/// Calls `match_entry` once for each distinct index, in ascending order.
fn collect_candidates<'s>(
    settings: &'s Settings,
    mut indexes: Vec<usize>,
    match_entry: &mut dyn FnMut(&'s Exemption) -> Option<Candidate<'s>>,
) -> Vec<Candidate<'s>> {
    indexes.sort_unstable();
    indexes.dedup();
    indexes.into_iter().filter_map(|index| match_entry(settings.exemptions.get(index)?)).collect()
}
