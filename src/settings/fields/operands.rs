//! The operands of the operators: globs, bounds and paths.

use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::decode::read_members;
use crate::json::{Json, PathPattern, Schema};
use crate::kubernetes::Quantity;
use crate::settings::deserialize::deserialize_non_empty;
use crate::settings::error::format_unknown_name;
use crate::text::Glob;

/// A glob on a field's value. A number or a boolean matches its JSON text.
#[derive(Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(inline, extend("type" = ["string", "number", "boolean"])))]
pub struct ValueGlob(pub Glob);

impl<'de> Deserialize<'de> for ValueGlob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = <&RawValue>::deserialize(deserializer)?;
        if raw.get().starts_with(['{', '[', 'n']) {
            return Err(D::Error::custom("expected a string, a number or a boolean"));
        }
        Ok(ValueGlob(Glob(Json::Raw(raw.get()).to_plain_string().into_owned())))
    }
}

#[derive(Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(untagged, inline, deny_unknown_fields))]
pub enum ValueSet {
    Globs(#[cfg_attr(feature = "schema", schemars(length(min = 1)))] Vec<ValueGlob>),
    Path { path: PathPattern },
}

impl ValueSet {
    pub fn get_path(&self) -> Option<&PathPattern> {
        match self {
            ValueSet::Globs(_) => None,
            ValueSet::Path { path } => Some(path),
        }
    }

    /// `None` for a `{path}` operand.
    pub fn match_globs(&self, text: &str) -> Option<bool> {
        match self {
            ValueSet::Globs(globs) => Some(globs.iter().any(|glob| glob.0.matches(text))),
            ValueSet::Path { .. } => None,
        }
    }
}

impl<'de> Deserialize<'de> for ValueSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct SetVisitor;
        impl<'de> Visitor<'de> for SetVisitor {
            type Value = ValueSet;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a list, or a mapping with a path")
            }
            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<ValueSet, A::Error> {
                deserialize_non_empty(SeqAccessDeserializer::new(items)).map(ValueSet::Globs)
            }
            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<ValueSet, A::Error> {
                let mut path = None;
                read_members(map, &["path"], &mut |_, map| map.next_value().map(|value| path = Some(value)))?;
                Ok(ValueSet::Path { path: path.ok_or_else(|| Error::missing_field("path"))? })
            }
        }
        deserializer.deserialize_any(SetVisitor)
    }
}

/// The operand of `min` or `max`.
#[derive(Debug)]
pub struct Bound {
    /// The bound, or the factor for the value at `path`.
    pub amount: Quantity,
    /// `amount` as it was written.
    pub text: String,
    pub path: Option<PathPattern>,
}

impl Bound {
    fn from_json(operand: &Json) -> Result<Self, String> {
        let Json::Object(members) = operand else { return Self::from_amount(operand, None) };
        if let Some((key, _)) = members.iter().find(|(key, _)| key != "path" && key != "times") {
            return Err(format_unknown_name("field", key, &["path", "times"]));
        }
        let Json::String(path) = operand.get("path") else { return Err("needs a `path` that is a string".to_owned()) };
        let path = path.parse().map_err(|error| format!("path: {error}"))?;
        let times = members.iter().find(|(key, _)| key == "times").map_or(&Json::Raw("1"), |(_, times)| times);
        let bound = Self::from_amount(times, Some(path)).ok().filter(|bound| bound.amount > Quantity::default());
        bound.ok_or_else(|| "`times` must be a number above 0".to_owned())
    }

    fn from_amount(amount: &Json, path: Option<PathPattern>) -> Result<Self, String> {
        let text = amount.to_plain_string().into_owned();
        let amount =
            Quantity::parse(&text).ok_or("expected a number, a quantity such as 4Gi, or a mapping with a path")?;
        Ok(Bound { amount, text, path })
    }
}

impl<'de> Deserialize<'de> for Bound {
    /// Reads the JSON text, because serde would round a number to a float.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let operand = Json::parse_text(<&RawValue>::deserialize(deserializer)?.get(), Schema::Any(1));
        operand.map_err(|error| error.to_string()).and_then(|operand| Bound::from_json(&operand)).map_err(Error::custom)
    }
}

#[cfg(feature = "schema")]
pub(super) fn build_bound_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"anyOf": [
        {"type": ["number", "string"]},
        {
            "type": "object",
            "properties": {"path": {"type": "string"}, "times": {"type": "number", "exclusiveMinimum": 0}},
            "required": ["path"],
            "additionalProperties": false,
        },
    ]})
}
