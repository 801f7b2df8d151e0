//! A point in time in the settings.

use jiff::Timestamp;
use serde::Deserialize;

/// An RFC 3339 time, or a date such as 2027-06-30.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(try_from = "String")]
pub struct Time {
    pub text: String,
    /// Unix seconds. For a date, the start of that day in UTC.
    pub start: i64,
    /// Unix seconds. For a date, the end of that day in UTC.
    pub end: i64,
}

const SECONDS_PER_DAY: i64 = 24 * 60 * 60;
/// How long before its expiry an exemption causes a warning.
pub const EXPIRY_WARNING_SECONDS: i64 = 14 * SECONDS_PER_DAY;

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_date = text.len() == "2027-06-30".len();
        let timestamp = [text.as_str(), if is_date { "T00:00:00Z" } else { "" }].concat().parse();
        let Ok(start) = timestamp.map(Timestamp::as_second) else {
            let expected = "a date such as 2027-06-30 nor a time such as 2027-06-30T12:00:00Z";
            return Err(format!("`{text}` is neither {expected}"));
        };
        Ok(Time { text, start, end: start + if is_date { SECONDS_PER_DAY } else { 0 } })
    }
}
