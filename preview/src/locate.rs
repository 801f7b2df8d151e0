//! Finds the source line of a field path.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::OnceLock;

use lifecycle_guard::PathSegment;
use serde_saphyr::granit_parser::{Event, Parser};

use crate::documents::Position;

pub struct LineLocator<'t> {
    text: &'t str,
    line_offsets: OnceLock<Vec<usize>>,
}

/// The lines of one object's fields. The first query parses that object, and not the list around it.
pub struct ObjectLines<'l> {
    locator: &'l LineLocator<'l>,
    start: Position,
    children: OnceCell<Children>,
}

/// Nodes by the id of their parent and their key or index. The root has the id 0.
type Children = HashMap<(usize, PathSegment<'static>), Node>;

#[derive(Clone, Copy)]
struct Node {
    id: usize,
    /// Counted from the first line of the object, which is 1. For a member of a mapping, the line of its key.
    line: usize,
}

impl<'t> LineLocator<'t> {
    pub fn new(text: &'t str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        LineLocator { text, line_offsets: OnceLock::new() }
    }

    pub fn locate_object(&self, start: Position) -> ObjectLines<'_> {
        ObjectLines { locator: self, start, children: OnceCell::new() }
    }

    fn index_object(&self, start: Position) -> Option<Children> {
        let after_newlines = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|offset| offset + 1);
        let line_offsets = self.line_offsets.get_or_init(|| [0].into_iter().chain(after_newlines).collect());
        let offset = *line_offsets.get(start.line - 1)?;
        // A list on a single line: every field is on it, and skipping to each item would take quadratic time.
        if start.column > 1024 {
            return None;
        }
        let indentation = start.column.saturating_sub(1);
        let characters = std::iter::repeat_n(' ', indentation).chain(self.text[offset..].chars().skip(indentation));
        let events = Parser::new_from_iter(characters).map_while(Result::ok);
        Some(index_children(events.map(|(event, span)| (event, span.start.line()))))
    }
}

impl ObjectLines<'_> {
    /// Returns the line of the longest prefix of `path` that exists in the object.
    pub fn find_line(&self, path: &str) -> usize {
        let mut node = Node { id: 0, line: 1 };
        for segment in PathSegment::parse_path(path) {
            let children = self.children.get_or_init(|| self.locator.index_object(self.start).unwrap_or_default());
            let Some(child) = children.get(&(node.id, segment)) else { break };
            node = *child;
        }
        self.start.line + node.line - 1
    }
}

/// What the next node of an open collection is.
enum NextNode {
    Key,
    /// The value of this key, which is on this line.
    Value(String, usize),
    Item(usize),
}

/// Reads the events of the first node. Of duplicate keys the last is kept, as in the parsed object.
fn index_children<'e>(events: impl Iterator<Item = (Event<'e>, usize)>) -> Children {
    let mut children = Children::new();
    let mut parents: Vec<(usize, NextNode)> = Vec::new();
    let mut node_count = 0;
    for (event, line) in events {
        let (scalar, first_child) = match event {
            Event::MappingStart { .. } => (None, Some(NextNode::Key)),
            Event::SequenceStart { .. } => (None, Some(NextNode::Item(0))),
            Event::Scalar { value, .. } => (Some(value), None),
            Event::Alias { .. } | Event::UnresolvedAlias { .. } => (None, None),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } if parents.len() > 1 => {
                parents.pop();
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => break,
            _ => continue,
        };
        let id = node_count;
        node_count += 1;
        if let Some((parent_id, next)) = parents.last_mut() {
            match std::mem::replace(next, NextNode::Key) {
                NextNode::Key => *next = NextNode::Value(scalar.unwrap_or_default().into_owned(), line),
                NextNode::Value(key, line) => {
                    _ = children.insert((*parent_id, PathSegment::Key(key.into())), Node { id, line })
                }
                NextNode::Item(index) => {
                    children.insert((*parent_id, PathSegment::Index(index)), Node { id, line });
                    *next = NextNode::Item(index + 1);
                }
            }
        }
        parents.extend(first_child.map(|next| (id, next)));
        if parents.is_empty() {
            break;
        }
    }
    children
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_line_of_longest_existing_prefix() {
        let text = "items:\n- a: 1\n  b:\n  - x\n  - {c: [1,\n      2]}\n  a:\n    d: *alias\n- e: 1\n";
        let text = text.replace("a: 1", "a: &alias {f: 1}");
        let locator = LineLocator::new(&text);
        let lines = locator.locate_object(Position { line: 2, column: 3 });
        for (path, expected) in
            [("", 2), ("b", 3), ("b[0]", 4), ("b[1].c[1]", 6), ("b[2]", 3), ("a.f", 7), ("a.d.f", 8), ("e", 2)]
        {
            assert_eq!(lines.find_line(path), expected, "{path}");
        }
    }
}
