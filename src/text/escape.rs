//! Escapes untrusted strings for messages and terminal output.

use std::fmt::{self, Write};

use super::get_prefix;

/// Displays a string on one line, with control and invisible characters escaped.
pub struct Escaped<'t>(pub &'t str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_escaped(f, self.0, false)
    }
}

/// Displays an escaped string in double quotes, truncated to `MAX_BYTES`.
pub struct Quoted<'t>(pub &'t str);

impl Quoted<'_> {
    pub const MAX_BYTES: usize = 160;
}

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let prefix = get_prefix(self.0, Self::MAX_BYTES);
        f.write_char('"')?;
        write_escaped(f, prefix, true)?;
        f.write_str(if prefix.len() < self.0.len() { "\"..." } else { "\"" })
    }
}

fn write_escaped(f: &mut fmt::Formatter, text: &str, is_quoted: bool) -> fmt::Result {
    let is_plain = |c: char| matches!(c, ' '..='~') && !(is_quoted && matches!(c, '"' | '\\'));
    if text.chars().all(is_plain) {
        return f.write_str(text);
    }
    text.chars().try_for_each(|c| if is_plain(c) { f.write_char(c) } else { write!(f, "{}", c.escape_debug()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_control_and_bidirectional_characters() {
        assert_eq!(Escaped("é\x1b[2J\n\u{202e}\"").to_string(), r#"é\u{1b}[2J\n\u{202e}""#);
        assert_eq!(Quoted("a\"b").to_string(), r#""a\"b""#);
    }
}
