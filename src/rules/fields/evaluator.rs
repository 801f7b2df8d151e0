//! Evaluates the conditions and checks of one entry on one object.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::fingerprint::build_root_fingerprint;
use super::operands::Operand;
use super::roots::Root;
use crate::json::{Json, PathMatch, PathNode, PathPattern};
use crate::kubernetes::FieldPath;
use crate::model::Violation;
use crate::rules::{Rule, RuleInput};
use crate::settings::fields::{Check, FieldRule};
use crate::text::compute_digest;

/// A path with `$` can report the same fields for every container and item, so their count can be quadratic.
const MAX_REPEATED_VIOLATIONS: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CheckMode {
    /// Add a violation for each failure.
    Report,
    /// Only compute the result.
    Test,
    /// As `Test`, but an unset field satisfies only `forbidden`.
    Condition,
}

/// Results that do not depend on the root, by the index of a check and the position of a path in it.
pub type PathCache<T> = BTreeMap<(usize, usize), T>;

pub struct EntryEvaluator<'e, 'i> {
    pub entry: &'e FieldRule,
    pub input: &'e RuleInput<'i>,
    pub violations: &'e mut Vec<Violation>,
    /// The violations that no condition or alternative can cancel, such as a type mismatch.
    errors: Vec<Violation>,
    error_paths: BTreeSet<FieldPath>,
    /// Also counts the repetitions of an error.
    pub error_count: usize,
    repeated_violation_count: usize,
    /// Whether the check holds, and whether it had an error.
    results: BTreeMap<usize, (bool, bool)>,
    pub operands: PathCache<Operand>,
    pub fingerprints: PathCache<String>,
    /// For `immutable`: the index of each stored container, by list and name.
    pub old_container_indexes: Option<BTreeMap<String, usize>>,
}

impl<'e, 'i> EntryEvaluator<'e, 'i> {
    pub fn new(entry: &'e FieldRule, input: &'e RuleInput<'i>, violations: &'e mut Vec<Violation>) -> Self {
        EntryEvaluator {
            entry,
            input,
            violations,
            errors: Vec::new(),
            error_paths: BTreeSet::new(),
            error_count: 0,
            repeated_violation_count: 0,
            results: BTreeMap::new(),
            operands: BTreeMap::new(),
            fingerprints: BTreeMap::new(),
            old_container_indexes: None,
        }
    }

    /// Whether the entry applies to `root`. Every condition is evaluated, so that their order does not matter.
    pub fn evaluate_conditions(&mut self, root: Root) -> bool {
        let (entry, error_count) = (self.entry, self.error_count);
        let when_count = self.count_holding_checks(&entry.when, root, CheckMode::Condition);
        let unless_count = self.count_holding_checks(&entry.unless, root, CheckMode::Condition);
        when_count == entry.when.len() && unless_count == 0 && self.error_count == error_count
    }

    pub fn count_holding_checks(&mut self, checks: &[Check], root: Root, mode: CheckMode) -> usize {
        checks.iter().filter(|check| self.evaluate_check(check, root, mode)).count()
    }

    pub fn evaluate_check(&mut self, check: &Check, root: Root, mode: CheckMode) -> bool {
        if !check.any_of.is_empty() {
            return self.evaluate_alternatives(check, root, mode);
        }
        if !check.all_of.is_empty() {
            return self.count_holding_checks(&check.all_of, root, mode) == check.all_of.len();
        }
        let is_repeated =
            !std::ptr::addr_eq(root.node, root.base) && check.path.as_ref().is_some_and(|path| path.is_absolute);
        if is_repeated {
            self.evaluate_repeated_check(check, root, mode)
        } else {
            self.evaluate_operators(check, root, mode)
        }
    }

    /// Evaluates a check on fields outside the container or item, and attributes its violations to that root.
    fn evaluate_repeated_check(&mut self, check: &Check, root: Root, mode: CheckMode) -> bool {
        let (holds, has_error) = self.results.get(&check.index).copied().unwrap_or_else(|| {
            let error_count = self.error_count;
            let holds =
                self.evaluate_operators(check, root, if mode == CheckMode::Report { CheckMode::Test } else { mode });
            let result = (holds, self.error_count > error_count);
            if check.is_root_independent() {
                self.results.insert(check.index, result);
            }
            result
        });
        self.error_count += usize::from(has_error);
        let needs_report = mode == CheckMode::Report && (!holds || check.exists_in.is_some());
        if !needs_report || self.repeated_violation_count > MAX_REPEATED_VIOLATIONS {
            return holds;
        }
        let first_index = self.violations.len();
        self.evaluate_operators(check, root, CheckMode::Report);
        let fingerprint = build_root_fingerprint(root);
        for violation in self.violations.iter_mut().skip(first_index) {
            violation.get_ratchet_key_mut().fingerprint.push_str(&fingerprint);
            root.container.into_iter().for_each(|container| violation.path.set_scope(container.part.scope));
        }
        self.repeated_violation_count += self.violations.len() - first_index;
        if self.repeated_violation_count > MAX_REPEATED_VIOLATIONS {
            let remediation = format!("the limit is {MAX_REPEATED_VIOLATIONS} for a path that starts with $");
            self.add_error(root.base, "too many violations", remediation);
        }
        holds
    }

    /// Returns whether `path_match` is a value. Accepting a mismatch would let a path that lacks a `[*]` validate nothing.
    pub fn accept_match(&mut self, path: Option<&PathPattern>, node: &PathNode, path_match: PathMatch) -> bool {
        let PathMatch::TypeMismatch { expected_type, actual_type } = path_match else { return true };
        let subject = path.map_or_else(|| "the entry".to_owned(), |path| format!("path {path}"));
        self.add_error(node, actual_type, format!("{subject} expects {expected_type} here, found {actual_type}"));
        false
    }

    /// `description` replaces the value of `node`, which ratcheting still compares.
    pub fn add_error(&mut self, node: &PathNode, description: &str, remediation: String) {
        self.error_count += 1;
        // Several checks, or several roots, can reach the same value.
        let path = self.build_path(node);
        if !self.error_paths.insert(path.clone()) {
            return;
        }
        let value = Some(description.to_owned());
        let violation = self.errors.push_mut(Violation::new(
            self.entry.get_id(),
            self.entry.action,
            path,
            value,
            remediation.into(),
        ));
        violation.get_ratchet_key_mut().fingerprint = compute_value_digest(node.value);
    }

    pub fn report_errors(mut self) {
        self.violations.append(&mut self.errors);
    }

    pub fn build_path(&self, node: &PathNode) -> FieldPath {
        FieldPath::from_segments(self.input.kind, &node.list_segments())
    }

    pub fn add_violation(
        &mut self,
        path: FieldPath,
        value: Option<String>,
        remediation: Cow<'static, str>,
    ) -> &mut Violation {
        self.violations.push_mut(Violation::new(self.entry.get_id(), self.entry.action, path, value, remediation))
    }
}

/// The value as a violation reports it.
pub fn describe_value(value: &Json) -> Option<String> {
    let is_composite = matches!(value, Json::Array(_) | Json::Object(_))
        || value.as_raw().is_some_and(|text| text.starts_with(['{', '[']));
    if is_composite { Some(Violation::COMPOSITE_VALUE.to_owned()) } else { value.to_reported_value() }
}

pub fn compute_value_digest(value: &Json) -> String {
    compute_digest(&to_canonical_text(value))
}

/// JSON text that does not depend on how deep `value` has been parsed.
pub fn to_canonical_text(value: &Json) -> String {
    value.to_deep_parsed().to_json_string()
}
