//! Errors that name a field.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldError {
    /// Empty if the error concerns the whole document.
    pub path: String,
    pub message: String,
    /// Whether `path` is in the old object of an update.
    pub is_in_old_object: bool,
}

impl FieldError {
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        FieldError { path: path.into(), message: message.into(), is_in_old_object: false }
    }

    pub fn prepend_path(self, prefix: &str) -> Self {
        FieldError { path: crate::path::join_paths(prefix, &self.path), ..self }
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let prefix = if self.is_in_old_object { "old object: " } else { "" };
        write!(f, "{prefix}{}{}{}", self.path, if self.path.is_empty() { "" } else { ": " }, self.message)
    }
}

impl std::error::Error for FieldError {}

/// Deserializes `value`, and reports the path of a mismatch.
pub fn deserialize_value<'v, T: serde::Deserialize<'v>>(value: &'v serde_json::Value) -> Result<T, FieldError> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| FieldError::new(error.path().to_string().trim_matches('.'), error.inner().to_string()))
}
