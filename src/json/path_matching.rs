//! Finds the values that a path pattern reaches, and parses the JSON on the way to them.

use std::borrow::Cow;

use super::path_pattern::CONTAINER_PLACEHOLDER;
use super::{Json, ParseError, PathSegment, PatternSegment, Schema};

/// The path of every violation below a key contains a copy of that key.
const MAX_KEY_BYTES: usize = 1024;

/// A value with its path. The path is a linked list on the stack, so matching allocates nothing.
#[derive(Clone)]
pub struct PathNode<'n> {
    pub value: &'n Json<'n>,
    pub parent: Option<&'n PathNode<'n>>,
    /// Meaningless for the root.
    pub segment: PathSegment<'n>,
}

pub enum PathMatch {
    /// The node is at the end of the pattern. It can be unset.
    Value,
    /// The pattern cannot continue through the node.
    TypeMismatch { expected_type: &'static str, actual_type: &'static str },
}

impl PathMatch {
    pub fn from_mismatch(expected_type: &'static str, value: &Json) -> Self {
        let actual_type = match value {
            Json::Array(_) => "a list",
            Json::Object(_) => "an object",
            _ => "a scalar",
        };
        PathMatch::TypeMismatch { expected_type, actual_type }
    }
}

impl<'n> PathNode<'n> {
    pub fn from_root(value: &'n Json<'n>) -> Self {
        PathNode { value, parent: None, segment: PathSegment::Index(0) }
    }

    pub fn build_child(&'n self, segment: PathSegment<'n>, value: &'n Json<'n>) -> Self {
        PathNode { value, parent: Some(self), segment }
    }

    /// This node and its ancestors, without the root.
    pub fn iter_ancestors(&self) -> impl Iterator<Item = &PathNode<'n>> {
        std::iter::successors(Some(self), |node| node.parent).filter(|node| node.parent.is_some())
    }

    pub fn list_segments(&self) -> Vec<PathSegment<'n>> {
        let mut segments: Vec<_> = self.iter_ancestors().map(|node| node.segment.clone()).collect();
        segments.reverse();
        segments
    }

    /// Calls `visit` with each node that `pattern` reaches. A value that is still raw is a type mismatch.
    pub fn visit_matches(
        &self,
        pattern: &[PatternSegment],
        container_name: Option<&str>,
        visit: &mut dyn FnMut(&PathNode, PathMatch),
    ) {
        let Some((first, rest)) = pattern.split_first() else { return visit(self, PathMatch::Value) };
        match (first, self.value) {
            (PatternSegment::Key(key) | PatternSegment::KeyTemplate(key), Json::Object(_) | Json::Null) => {
                let key = match (first, container_name) {
                    (PatternSegment::KeyTemplate(_), Some(name)) => key.replace(CONTAINER_PLACEHOLDER, name).into(),
                    _ => Cow::Borrowed(&**key),
                };
                let value = self.value.get(&key);
                self.build_child(PathSegment::Key(key), value).visit_matches(rest, container_name, visit);
            }
            (PatternSegment::Wildcard, Json::Object(members)) => {
                for (key, value) in members {
                    let child = self.build_child((&**key).into(), value);
                    if key.len() > MAX_KEY_BYTES {
                        let (expected_type, actual_type) = ("a key of at most 1024 bytes", "an overlong key");
                        visit(&child, PathMatch::TypeMismatch { expected_type, actual_type });
                    } else {
                        child.visit_matches(rest, container_name, visit);
                    }
                }
            }
            (PatternSegment::Wildcard | PatternSegment::Selector(_), Json::Array(_) | Json::Null) => {
                for (index, item) in self.value.as_array().iter().enumerate() {
                    let child = self.build_child(PathSegment::Index(index), item);
                    match is_selected(first, item) {
                        Some(true) => child.visit_matches(rest, container_name, visit),
                        Some(false) => {}
                        None => visit(&child, PathMatch::from_mismatch("an object", item)),
                    }
                }
            }
            (PatternSegment::Wildcard, value) => visit(self, PathMatch::from_mismatch("a list or an object", value)),
            (PatternSegment::Selector(_), value) => visit(self, PathMatch::from_mismatch("a list", value)),
            (_, value) => visit(self, PathMatch::from_mismatch("an object", value)),
        }
    }
}

/// `None` if `segment` is a selector and `item` is not an object.
fn is_selected(segment: &PatternSegment, item: &Json) -> Option<bool> {
    let PatternSegment::Selector(selector) = segment else { return Some(true) };
    let member = matches!(item, Json::Object(_) | Json::Null).then(|| item.get(&selector.key))?;
    Some((member.is_set() && member.to_plain_string() == selector.value) != selector.is_negated)
}

/// Parses every value on `pattern`, and calls `parse_match` with each value at its end.
///
/// Unlike `Json::parse_fields`, it does not iterate over the siblings of a key that are already parsed.
pub fn parse_matches(
    value: &mut Json,
    pattern: &[PatternSegment],
    parse_match: &dyn Fn(&mut Json) -> Result<(), ParseError>,
) -> Result<(), ParseError> {
    if let Json::Raw(_) = value {
        value.parse_fields(Schema::Pattern(pattern))?;
    }
    let Some((first, rest)) = pattern.split_first() else { return parse_match(value) };
    let parse_child = |child: &mut Json| parse_matches(child, rest, parse_match);
    match (first, value) {
        (PatternSegment::Key(key), value) => {
            value.get_mut(key).map_or(Ok(()), parse_child).map_err(|error| error.prepend_key(key))
        }
        (_, Json::Object(members)) => {
            let mut selected = members.iter_mut().filter(|(key, _)| first.matches_key(key));
            selected.try_for_each(|(key, child)| parse_child(child).map_err(|error| error.prepend_key(key)))
        }
        (_, Json::Array(items)) => items.iter_mut().enumerate().try_for_each(|(index, child)| {
            parse_child(child).map_err(|error| error.prepend_segment(PathSegment::Index(index)))
        }),
        _ => Ok(()),
    }
}
