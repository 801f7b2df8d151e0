//! Equality of JSON trees.
//!
//! Raw values are compared bytewise, because Kubewarden and the API server serialize equal values
//! identically. Other input can only appear changed, and is then validated.

use super::{Json, Member};

impl Json<'_> {
    /// A null member equals an absent one.
    pub fn is_equal(&self, other: &Json) -> bool {
        match (self, other) {
            (Json::Raw(a), Json::Raw(b)) => is_equal_str(a, b),
            (raw @ Json::Raw(_), parsed) | (parsed, raw @ Json::Raw(_)) => match parsed {
                Json::Null => !raw.is_set(),
                Json::Bool(value) => raw.as_bool() == Some(*value),
                Json::Integer(value) => raw.as_i64() == Some(*value),
                _ => {
                    matches!(&*raw.to_shallow_parsed(), shallow if !matches!(shallow, Json::Raw(_)) && shallow.is_equal(parsed))
                }
            },
            (Json::Null, Json::Null) => true,
            (Json::Bool(a), Json::Bool(b)) => a == b,
            (Json::Integer(a), Json::Integer(b)) => a == b,
            (Json::String(a), Json::String(b)) => is_equal_str(a, b),
            (Json::Array(a), Json::Array(b)) => are_items_equal(a, b),
            (Json::Object(_), Json::Object(_)) => self.is_equal_ignoring(other, &|_| false),
            _ => false,
        }
    }

    /// Compares the members of two parsed objects, except those whose key `is_ignored`.
    pub fn is_equal_ignoring(&self, other: &Json, is_ignored: &dyn Fn(&str) -> bool) -> bool {
        let is_compared = |(key, value): &&Member| value.is_set() && !is_ignored(key);
        let mut other_members = other.as_object().iter().filter(is_compared);
        let all_match = self.as_object().iter().filter(is_compared).all(|(key, value)| {
            other_members.next().is_some_and(|(other_key, other)| is_equal_str(key, other_key) && value.is_equal(other))
        });
        all_match && other_members.next().is_none()
    }

    /// The items after `prefix`, if this array starts with the items of `prefix`.
    pub fn strip_array_prefix(&self, prefix: &Json) -> Option<&[Json<'_>]> {
        let (head, tail) = self.as_array().split_at_checked(prefix.as_array().len())?;
        are_items_equal(head, prefix.as_array()).then_some(tail)
    }
}

fn are_items_equal(a: &[Json], b: &[Json]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_equal(b))
}

/// On wasm32, `==` calls a `memcmp` that compares single bytes.
pub(super) fn is_equal_str(a: &str, b: &str) -> bool {
    memchr::arch::all::is_equal(a.as_bytes(), b.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::Schema;

    #[test]
    fn compares_raw_with_parsed_values() {
        for (raw, text, expected) in [
            (r#"{"b":[1,true],"a":"\u0078","c":null}"#, r#"{"a":"x","b":[1,true]}"#, true),
            ("1", r#""1""#, false),
            ("[1]", "[1,2]", false),
            ("{}", "[]", false),
            ("null", "null", true),
        ] {
            let parsed = Json::parse_text(text, Schema::DEEP).unwrap();
            assert_eq!(Json::Raw(raw).is_equal(&parsed), expected, "{raw} and {text}");
        }
    }
}
