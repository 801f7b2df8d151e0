//! Limits the length of strings and lists in messages.

use std::fmt::Display;

/// The longest prefix of `text` that fits in `max_bytes`.
pub fn get_prefix(text: &str, max_bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(max_bytes)).unwrap_or_default()
}

/// Limits `text` to `max_bytes`. A truncated string ends in "...".
pub fn truncate_with_ellipsis(mut text: String, max_bytes: usize) -> String {
    if text.len() > max_bytes {
        text.truncate(get_prefix(&text, max_bytes.saturating_sub(3)).len());
        text.push_str("...");
    }
    text
}

/// Formats items until `max_bytes` is reached. The last line counts the remaining items, which are not formatted.
pub fn format_lines_with_limit<T>(
    mut items: impl Iterator<Item = T>,
    max_bytes: usize,
    format_line: impl Fn(T) -> String,
) -> Vec<String> {
    let mut lines = Vec::new();
    let mut total_bytes = 0;
    while let Some(item) = items.next() {
        let line = truncate_with_ellipsis(format_line(item), max_bytes);
        total_bytes += line.len();
        if total_bytes > max_bytes {
            lines.push(format!("and {} more", 1 + items.count()));
            break;
        }
        lines.push(line);
    }
    lines
}

/// Joins `items` into a string of about `max_bytes`.
pub fn join_with_limit<T: Display>(items: impl Iterator<Item = T>, separator: &str, max_bytes: usize) -> String {
    format_lines_with_limit(items, max_bytes, |item| item.to_string()).join(separator)
}

/// Joins values of the settings for a remediation, whose reader may have no access to the settings. The list is
/// shortened after more violations than a response can show, because each one holds a copy.
pub fn join_setting_values<T: Display>(values: impl Iterator<Item = T>, earlier_violation_count: usize) -> String {
    join_with_limit(values, ", ", if earlier_violation_count < 256 { 3000 } else { 120 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncates_at_character_boundary() {
        assert_eq!(truncate_with_ellipsis("ééééé".into(), 6), "é...");
    }

    #[test]
    fn counts_items_over_limit() {
        assert_eq!(join_with_limit(["one", "two", "three", "four"].iter(), ", ", 7), "one, two, and 2 more");
    }
}
