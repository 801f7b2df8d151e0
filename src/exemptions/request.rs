//! The exemptions of one request.

use super::candidate::{Candidate, EntryMatcher, EntrySelection, Mismatch, UsedExemption, matches_condition};
use crate::kubernetes::{ImageReference, UserInfo};
use crate::model::{LookupCache, RequestNamespace};
use crate::settings::{Exemption, ExemptionGroup, Settings};

/// The entries whose request-level conditions hold, or can hold once the Namespace has been read.
pub struct RequestExemptions<'s> {
    /// In the order of the settings. With an index, it lacks the entries of the `Repository` groups.
    candidates: Vec<Candidate<'s>>,
    settings: &'s Settings,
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
            EntryMatcher { namespace: namespace.clone(), selection: EntrySelection::Matching },
            user,
            lookups,
        )
    }

    /// The entries that would match if they had not expired.
    pub fn from_expired(
        settings: &'s Settings,
        namespace: &RequestNamespace,
        user: &UserInfo,
        lookups: &mut LookupCache,
    ) -> Self {
        let matcher = EntryMatcher { namespace: namespace.clone(), selection: EntrySelection::Expired };
        Self::from_matcher(settings, matcher, user, lookups)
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
        let username = Some(&*user.username).filter(|name| !name.is_empty());
        let candidates = collect_candidates(settings, indexes, &mut |entry| {
            let matches_user =
                matches_condition(&entry.users, username) && matches_condition(&entry.groups, user.iter_groups());
            matcher.match_entry(entry, matches_user, &mut || lookups.get_current_time())
        });
        let deferred_matcher = settings.exemption_index.as_ref().map(|_| (matcher, lookups.get_current_time()));
        RequestExemptions { candidates, settings, deferred_matcher }
    }

    /// Whether the result of `list_candidates` can have an entry with `images`.
    pub(super) fn needs_images(&self) -> bool {
        self.deferred_matcher.is_some() || self.candidates.iter().any(|candidate| !candidate.entry.images.is_empty())
    }

    /// The candidates for an object with `images`, in the order of the settings.
    pub(super) fn list_candidates(&self, images: &mut dyn Iterator<Item = &ImageReference>) -> Vec<Candidate<'s>> {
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
