//! An error in the settings, with its path and, for a near miss, the correct spelling.

use std::fmt;

use serde_path_to_error::Segment;

use crate::json::PathSegment;
use crate::text::{Escaped, find_nearest_name, truncate_with_ellipsis};

#[derive(Debug)]
pub struct SettingsError {
    /// Such as `exemptions[0].rules[1]`. Empty for an error in the top-level value.
    pub path: String,
    pub message: String,
}

impl SettingsError {
    pub(super) fn new(path: &str, message: impl fmt::Display) -> Self {
        SettingsError { path: path.to_owned(), message: truncate_with_ellipsis(message.to_string(), 1000) }
    }

    pub(super) fn prepend_item(self, list: &str, index: usize) -> Self {
        self.prepend_key(&format!("{list}[{index}]"))
    }

    pub(super) fn prepend_key(self, key: &str) -> Self {
        let separator = if self.path.is_empty() { "" } else { "." };
        SettingsError { path: format!("{key}{separator}{}", self.path), ..self }
    }
}

impl From<serde_path_to_error::Error<serde_json::Error>> for SettingsError {
    fn from(tracked: serde_path_to_error::Error<serde_json::Error>) -> Self {
        let segments = tracked.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(PathSegment::Index(*index)),
            Segment::Map { key } | Segment::Enum { variant: key } => Some(PathSegment::from(&**key)),
            Segment::Unknown => None,
        });
        let path = PathSegment::format_path(&Vec::from_iter(segments));
        let (error, message) = (tracked.inner(), tracked.inner().to_string());
        // Users write YAML, so a position in the converted JSON would mislead.
        let position = format!(" at line {} column {}", error.line(), error.column());
        let message = message.strip_suffix(&position).filter(|_| error.is_data()).unwrap_or(&message);
        SettingsError::new(&path, suggest_for_serde_error(message).as_deref().unwrap_or(message))
    }
}

/// `category` is what the name should identify, such as `rule`.
pub(super) fn format_unknown_name(category: &str, name: &str, known_names: &[&str]) -> String {
    // `name` only labels an entry. In place of a condition such as `names`, it would widen that entry.
    let candidates = known_names.iter().copied().filter(|known| *known != "name" || name.len() <= known.len());
    match find_nearest_name(name, candidates) {
        Some(nearest) => format!("unknown {category} `{name}`; did you mean `{nearest}`?"),
        None if known_names.is_empty() => format!("unknown {category} `{name}`, there are none"),
        None => format!("unknown {category} `{name}`, expected one of `{}`", known_names.join("`, `")),
    }
}

/// serde exposes the known fields and variants only in the text of its error.
fn suggest_for_serde_error(message: &str) -> Option<String> {
    let (head, known_names) = message.rsplit_once("`, expected ")?;
    let (category, name) = head.strip_prefix("unknown ")?.split_once(" `")?;
    Some(format_unknown_name(category, name, &known_names.split('`').skip(1).step_by(2).collect::<Vec<_>>()))
}

impl fmt::Display for SettingsError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.path.is_empty() { "" } else { ": " };
        write!(f, "{}{separator}{}", self.path, Escaped(&self.message))
    }
}

impl std::error::Error for SettingsError {}
