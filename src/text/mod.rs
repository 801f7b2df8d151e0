//! Escaping, truncation and matching of untrusted strings.

mod digest;
mod escape;
mod glob;
mod spelling;
mod truncate;

pub(crate) use digest::compute_digest;
pub use escape::Escaped;
pub(crate) use escape::Quoted;
pub use glob::Glob;
pub(crate) use glob::{matches_any, matches_glob};
pub use spelling::find_nearest_name;
pub(crate) use truncate::{
    format_lines_with_limit, get_prefix, join_setting_values, join_with_limit, truncate_with_ellipsis,
};
