//! A JSON tree that is parsed only where a schema declares a field.
//!
//! Everything else stays a slice of the payload. That is the fast path, and the reason why unknown
//! fields and big numbers survive a patch.

mod compare;
mod cursor;
mod error;
pub mod limits;
mod parse;
mod path;
mod path_matching;
mod path_pattern;
mod scanner;
mod schema;
mod value;
mod write;

pub use cursor::Cursor;
pub use error::{ParseError, ParseErrorKind};
pub use path::{PathSegment, split_dotted_path, take_first_key, write_path};
pub use path_matching::{PathMatch, PathNode, parse_matches};
pub use path_pattern::{PathPattern, PatternSegment, Selector};
pub use schema::Schema;
pub use value::{Json, Member, take_unparsed_read};
