//! Hides the values that can be credentials. A denial also reaches Events, audit logs and reports.

use crate::json::{PathSegment, split_dotted_path};
use crate::kubernetes::metadata::LAST_APPLIED_ANNOTATION;
use crate::kubernetes::{FieldPath, Kind};
use crate::model::Violation;

pub fn redact_violations(kind: &Kind, violations: &mut [Violation]) {
    for violation in violations {
        if kind.is_core("Secret") && !violation.path.iter_segments().eq(split_dotted_path("type")) {
            // The permitted values in the remediation can be Secret data too.
            violation.redact_value(true);
        } else if !violation.is_missing_item && is_sensitive_path(&violation.path) {
            violation.redact_value(false);
        }
    }
}

/// The value of a variable, also under the keys and in the maps of custom kinds, and kubectl's copy of the manifest.
fn is_sensitive_path(path: &FieldPath) -> bool {
    let is_variable_list = |key: &str| {
        let key = key.to_ascii_lowercase();
        ["env", "envs", "envvars", "environment"].iter().any(|suffix| key.ends_with(suffix))
    };
    let segments: Vec<_> = path.iter_segments().collect();
    match segments.as_slice() {
        [.., last] if last.is_key(LAST_APPLIED_ANNOTATION) => true,
        [.., PathSegment::Key(list), PathSegment::Index(_), last] if last.is_key("value") => is_variable_list(list),
        [.., PathSegment::Key(map_or_list), _] => is_variable_list(map_or_list),
        _ => false,
    }
}
