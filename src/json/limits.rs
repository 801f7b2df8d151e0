//! Size and nesting limits, checked before parsing.

use super::{ParseError, ParseErrorKind};

/// The API server accepts bodies of up to 3 MiB, and an UPDATE contains two objects.
pub const MAX_PAYLOAD_BYTES: usize = 16 << 20;

/// The limit of the API server's JSON decoder, plus the two levels that enclose an object in the payload.
pub const MAX_NESTING_DEPTH: usize = 10_002;

/// Returns the payload as a string, if it is UTF-8 and within the limits.
pub fn validate_payload(payload: &[u8]) -> Result<&str, ParseError> {
    let build_limit_error = |message: String| Err(ParseError::new(ParseErrorKind::LimitExceeded, message));
    if payload.len() > MAX_PAYLOAD_BYTES {
        return build_limit_error(format!("{} bytes is over the limit of {MAX_PAYLOAD_BYTES}", payload.len()));
    }
    if let Some(offset) = find_depth_overflow(payload) {
        return build_limit_error(format!("nested deeper than {MAX_NESTING_DEPTH} levels at byte {offset}"));
    }
    simdutf8::compat::from_utf8(payload)
        .map_err(|error| ParseError::new(ParseErrorKind::Syntax, format!("not UTF-8 at byte {}", error.valid_up_to())))
}

/// A vectorized precheck that counts brackets per block. The exact scan would triple the time of a large request.
///
/// It also counts brackets in strings, so crafted strings can hide depth from it. That is harmless, because the parser
/// skips undeclared levels without recursion.
fn may_exceed_depth(payload: &[u8]) -> bool {
    const BLOCK_BYTES: usize = 4096;
    let mut depth = 0_usize;
    // Each level takes two bytes.
    payload.len() > 2 * MAX_NESTING_DEPTH
        && payload.chunks(BLOCK_BYTES).any(|block| {
            let count_byte = |byte| memchr::memchr_iter(byte, block).count();
            let max_depth = depth + count_byte(b'{') + count_byte(b'[');
            depth = max_depth.saturating_sub(count_byte(b'}') + count_byte(b']'));
            max_depth > MAX_NESTING_DEPTH
        })
}

fn find_depth_overflow(payload: &[u8]) -> Option<usize> {
    if !may_exceed_depth(payload) {
        return None;
    }
    let (mut depth, mut is_in_string, mut is_escaped) = (0_usize, false, false);
    payload.iter().position(|byte| {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = is_in_string,
            b'"' => is_in_string = !is_in_string,
            b'{' | b'[' if !is_in_string => depth += 1,
            b'}' | b']' if !is_in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_NESTING_DEPTH
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn enforces_exact_nesting_limit() {
        let build_nested = |depth| ["[".repeat(depth), "]".repeat(depth), "[]".to_owned()].concat();
        assert_eq!(find_depth_overflow(build_nested(MAX_NESTING_DEPTH).as_bytes()), None);
        assert_eq!(find_depth_overflow(build_nested(MAX_NESTING_DEPTH + 1).as_bytes()), Some(MAX_NESTING_DEPTH));
    }

    #[test]
    fn ignores_siblings_and_brackets_in_strings() {
        assert!(!may_exceed_depth("[],".repeat(2 * MAX_NESTING_DEPTH).as_bytes()));
        assert_eq!(find_depth_overflow("[],".repeat(2 * MAX_NESTING_DEPTH).as_bytes()), None);
        assert_eq!(find_depth_overflow(format!(r#""\"{}""#, "[".repeat(2 * MAX_NESTING_DEPTH)).as_bytes()), None);
    }
}
