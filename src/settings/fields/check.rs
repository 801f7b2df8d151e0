//! One check of a `fields` entry: a path with operators, or a list of other checks.

use serde::Deserialize;

use super::{Bound, RegexPattern, ValueGlob, ValueSet};
use crate::json::PathPattern;

/// A path with operators that must all hold, or anyOf, or allOf.
#[derive(Debug, Default)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(deny_unknown_fields, rename_all = "camelCase", transform = make_keys_optional))]
pub struct Check {
    /// The position among all checks of the entry. The entry's own check has 0.
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub index: usize,
    /// Keys joined by dots, `[*]` for each item, `[name=app]` for some items, and `["a.b/c"]` for a key with other
    /// characters. `$.` starts at the pod or the object.
    #[cfg_attr(feature = "schema", schemars(with = "PathPattern"))]
    pub path: Option<PathPattern>,
    /// The field must be set and not empty.
    pub required: bool,
    /// The field must be absent or null.
    pub forbidden: bool,
    /// Globs, or the path of exact values. The value must match one.
    #[cfg_attr(feature = "schema", schemars(with = "ValueSet"))]
    pub one_of: Option<ValueSet>,
    /// Globs, or the path of exact values. The value must match none.
    #[cfg_attr(feature = "schema", schemars(with = "ValueSet"))]
    pub none_of: Option<ValueSet>,
    /// A regular expression that must match the whole value.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub matches: Option<Box<RegexPattern>>,
    /// A regular expression that must not match the whole value.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub not_matches: Option<Box<RegexPattern>>,
    /// The inclusive lower bound: a number, a quantity, or the path of one.
    #[cfg_attr(feature = "schema", schemars(schema_with = "super::operands::build_bound_schema"))]
    pub min: Option<Box<Bound>>,
    /// The inclusive upper bound: a number, a quantity, or the path of one.
    #[cfg_attr(feature = "schema", schemars(schema_with = "super::operands::build_bound_schema"))]
    pub max: Option<Box<Bound>>,
    /// Globs. Each must match one of the values that the path reaches.
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub contains: Vec<ValueGlob>,
    /// Operators for the list of the map's keys.
    #[cfg_attr(feature = "schema", schemars(schema_with = "build_reference"))]
    pub keys: Option<Box<Check>>,
    /// An update must not set, change or remove the field.
    pub immutable: bool,
    #[cfg_attr(feature = "schema", schemars(with = "ExistsIn"))]
    pub exists_in: Option<Box<ExistsIn>>,
    /// At least one of these checks must hold.
    #[cfg_attr(feature = "schema", schemars(schema_with = "build_list_schema"))]
    pub any_of: Vec<Check>,
    /// All of these checks must hold.
    #[cfg_attr(feature = "schema", schemars(schema_with = "build_list_schema"))]
    pub all_of: Vec<Check>,
}

/// `schemars(default)` would also publish each Rust default, such as an empty list, which is not a valid setting.
#[cfg(feature = "schema")]
pub(super) fn make_keys_optional(schema: &mut schemars::Schema) {
    if schema.get("required").is_some_and(|keys| keys != &serde_json::json!(["name"])) {
        schema.remove("required");
    }
}

/// The generator inlines other types. A check is recursive and has five uses, so it is defined once.
#[cfg(feature = "schema")]
fn build_reference(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    if !generator.definitions().contains_key("Check") {
        generator.definitions_mut().insert("Check".to_owned(), true.into());
        let definition = <Check as schemars::JsonSchema>::json_schema(generator);
        generator.definitions_mut().insert("Check".to_owned(), definition.into());
    }
    schemars::Schema::new_ref("#/$defs/Check".to_owned())
}

#[cfg(feature = "schema")]
pub(super) fn build_list_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "array", "minItems": 1, "items": build_reference(generator)})
}

/// With a name, the value must be a key of that object's data. Without one, it must name an object of the kind.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ExistsIn {
    pub api_version: String,
    pub kind: String,
    /// The default is the namespace of the request.
    pub namespace: Option<String>,
    pub name: Option<String>,
}

impl Check {
    /// Numbers this check and the nested ones, from `next_index` on.
    pub(super) fn assign_indexes(&mut self, next_index: &mut usize) {
        self.index = std::mem::replace(next_index, *next_index + 1);
        let nested = self.any_of.iter_mut().chain(&mut self.all_of).chain(self.keys.as_deref_mut());
        nested.for_each(|check| check.assign_indexes(next_index));
    }

    pub fn is_group(&self) -> bool {
        !self.any_of.is_empty() || !self.all_of.is_empty()
    }

    /// Whether an operator applies to each value, and so to each item of a list.
    pub fn has_value_operator(&self) -> bool {
        !self.contains.is_empty() || self.has_operator_on_every_value()
    }

    pub fn has_operator_on_every_value(&self) -> bool {
        self.one_of.is_some()
            || self.none_of.is_some()
            || self.matches.is_some()
            || self.not_matches.is_some()
            || self.min.is_some()
            || self.max.is_some()
            || self.exists_in.is_some()
    }

    pub(super) fn has_operator(&self) -> bool {
        self.required || self.forbidden || self.immutable || self.keys.is_some() || self.has_value_operator()
    }

    /// The `{path}` operands of `oneOf`, `noneOf`, `min` and `max`, with the key of their operator.
    pub fn list_operand_paths(&self) -> [(&'static str, Option<&PathPattern>); 4] {
        [
            ("oneOf", self.one_of.as_ref().and_then(ValueSet::get_path)),
            ("noneOf", self.none_of.as_ref().and_then(ValueSet::get_path)),
            ("min", self.min.as_ref().and_then(|bound| bound.path.as_ref())),
            ("max", self.max.as_ref().and_then(|bound| bound.path.as_ref())),
        ]
    }

    /// Calls `visit` with each path that the check reads, which is `None` for the `forEach` item, and with whether
    /// only the keys of the value are read.
    pub fn visit_paths<'c>(&'c self, visit: &mut dyn FnMut(Option<&'c PathPattern>, bool)) {
        if self.is_group() {
            return self.any_of.iter().chain(&self.all_of).for_each(|check| check.visit_paths(visit));
        }
        visit(self.path.as_ref(), self.keys.is_some() && !self.has_value_operator());
        let mut operand_owner = Some(self);
        while let Some(check) = operand_owner {
            for (_, path) in &check.list_operand_paths() {
                if path.is_some() {
                    visit(*path, false);
                }
            }
            operand_owner = check.keys.as_deref();
        }
    }

    /// Whether the check has the same result for every container and every `forEach` item.
    pub fn is_root_independent(&self) -> bool {
        let mut is_independent = true;
        self.visit_paths(&mut |path, _| is_independent &= path.is_some_and(PathPattern::is_root_independent));
        is_independent
    }
}
