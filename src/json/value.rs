//! The JSON tree, and reading and writing at a path.

use std::borrow::Cow;
use std::cell::Cell;

use super::PathSegment;
use super::compare::is_equal_str;
use super::scanner::Scanner;

#[derive(Clone, Debug, Default)]
pub enum Json<'a> {
    /// Valid JSON text that has not been parsed.
    Raw(&'a str),
    #[default]
    Null,
    Bool(bool),
    Integer(i64),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    /// Sorted by key, without duplicate keys.
    Object(Vec<Member<'a>>),
}

pub type Member<'a> = (Cow<'a, str>, Json<'a>);

static NULL: Json<'static> = Json::Null;

thread_local! {
    static HAS_UNPARSED_READ: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread has read into a raw value since the last call. Such a read finds nothing, so it can hide a violation.
pub fn take_unparsed_read() -> bool {
    HAS_UNPARSED_READ.take()
}

fn search_sorted_members(members: &[Member], key: &str) -> Result<usize, usize> {
    members.binary_search_by(|(name, _)| name.bytes().cmp(key.bytes()))
}

#[inline(always)]
fn find_member_index(members: &[Member], key: &str) -> Option<usize> {
    // Most keys differ in length, so a linear scan of a small object is faster than a binary search.
    match members.len() {
        ..=24 => members.iter().position(|(name, _)| is_equal_str(name, key)),
        _ => search_sorted_members(members, key).ok(),
    }
}

impl<'a> Json<'a> {
    pub fn from_members(members: impl IntoIterator<Item = (&'a str, Json<'a>)>) -> Self {
        let mut object = Json::Object(Vec::new());
        for (key, value) in members {
            object.set_path([PathSegment::from(key)], value);
        }
        object
    }

    /// Views cannot read a raw value. This check covers untyped access, in every build.
    #[allow(clippy::assertions_on_constants, reason = "unit tests must reach the error of a release build")]
    fn check_parsed(&self, first_char: char) -> &Self {
        if matches!(self, Json::Raw(text) if text.starts_with(first_char)) {
            debug_assert!(cfg!(test), "a raw value was read before parsing");
            HAS_UNPARSED_READ.set(true);
        }
        self
    }

    /// The member `key`, or null.
    pub fn get(&self, key: &str) -> &Json<'a> {
        let members = self.as_object();
        find_member_index(members, key).and_then(|index| members.get(index)).map_or(&NULL, |(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Json<'a>> {
        let Json::Object(members) = self else { return None };
        let index = find_member_index(members, key)?;
        members.get_mut(index).map(|(_, value)| value)
    }

    /// The member or item at `segment`, or null.
    pub fn get_child(&self, segment: &PathSegment) -> &Json<'a> {
        match segment {
            PathSegment::Key(key) => self.get(key),
            PathSegment::Index(index) => self.as_array().get(*index).unwrap_or(&NULL),
        }
    }

    pub fn get_child_mut(&mut self, segment: &PathSegment) -> Option<&mut Json<'a>> {
        match (self, segment) {
            (Json::Array(items), PathSegment::Index(index)) => items.get_mut(*index),
            (value, PathSegment::Key(key)) => value.get_mut(key),
            _ => None,
        }
    }

    /// The value at `path`, or null.
    pub fn get_path<'s>(&self, path: impl IntoIterator<Item = PathSegment<'s>>) -> &Json<'a> {
        path.into_iter().fold(self, |value, segment| value.get_child(&segment))
    }

    /// The value at a dotted path such as `metadata.labels`, or null.
    pub fn get_dotted(&self, path: &str) -> &Json<'a> {
        self.get_path(super::split_dotted_path(path))
    }

    /// Moves the member `key` out, and leaves null.
    pub fn take(&mut self, key: &str) -> Json<'a> {
        self.get_mut(key).map(std::mem::take).unwrap_or_default()
    }

    /// The members; empty for any other type.
    pub fn as_object(&self) -> &[Member<'a>] {
        match self.check_parsed('{') {
            Json::Object(members) => members,
            _ => &[],
        }
    }

    /// The items; empty for any other type.
    pub fn as_array(&self) -> &[Json<'a>] {
        match self.check_parsed('[') {
            Json::Array(items) => items,
            _ => &[],
        }
    }

    /// The string; empty for any other type, like the zero value in Kubernetes types.
    pub fn as_str(&self) -> &str {
        match self.check_parsed('"') {
            Json::String(text) => text,
            _ => "",
        }
    }

    /// The text of a value that has not been parsed.
    pub fn as_raw(&self) -> Option<&'a str> {
        if let Json::Raw(text) = self { Some(text) } else { None }
    }

    /// A copy that borrows no text. It lacks the numbers that are not integers, and what is below `Schema::DEEP`.
    pub fn into_owned(self) -> Json<'static> {
        match self {
            Json::String(text) => Json::String(text.into_owned().into()),
            Json::Array(items) => Json::Array(items.into_iter().map(Json::into_owned).collect()),
            Json::Object(members) => Json::Object(
                members.into_iter().map(|(key, value)| (key.into_owned().into(), value.into_owned())).collect(),
            ),
            scalar => scalar.as_bool().map(Json::Bool).or(scalar.as_i64().map(Json::Integer)).unwrap_or_default(),
        }
    }

    pub fn into_string(self) -> Cow<'a, str> {
        match self {
            Json::String(text) => text,
            _ => Cow::Borrowed(""),
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self {
            Json::Bool(value) => Some(*value),
            Json::Raw(raw) => raw.parse().ok(),
            _ => None,
        }
    }

    pub fn is_true(&self) -> bool {
        self.as_bool() == Some(true)
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Json::Integer(value) => Some(*value),
            Json::Raw(raw) => raw.parse().ok(),
            _ => None,
        }
    }

    pub fn is_set(&self) -> bool {
        match self {
            Json::Null => false,
            Json::Raw(raw) => *raw != "null",
            _ => true,
        }
    }

    /// Whether a parsed value is null, `""`, `[]` or `{}`.
    pub fn is_empty(&self) -> bool {
        match self {
            Json::String(text) => text.is_empty(),
            Json::Array(items) => items.is_empty(),
            Json::Object(members) => members.is_empty(),
            other => !other.is_set(),
        }
    }

    /// The content of a string, or the JSON text of any other value.
    pub fn to_plain_string(&self) -> Cow<'_, str> {
        match self {
            Json::String(text) => Cow::Borrowed(text),
            Json::Raw(raw) if raw.starts_with('"') => {
                Scanner::new(raw, true).consume_string().unwrap_or(Cow::Borrowed(raw))
            }
            Json::Raw(raw) => Cow::Borrowed(raw),
            _ => Cow::Owned(self.to_json_string()),
        }
    }

    /// The value as a violation reports it: `None` if it is unset.
    pub fn to_reported_value(&self) -> Option<String> {
        self.is_set().then(|| self.to_plain_string().into_owned())
    }

    /// Writes `value` at `path`, creating missing parent objects.
    pub fn set_path(&mut self, path: impl IntoIterator<Item = PathSegment<'a>>, value: Json<'a>) {
        if let Some(target) = self.get_or_insert_path(path) {
            *target = value;
        }
    }

    /// Sets `value` at `path`, or appends it to the array there. Returns false if a parent has another type.
    pub fn write_at_path(
        &mut self,
        path: impl IntoIterator<Item = PathSegment<'a>>,
        value: Json<'a>,
        is_append: bool,
    ) -> bool {
        match self.get_or_insert_path(path).map(|target| if is_append { target.parse_top_level() } else { target }) {
            Some(target) if !is_append => *target = value,
            Some(Json::Array(items)) => items.push(value),
            Some(target @ Json::Null) => *target = Json::Array(vec![value]),
            _ => return false,
        }
        true
    }

    /// `None` if a parent has another type.
    pub fn get_or_insert_path(&mut self, path: impl IntoIterator<Item = PathSegment<'a>>) -> Option<&mut Json<'a>> {
        path.into_iter().try_fold(self, |value, segment| {
            if !value.is_set() {
                *value = Json::Object(Vec::new());
            }
            match (value.parse_top_level(), segment) {
                (Json::Array(items), PathSegment::Index(index)) => items.get_mut(index),
                (Json::Object(members), PathSegment::Key(key)) => {
                    let index = search_sorted_members(members, &key).unwrap_or_else(|index| {
                        // Most objects gain one or two members, so doubling would waste memory in every container.
                        members.reserve_exact(if members.len() < members.capacity() {
                            0
                        } else {
                            1 + members.len() / 8
                        });
                        members.insert(index, (key, Json::Null));
                        index
                    });
                    members.get_mut(index).map(|(_, value)| value)
                }
                _ => None,
            }
        })
    }

    /// Removes the member `key` of an object.
    pub fn remove_member(&mut self, key: &str) {
        if let Json::Object(members) = self
            && let Ok(index) = search_sorted_members(members, key)
        {
            members.remove(index);
        }
    }
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Json::String(Cow::Borrowed(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::split_dotted_path;

    #[test]
    fn writes_through_raw_parents_and_preserves_siblings() {
        let mut json = Json::Raw(r#"{"a":{"big":12345678901234567890123,"list":[1]}}"#);
        json.set_path(split_dotted_path("a.b.c"), Json::Bool(true));
        assert!(json.write_at_path(split_dotted_path("a.list"), Json::Integer(2), true));
        assert_eq!(json.to_json_string(), r#"{"a":{"b":{"c":true},"big":12345678901234567890123,"list":[1,2]}}"#);
    }

    #[test]
    fn records_read_into_raw_value() {
        assert!(!Json::Raw("5").get("a").is_set() && !take_unparsed_read());
        assert!(!Json::Raw(r#"{"a":1}"#).get("a").is_set() && take_unparsed_read());
    }

    #[test]
    fn ignores_write_through_scalar() {
        let mut json = Json::Raw(r#"{"a":1}"#);
        json.set_path(split_dotted_path("a.b"), Json::Bool(true));
        assert_eq!(json.to_json_string(), r#"{"a":1}"#);
    }
}
