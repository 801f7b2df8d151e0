//! Finds the paths of a `fields` entry that the Kubernetes schema does not have. Such a check never reads a value.

use lifecycle_guard::{EntryPath, Kind, PatternSegment};

use super::{FieldType, find_struct_type, get_struct, list_versions};

/// Returns the cause if no version of the built-in `kind` has `path`.
pub fn explain_unknown_path(kind: &Kind, path: &EntryPath) -> Option<String> {
    let root_types = list_versions(&kind.group, &kind.name).map(|resource| resource.root_type).collect();
    // An unknown `base` is reported once, for `forEach`.
    let mut base_types = resolve_segments(root_types, &path.base).ok()?;
    base_types.extend(find_struct_type("EphemeralContainer").filter(|_| path.starts_at_container));
    resolve_segments(base_types, &path.pattern.segments).err()
}

/// Returns the types that `segments` reach from `types`, or the cause if they reach none.
fn resolve_segments(mut types: Vec<FieldType>, segments: &[PatternSegment]) -> Result<Vec<FieldType>, String> {
    let mut parent_path = String::new();
    for segment in segments {
        let results: Vec<_> =
            types.iter().map(|parent| resolve_segment(*parent, segment, parent_path.trim_start_matches('.'))).collect();
        types = results.iter().flatten().flatten().copied().collect();
        if let Some(cause) = results.into_iter().find_map(Result::err).filter(|_| types.is_empty()) {
            return Err(cause);
        }
        parent_path += &segment.to_string();
    }
    Ok(types)
}

fn resolve_segment(parent: FieldType, segment: &PatternSegment, parent_path: &str) -> Result<Vec<FieldType>, String> {
    use PatternSegment::{Key, KeyTemplate, Selector};
    match (parent, segment) {
        (FieldType::Any, _) => Ok(vec![FieldType::Any]),
        (FieldType::Struct(index), Key(key) | KeyTemplate(key)) => match get_struct(index).find_field(key) {
            Some(field) => Ok(vec![field.field_type]),
            None => Err(get_struct(index).describe_unknown_field(key)),
        },
        (FieldType::Struct(index), _) => Ok(get_struct(index).fields.iter().map(|field| field.field_type).collect()),
        (FieldType::Array(_), Key(_) | KeyTemplate(_)) => {
            Err(format!("{parent_path} is a list; did you mean `{parent_path}[*]`?"))
        }
        (FieldType::Array(item_type), Selector(selector)) => {
            resolve_segment(*item_type, &Key(selector.key.clone()), parent_path).map(|_| vec![*item_type])
        }
        (FieldType::Array(item_type) | FieldType::Map(item_type), _) => Ok(vec![*item_type]),
        (FieldType::Scalar | FieldType::Quantity, _) => Err(format!("{parent_path} is a scalar")),
    }
}
