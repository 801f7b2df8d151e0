//! The size limit, checked before parsing. Nesting needs none: the parser skips undeclared levels without recursion.

use super::{ParseError, ParseErrorKind};

/// The API server accepts bodies of up to 3 MiB, and an UPDATE contains two objects.
pub const MAX_PAYLOAD_BYTES: usize = 16 << 20;

/// Returns the payload as a string, if it is UTF-8 and within the limit.
pub fn validate_payload(payload: &[u8]) -> Result<&str, ParseError> {
    if payload.len() > MAX_PAYLOAD_BYTES {
        let message = format!("{} bytes is over the limit of {MAX_PAYLOAD_BYTES}", payload.len());
        return Err(ParseError::new(ParseErrorKind::LimitExceeded, message));
    }
    simdutf8::compat::from_utf8(payload)
        .map_err(|error| ParseError::new(ParseErrorKind::Syntax, format!("not UTF-8 at byte {}", error.valid_up_to())))
}
