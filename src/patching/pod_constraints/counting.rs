//! Generic counts over JSON values.

use std::collections::BTreeSet;

use crate::json::Json;

pub fn count_if(condition: bool, count: usize) -> usize {
    if condition { count } else { 0 }
}

pub fn count_set(object: &Json, keys: &[&str]) -> usize {
    keys.iter()
        .filter(|key| {
            object.get(key).is_set()
                && !matches!(object.get(key), Json::Object(members) if members.is_empty() && **key == "resources")
        })
        .count()
}

pub fn count_true(object: &Json, keys: &[&str]) -> usize {
    keys.iter().filter(|key| object.get(key).is_true()).count()
}

pub fn count_items(list: &Json, predicate: impl Fn(&Json) -> bool) -> usize {
    list.as_array().iter().filter(|item| predicate(item)).count()
}

pub fn count_leaves(value: &Json) -> usize {
    match value {
        Json::Object(members) => members.iter().map(|(_, member)| count_leaves(member)).sum(),
        Json::Array(items) => items.iter().map(count_leaves).sum(),
        scalar => usize::from(scalar.is_set()),
    }
}

pub fn count_duplicates<'j>(values: impl Iterator<Item = &'j Json<'j>>) -> usize {
    let mut seen = BTreeSet::new();
    values.filter(|value| !value.is_empty() && !seen.insert(value.to_plain_string())).count()
}

/// Counts the items of `references` whose `name` no item of `definitions` has.
pub fn count_unknown_names(references: &Json, definitions: &Json) -> usize {
    if references.as_array().is_empty() {
        return 0;
    }
    let mut names = BTreeSet::new();
    names.extend(definitions.as_array().iter().map(|item| item.get("name").to_plain_string()));
    count_items(references, |reference| !names.contains(&reference.get("name").to_plain_string()))
}
