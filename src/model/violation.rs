//! Violations as data. Only the front ends format them.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

use super::ControlId;
use crate::kubernetes::{FieldPath, Quantity};
use crate::text::{Escaped, Quoted, truncate_with_ellipsis};

/// The effect of a violation of this rule on the request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, expecting = "a string", rename_all = "camelCase")]
pub enum Action {
    #[default]
    Deny,
    Warn,
}

/// The effect of one violation on the request, most severe first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Disposition {
    Denied,
    Warned,
    /// The stored object has the same violation.
    #[serde(rename = "tolerated")]
    Ratcheted,
    Exempt,
}

impl Disposition {
    /// The key of the audit annotation that lists such violations.
    pub fn get_id(self) -> &'static str {
        match self {
            Disposition::Denied => "denied",
            Disposition::Warned => "warned",
            Disposition::Ratcheted => "tolerated",
            Disposition::Exempt => "exempt",
        }
    }
}

impl From<Action> for Disposition {
    fn from(action: Action) -> Self {
        match action {
            Action::Deny => Disposition::Denied,
            Action::Warn => Disposition::Warned,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Violation {
    #[serde(rename = "standing")]
    pub disposition: Disposition,
    #[serde(rename = "rule")]
    pub control_id: ControlId,
    #[serde(serialize_with = "serialize_shared_string")]
    pub container: Option<Arc<str>>,
    /// The volume, port or variable that contains the path, such as `volume "logs"`.
    #[serde(skip)]
    pub item: Option<Box<str>>,
    #[serde(rename = "path")]
    pub place: FieldPath,
    /// `None` if the violation is that the field is unset.
    pub value: Option<String>,
    #[serde(rename = "remedy")]
    pub remediation: Cow<'static, str>,
    /// The value needs a lookup that has not succeeded, so it may be valid.
    #[serde(rename = "unchecked")]
    pub is_unresolved: bool,
    /// The name, or else the index, of the exemption that covers the violation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exemption: Option<Box<str>>,
    #[serde(skip)]
    pub(crate) evidence: Option<Box<Evidence>>,
}

/// What ratcheting compares in addition to the control, the path and the value. It is never reported.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// The content that caused the violation, where `value` only describes it.
    pub fingerprint: String,
    /// The fields that caused the violation, where `place` is only their common parent.
    pub read_paths: Vec<FieldPath>,
    pub excess: Option<Excess>,
    /// The `message` of a `fields` entry, which every new remediation ends with. Ratcheting ignores it.
    pub message: Option<Arc<str>>,
}

/// A value beyond a bound. It may move toward the bound without becoming a new violation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Excess {
    pub value: Quantity,
    pub bound: Quantity,
    pub is_upper_bound: bool,
}

fn serialize_shared_string<S: Serializer>(text: &Option<Arc<str>>, serializer: S) -> Result<S::Ok, S::Error> {
    text.as_deref().serialize(serializer)
}

impl Violation {
    pub(crate) fn new(
        control_id: ControlId,
        action: Action,
        place: FieldPath,
        value: Option<String>,
        remediation: Cow<'static, str>,
    ) -> Self {
        let disposition = action.into();
        Violation {
            disposition,
            control_id,
            container: None,
            place,
            value,
            remediation,
            is_unresolved: false,
            item: None,
            exemption: None,
            evidence: None,
        }
    }

    /// Appends `message` to the remediation, and to any that replaces it.
    pub(crate) fn set_message(&mut self, message: Arc<str>) {
        self.get_evidence_mut().message = Some(message);
        let remediation = std::mem::take(&mut self.remediation);
        self.replace_remediation(remediation);
    }

    fn replace_remediation(&mut self, remediation: Cow<'static, str>) {
        let message = self.evidence.as_ref().and_then(|evidence| evidence.message.as_deref());
        self.remediation = match message {
            Some(message) => [&remediation, "; ", message].concat().into(),
            None => remediation,
        };
    }

    pub(crate) fn get_evidence_mut(&mut self) -> &mut Evidence {
        self.evidence.get_or_insert_default()
    }

    /// Records that a lookup found the value to be invalid.
    pub(crate) fn mark_confirmed(&mut self, remediation: String) {
        self.replace_remediation(remediation.into());
        self.is_unresolved = false;
    }

    pub(crate) fn mark_lookup_failed(&mut self, cause: &str) {
        self.replace_remediation(truncate_with_ellipsis(format!("could not be checked: {cause}"), 400).into());
    }

    pub(crate) fn downgrade_to_warning(&mut self) {
        self.disposition = self.disposition.max(Disposition::Warned);
    }

    /// Appends `note` to the remediation, in parentheses.
    pub(crate) fn append_note(&mut self, note: &str) {
        self.remediation = format!("{} ({note})", self.remediation).into();
    }

    /// Redacts `value` and `remediation`, which can contain Secret data.
    pub(crate) fn redact_value(&mut self) {
        if let Some(value) = &mut self.value {
            *value = "(hidden)".to_owned();
            let remediation =
                if self.is_unresolved { "could not be checked" } else { "use a value that the rule permits" };
            self.replace_remediation(remediation.into());
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.control_id, self.place)?;
        match (&self.container, &self.item) {
            (Some(container), Some(item)) => write!(f, " (container {}, {item})", Quoted(container))?,
            (Some(container), None) => write!(f, " (container {})", Quoted(container))?,
            (None, Some(item)) => write!(f, " ({item})")?,
            (None, None) => {}
        }
        match self.value.as_deref() {
            None => f.write_str(" is not set")?,
            Some(literal @ ("true" | "false" | "(hidden)")) => write!(f, " is {literal}")?,
            Some(number) if number.parse::<i64>().is_ok() => write!(f, " is {number}")?,
            Some(text) => write!(f, " is {}", Quoted(text))?,
        }
        write!(f, ": {}", Escaped(&self.remediation))?;
        self.exemption.as_ref().map_or(Ok(()), |exemption| write!(f, " (exemption {exemption})"))
    }
}

/// Collects the violations of one rule or control.
pub struct ViolationCollector<'v> {
    control_id: ControlId,
    action: Action,
    violations: &'v mut Vec<Violation>,
}

impl<'v> ViolationCollector<'v> {
    pub fn new(control_id: ControlId, action: Action, violations: &'v mut Vec<Violation>) -> Self {
        ViolationCollector { control_id, action, violations }
    }

    /// `value` is `None` if the violation is that the field is unset.
    pub fn add_violation(
        &mut self,
        path: FieldPath,
        value: Option<String>,
        remediation: impl Into<Cow<'static, str>>,
    ) -> &mut Violation {
        self.push_violation(path, value, remediation.into())
    }

    /// Adds a violation that `Rule::resolve_lookup` confirms or dismisses.
    pub fn add_pending_lookup(&mut self, path: FieldPath, value: String) -> &mut Violation {
        let violation = self.push_violation(path, Some(value), Cow::Borrowed(""));
        violation.is_unresolved = true;
        violation
    }

    fn push_violation(
        &mut self,
        place: FieldPath,
        value: Option<String>,
        remediation: Cow<'static, str>,
    ) -> &mut Violation {
        self.violations.push_mut(Violation::new(self.control_id.clone(), self.action, place, value, remediation))
    }
}
