//! Restores the writes that an update undoes, so that applying the same manifest again changes nothing.
//!
//! Only a stored value is written. It is valid even in an immutable field, and starts no rollout.

use std::collections::{BTreeMap, BTreeSet};

use crate::json::{Json, PathSegment};
use crate::kubernetes::list_item::build_item_identity;
use crate::kubernetes::server_defaults::{is_defaulted_key, is_omitted};
use crate::kubernetes::{Kind, canonicalize_quantity};
use crate::model::AppliedEdit;

/// Deeper values must be equal. The bound limits recursion.
const MAX_DEPTH: usize = 32;

/// `rewritten` is `object` after `edits`. Copies each edited value that `old_object` has too, and returns those edits.
pub fn restore_stored_writes<'a>(
    kind: &Kind,
    object: &mut Json<'a>,
    [rewritten, old_object]: [&Json<'a>; 2],
    mut edits: Vec<AppliedEdit>,
) -> Vec<AppliedEdit> {
    // Most updates change only metadata, and the edits of an old pod are in its spec.
    // Each top-level field is compared once, because every container can have edits.
    let mut is_changed_by_key = BTreeMap::new();
    edits.retain(|edit| {
        let Some(key) = edit.path.iter_owned_segments().next() else { return false };
        *is_changed_by_key
            .entry(key)
            .or_insert_with_key(|key| !object.get_child(key).is_equal(old_object.get_child(key)))
    });
    if edits.is_empty() {
        return edits;
    }
    let (mut restored, old_object) = (object.to_deep_parsed(), old_object.to_deep_parsed());
    let mut stored =
        StoredObject { object: &old_object, is_built_in: kind.is_in_built_in_group(), item_indexes: BTreeMap::new() };
    // An item that another edit created is restored as a whole.
    edits.retain(|edit| has_items_on_path(&restored, edit));
    let mut appended_lists = BTreeSet::new();
    edits.retain(|edit| {
        let Some(stored_value) = stored.find_counterpart(rewritten, edit) else { return false };
        let (sent, written) = (find_value(&restored, edit), find_value(rewritten, edit));
        if sent.is_equal(stored_value) || (edit.is_append && !appended_lists.insert(edit.path.clone())) {
            return false;
        }
        let key = if let Some(PathSegment::Key(key)) = edit.path.iter_segments().last() { key } else { "".into() };
        let values = if edit.is_append {
            stored.list_appended_items(&key, [sent, written, stored_value])
        } else {
            Vec::from_iter(stored.is_stored_form(&key, written, stored_value, 0).then(|| stored_value.clone()))
        };
        values
            .into_iter()
            .fold(false, |_, value| restored.write_at_path(edit.path.iter_owned_segments(), value, edit.is_append))
    });
    if !edits.is_empty() {
        *object = restored;
    }
    edits
}

/// Null if a parent is unset or is no list or object.
fn get_child<'j, 'a>(parent: &'j Json<'a>, segment: &PathSegment) -> &'j Json<'a> {
    if parent.as_raw().is_some() { &Json::Null } else { parent.get_child(segment) }
}

fn find_value<'j, 'a>(object: &'j Json<'a>, edit: &AppliedEdit) -> &'j Json<'a> {
    edit.path.iter_segments().fold(object, |value, segment| get_child(value, &segment))
}

fn has_items_on_path(mut value: &Json, edit: &AppliedEdit) -> bool {
    edit.path.iter_segments().all(|segment| {
        value = get_child(value, &segment);
        value.is_set() || matches!(segment, PathSegment::Key(_))
    })
}

struct StoredObject<'o, 'a> {
    object: &'o Json<'a>,
    /// Only a built-in kind has known defaults and omits zero values.
    is_built_in: bool,
    /// For each list whose items have moved, the index of each identity.
    item_indexes: BTreeMap<Vec<PathSegment<'static>>, BTreeMap<String, usize>>,
}

impl<'o, 'a> StoredObject<'o, 'a> {
    /// The stored value at the path of `edit`, in the same list items and not only at the same indexes.
    fn find_counterpart(&mut self, mut rewritten: &Json, edit: &AppliedEdit) -> Option<&'o Json<'a>> {
        let (mut stored, mut path) = (self.object, Vec::new());
        for mut segment in edit.path.iter_owned_segments() {
            rewritten = get_child(rewritten, &segment);
            if let (PathSegment::Index(index), Some(PathSegment::Key(list_key))) = (&mut segment, path.last()) {
                let (Json::Array(items), identity) = (stored, build_item_identity(list_key, rewritten)) else {
                    return None;
                };
                let is_same_item = |item: &Json| {
                    build_item_identity(list_key, item) == identity || self.is_stored_form("", rewritten, item, 0)
                };
                if !items.get(*index).is_some_and(is_same_item) {
                    let indexes = self.item_indexes.entry(path.clone()).or_insert_with(|| {
                        let mut indexes = BTreeMap::new();
                        indexes.extend(items.iter().map(|item| build_item_identity(list_key, item)).zip(0..));
                        indexes
                    });
                    *index = *indexes.get(&identity)?;
                }
            }
            stored = get_child(stored, &segment);
            path.push(segment);
        }
        Some(stored)
    }

    /// The items of the `stored` list that `written` has in addition to `sent`.
    fn list_appended_items(&self, key: &str, [sent, written, stored]: [&Json<'a>; 3]) -> Vec<Json<'a>> {
        let [sent, written, stored] = [sent, written, stored].map(Json::to_shallow_parsed);
        let is_same_item = |item: &Json, stored_item: &Json| {
            // The schema of a custom kind can have any default.
            let is_subset = || {
                item.to_shallow_parsed()
                    .as_object()
                    .iter()
                    .all(|(key, value)| value.is_equal(stored_item.to_shallow_parsed().get(key)))
            };
            self.is_stored_form(key, item, stored_item, 0)
                || (!self.is_built_in && matches!(item, Json::Object(_)) && is_subset())
        };
        // The sent list can have the item already, with the defaults that the configured one lacks.
        let is_missing = |item: &&Json| !sent.as_array().iter().any(|sent_item| sent_item.is_equal(item));
        let appended = written.as_array().iter().skip(sent.as_array().len());
        appended
            .filter_map(|item| stored.as_array().iter().rfind(|stored_item| is_same_item(item, stored_item)))
            .filter(is_missing)
            .cloned()
            .collect()
    }

    /// Whether the API server stores `written` as `stored` in the field `key`: it adds defaults, omits zero values
    /// and rewrites quantities.
    fn is_stored_form(&self, key: &str, written: &Json, stored: &Json, depth: usize) -> bool {
        if written.is_equal(stored) || !self.is_built_in || depth == MAX_DEPTH {
            return written.is_equal(stored);
        }
        match (&*written.to_shallow_parsed(), &*stored.to_shallow_parsed()) {
            (written @ Json::Object(members), stored @ Json::Object(stored_members)) => {
                members.iter().all(|(key, value)| self.is_stored_form(key, value, stored.get(key), depth + 1))
                    && stored_members
                        .iter()
                        .all(|(key, value)| !value.is_set() || written.get(key).is_set() || is_defaulted_key(key))
            }
            (Json::Array(items), Json::Array(stored_items)) => {
                items.len() == stored_items.len()
                    && items
                        .iter()
                        .zip(stored_items)
                        .all(|(item, stored)| self.is_stored_form("", item, stored, depth + 1))
            }
            (written, Json::Null) => is_omitted(key, written),
            (written, Json::String(text)) => {
                canonicalize_quantity(&written.to_plain_string()).is_some_and(|canonical| canonical == *text)
            }
            _ => false,
        }
    }
}
