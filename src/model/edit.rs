//! The edits that rules propose.

use std::borrow::Cow;
use std::fmt;

use serde::Serialize;

use super::ControlId;
use crate::json::Json;
use crate::kubernetes::FieldPath;

/// The category of an edit. The lifecycle needs to know nothing else about a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditKind {
    /// A pod field that is immutable once the pod exists.
    PodSpec,
    AppendToleration,
    /// A field that is known to stay mutable.
    MutableDefault,
    /// A user-configured value for an unset field, which can be immutable or conflict with another field.
    UserDefault,
    /// A user-configured value or list item that is written whatever the author set.
    UserOverride,
    AddFinalizer,
    DropNewFinalizers,
}

/// A value to set at `path`, or to append to the list there.
pub struct ProposedEdit<'a> {
    pub control_id: ControlId,
    pub kind: EditKind,
    pub path: FieldPath,
    pub value: Json<'a>,
    pub is_append: bool,
    /// Why the edit is not written.
    pub omission_cause: Option<&'static str>,
}

impl ProposedEdit<'_> {
    pub fn is_user_configured(&self) -> bool {
        matches!(self.kind, EditKind::UserDefault | EditKind::UserOverride)
    }
}

/// A field that a rule wrote.
#[derive(Clone, Debug, Serialize)]
pub struct AppliedEdit {
    #[serde(rename = "rule")]
    pub control_id: ControlId,
    pub path: FieldPath,
    #[serde(skip)]
    pub(crate) is_append: bool,
}

/// A field that a `fields` entry did not write, because the object would become invalid or contradictory.
#[derive(Clone, Debug)]
pub struct OmittedEdit {
    pub control_id: ControlId,
    pub path: FieldPath,
    pub cause: Cow<'static, str>,
}

impl fmt::Display for OmittedEdit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}: {}", self.control_id, self.path, self.cause)
    }
}
