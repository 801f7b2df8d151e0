//! The `anyOf` operator.

use std::fmt::Write as _;

use super::evaluator::{Evaluator, Mode};
use super::roots::Root;
use crate::model::Violation;
use crate::settings::fields::Check;
use crate::text::truncate_with_ellipsis;

const MAX_ALTERNATIVES_BYTES: usize = 400;

impl Evaluator<'_, '_> {
    /// If no alternative holds, reports the violations of the first. So an exemption for one value or container
    /// exempts the check only where that alternative would hold without it.
    pub fn evaluate_alternatives(&mut self, check: &Check, root: Root, mode: Mode) -> bool {
        let test_mode = if mode == Mode::Report { Mode::Test } else { mode };
        let holds = self.count_holding_checks(&check.any_of, root, test_mode) > 0;
        if !holds && mode == Mode::Report {
            self.report_alternatives(check, root);
        }
        holds
    }

    fn report_alternatives(&mut self, check: &Check, root: Root) {
        let first_index = self.violations.len();
        let (mut other_violations, mut read_paths) = (Vec::new(), Vec::new());
        for alternative in &check.any_of {
            let start_index = self.violations.len();
            self.evaluate_check(alternative, root, Mode::Report);
            // An alternative that fails only for a type mismatch adds no violation here.
            if start_index > first_index {
                let violations = self.violations.split_off(start_index);
                read_paths.extend(violations.iter().map(|violation| violation.place.clone()));
                other_violations.extend(violations.into_iter().next());
            }
        }
        let fingerprint = self.build_check_fingerprint(check, root);
        // A permitted value in the remediation of another field can be Secret data, and would escape redaction.
        let omits_details = self.input.kind.is_core("Secret");
        for violation in self.violations.iter_mut().skip(first_index) {
            let alternatives = format_alternatives(violation, &other_violations, omits_details);
            violation.remediation.to_mut().push_str(&alternatives);
            let own_path = violation.place.clone();
            let evidence = violation.get_evidence_mut();
            evidence.excess = None;
            evidence.fingerprint.push_str(&fingerprint);
            evidence.read_paths.push(own_path);
            // Only the first violation gets these, because a copy in each would take quadratic memory.
            evidence.read_paths.append(&mut read_paths);
        }
    }
}

fn format_alternatives(violation: &Violation, others: &[Violation], omits_details: bool) -> String {
    let mut text = String::new();
    for other in others {
        _ = if omits_details {
            write!(text, "; or change {}", other.place)
        } else if other.place == violation.place {
            write!(text, "; or {}", other.remediation)
        } else {
            write!(text, "; or for {}, {}", other.place, other.remediation)
        };
    }
    truncate_with_ellipsis(text, MAX_ALTERNATIVES_BYTES)
}
