//! Short identifiers of long strings.

use core::fmt::NumBuffer;
use std::fmt::Write as _;

use sha2::{Digest, Sha256};

/// A string of bounded length that identifies `text`. A concatenation of digests is unambiguous.
pub fn compute_digest(text: &str) -> String {
    if text.len() <= 64 {
        return [text.len().format_into(&mut NumBuffer::new()), ":", text].concat();
    }
    Sha256::digest(text).iter().fold(String::from("#"), |mut digest, byte| {
        _ = write!(digest, "{byte:02x}");
        digest
    })
}
