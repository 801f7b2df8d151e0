//! The `default`, `set` and `append` operators.

use std::collections::{BTreeMap, BTreeSet};

use super::evaluator::EntryEvaluator;
use crate::json::{Json, PathMatch, PathNode, PathSegment, Schema};
use crate::kubernetes::conflicts_with_selector;
use crate::kubernetes::list_item::build_item_identity;
use crate::kubernetes::server_defaults::is_always_present;
use crate::model::EditKind;
use crate::patching::PatchBuilder;
use crate::rules::{Rule, RuleInput};
use crate::settings::fields::{FieldRule, WriteOperator};

pub fn propose_writes<'a>(entry: &'a FieldRule, input: &RuleInput, patch: &mut PatchBuilder<'_, 'a>) {
    let Some((operator, text)) = entry.iter_writes().next() else { return };
    let value = Json::parse_raw(text, Schema::DEEP).unwrap_or(Json::Raw(text));
    let (control_id, path) = (entry.get_id(), entry.check.path.as_ref());
    let edit_kind = if operator == WriteOperator::Default { EditKind::UserDefault } else { EditKind::UserOverride };
    // Several containers or items can reach the same field through a path with `$`.
    let is_shared = [path, entry.for_each.as_ref()].iter().any(|path| path.is_some_and(|path| path.is_absolute));
    let (mut visited_paths, mut is_finished) = (BTreeSet::new(), false);
    let mut ignored_violations = Vec::new();
    EntryEvaluator::new(entry, input, &mut ignored_violations).visit_applicable_roots(&mut |evaluator, root| {
        let is_exempt =
            root.container.is_some_and(|container| input.exemptions.is_exempt(&control_id, container.part.scope));
        if is_finished || is_exempt || root.is_forbidden_on_container(entry, path) {
            return;
        }
        is_finished = path.is_some_and(|path| path.is_root_independent());
        root.visit_matches(input, path, &mut |node, path_match| {
            let values = match (path_match, operator) {
                (PathMatch::Value, WriteOperator::Default) if is_unset(input, node, &value) => vec![&value],
                (PathMatch::Value, WriteOperator::Set) if !node.value.to_deep_parsed().is_equal(&value) => vec![&value],
                (PathMatch::Value, WriteOperator::Append) => list_missing_items(node, &value),
                _ => return,
            };
            let field_path = evaluator.build_path(node);
            let is_repeated = is_shared && !visited_paths.insert(field_path.to_string());

            if is_repeated {
                return;
            }
            // Under `each` the pods get the label, so `validate_write_target` denies their workload.
            if entry.each.is_none() && is_selector_conflict(input, node, &value) {
                return patch.omit_edit(&control_id, field_path, "spec.selector requires another value");
            }
            for value in values {
                let is_append = operator == WriteOperator::Append;
                patch.propose_edit(&control_id, edit_kind, field_path.clone(), value.clone(), is_append);
            }
        });
    });
}

/// The API server sends `{}` for some unset fields of a pod, which `default` must replace.
fn is_unset(input: &RuleInput, node: &PathNode, default: &Json) -> bool {
    let is_placeholder = matches!(&node.segment, PathSegment::Key(key) if is_always_present(key))
        && input.kind.get_pod_template_path().is_some();
    !node.value.is_set() || (is_placeholder && node.value.is_empty() && !default.is_empty())
}

fn is_selector_conflict(input: &RuleInput, node: &PathNode, value: &Json) -> bool {
    conflicts_with_selector(input.kind, input.get_untyped_object(), &node.list_segments(), value)
}

impl EntryEvaluator<'_, '_> {
    /// Validates the field at `node` of an entry that writes it.
    pub fn validate_write_target(&mut self, node: &PathNode) {
        let entry = self.entry;
        if entry.append.is_some() && !matches!(node.value, Json::Array(_) | Json::Null) {
            self.accept_match(entry.check.path.as_ref(), node, PathMatch::from_mismatch("a list", node.value));
        } else if entry.each.is_some() && node.value.is_set() && is_selector_conflict(self.input, node, node.value) {
            let remediation = "use this value in spec.selector, or the controller will replace its pods in a loop";
            self.add_error(node, &node.value.to_plain_string(), remediation.to_owned());
        }
    }
}

/// The items of `appended` that the list at `node` lacks. It is empty if `node` is not a list.
fn list_missing_items<'v, 'a>(node: &PathNode, appended: &'v Json<'a>) -> Vec<&'v Json<'a>> {
    let (PathSegment::Key(list_key), Json::Array(_) | Json::Null, Json::Array(items)) =
        (&node.segment, node.value, appended)
    else {
        return Vec::new();
    };
    // The map holds the appended items, because an entry usually has fewer than the list.
    let (mut first_indexes, mut missing_items) = (BTreeMap::new(), Vec::new());
    for (index, item) in items.iter().enumerate() {
        let is_first = *first_indexes.entry(build_item_identity(list_key, item)).or_insert(index) == index;
        missing_items.push(is_first.then_some(item));
    }
    for item in node.value.as_array() {
        let index = first_indexes.get(&build_item_identity(list_key, item));
        if let Some(item) = index.and_then(|index| missing_items.get_mut(*index)) {
            *item = None;
        }
    }
    missing_items.into_iter().flatten().collect()
}
