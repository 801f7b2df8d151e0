//! Matches the violations of an object with those of another version of it, or of its owner's template.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};

use super::item_narrowing::NarrowingComparison;
use super::item_paths::{ItemPaths, UnnamedItems, push_key};
use crate::json::PathSegment;
use crate::kubernetes::PathScope;
use crate::kubernetes::server_defaults::is_implicit_default;
use crate::model::Violation;
use crate::rules::ValidatedObject;

/// For each violation of `current`, the index of the same one in `baseline`. Each index occurs at most once.
pub fn match_violations(current: &ValidatedObject, baseline: &ValidatedObject) -> Vec<Option<usize>> {
    // Most updates keep the order, and a common prefix needs no map of keys.
    let [mut paths, mut stored_paths] =
        [&*current.object, &*baseline.object].map(|object| ItemPaths::new(object, UnnamedItems::ByContent));
    let build_key = |paths: &mut ItemPaths, violation: &Violation| {
        MatchingPass::Equal.build_key(&paths.format_path(&violation.path), violation)
    };
    let pairs = current.violations.iter().zip(&baseline.violations);
    let prefix_length = pairs
        .take_while(|(violation, stored)| build_key(&mut paths, violation) == build_key(&mut stored_paths, stored))
        .count();
    let mut baseline_indexes =
        Vec::from_iter((0..current.violations.len()).map(|index| (index < prefix_length).then_some(index)));
    let [mut flags, mut stored_flags] = [current.violations.len(), baseline.violations.len()]
        .map(|count| Vec::from_iter((0..count).map(|index| index < prefix_length)));
    for pass in [MatchingPass::Equal, MatchingPass::Reduced] {
        if !flags.contains(&false) || !stored_flags.contains(&false) {
            break;
        }
        let mut candidates = BTreeMap::<String, VecDeque<usize>>::new();
        pass.visit_unmatched(baseline, &stored_flags, &mut |key, index, _| {
            candidates.entry(key).or_default().push_back(index)
        });
        let (mut comparison, mut matches) = (NarrowingComparison::new(current, baseline), Vec::new());
        pass.visit_unmatched(current, &flags, &mut |key, index, violation| {
            let Some(stored_indexes) = candidates.get_mut(&key) else { return };
            let position = match pass {
                MatchingPass::Equal => Some(0),
                MatchingPass::Reduced => comparison.find_wider_violation(violation, stored_indexes.iter().copied()),
            };
            matches.extend(position.and_then(|position| Some((index, stored_indexes.remove(position)?))));
        });
        for (index, stored_index) in matches {
            flags.get_mut(index).into_iter().chain(stored_flags.get_mut(stored_index)).for_each(|flag| *flag = true);
            baseline_indexes.get_mut(index).into_iter().for_each(|slot| *slot = Some(stored_index));
        }
    }
    baseline_indexes
}

#[derive(Clone, Copy)]
enum MatchingPass {
    /// The same control, items and value.
    Equal,
    /// A value that moved toward its bound, or an unnamed item that was only fixed or narrowed.
    Reduced,
}

impl MatchingPass {
    /// Calls `visit` with the key and the index of each violation whose flag is unset. Only equal keys can match.
    fn visit_unmatched(
        self,
        validated: &ValidatedObject,
        flags: &[bool],
        visit: &mut dyn FnMut(String, usize, &Violation),
    ) {
        let mut unmatched: Vec<_> =
            validated.violations.iter().enumerate().filter(|(index, _)| flags.get(*index) == Some(&false)).collect();
        let unnamed_items = match self {
            MatchingPass::Equal => UnnamedItems::ByContent,
            MatchingPass::Reduced => {
                // The value that is farthest from its bound has the fewest candidates, so it chooses first.
                unmatched.sort_by_key(|(_, violation)| violation.get_excess().map(|excess| excess.get_rank()));
                UnnamedItems::Anonymous
            }
        };
        let mut paths = ItemPaths::new(&validated.object, unnamed_items);
        for (index, violation) in unmatched {
            visit(self.build_key(&paths.format_path(&violation.path), violation), index, violation);
        }
    }

    /// The value comes first, because many paths have the same long prefix.
    fn build_key(self, item_path: &str, violation: &Violation) -> String {
        let value = match (self, violation.get_excess(), get_compared_value(violation)) {
            (_, None, value) => value.map(Cow::Borrowed),
            (MatchingPass::Equal, Some(excess), value) => Some(format!("{value:?} {:?}", excess.bound).into()),
            (MatchingPass::Reduced, Some(excess), _) => Some(if excess.is_upper_bound { "max" } else { "min" }.into()),
        };
        let form = match (violation.get_excess(), &value) {
            (Some(_), _) => "~",
            (None, Some(_)) => "=",
            (None, None) => "!",
        };
        let fingerprint = violation.ratchet_key.as_ref().map_or("", |ratchet_key| &ratchet_key.fingerprint);
        let mut key = String::with_capacity(item_path.len() + 64);
        for component in [
            value.as_deref().unwrap_or_default(),
            form,
            fingerprint,
            violation.control_id.rule.as_str(),
            &violation.control_id.control,
        ] {
            push_key(&mut key, component);
        }
        key + item_path
    }
}

/// `None` if the value means the same as an unset field, or is not part of the violation's identity.
fn get_compared_value(violation: &Violation) -> Option<&str> {
    let value =
        violation.value.as_deref().filter(|_| !violation.ratchet_key.as_ref().is_some_and(|key| key.ignores_value))?;
    let is_default = violation.path.scope != PathScope::Object
        && matches!(value, "true" | "false")
        && matches!(violation.path.iter_segments().last(), Some(PathSegment::Key(key)) if is_implicit_default(&key, value));
    (!is_default).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::{Json, Schema};
    use crate::kubernetes::FieldPath;
    use crate::model::{Action, RuleId};

    /// Reports the field `v` of every item of `items` under `control`.
    fn build_validated<'a>(control: &'static str, items: &'a str) -> ValidatedObject<'a, 'a> {
        let items = Json::parse_text(items, Schema::DEEP).unwrap();
        let violations = items.as_array().iter().enumerate().map(|(index, item)| {
            let path = FieldPath::new(PathScope::Object, "items").with_index(index).with_key("v");
            Violation::new(
                RuleId("fields").with_control(control),
                Action::Deny,
                path,
                item.get("v").to_reported_value(),
                "".into(),
            )
        });
        let violations = violations.collect();
        ValidatedObject { object: Cow::Owned(Json::from_members([("items", items)])), violations }
    }

    #[test]
    fn matches_by_item_identity_value_and_count() {
        for (stored, current, expected) in [
            (
                r#"[{"name":"a","v":1},{"name":"b","v":2}]"#,
                r#"[{"name":"b","v":2},{"name":"a","v":1}]"#,
                &[true, true][..],
            ),
            (r#"[{"name":"a","v":1}]"#, r#"[{"name":"a","v":1,"w":1}]"#, &[true]),
            (r#"[{"name":"a","v":1}]"#, r#"[{"name":"a","v":2}]"#, &[false]),
            (r#"[{"name":"a","v":1}]"#, r#"[{"name":"b","v":1}]"#, &[false]),
            (r#"[{"name":"a"}]"#, r#"[{"name":"a","v":""}]"#, &[false]),
            (r#"[{"v":1,"w":1}]"#, r#"[{"v":1,"w":2}]"#, &[false]),
            (r#"[{"v":1},{"v":1}]"#, r#"[{"v":1},{"v":1},{"v":1}]"#, &[true, true, false]),
            ("[]", r#"[{"v":1}]"#, &[false]),
        ] {
            let matches = match_violations(&build_validated("r", current), &build_validated("r", stored));
            assert_eq!(Vec::from_iter(matches.iter().map(Option::is_some)), expected, "{stored} to {current}");
        }
    }

    #[test]
    fn matches_only_same_control() {
        let [current, stored] = ["a", "b"].map(|control| build_validated(control, r#"[{"v":1}]"#));
        assert_eq!(match_violations(&current, &stored), [None]);
    }
}
