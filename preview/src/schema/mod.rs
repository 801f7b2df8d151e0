//! The built-in kinds of Kubernetes and their fields. `build.rs` generates the tables.

pub mod paths;
pub mod validation;

use lifecycle_guard::Kind;

include!(concat!(env!("OUT_DIR"), "/schema.rs"));

pub struct Resource {
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    pub is_namespaced: bool,
    pub root_type: FieldType,
}

#[derive(Clone, Copy)]
pub enum FieldType {
    /// Arbitrary JSON.
    Any,
    Scalar,
    Quantity,
    Array(&'static FieldType),
    Map(&'static FieldType),
    /// An index for [`get_struct`].
    Struct(usize),
}

pub struct StructType {
    pub name: &'static str,
    /// Sorted by the length of the name and then by name, so that a search compares few strings.
    pub fields: &'static [Field],
}

pub struct Field {
    pub name: &'static str,
    pub field_type: FieldType,
    pub is_required: bool,
}

impl StructType {
    pub fn find_field(&self, name: &str) -> Option<&'static Field> {
        let index = self.fields.binary_search_by_key(&(name.len(), name), |field| (field.name.len(), field.name));
        index.ok().map(|index| &self.fields[index])
    }

    pub fn describe_unknown_field(&self, name: &str) -> String {
        let suggestion = format_suggestion(name, self.fields.iter().map(|field| field.name));
        format!("unknown field `{name}` in {}{suggestion}", self.name)
    }
}

pub fn get_struct(index: usize) -> &'static StructType {
    &STRUCTS[index]
}

pub fn find_struct_type(name: &str) -> Option<FieldType> {
    STRUCTS.iter().position(|struct_type| struct_type.name == name).map(FieldType::Struct)
}

/// Lists the versions of a built-in kind.
pub fn list_versions(group: &str, kind: &str) -> impl Iterator<Item = &'static Resource> {
    RESOURCES.iter().filter(move |resource| resource.kind == kind && resource.group == group)
}

/// `None` for a custom resource, which chooses its own plural.
pub fn find_plural(kind: &Kind) -> Option<&'static str> {
    list_versions(&kind.group, &kind.name).next().map(|resource| resource.plural)
}

pub fn find_resource(group: &str, version: &str, kind: &str) -> Option<&'static Resource> {
    list_versions(group, kind).find(|resource| resource.version == version)
}

/// Returns "; did you mean `name`?" for the most similar of `candidates`, or an empty string.
pub fn format_suggestion<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> String {
    let nearest = lifecycle_guard::text::find_nearest_name(name, candidates);
    nearest.map(|candidate| format!("; did you mean `{candidate}`?")).unwrap_or_default()
}
