//! Reduces the OpenAPI schemas in `k8s-openapi` to static tables of field names and types.
//! The tables are a small fraction of the size of that crate, which matters in the browser.

use std::any::TypeId;
use std::path::Path;

use k8s_openapi::api::*;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration;
use k8s_openapi::{ClusterResourceScope, Resource};
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value};

/// Fields that rules read, and that are newer than `k8s-openapi`. They can have any type.
const NEWER_FIELDS: [(&str, &str); 3] = [
    ("Container", "hostCgroupNamespace"),
    ("EphemeralContainer", "hostCgroupNamespace"),
    ("SecurityContext", "cgroupOptions"),
];

macro_rules! list_kinds {
    ($($group:literal $module:ident :: $version:ident { $($kind:ident)+ })+) => {
        [$($(describe_resource::<$module::$version::$kind>),+),+]
    };
}

fn main() {
    let mut generator = SchemaGenerator::default();
    let stored_kinds = include!("../src/kubernetes/built_in_kind_table.rs");
    // A manifest can also have an older version, or a kind that is never stored.
    let other_kinds = list_kinds! {
        "" core::v1 { Binding ComponentStatus }
        "autoscaling" autoscaling::v1 { HorizontalPodAutoscaler Scale }
        "policy" policy::v1 { Eviction }
    };
    let resources: Vec<_> = stored_kinds.iter().chain(&other_kinds).map(|describe| describe(&mut generator)).collect();
    for (struct_name, field) in NEWER_FIELDS {
        let definition = &mut generator.definitions_mut()[&format!("io.k8s.api.core.v1.{struct_name}")];
        definition["properties"][field] = Value::Object(Map::new());
    }
    let definitions = generator.definitions();
    let resources = resources.into_iter().map(|(fields, schema)| {
        format!("Resource {{ {fields}, root_type: {} }}", format_field_type(&schema, definitions))
    });
    let structs: Vec<_> = definitions.iter().map(|(name, schema)| format_struct(name, schema, definitions)).collect();
    let code = format!(
        "static RESOURCES: &[Resource] = &[{}];\nstatic STRUCTS: &[StructType] = &[{}];\n",
        resources.collect::<Vec<_>>().join(",\n"),
        structs.join(",\n")
    );
    std::fs::write(Path::new(&std::env::var_os("OUT_DIR").unwrap()).join("schema.rs"), code).unwrap();
    println!("cargo::rerun-if-changed=build.rs");
}

fn describe_resource<R: Resource<Scope: 'static> + JsonSchema>(generator: &mut SchemaGenerator) -> (String, Value) {
    let is_namespaced = TypeId::of::<R::Scope>() != TypeId::of::<ClusterResourceScope>();
    let fields = format!(
        "group: {:?}, version: {:?}, kind: {:?}, plural: {:?}, is_namespaced: {is_namespaced}",
        R::GROUP,
        R::VERSION,
        R::KIND,
        R::URL_PATH_SEGMENT
    );
    (fields, generator.subschema_for::<R>().to_value())
}

fn format_struct(name: &str, schema: &Value, definitions: &Map<String, Value>) -> String {
    let mut properties: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    properties.sort_by_key(|(key, _)| (key.len(), *key));
    let fields = properties.into_iter().map(|(key, property)| {
        let is_required = schema["required"].as_array().is_some_and(|keys| keys.iter().any(|other| other == key));
        let field_type = format_field_type(property, definitions);
        format!("Field {{ name: {key:?}, field_type: {field_type}, is_required: {is_required} }}")
    });
    let short_name = name.rsplit('.').next().unwrap();
    format!("StructType {{ name: {short_name:?}, fields: &[{}] }}", fields.collect::<Vec<_>>().join(", "))
}

fn format_field_type(schema: &Value, definitions: &Map<String, Value>) -> String {
    if let Some(name) = schema["$ref"].as_str().and_then(|reference| reference.rsplit('/').next()) {
        return if name.ends_with(".Quantity") {
            "FieldType::Quantity".to_owned()
        } else if definitions[name]["properties"].is_object() {
            format!("FieldType::Struct({})", definitions.keys().position(|other| other == name).unwrap())
        } else {
            format_field_type(&definitions[name], definitions)
        };
    }
    match schema["type"].as_str() {
        Some("string" | "integer" | "number" | "boolean") => "FieldType::Scalar".to_owned(),
        Some("array") => format!("FieldType::Array(&{})", format_field_type(&schema["items"], definitions)),
        Some("object") if schema["additionalProperties"].is_object() => {
            format!("FieldType::Map(&{})", format_field_type(&schema["additionalProperties"], definitions))
        }
        _ => "FieldType::Any".to_owned(),
    }
}
