//! Field paths in errors and in manifests.

use lifecycle_guard::PathSegment;
use serde_json::Value;

pub fn join_paths(prefix: &str, path: &str) -> String {
    let separator = if prefix.is_empty() || path.is_empty() || path.starts_with('[') { "" } else { "." };
    format!("{prefix}{separator}{path}")
}

pub fn get_value_at<'v>(value: &'v Value, path: &[PathSegment]) -> &'v Value {
    path.iter().fold(value, |parent, segment| match segment {
        PathSegment::Key(key) => &parent[&**key],
        PathSegment::Index(index) => &parent[index],
    })
}
