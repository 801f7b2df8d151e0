//! The `anyOf` operator.

use std::fmt::Write as _;

use super::evaluator::{CheckMode, EntryEvaluator};
use super::roots::Root;
use crate::model::Violation;
use crate::settings::fields::Check;
use crate::text::{compute_digest, truncate_with_ellipsis};

impl EntryEvaluator<'_, '_> {
    /// If no alternative holds, reports the violations of the first. So an exemption for one value or container
    /// exempts the check only where that alternative would hold without it.
    pub fn evaluate_alternatives(&mut self, check: &Check, root: Root, mode: CheckMode) -> bool {
        let test_mode = if mode == CheckMode::Report { CheckMode::Test } else { mode };
        let holds = self.count_holding_checks(&check.any_of, root, test_mode) > 0;
        if !holds && mode == CheckMode::Report {
            self.report_alternatives(check, root);
        }
        holds
    }

    fn report_alternatives(&mut self, check: &Check, root: Root) {
        let first_index = self.violations.len();
        let (mut other_violations, mut read_paths) = (Vec::new(), Vec::new());
        let (mut fingerprint, mut minimum_path) = (self.build_check_fingerprint(check, root), None);
        for alternative in &check.any_of {
            let start_index = self.violations.len();
            self.evaluate_check(alternative, root, CheckMode::Report);
            // An alternative that fails only for a type mismatch adds no violation here.
            if start_index > first_index {
                let violations = self.violations.split_off(start_index);
                read_paths.extend(violations.iter().map(|violation| violation.path.clone()));
                for (violation, ratchet_key) in
                    violations.iter().filter_map(|violation| Some((violation, violation.ratchet_key.as_ref()?)))
                {
                    // It has the content under a forbidden key.
                    fingerprint = compute_digest(&(fingerprint + &ratchet_key.fingerprint));
                    minimum_path =
                        minimum_path.or_else(|| ratchet_key.is_below_minimum.then(|| violation.path.clone()));
                }
                other_violations.extend(violations.into_iter().next());
            }
        }

        // A permitted value in the remediation of another field can be Secret data, and would escape redaction.
        let omits_details = self.input.kind.is_core("Secret");
        for (index, violation) in self.violations.iter_mut().enumerate().skip(first_index) {
            let alternatives = format_alternatives(violation, &other_violations, omits_details);
            // Each violation holds a copy.
            let alternatives = truncate_with_ellipsis(alternatives, if index < 256 { 3000 } else { 400 });
            violation.remediation.to_mut().push_str(&alternatives);
            let own_path = violation.path.clone();
            let ratchet_key = violation.get_ratchet_key_mut();
            ratchet_key.excess = None;
            ratchet_key.is_below_minimum |= minimum_path.as_ref() == Some(&own_path);
            ratchet_key.fingerprint.push_str(&fingerprint);
            ratchet_key.read_paths.push(own_path);
            // Only the first violation gets these, because a copy in each would take quadratic memory.
            ratchet_key.read_paths.append(&mut read_paths);
        }
    }
}

fn format_alternatives(violation: &Violation, others: &[Violation], omits_details: bool) -> String {
    let mut text = String::new();
    let is_repeated =
        |a: &Violation, b: &Violation| a.path == b.path && a.remediation == b.remediation && a.value == b.value;
    for (index, other) in others.iter().enumerate() {
        if others.iter().take(index).chain([violation]).any(|earlier| is_repeated(earlier, other)) {
            continue;
        }
        _ = if omits_details {
            write!(text, "; or change {}", other.path)
        } else if other.is_missing_item {
            write!(text, "; or in {}, add the {}", other.path, other.value.as_deref().unwrap_or_default())
        } else if other.path == violation.path {
            write!(text, "; or {}", other.remediation)
        } else {
            write!(text, "; or for {}, {}", other.path, other.remediation)
        };
    }
    text
}
