//! Finds the paths of a `fields` entry that the Kubernetes schema does not have. Such a check never reads a value.

use serde_json::Value;

use super::{FieldType, find_struct_type, get_struct, list_versions};
use crate::error::FieldError;
use crate::path::{PathSegment, format_path, join_paths, split_path};

/// The keys of a check whose values hold further checks, or an operand with a `path`.
const NESTED_KEYS: [&str; 9] = ["when", "unless", "anyOf", "allOf", "keys", "oneOf", "noneOf", "min", "max"];

/// A path that some kinds of the entry lack.
pub struct UnknownPath {
    /// Its `path` is relative to the entry.
    pub error: FieldError,
    pub is_unknown_in_every_kind: bool,
}

/// The types that paths start from, for one kind of the entry. Each list has one type per API version.
#[derive(Clone)]
struct Scope {
    /// For `$.`.
    root_types: Vec<FieldType>,
    item_types: Vec<FieldType>,
}

pub fn find_unknown_paths(entry: &Value) -> Vec<UnknownPath> {
    let mut unknown_paths = Vec::new();
    let mut scopes = list_scopes(entry);
    if let Some(path) = entry["forEach"].as_str() {
        validate_path(&scopes, path, "forEach", &mut unknown_paths);
        for scope in &mut scopes {
            scope.item_types = resolve_in_scope(scope, &format!("{path}[*]")).unwrap_or(vec![FieldType::Any]);
        }
    }
    validate_check(&scopes, entry, "", &mut unknown_paths);
    unknown_paths
}

fn list_scopes(entry: &Value) -> Vec<Scope> {
    let list_types = |names: &[&str]| names.iter().filter_map(|name| find_struct_type(name)).collect();
    match entry["each"].as_str() {
        Some("pod") => vec![Scope { root_types: list_types(&["Pod"]), item_types: list_types(&["Pod"]) }],
        Some(_) => {
            vec![Scope {
                root_types: list_types(&["Pod"]),
                item_types: list_types(&["Container", "EphemeralContainer"]),
            }]
        }
        None => {
            let kinds = entry["kinds"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let scopes = kinds.map(|name| {
                let (kind, group) = name.split_once('.').unwrap_or((name, ""));
                let mut types: Vec<_> = list_versions(group, kind).map(|resource| resource.root_type).collect();
                if types.is_empty() {
                    types.push(FieldType::Any);
                }
                Scope { root_types: types.clone(), item_types: types }
            });
            scopes.collect()
        }
    }
}

fn validate_check(scopes: &[Scope], check: &Value, location: &str, unknown_paths: &mut Vec<UnknownPath>) {
    for (index, item) in check.as_array().into_iter().flatten().enumerate() {
        validate_check(scopes, item, &format!("{location}[{index}]"), unknown_paths);
    }
    if let Some(path) = check["path"].as_str() {
        validate_path(scopes, path, &join_paths(location, "path"), unknown_paths);
    }
    for (key, nested) in NESTED_KEYS.iter().filter_map(|key| Some((key, check.get(key)?))) {
        validate_check(scopes, nested, &join_paths(location, key), unknown_paths);
    }
}

fn validate_path(scopes: &[Scope], path: &str, location: &str, unknown_paths: &mut Vec<UnknownPath>) {
    let causes: Vec<_> = scopes.iter().filter_map(|scope| resolve_in_scope(scope, path).err()).collect();
    if let Some(cause) = causes.first() {
        unknown_paths.push(UnknownPath {
            error: FieldError::new(location, format!("{path} is not in the Kubernetes schema: {cause}")),
            is_unknown_in_every_kind: causes.len() == scopes.len(),
        });
    }
}

/// Returns the types that `path` reaches, or the cause if it reaches none.
fn resolve_in_scope(scope: &Scope, path: &str) -> Result<Vec<FieldType>, String> {
    let (start_types, path) =
        path.strip_prefix('$').map_or((&scope.item_types, path), |rest| (&scope.root_types, rest));
    let segments = split_path(path);
    let mut types = start_types.clone();
    for (index, segment) in segments.iter().enumerate() {
        let results: Vec<_> =
            types.iter().map(|parent| resolve_segment(*parent, segment, &segments[..index])).collect();
        types = results.iter().flatten().flatten().copied().collect();
        if let Some(cause) = results.into_iter().find_map(Result::err).filter(|_| types.is_empty()) {
            return Err(cause);
        }
    }
    Ok(types)
}

fn resolve_segment(
    parent: FieldType,
    segment: &PathSegment,
    parent_path: &[PathSegment],
) -> Result<Vec<FieldType>, String> {
    match (parent, segment) {
        (FieldType::Any, _) => Ok(vec![FieldType::Any]),
        (FieldType::Struct(index), PathSegment::Key(key)) => match get_struct(index).find_field(key) {
            Some(field) => Ok(vec![field.field_type]),
            None => Err(get_struct(index).describe_unknown_field(key)),
        },
        (FieldType::Struct(index), _) => Ok(get_struct(index).fields.iter().map(|field| field.field_type).collect()),
        (FieldType::Array(_), PathSegment::Key(_)) => {
            Err(format!("{0} is a list; did you mean `{0}[*]`?", format_path(parent_path)))
        }
        (FieldType::Array(item_type), PathSegment::Items(Some(key))) => {
            resolve_segment(*item_type, &PathSegment::Key(key.clone()), parent_path).map(|_| vec![*item_type])
        }
        (FieldType::Array(item_type) | FieldType::Map(item_type), _) => Ok(vec![*item_type]),
        (FieldType::Scalar | FieldType::Quantity, _) => Err(format!("{} is a scalar", format_path(parent_path))),
    }
}
