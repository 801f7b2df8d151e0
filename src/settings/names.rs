//! The syntax of Kubernetes names.

/// Letters and digits, with `-`, `_` and `.` between them: the part of a label key after the prefix.
pub fn is_name_segment(name: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    name.len() <= 63
        && name.starts_with(is_alphanumeric)
        && name.ends_with(is_alphanumeric)
        && name.chars().all(|c| is_alphanumeric(c) || matches!(c, '-' | '_' | '.'))
}

pub const NAME_SEGMENT_SYNTAX: &str = "expected up to 63 letters and digits, with `-`, `_` or `.` between them";

pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= 253
        && !name.contains(|c: char| c == '_' || c.is_ascii_uppercase())
        && name.split('.').all(is_name_segment)
}
