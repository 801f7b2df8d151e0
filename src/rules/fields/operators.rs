//! Applies the operators of one check to the fields that its path reaches.

use std::borrow::Cow;

use super::evaluator::{Evaluator, Mode};
use super::operands::{Failure, Operands, find_failure};
use super::roots::{Root, is_in_system_toleration};
use crate::json::{Json, PathMatch, PathNode, PathSegment};
use crate::kubernetes::FieldPath;
use crate::model::Violation;
use crate::rules::RuleInput;
use crate::settings::fields::Check;

/// The state of one check on one root, or of its `keys` on one map.
struct CheckRun<'c> {
    check: &'c Check,
    root: Root<'c>,
    mode: Mode,
    operands: Operands,
    /// The fields are lists of a map's keys.
    is_key_list: bool,
    holds: bool,
    field_count: usize,
    /// For each glob of `contains`, whether a value has matched it.
    found_flags: Vec<bool>,
}

impl Evaluator<'_, '_> {
    pub fn evaluate_operators(&mut self, check: &Check, root: Root, mode: Mode) -> bool {
        let (input, path) = (self.input, check.path.as_ref());
        if mode != Mode::Condition && root.is_forbidden_on_container(self.entry, path) {
            return true;
        }
        let mut run = self.start_run(check, root, mode, false);
        root.visit_matches(input, path, &mut |node, path_match| {
            if self.accept_match(path, node, path_match) {
                self.check_field(&mut run, node);
            } else {
                run.holds = false;
            }
        });
        self.check_contains(&mut run, &|evaluator| root.build_common_path(evaluator.input, path));
        let is_only_forbidden = !check.required && check.keys.is_none() && !check.has_value_operator();
        run.holds && (mode != Mode::Condition || run.field_count > 0 || is_only_forbidden)
    }

    fn start_run<'c>(&mut self, check: &'c Check, root: Root<'c>, mode: Mode, is_key_list: bool) -> CheckRun<'c> {
        let (operands, found_flags) = (self.resolve_operands(check, root), vec![false; check.contains.len()]);
        CheckRun { check, root, mode, operands, is_key_list, holds: true, field_count: 0, found_flags }
    }

    fn check_field(&mut self, run: &mut CheckRun, node: &PathNode) {
        let (check, generated_name) = (run.check, build_generated_name(self.input, node));
        let node = &PathNode { value: generated_name.as_ref().unwrap_or(node.value), ..node.clone() };
        run.field_count += 1;
        if check.immutable && self.is_changed(node, run.root) {
            self.add_failure(run, node, &|| "it is immutable; restore the stored value".into());
        }
        if check.required && node.value.is_empty() {
            self.add_failure(run, &PathNode { value: &Json::Null, ..node.clone() }, &|| "set it".into());
            return;
        }
        if check.forbidden && has_authored_value(self.input, node) {
            self.add_failure(run, node, &|| "remove it".into());
            return;
        }
        if std::ptr::eq(check, &self.entry.check) && self.entry.iter_writes().next().is_some() {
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
            let segment = if run.is_key_list { item.as_str().into() } else { PathSegment::Index(index) };
            let child = node.build_child(segment, item);
            if !is_in_system_toleration(self.input, &child) {
                self.check_value(run, &child);
                item_count += 1;
            }
        }
        run.holds &= run.mode != Mode::Condition || item_count > 0;
    }

    fn check_value(&mut self, run: &mut CheckRun, node: &PathNode) {
        let check = run.check;
        if !node.value.is_set() {
            // `contains` needs only some value to match, so the others can be unset.
            run.holds &= run.mode != Mode::Condition || !check.has_operator_on_every_value();
            return;
        }
        let text = node.value.to_plain_string();
        for (glob, is_found) in check.contains.iter().zip(&mut run.found_flags) {
            *is_found = *is_found || glob.0.matches(&text);
        }
        let failure = find_failure(check, &run.operands, &text);
        if let Some(Failure::InvalidPattern) = failure {
            run.holds = false;
            return self.add_error(node, &text, Failure::InvalidPattern.format_remediation().into_owned());
        }
        let excess = failure.as_ref().and_then(|failure| failure.get_excess());
        if let Some(failure) = &failure
            && let Some(violation) = self.add_failure(run, node, &|| failure.format_remediation())
            && let fingerprint = failure.get_fingerprint(&run.operands)
            && (excess.is_some() || !fingerprint.is_empty())
        {
            let evidence = violation.get_evidence_mut();
            (evidence.excess, evidence.fingerprint) = (excess, fingerprint.to_owned());
        }
        // A value that moves toward a bound is ratcheted, but it is still a new value to look up.
        if check.exists_in.is_some() && run.mode == Mode::Report && (failure.is_none() || excess.is_some()) {
            self.add_violation(self.build_path(node), Some(text.into_owned()), "".into()).is_unresolved = true;
        }
    }

    fn check_keys(&mut self, run: &mut CheckRun, keys_check: &Check, node: &PathNode) {
        match node.value {
            Json::Null if run.mode == Mode::Condition => run.holds = false,
            Json::Null | Json::Object(_) => {
                let keys = list_keys(node.value);
                let mut keys_run = self.start_run(keys_check, run.root, run.mode, true);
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
            if run.mode == Mode::Report
                && let Some(path) = build_path(self)
            {
                let remediation = if run.is_key_list { "add a matching key" } else { "add a matching value" };
                self.add_violation(path, Some(format!("missing {}", glob.0)), remediation.into());
            }
        }
    }

    /// Returns the violation, if the mode reports one.
    #[inline(never)]
    fn add_failure(
        &mut self,
        run: &mut CheckRun,
        node: &PathNode,
        format_remediation: &dyn Fn() -> Cow<'static, str>,
    ) -> Option<&mut Violation> {
        run.holds = false;
        (run.mode == Mode::Report).then(|| {
            self.add_violation(
                self.build_path(node),
                node.value.to_deep_parsed().to_reported_value(),
                format_remediation(),
            )
        })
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
    Some(Json::String((prefix + "xxxxx").into()))
}
