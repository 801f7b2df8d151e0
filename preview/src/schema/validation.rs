//! Finds the parts of a manifest that no rule would read: a misspelt kind, or a misspelt or misplaced key.

use lifecycle_guard::PathSegment;
use serde_json::Value;

use super::{FieldType, RESOURCES, find_resource, format_suggestion, get_struct, list_versions};
use crate::error::FieldError;
use crate::object::ObjectType;

/// Rejects a type that no API server serves. The group of a custom resource always contains a dot.
pub fn validate_type(object_type: &ObjectType) -> Result<(), FieldError> {
    let ObjectType { group, version, kind } = object_type;
    let in_version = RESOURCES.iter().filter(|resource| resource.group == group && resource.version == version);
    let known_kinds: Vec<_> = in_version.map(|resource| resource.kind).collect();
    if known_kinds.contains(&kind.as_str()) {
        return Ok(());
    }
    let api_version = object_type.format_api_version();
    let is_unknown_group = !group.contains('.') && RESOURCES.iter().all(|resource| resource.group != group);
    if let Some(resource) = RESOURCES.iter().find(|resource| resource.kind == kind)
        && (is_unknown_group || !known_kinds.is_empty() || object_type.to_kind().get_pod_template_path().is_some())
    {
        let expected = format!("{}/{}", resource.group, resource.version);
        let message = format!("{api_version} has no kind {kind}; did you mean `{}`?", expected.trim_start_matches('/'));
        return Err(FieldError::new("apiVersion", message));
    }
    if known_kinds.is_empty() || list_versions(group, kind).next().is_some() {
        return Ok(());
    }
    Err(FieldError::new("kind", format!("{api_version} has no kind `{kind}`{}", format_suggestion(kind, known_kinds))))
}

/// Returns an error for the first field of a built-in kind that its schema does not have.
pub fn validate_fields(object_type: &ObjectType, object: &Value) -> Result<(), FieldError> {
    let Some(resource) = find_resource(&object_type.group, &object_type.version, &object_type.kind) else {
        return Ok(());
    };
    validate_value(resource.root_type, object)
}

fn validate_value(field_type: FieldType, value: &Value) -> Result<(), FieldError> {
    let prepend = |segment, error: FieldError| error.prepend_path(&PathSegment::format_path(&[segment]));
    let expected = match (field_type, value) {
        (FieldType::Any, _) | (_, Value::Null) => return Ok(()),
        (FieldType::Array(item_type), Value::Array(items)) => {
            return items.iter().enumerate().try_for_each(|(index, item)| {
                validate_value(*item_type, item).map_err(|error| prepend(PathSegment::Index(index), error))
            });
        }
        (FieldType::Map(value_type), Value::Object(members)) => {
            return members.iter().try_for_each(|(key, member)| {
                validate_value(*value_type, member).map_err(|error| prepend(key.as_str().into(), error))
            });
        }
        (FieldType::Struct(index), Value::Object(members)) => {
            return members.iter().try_for_each(|(key, member)| {
                let result = match get_struct(index).find_field(key) {
                    Some(field) => validate_value(field.field_type, member),
                    // Nothing is left unread.
                    None if member.is_null() => Ok(()),
                    None => Err(FieldError::new("", get_struct(index).describe_unknown_field(key))),
                };
                result.map_err(|error| prepend(key.as_str().into(), error))
            });
        }
        (FieldType::Scalar | FieldType::Quantity, Value::Array(_) | Value::Object(_)) => "a scalar",
        (FieldType::Scalar | FieldType::Quantity, _) => return Ok(()),
        (FieldType::Array(_), _) => "a list",
        (FieldType::Map(_) | FieldType::Struct(_), _) => "a mapping",
    };
    Err(FieldError::new("", format!("expected {expected}")))
}
