//! What the `kinds`, `names` and `labels` of an exemption are compared with.

use super::StringMap;
use crate::json::Json;
use crate::kubernetes::{Kind, format_generated_name};

pub struct ObjectIdentity {
    pub kind: Kind<'static>,
    pub name: String,
    pub labels: StringMap,
}

impl ObjectIdentity {
    pub fn new(kind: &Kind, object: &Json) -> Self {
        let metadata = object.get("metadata");
        let name = metadata.get("name").to_reported_value().filter(|name| !name.is_empty());
        let generated_name = || Some(format_generated_name(&metadata.get("generateName").to_reported_value()?));
        ObjectIdentity {
            kind: Kind { group: kind.group.to_string().into(), name: kind.name.to_string().into() },
            name: name.or_else(generated_name).unwrap_or_default(),
            labels: StringMap::from_json(metadata.get("labels")),
        }
    }
}
