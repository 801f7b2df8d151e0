//! The settings of `fields`.

mod check;
mod decode;
mod operands;
mod paths;
mod regex_pattern;
mod validation;
mod write_validation;

use serde::Deserialize;
use serde_json::value::RawValue;

pub use check::{Check, ExistsIn};
pub use operands::{Bound, ValueGlob, ValueSet};
pub use paths::{EntryPath, FieldRulePaths};
pub use regex_pattern::{MatchBudget, MatchError, RegexPattern};
pub(super) use validation::{PatternValidator, validate_entries};

use super::kinds::KindPattern;
use super::registry::Syntax;
use super::{RuleSettings, Time, Toggle};
use crate::json::PathPattern;
use crate::kubernetes::Kind;
use crate::kubernetes::views::ContainerType;
use crate::model::{Action, RuleId};

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct FieldRules(pub Vec<FieldRule>);

impl Toggle<FieldRules> {
    pub fn get_entries(&self) -> &[FieldRule] {
        self.0.as_ref().map(|rules| &*rules.0).unwrap_or_default()
    }
}

impl RuleSettings for FieldRules {
    const ID: RuleId = RuleId("fields");
    const SYNTAX: Syntax = Syntax::List;
}

/// A check or a write on the fields of any kind. Give either kinds or each.
#[derive(Debug, Default)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(deny_unknown_fields, rename_all = "camelCase"))]
#[cfg_attr(feature = "schema", schemars(transform = check::make_keys_optional, extend("required" = ["name"])))]
pub struct FieldRule {
    /// Identifies the entry in messages and exemptions.
    pub name: String,
    /// Each as Kind.group, or "*" for every kind. A core kind has no group.
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub kinds: Vec<KindPattern>,
    /// Applies the entry to pods and pod templates. Paths start at the pod, or at each container.
    #[cfg_attr(feature = "schema", schemars(with = "Each"))]
    pub each: Option<Each>,
    /// With each: container, the types that the entry applies to. The default is all.
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub container_types: Vec<ContainerType>,
    /// The path of a list or a map. The entry runs once per item, and paths start at the item.
    #[cfg_attr(feature = "schema", schemars(with = "PathPattern"))]
    pub for_each: Option<PathPattern>,
    /// The entry applies only if all of these checks hold.
    #[cfg_attr(feature = "schema", schemars(schema_with = "check::build_list_schema"))]
    pub when: Vec<Check>,
    /// The entry does not apply if one of these checks holds.
    #[cfg_attr(feature = "schema", schemars(schema_with = "check::build_list_schema"))]
    pub unless: Vec<Check>,
    #[cfg_attr(feature = "schema", schemars(flatten))]
    pub check: Check,
    /// Written where the field is unset.
    #[cfg_attr(feature = "schema", schemars(with = "serde_json::Value"))]
    pub default: Option<Box<RawValue>>,
    /// Written over the field of a new object.
    #[cfg_attr(feature = "schema", schemars(with = "serde_json::Value"))]
    pub set: Option<Box<RawValue>>,
    /// Items that are added to the list of a new object, unless it has them.
    #[cfg_attr(feature = "schema", schemars(with = "Vec<serde_json::Value>", length(min = 1)))]
    pub append: Option<Box<RawValue>>,
    /// Only objects and workloads that were created after this time get the write.
    #[cfg_attr(feature = "schema", schemars(with = "Time"))]
    pub created_after: Option<Time>,
    /// Whether a violation gives access to the node. The default is true at or beneath a field that baseline restricts.
    #[cfg_attr(feature = "schema", schemars(with = "bool"))]
    pub host_access: Option<bool>,
    /// Replaces the generated remedy of each violation.
    pub message: String,
    pub action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(variant_identifier, expecting = "a string", rename_all = "camelCase")]
pub enum Each {
    Pod,
    Container,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteOperator {
    Default,
    Set,
    Append,
}

impl WriteOperator {
    fn get_key(self) -> &'static str {
        match self {
            WriteOperator::Default => "default",
            WriteOperator::Set => "set",
            WriteOperator::Append => "append",
        }
    }
}

impl FieldRule {
    pub fn applies_to_kind(&self, kind: &Kind) -> bool {
        match self.each {
            Some(_) => kind.get_pod_template_path().is_some(),
            None => self.kinds.iter().any(|pattern| pattern.0.as_ref().is_none_or(|listed| listed == kind)),
        }
    }

    /// The write operators with their JSON text. A valid entry has at most one.
    pub fn iter_writes(&self) -> impl Iterator<Item = (WriteOperator, &str)> {
        let writes = [
            (WriteOperator::Default, &self.default),
            (WriteOperator::Set, &self.set),
            (WriteOperator::Append, &self.append),
        ];
        writes.into_iter().filter_map(|(operator, value)| Some((operator, value.as_deref()?.get())))
    }
}
