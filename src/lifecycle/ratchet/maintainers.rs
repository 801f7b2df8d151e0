//! Whether the sender may change a container with host access.

use super::WorkloadRatchet;
use crate::exemptions::{matches_condition, matches_user};
use crate::json::{Json, Schema};
use crate::lifecycle::Evaluation;
use crate::model::{CachedResult, Disposition, LookupCache, LookupQuery, Violation};
use crate::settings::existing_workloads::Maintainer;
use crate::text::{Quoted, join_with_limit};

enum Sender {
    Maintainer,
    /// Only an access review could tell, and it would not decide the request.
    NotReviewed,
    /// With the cause, if the review failed.
    Editor(Option<String>),
}

impl<'w> WorkloadRatchet<'w, '_> {
    /// Ratchets or explains each violation that has a `maintainer_change`.
    pub fn resolve_maintainer_changes(self, violations: &mut [Violation], lookups: &mut LookupCache) {
        if violations.iter().all(|violation| violation.maintainer_change.is_none()) {
            return;
        }
        let mut denied = violations
            .iter()
            .filter(|violation| violation.disposition == Disposition::Denied && !violation.is_pending)
            .peekable();
        let decides_request = denied.peek().is_some() && denied.all(|violation| violation.maintainer_change.is_some());
        let (sender, maintainers) = (self.classify_sender(decides_request, lookups), self.describe_maintainers());
        for violation in violations {
            let Some(fields) = violation.maintainer_change.take() else { continue };
            let note = || format!("{maintainers} may keep it through a change of {fields}");
            match (&sender, violation.disposition) {
                (Sender::Maintainer, _) | (Sender::NotReviewed, Disposition::Denied) => {
                    violation.disposition = Disposition::Ratcheted
                }
                (Sender::Editor(Some(cause)), _) => {
                    violation.append_note(&format!("{}; the access review failed: {cause}", note()))
                }
                (Sender::Editor(None) | Sender::NotReviewed, _) => violation.append_note(&note()),
            }
        }
    }

    fn iter_maintainers(self) -> impl Iterator<Item = &'w Maintainer> {
        let namespace = &self.evaluation.target.namespace;
        let entries = self.settings.get_maintainers().iter();
        entries.filter(|entry| matches_condition(&entry.namespaces, [&**namespace]))
    }

    fn classify_sender(self, decides_request: bool, lookups: &mut LookupCache) -> Sender {
        let Evaluation { user, .. } = self.evaluation;
        let matching = self.iter_maintainers().filter(|entry| matches_user(&entry.users, &entry.groups, user));
        // A controller acts for whoever edited its workload.
        let is_eligible = !user.username.is_empty() && !self.settings.is_any_controller(&user.username);
        match matching.map(|entry| entry.policy_admins).min().filter(|_| is_eligible) {
            None => return Sender::Editor(None),
            Some(false) => return Sender::Maintainer,
            Some(true) if !decides_request => return Sender::NotReviewed,
            Some(true) => {}
        }
        let groups = user.iter_groups().map(str::to_owned).collect();
        match lookups.get_or_fetch(LookupQuery::PolicyAccess { user: user.username.to_string(), groups }) {
            CachedResult::Found(status) => {
                let status = Json::parse_text(status.as_str(), Schema::SHALLOW_OBJECT).unwrap_or_default();
                if status.get("allowed").is_true() { Sender::Maintainer } else { Sender::Editor(None) }
            }
            CachedResult::NotFound => Sender::Editor(None),
            CachedResult::Unavailable(cause) => Sender::Editor(Some(cause.to_string())),
        }
    }

    /// Such as `only a cluster administrator or group "storage"`.
    fn describe_maintainers(self) -> String {
        let mut names = Vec::new();
        for entry in self.iter_maintainers() {
            let (noun, globs) = if entry.users.is_empty() { ("group", &entry.groups) } else { ("user", &entry.users) };
            names.extend(globs.is_empty().then(|| "a cluster administrator".to_owned()));
            names.extend(globs.iter().map(|glob| format!("{noun} {}", Quoted(&glob.0))));
        }
        if names.is_empty() {
            "nobody".to_owned()
        } else {
            format!("only {}", join_with_limit(names.iter(), " or ", 160))
        }
    }
}
