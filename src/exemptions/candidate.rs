//! The conditions of an exemption that depend on the request alone: namespace, user, group and expiry.

use std::fmt;

use crate::kubernetes::UserInfo;
use crate::model::RequestNamespace;
use crate::settings::{EXPIRY_WARNING_SECONDS, Exemption, ExemptionGroup, ExemptionIndex};
use crate::text::{Glob, matches_any};

/// An entry of `exemptions` that had an effect on a request. It is displayed as its name, or else as its index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UsedExemption {
    pub index: usize,
    pub name: Option<String>,
    /// Its `expires`, if that is at most 14 days away.
    pub imminent_expiry: Option<String>,
}

impl fmt::Display for UsedExemption {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.name {
            Some(name) => f.write_str(name),
            None => write!(f, "exemptions[{}]", self.index),
        }
    }
}

/// A request-level condition that does not hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mismatch {
    Namespace,
    /// The entry has `namespaceLabels`, and the Namespace has not been read.
    UnreadNamespace,
    User,
    Expired,
}

#[derive(Clone, Copy)]
pub(super) struct Candidate<'s> {
    pub entry: &'s Exemption,
    pub mismatch: Option<Mismatch>,
    pub expires_soon: bool,
}

impl Candidate<'_> {
    /// Whether the namespace and the user match.
    pub fn is_for_this_request(&self) -> bool {
        matches!(self.mismatch, None | Some(Mismatch::Expired))
    }

    pub fn describe(&self) -> UsedExemption {
        let expiry = self.entry.expires.as_ref().filter(|_| self.expires_soon);
        UsedExemption {
            index: self.entry.index,
            name: self.entry.name.clone(),
            imminent_expiry: expiry.map(|time| time.text.clone()),
        }
    }
}

/// What an entry is compared with, except for the user.
pub(super) struct EntryMatcher {
    pub namespace: RequestNamespace,
    /// Also accepts an entry for which exactly one condition fails.
    pub keeps_near_misses: bool,
}

impl EntryMatcher {
    pub fn match_entry<'s>(
        &self,
        entry: &'s Exemption,
        matches_user: bool,
        get_current_time: &mut dyn FnMut() -> Option<i64>,
    ) -> Option<Candidate<'s>> {
        let namespace_mismatch = match self.namespace.get_metadata() {
            _ if !matches_condition(&entry.namespaces, self.namespace.name.as_deref()) => Some(Mismatch::Namespace),
            _ if entry.namespace_labels.is_empty() => None,
            Some(metadata) => (!entry.namespace_labels.matches(&metadata.labels)).then_some(Mismatch::Namespace),
            None => Some(Mismatch::UnreadNamespace),
        };
        let mut candidate = Candidate { entry, mismatch: namespace_mismatch, expires_soon: false };
        match (namespace_mismatch, matches_user, &entry.expires) {
            (Some(_), false, _) => return None,
            (None, false, _) => candidate.mismatch = Some(Mismatch::User),
            // Without a clock, an entry with an expiry matches nothing.
            (None, true, Some(expiry)) => match get_current_time().map(|now| expiry.end - now) {
                Some(remaining @ 1..) => candidate.expires_soon = remaining <= EXPIRY_WARNING_SECONDS,
                _ => candidate.mismatch = Some(Mismatch::Expired),
            },
            (_, true, _) => {}
        }
        let is_kept = match candidate.mismatch {
            // An entry for another namespace or user is a near miss only if it names an image.
            _ if self.keeps_near_misses => candidate.is_for_this_request() || !entry.images.is_empty(),
            mismatch => matches!(mismatch, None | Some(Mismatch::Expired | Mismatch::UnreadNamespace)),
        };
        is_kept.then_some(candidate)
    }

    /// Adds the indexes of the entries of `group` that `match_entry` can accept.
    pub fn collect_indexes(&self, index: &ExemptionIndex, group: &ExemptionGroup, indexes: &mut Vec<usize>) {
        let needs_all = self.keeps_near_misses && *group != ExemptionGroup::WithoutImages;
        let namespace = self.namespace.name.as_deref().unwrap_or_default();
        index.collect_indexes(group, (!needs_all).then_some(namespace), indexes);
    }
}

/// Whether `user` matches both lists. An empty list is no condition.
pub fn matches_user(users: &[Glob], groups: &[Glob], user: &UserInfo) -> bool {
    let username = Some(&*user.username).filter(|name| !name.is_empty());
    matches_condition(users, username) && matches_condition(groups, user.iter_groups())
}

pub fn matches_condition<'t>(globs: &[Glob], values: impl IntoIterator<Item = &'t str>) -> bool {
    globs.is_empty() || values.into_iter().any(|text| matches_any(globs, text))
}
