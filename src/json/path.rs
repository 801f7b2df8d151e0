//! Concrete paths in a JSON tree, and their text form.

use std::borrow::Cow;
use std::fmt;

use super::path_pattern::{PatternSegment, parse_segment};
use crate::text::{Quoted, truncate_with_ellipsis};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PathSegment<'a> {
    Key(Cow<'a, str>),
    Index(usize),
}

impl<'a> From<&'a str> for PathSegment<'a> {
    fn from(key: &'a str) -> Self {
        PathSegment::Key(Cow::Borrowed(key))
    }
}

impl PathSegment<'_> {
    /// Parses the longest prefix of `text` that is a printed path.
    pub fn parse_path(mut text: &str) -> Vec<PathSegment<'static>> {
        let mut segments = Vec::new();
        loop {
            let bracketed = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
            let index = bracketed.and_then(|(digits, rest)| Some((digits.parse().ok()?, rest)));
            let (segment, rest) = match (index, parse_segment(text, segments.is_empty())) {
                (Some((index, rest)), _) => (PathSegment::Index(index), rest),
                (_, Ok((PatternSegment::Key(key), rest))) => (PathSegment::Key(key.into()), rest),
                _ => return segments,
            };
            segments.push(segment);
            text = rest;
        }
    }

    pub fn format_path(segments: &[PathSegment]) -> String {
        fmt::from_fn(|f| write_path(f, segments.iter().map(PathSegment::to_borrowed))).to_string()
    }

    pub fn into_owned(self) -> PathSegment<'static> {
        match self {
            PathSegment::Key(key) => PathSegment::Key(Cow::Owned(key.into_owned())),
            PathSegment::Index(index) => PathSegment::Index(index),
        }
    }

    pub fn to_borrowed(&self) -> PathSegment<'_> {
        match self {
            PathSegment::Key(key) => PathSegment::from(&**key),
            PathSegment::Index(index) => PathSegment::Index(*index),
        }
    }

    pub fn is_key(&self, expected: &str) -> bool {
        matches!(self, PathSegment::Key(key) if key == expected)
    }
}

/// Splits a path literal such as `securityContext.privileged`.
pub fn split_dotted_path(mut path: &str) -> impl Iterator<Item = PathSegment<'_>> {
    std::iter::from_fn(move || take_first_key(&mut path))
}

/// Removes the first key from a path literal. `None` if it is empty.
pub fn take_first_key<'p>(path: &mut &'p str) -> Option<PathSegment<'p>> {
    let (key, rest) = path.split_at_checked(path.bytes().take_while(|byte| *byte != b'.').count())?;
    *path = rest.get(1..).unwrap_or_default();
    (!key.is_empty()).then(|| key.into())
}

pub(super) fn is_bare_key_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Writes a path in the syntax of `fields`. Long keys are truncated, because they come from the request.
pub fn write_path<'s>(output: &mut dyn fmt::Write, path: impl Iterator<Item = PathSegment<'s>>) -> fmt::Result {
    path.enumerate().try_for_each(|(position, segment)| match segment {
        PathSegment::Index(index) => write!(output, "[{index}]"),
        PathSegment::Key(key) if key.len() > Quoted::MAX_BYTES => {
            write_key(output, &truncate_with_ellipsis(key.into_owned(), Quoted::MAX_BYTES), position == 0)
        }
        PathSegment::Key(key) => write_key(output, &key, position == 0),
    })
}

/// Writes `.key`, or `["key"]` if `key` needs quotes.
pub(super) fn write_key(output: &mut dyn fmt::Write, key: &str, is_first: bool) -> fmt::Result {
    if !key.is_empty() && key.bytes().all(|byte| is_bare_key_char(byte.into())) {
        output.write_str(if is_first { "" } else { "." })?;
        return output.write_str(key);
    }
    output.write_char('[')?;
    write_json_string(output, key)?;
    output.write_char(']')
}

/// Unlike serde_json, this also escapes invisible and bidirectional characters.
pub(super) fn write_json_string(output: &mut dyn fmt::Write, text: &str) -> fmt::Result {
    output.write_char('"')?;
    for c in text.chars() {
        match c {
            '"' | '\\' => write!(output, "\\{c}")?,
            _ if c == '\'' || c.escape_debug().len() == 1 => output.write_char(c)?,
            _ => c.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(output, "\\u{unit:04x}"))?,
        }
    }
    output.write_char('"')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_and_parses_keys_with_json_escapes() {
        let path = ["a".into(), PathSegment::Index(1), "b".into(), "é\n\"\u{202e}".into()];
        let text = PathSegment::format_path(&path);
        assert_eq!(text, r#"a[1].b["é\u000a\"\u202e"]"#);
        assert_eq!(PathSegment::parse_path(&text), path);
    }
}
