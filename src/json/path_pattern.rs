//! The syntax of the path patterns of the `fields` rule: `spec.ports[*].port`, `$.metadata.labels["a.b/c"]`.

use std::fmt;
use std::str::FromStr;

use super::path::{is_bare_key_char, write_json_string, write_key};

/// Parsing and matching recurse once per segment.
const MAX_SEGMENTS: usize = 32;
pub(super) const CONTAINER_PLACEHOLDER: &str = "{container}";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PatternSegment {
    Key(String),
    /// A quoted key that contains `{container}`.
    KeyTemplate(String),
    /// `[*]`: each item of a list, or each value of a map.
    Wildcard,
    Selector(Box<Selector>),
}

/// `[key=value]` or `[key!=value]`: the list items whose member `key` has, or lacks, that serialized form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selector {
    pub key: String,
    pub value: String,
    pub is_negated: bool,
}

impl PatternSegment {
    /// Whether the segment can select the member `key`.
    pub(crate) fn matches_key(&self, key: &str) -> bool {
        match self {
            PatternSegment::Key(name) => name == key,
            PatternSegment::KeyTemplate(template) => {
                template.split(CONTAINER_PLACEHOLDER).next().is_some_and(|prefix| key.starts_with(prefix))
            }
            PatternSegment::Wildcard => true,
            PatternSegment::Selector(_) => false,
        }
    }

    /// Whether the segment selects exactly one member.
    pub(crate) fn is_key(&self) -> bool {
        matches!(self, PatternSegment::Key(_) | PatternSegment::KeyTemplate(_))
    }

    fn write_segment(&self, f: &mut fmt::Formatter, is_first: bool) -> fmt::Result {
        match self {
            PatternSegment::Key(key) | PatternSegment::KeyTemplate(key) => write_key(f, key, is_first),
            PatternSegment::Wildcard => f.write_str("[*]"),
            PatternSegment::Selector(selector) => {
                let Selector { key, value, is_negated } = &**selector;
                write!(f, "[{key}{}=", if *is_negated { "!" } else { "" })?;
                if !value.is_empty() && value.chars().all(is_bare_value_char) {
                    f.write_str(value)?;
                } else {
                    write_json_string(f, value)?;
                }
                f.write_str("]")
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub struct PathPattern {
    /// The pattern starts with `$`.
    pub(crate) is_absolute: bool,
    pub segments: Vec<PatternSegment>,
}

impl PathPattern {
    pub(crate) fn has_key_template(&self) -> bool {
        self.segments.iter().any(|segment| matches!(segment, PatternSegment::KeyTemplate(_)))
    }

    /// Whether the pattern reaches exactly one field.
    pub(crate) fn is_single_field(&self) -> bool {
        self.segments.iter().all(PatternSegment::is_key)
    }

    /// Whether the pattern reaches the same fields from every container and every `forEach` item.
    pub(crate) fn is_root_independent(&self) -> bool {
        self.is_absolute && !self.has_key_template()
    }
}

impl FromStr for PathPattern {
    type Err = String;

    fn from_str(pattern: &str) -> Result<Self, String> {
        let is_absolute = pattern.starts_with('$');
        let mut segments = Vec::new();
        let mut remaining = pattern.strip_prefix('$').unwrap_or(pattern);
        while segments.is_empty() || !remaining.is_empty() {
            let result = if segments.len() < MAX_SEGMENTS {
                parse_segment(remaining, segments.is_empty() && !is_absolute)
            } else {
                Err((remaining, "the end of the path, which is too long,"))
            };
            let (segment, rest) = result.map_err(|(rest, expected)| {
                format!("expected {expected} at position {}", pattern.chars().count() - rest.chars().count() + 1)
            })?;
            segments.push(segment);
            remaining = rest;
        }
        Ok(PathPattern { is_absolute, segments })
    }
}

/// A parsed value and the remaining text, or the text at the error and the expected token.
type ParseResult<'t, T> = Result<(T, &'t str), (&'t str, &'static str)>;

pub(super) fn parse_segment(text: &str, is_first: bool) -> ParseResult<'_, PatternSegment> {
    if let Some(content) = text.strip_prefix('[') {
        let (segment, rest) = match (content.strip_prefix('*'), parse_quoted_string(content)) {
            (Some(rest), _) => (PatternSegment::Wildcard, rest),
            (_, Some((key, rest))) if key.contains(CONTAINER_PLACEHOLDER) => (PatternSegment::KeyTemplate(key), rest),
            (_, Some((key, rest))) => (PatternSegment::Key(key), rest),
            (None, None) => parse_selector(content)?,
        };
        return Ok((segment, rest.strip_prefix(']').ok_or((rest, "`]`"))?));
    }
    let after_dot = if is_first { Some(text) } else { text.strip_prefix('.') };
    let text = after_dot.ok_or((text, "`.` or `[` (write other keys as [\"a.b/c\"])"))?;
    let (key, rest) = parse_bare_string(text, is_bare_key_char).ok_or((text, "a key"))?;
    Ok((PatternSegment::Key(key), rest))
}

fn parse_selector(text: &str) -> ParseResult<'_, PatternSegment> {
    let error = (text, "`*`, a key in double quotes or a selector such as name=app");
    let (key, rest) = parse_bare_string(text, is_bare_key_char).ok_or(error)?;
    let is_negated = rest.starts_with('!');
    let rest = rest.strip_prefix(if is_negated { "!=" } else { "=" }).ok_or(error)?;
    let parsed = parse_quoted_string(rest).or_else(|| parse_bare_string(rest, is_bare_value_char));
    let (value, rest) = parsed.ok_or((rest, "a value (write other values in double quotes)"))?;
    Ok((PatternSegment::Selector(Box::new(Selector { key, value, is_negated })), rest))
}

/// Excludes `'`, `=` and `*`, so that `[a='b']`, `[a==b]` and `[a=b*]` are errors and not selectors that match nothing.
fn is_bare_value_char(c: char) -> bool {
    is_bare_key_char(c) || matches!(c, '.' | '/' | ':')
}

/// `is_allowed` accepts only ASCII.
fn parse_bare_string(text: &str, is_allowed: impl Fn(char) -> bool) -> Option<(String, &str)> {
    let (value, rest) = text.split_at_checked(text.bytes().take_while(|byte| is_allowed((*byte).into())).count())?;
    (!value.is_empty()).then(|| (value.to_owned(), rest))
}

fn parse_quoted_string(text: &str) -> Option<(String, &str)> {
    text.strip_prefix('"')?;
    let mut strings = serde_json::Deserializer::from_str(text).into_iter();
    let value = strings.next()?.ok()?;
    Some((value, text.get(strings.byte_offset()..)?))
}

impl<'de> serde::Deserialize<'de> for PathPattern {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// As the segment appears after another one.
impl fmt::Display for PatternSegment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write_segment(f, false)
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.is_absolute { "$" } else { "" })?;
        let mut segments = self.segments.iter().enumerate();
        segments.try_for_each(|(position, segment)| segment.write_segment(f, position == 0 && !self.is_absolute))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_trips_through_display() {
        for pattern in [
            "a",
            "spec.ports[*].port",
            r#"metadata.labels["a.b/c"]"#,
            r#"["x y"]["\"]"][*][*]"#,
            "$.spec.volumes[name=a.b/c].path",
            r#"$["a/{container}"][readOnly!=true][name="a ]"]"#,
        ] {
            assert_eq!(pattern.parse::<PathPattern>().unwrap().to_string(), pattern);
        }
    }

    #[test]
    fn reports_error_position() {
        for (pattern, position) in [
            ("", 1),
            (".a", 1),
            ("a..b", 3),
            ("a.", 3),
            ("a[]", 3),
            ("a[*", 4),
            ("a.b/c", 4),
            ("$", 2),
            ("$a", 2),
            ("a[0]", 3),
            ("a[b=]", 5),
            ("a[b==c]", 5),
            ("a[b='c']", 5),
            ("a[b=c*]", 6),
        ] {
            let error = pattern.parse::<PathPattern>().unwrap_err();
            assert!(error.ends_with(&format!("at position {position}")), "{pattern}: {error}");
        }
        assert!(["a"; 33].join(".").parse::<PathPattern>().unwrap_err().contains("too long"));
    }
}
