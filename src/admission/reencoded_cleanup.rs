//! Cleanup in which a typed client also re-encodes values. It runs no mutation and makes no lookup.

use std::collections::BTreeSet;

use super::rule_set::RuleSet;
use super::{Decision, DecisionContext, Patch};
use crate::exemptions::{ObjectExemptions, iter_candidate_profiles};
use crate::json::Json;
use crate::kubernetes::RequestTarget;
use crate::lifecycle::Phase;
use crate::model::{Disposition, RequestNamespace, SkipReason};
use crate::rules::RuleConfiguration;
use crate::settings::{Mode, Settings};
use crate::text::matches_any;

/// An update of a live object, as it was sent and with the stored encoding.
pub struct ReencodedUpdate<'u, 'a> {
    pub sent: &'u Json<'a>,
    pub restored: &'u Json<'a>,
    pub old_object: &'u Json<'a>,
}

impl<'a> ReencodedUpdate<'_, 'a> {
    /// Accepts the cleanup. The profile is unknown without a lookup, so the encoding is restored if any needs it.
    pub fn decide_cleanup(
        &self,
        target: &RequestTarget<'a>,
        namespace: &RequestNamespace,
        settings: &'a Settings,
    ) -> Decision<'a> {
        let is_exempt = namespace.name.as_deref().is_some_and(|name| matches_any(&settings.exempt_namespaces, name));
        let may_patch = settings.mode == Mode::Enforce && target.subresource.is_empty() && !is_exempt;
        let mut profiles =
            [None].into_iter().chain(iter_candidate_profiles(settings, namespace.name.as_deref()).map(Some));
        let build_rules =
            |profile| RuleSet::new(RuleConfiguration { settings, profile, namespace: None }, target.kind.clone());
        if !may_patch || !profiles.any(|profile| self.adds_violation(&build_rules(profile))) {
            return Decision::Skipped(SkipReason::Cleanup);
        }
        let patch = Patch { object: self.restored.clone(), edits: Vec::new() };
        Decision::new(Phase::Live, Vec::new(), Some(patch), DecisionContext::default())
    }

    /// A rule can tell a zero value from an unset field, or `1.10` from `1100m`. Patching the stored encoding back
    /// neither denies the update nor admits the value.
    pub fn adds_violation(&self, rules: &RuleSet<'a>) -> bool {
        let parse = |object: &Json<'a>| {
            let mut object = object.clone();
            rules.parse_object(&mut object).ok().map(|()| object)
        };
        let (Some(sent), Some(restored), Some(old_object)) =
            (parse(self.sent), parse(self.restored), parse(self.old_object))
        else {
            return true;
        };
        let list_keys = |object: &Json<'a>| {
            let violations = rules.validate_object(object, &old_object, &ObjectExemptions::default(), true).violations;
            let mut keys = BTreeSet::new();
            keys.extend(violations.iter().filter(|violation| violation.disposition == Disposition::Denied).map(
                |violation| {
                    // Another encoding of a value to look up is another value.
                    let value = violation.value.as_deref().filter(|_| violation.is_unresolved);
                    format!("{} {} {value:?}", violation.control_id, violation.place)
                },
            ));
            keys
        };
        !list_keys(&sent).is_subset(&list_keys(&restored))
    }
}
