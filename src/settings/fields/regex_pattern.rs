//! The operand of `matches` and `notMatches`, and the limits on its cost.

use std::cell::Cell;
use std::sync::OnceLock;

use regex_lite::{Regex, RegexBuilder};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

const MAX_PATTERN_BYTES: usize = 1024;
const MAX_COMPILED_BYTES: usize = 256 << 10;
/// Compilation recurses once per level.
const MAX_PATTERN_DEPTH: u32 = 32;
/// Matching takes time proportional to the compiled size multiplied by the length of the value.
const MAX_MATCH_COST: u64 = 1 << 31;
/// Measuring a pattern compiles it several times, so the first 4 kB of values count as if it had the maximum size.
const UNMEASURED_COST: u64 = 4096 * MAX_COMPILED_BYTES as u64;

/// The cost of the matches on one object.
#[derive(Clone, Default)]
pub struct MatchBudget {
    spent: Cell<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MatchError {
    /// `validate_settings` rejects it, so the host has not called that.
    InvalidPattern,
    OverBudget,
}

/// A regular expression on a whole value. Settings are decoded on every request, so it is compiled on first use.
#[derive(Debug)]
pub struct RegexPattern {
    pub source: String,
    compiled: OnceLock<Option<Regex>>,
    compiled_bytes: OnceLock<usize>,
}

impl RegexPattern {
    pub fn match_text(&self, text: &str, budget: &MatchBudget) -> Result<bool, MatchError> {
        let compiled = self.compiled.get_or_init(|| self.compile_anchored(MAX_COMPILED_BYTES).ok());
        let regex = compiled.as_ref().ok_or(MatchError::InvalidPattern)?;
        let add_cost = |compiled_bytes: usize| budget.spent.get() + compiled_bytes as u64 * (text.len() as u64 + 1);
        let spent = Some(add_cost(MAX_COMPILED_BYTES)).filter(|spent| *spent <= UNMEASURED_COST).unwrap_or_else(|| {
            add_cost(*self.compiled_bytes.get_or_init(|| self.measure_compiled_bytes().unwrap_or(MAX_COMPILED_BYTES)))
        });
        if spent > UNMEASURED_COST + MAX_MATCH_COST {
            return Err(MatchError::OverBudget);
        }
        budget.spent.set(spent);
        Ok(regex.is_match(text))
    }

    /// The compiled size, rounded up to a power of two. The library reveals it only through its limit.
    pub(super) fn measure_compiled_bytes(&self) -> Result<usize, regex_lite::Error> {
        // The anchors would balance the parentheses of `a)|(b`.
        compile_regex(&self.source, MAX_COMPILED_BYTES)?;
        let mut limit = 512;
        while let Err(error) = self.compile_anchored(limit) {
            if limit >= MAX_COMPILED_BYTES {
                return Err(error);
            }
            limit *= 2;
        }
        Ok(limit)
    }

    fn compile_anchored(&self, max_bytes: usize) -> Result<Regex, regex_lite::Error> {
        compile_regex(&[r"\A(?:", &self.source, r")\z"].concat(), max_bytes)
    }
}

fn compile_regex(source: &str, max_bytes: usize) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(source).size_limit(max_bytes).nest_limit(MAX_PATTERN_DEPTH).build()
}

impl<'de> Deserialize<'de> for RegexPattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let source = String::deserialize(deserializer)?;
        if source.len() > MAX_PATTERN_BYTES {
            return Err(Error::custom(format_args!("is longer than the limit of {MAX_PATTERN_BYTES} bytes")));
        }
        Ok(RegexPattern { source, compiled: OnceLock::new(), compiled_bytes: OnceLock::new() })
    }
}
