//! The error for a request that cannot be parsed. It contains a path, and no content of the request.

use std::borrow::Cow;
use std::fmt;

use super::{PathSegment, write_path};

#[derive(Debug)]
pub struct ParseError(Box<ParseErrorInner>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseErrorKind {
    /// The input is not JSON in UTF-8.
    Syntax,
    /// The input is too large.
    LimitExceeded,
    /// A field is missing, or has an unexpected type or value.
    InvalidValue,
    /// The policy has a fault, and its decision cannot be trusted.
    Internal,
}

#[derive(Debug)]
struct ParseErrorInner {
    kind: ParseErrorKind,
    reversed_path: Vec<PathSegment<'static>>,
    message: Cow<'static, str>,
}

impl ParseError {
    #[cold]
    pub(crate) fn new(kind: ParseErrorKind, message: impl Into<Cow<'static, str>>) -> Self {
        ParseError(Box::new(ParseErrorInner { kind, reversed_path: Vec::new(), message: message.into() }))
    }

    #[cold]
    pub(crate) fn prepend_segment(mut self, segment: PathSegment) -> Self {
        self.0.reversed_path.push(segment.into_owned());
        self
    }

    pub(crate) fn prepend_key(self, key: &str) -> Self {
        self.prepend_segment(PathSegment::from(key))
    }

    pub fn get_kind(&self) -> ParseErrorKind {
        self.0.kind
    }

    /// Such as `request.object.spec.containers[0].image`.
    pub fn get_path(&self) -> String {
        let mut path = String::new();
        _ = write_path(&mut path, self.0.reversed_path.iter().rev().cloned());
        path
    }

    /// The cause, without the path.
    pub fn get_message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.0.reversed_path.is_empty() { "" } else { ": " };
        write!(f, "{}{separator}{}", self.get_path(), self.0.message)
    }
}

impl std::error::Error for ParseError {}
