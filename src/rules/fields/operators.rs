//! Applies the operators of one check to the fields that its path reaches.

use std::borrow::Cow;

use super::evaluator::{CheckMode, EntryEvaluator, compute_value_digest, describe_value};
use super::operands::{Failure, Operands, find_failure};
use super::remediation::RemediationWriter;
use super::roots::{Root, is_in_system_toleration};
use crate::json::{Json, PathMatch, PathNode, PathSegment};
use crate::kubernetes::{FieldPath, format_generated_name};
use crate::model::Violation;
use crate::rules::RuleInput;
use crate::settings::fields::Check;

/// The state of one check on one root, or of its `keys` on one map.
struct CheckRun<'c> {
    check: &'c Check,
    root: Root<'c>,
    mode: CheckMode,
    operands: Operands,
    /// Set if the field is the list of this map's keys.
    key_source: Option<&'c Json<'c>>,
    holds: bool,
    field_count: usize,
    /// For each glob of `contains`, whether a value has matched it.
    found_flags: Vec<bool>,
}

impl EntryEvaluator<'_, '_> {
    pub fn evaluate_operators(&mut self, check: &Check, root: Root, mode: CheckMode) -> bool {
        let (input, path) = (self.input, check.path.as_ref());
        if mode != CheckMode::Condition && root.is_forbidden_on_container(self.entry, path) {
            return true;
        }
        let mut run = self.start_run(check, root, mode, None);
        root.visit_matches(input, path, &mut |node, path_match| {
            if self.accept_match(path, node, path_match) {
                self.check_field(&mut run, node);
            } else {
                run.holds = false;
            }
        });
        self.check_contains(&mut run, &|evaluator| root.build_common_path(evaluator.input, path));
        let is_only_forbidden = !check.required && check.keys.is_none() && !check.has_value_operator();
        run.holds && (mode != CheckMode::Condition || run.field_count > 0 || is_only_forbidden)
    }

    fn start_run<'c>(
        &mut self,
        check: &'c Check,
        root: Root<'c>,
        mode: CheckMode,
        key_source: Option<&'c Json<'c>>,
    ) -> CheckRun<'c> {
        let (operands, found_flags) = (self.resolve_operands(check, root), vec![false; check.contains.len()]);
        CheckRun { check, root, mode, operands, key_source, holds: true, field_count: 0, found_flags }
    }

    fn check_field(&mut self, run: &mut CheckRun, node: &PathNode) {
        let (check, generated_name) = (run.check, build_generated_name(self.input, node));
        let node = &PathNode { value: generated_name.as_ref().unwrap_or(node.value), ..node.clone() };
        let writer = self.build_writer(run);
        run.field_count += 1;
        if check.immutable && self.is_changed(node, run.root) {
            self.add_failure(run, node, &|| "it is immutable; undo the change".into());
        }
        if check.required && node.value.is_empty() {
            self.add_failure(run, &PathNode { value: &Json::Null, ..node.clone() }, &|| {
                writer.format_required(check).into()
            });
            return;
        }
        if check.forbidden && has_authored_value(self.input, node) {
            self.add_failure(run, node, &|| "remove it".into());
            return;
        }
        if check.index == 0 && self.entry.iter_writes().next().is_some() {
            self.validate_write_target(node);
        }
        if let Some(keys_check) = &check.keys {
            self.check_keys(run, keys_check, node);
        }
        if !check.has_value_operator() {
            return;
        }
        let Json::Array(items) = node.value else { return self.check_value(run, node) };
        let mut item_count = 0;
        for (index, item) in items.iter().enumerate() {
            let segment = if run.key_source.is_some() { item.as_str().into() } else { PathSegment::Index(index) };
            let child = node.build_child(segment, item);
            if !is_in_system_toleration(self.input, &child) {
                self.check_value(run, &child);
                item_count += 1;
            }
        }
        run.holds &= run.mode != CheckMode::Condition || item_count > 0;
    }

    fn check_value(&mut self, run: &mut CheckRun, node: &PathNode) {
        let check = run.check;
        if !node.value.is_set() {
            // `contains` needs only some value to match, so the others can be unset.
            run.holds &= run.mode != CheckMode::Condition || !check.has_operator_on_every_value();
            return;
        }
        let text = node.value.to_plain_string();
        for (glob, is_found) in check.contains.iter().zip(&mut run.found_flags) {
            *is_found = *is_found || glob.0.matches(&text);
        }
        let (failure, writer) =
            (find_failure(check, &run.operands, &text, &self.input.match_budget), self.build_writer(run));
        if let Some(failure @ Failure::Error(_)) = &failure {
            run.holds = false;
            return self.add_error(
                node,
                &describe_value(node.value).unwrap_or_default(),
                writer.format_failure(failure),
            );
        }
        let excess = failure.as_ref().and_then(|failure| failure.get_excess());
        if let Some(failure) = &failure
            && let Some(violation) = self.add_failure(run, node, &|| writer.format_failure(failure).into())
            && let fingerprint = failure.get_fingerprint(&run.operands)
            && (excess.is_some() || !fingerprint.is_empty())
        {
            let ratchet_key = violation.get_ratchet_key_mut();
            (ratchet_key.excess, ratchet_key.is_below_minimum) =
                (excess, excess.is_some_and(|excess| !excess.is_upper_bound));
            ratchet_key.fingerprint.push_str(fingerprint);
        }
        // A value that moves toward a bound is ratcheted, but it is still a new value to look up.
        if check.exists_in.is_some() && run.mode == CheckMode::Report && (failure.is_none() || excess.is_some()) {
            self.add_violation(self.build_path(node), describe_value(node.value), "".into()).mark_pending();
        }
    }

    fn check_keys(&mut self, run: &mut CheckRun, keys_check: &Check, node: &PathNode) {
        match node.value {
            Json::Null if run.mode == CheckMode::Condition => run.holds = false,
            Json::Null | Json::Object(_) => {
                let keys = list_keys(node.value);
                let mut keys_run = self.start_run(keys_check, run.root, run.mode, Some(node.value));
                self.check_field(&mut keys_run, &PathNode { value: &keys, ..node.clone() });
                self.check_contains(&mut keys_run, &|evaluator| Some(evaluator.build_path(node)));
                run.holds &= keys_run.holds;
            }
            value => {
                run.holds &=
                    self.accept_match(run.check.path.as_ref(), node, PathMatch::from_mismatch("an object", value));
            }
        }
    }

    fn check_contains(&mut self, run: &mut CheckRun, build_path: &dyn Fn(&Self) -> Option<FieldPath>) {
        for (glob, _) in run.check.contains.iter().zip(&run.found_flags).filter(|(_, is_found)| !**is_found) {
            run.holds = false;
            if run.mode == CheckMode::Report
                && let Some(path) = build_path(self)
            {
                let remediation = match (run.key_source.is_some(), glob.0.has_wildcard()) {
                    (true, true) => "add a key that matches it",
                    (true, false) => "add this key",
                    (false, true) => "add a value that matches it",
                    (false, false) => "add it",
                };
                self.add_violation(path, Some(format!("missing {}", glob.0)), remediation.into()).is_missing_item =
                    true;
            }
        }
    }

    fn build_writer(&self, run: &CheckRun) -> RemediationWriter {
        RemediationWriter { is_key_list: run.key_source.is_some(), earlier_violation_count: self.violations.len() }
    }

    /// Returns the violation, if the mode reports one.
    fn add_failure(
        &mut self,
        run: &mut CheckRun,
        node: &PathNode,
        format_remediation: &dyn Fn() -> Cow<'static, str>,
    ) -> Option<&mut Violation> {
        run.holds = false;
        if run.mode != CheckMode::Report {
            return None;
        }
        let value = describe_value(node.value);
        // The content that the violation does not report: that of a list or an object, or that under a key.
        let content = match (run.key_source, node.value) {
            (Some(map), Json::String(key)) => Some(map.get(key)),
            (Some(map), Json::Array(_)) => Some(map),
            (_, content) => (value.as_deref() == Some(Violation::COMPOSITE_VALUE)).then_some(content),
        };
        let violation = self.add_violation(self.build_path(node), value, format_remediation());
        if let Some(content) = content {
            violation.get_ratchet_key_mut().fingerprint = compute_value_digest(content);
        }
        Some(violation)
    }
}

/// The keys of a map as a list, or null if it has none.
pub fn list_keys<'j>(map: &'j Json) -> Json<'j> {
    let keys: Vec<_> = map.as_object().iter().map(|(key, _)| Json::from(&**key)).collect();
    if keys.is_empty() { Json::Null } else { Json::Array(keys) }
}

/// Whether the field is set, and is not a list of only the tolerations that the system wrote.
fn has_authored_value(input: &RuleInput, node: &PathNode) -> bool {
    match node.value {
        Json::Array(items) if !items.is_empty() => {
            items.iter().any(|item| !is_in_system_toleration(input, &node.build_child(PathSegment::Index(0), item)))
        }
        value => value.is_set(),
    }
}

/// The API server appends the random suffix of a generated name only after the mutating webhooks.
fn build_generated_name(input: &RuleInput, node: &PathNode) -> Option<Json<'static>> {
    let metadata = node.parent.filter(|_| node.segment.is_key("name") && node.value.is_empty())?;
    let template_depth = input.kind.get_pod_template_path().map_or(0, |path| path.split_terminator('.').count());
    let is_metadata =
        metadata.segment.is_key("metadata") && [0, template_depth].contains(&(metadata.iter_ancestors().count() - 1));
    let prefix = metadata.value.get("generateName").to_reported_value().filter(|_| is_metadata)?;
    Some(Json::String(format_generated_name(&prefix).into()))
}
