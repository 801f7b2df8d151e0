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
    pub path: FieldPath,
    /// `None` if the violation is that the field is unset.
    pub value: Option<String>,
    #[serde(rename = "remedy")]
    pub remediation: Cow<'static, str>,
    /// The value needs a lookup that has not succeeded, so it may be valid.
    #[serde(rename = "unchecked")]
    pub is_unresolved: bool,
    /// That lookup has not been made.
    #[serde(skip)]
    pub(crate) is_pending: bool,
    /// The name, or else the index, of the exemption that covers the violation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exemption: Option<Box<str>>,
    /// It gives access to the node, so `existingWorkloads` lets only a maintainer change what it affects.
    #[serde(skip)]
    pub is_host_access: bool,
    /// An expired exemption matches it, so `existingWorkloads` keeps it only through a restart.
    #[serde(rename = "overdue", skip_serializing_if = "std::ops::Not::not")]
    pub is_overdue: bool,
    /// The path is in a volume that no container can write to, so an exemption with `readOnlyMounts` can cover it.
    #[serde(skip)]
    pub is_in_read_only_volume: bool,
    /// The changed fields, if only a maintainer keeps this old violation through that change.
    #[serde(skip)]
    pub(crate) maintainer_change: Option<Arc<str>>,
    /// `value` is `missing <glob>`, and not the content of the field.
    #[serde(skip)]
    pub(crate) is_missing_item: bool,
    /// The remediation is the `message` of a `fields` entry, which replaces a generated one.
    #[serde(skip)]
    pub(crate) has_custom_message: bool,
    #[serde(skip)]
    pub(crate) ratchet_key: Option<Box<RatchetKey>>,
}

/// What ratcheting compares in addition to the control, the path and the value. It is never reported.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RatchetKey {
    /// The content that caused the violation, where `value` only describes it.
    pub fingerprint: String,
    /// `value` has parts that are not at fault, so only `fingerprint` is compared.
    pub ignores_value: bool,
    /// The fields that caused the violation, where `path` is only their common parent.
    pub read_paths: Vec<FieldPath>,
    pub excess: Option<Excess>,
    /// The value is below a `min`, possibly that of an alternative.
    pub is_below_minimum: bool,
}

/// A value beyond a bound. It may move toward the bound without becoming a new violation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Excess {
    pub value: Quantity,
    pub bound: Quantity,
    pub is_upper_bound: bool,
}

impl Excess {
    /// Sorts the values beyond one bound from the farthest to the nearest.
    pub fn get_rank(&self) -> Quantity {
        if self.is_upper_bound { self.value.negate() } else { self.value }
    }

    /// Whether the ratio of the value to its bound is no farther from 1 than that of `stored`.
    pub fn is_within(&self, stored: &Excess) -> bool {
        let are_bounds_positive = self.bound.min(stored.bound) >= Quantity::default();
        let scaled_values = if self.bound == stored.bound {
            Some((self.value, stored.value))
        } else {
            self.value
                .checked_mul(stored.bound)
                .zip(stored.value.checked_mul(self.bound))
                .filter(|_| are_bounds_positive)
        };
        self.is_upper_bound == stored.is_upper_bound
            && scaled_values
                .is_some_and(|(value, stored)| if self.is_upper_bound { value <= stored } else { value >= stored })
    }
}

fn serialize_shared_string<S: Serializer>(text: &Option<Arc<str>>, serializer: S) -> Result<S::Ok, S::Error> {
    text.as_deref().serialize(serializer)
}

impl Violation {
    /// The `value` of a field whose content must not be reported.
    pub const HIDDEN_VALUE: &str = "(hidden)";
    /// The `value` of a list or an object, which can contain a credential.
    pub const COMPOSITE_VALUE: &str = "(set)";

    pub(crate) fn new(
        control_id: ControlId,
        action: Action,
        path: FieldPath,
        value: Option<String>,
        remediation: Cow<'static, str>,
    ) -> Self {
        let disposition = action.into();
        Violation {
            disposition,
            control_id,
            container: None,
            path,
            value,
            remediation,
            is_unresolved: false,
            is_pending: false,
            item: None,
            exemption: None,
            is_host_access: false,
            is_overdue: false,
            is_in_read_only_volume: false,
            maintainer_change: None,
            is_missing_item: false,
            has_custom_message: false,
            ratchet_key: None,
        }
    }

    pub(crate) fn set_message(&mut self, message: &str) {
        (self.remediation, self.has_custom_message) = (message.to_owned().into(), true);
    }

    pub(crate) fn get_excess(&self) -> Option<Excess> {
        self.ratchet_key.as_ref()?.excess
    }

    /// Makes ratcheting compare `identity` instead of the value.
    pub(crate) fn set_identity(&mut self, identity: String) {
        self.ratchet_key =
            Some(Box::new(RatchetKey { fingerprint: identity, ignores_value: true, ..RatchetKey::default() }));
    }

    pub(crate) fn get_ratchet_key_mut(&mut self) -> &mut RatchetKey {
        self.ratchet_key.get_or_insert_default()
    }

    /// Records that a lookup found the value to be invalid.
    pub(crate) fn mark_confirmed(&mut self, remediation: String) {
        if !self.has_custom_message {
            self.remediation = remediation.into();
        }
        (self.is_unresolved, self.is_pending) = (false, false);
    }

    pub(crate) fn mark_pending(&mut self) -> &mut Self {
        (self.is_unresolved, self.is_pending) = (true, true);
        self
    }

    pub(crate) fn mark_lookup_failed(&mut self, cause: &str) {
        self.is_pending = false;
        self.remediation = truncate_with_ellipsis(format!("could not be checked: {cause}"), 400).into();
    }

    pub(crate) fn downgrade_to_warning(&mut self) {
        self.disposition = self.disposition.max(Disposition::Warned);
    }

    /// Appends `note` to the remediation, in parentheses.
    pub(crate) fn append_note(&mut self, note: &str) {
        self.remediation = format!("{} ({note})", self.remediation).into();
    }

    /// Hides `value`, and a remediation that repeats it. With `hides_remediation`, any generated one is hidden.
    pub(crate) fn redact_value(&mut self, hides_remediation: bool) {
        let Some(value) = self.value.as_mut().map(|value| std::mem::replace(value, Self::HIDDEN_VALUE.to_owned()))
        else {
            return;
        };
        self.is_missing_item = false;
        if self.is_unresolved {
            self.remediation = "could not be checked".into();
        } else if !self.has_custom_message
            && (hides_remediation || (!value.is_empty() && self.remediation.contains(&value)))
        {
            self.remediation = "use a value that the rule permits".into();
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.control_id, self.path)?;
        match (&self.container, &self.item) {
            (Some(container), Some(item)) => write!(f, " (container {}, {item})", Quoted(container))?,
            (Some(container), None) => write!(f, " (container {})", Quoted(container))?,
            (None, Some(item)) => write!(f, " ({item})")?,
            (None, None) => {}
        }
        match self.value.as_deref() {
            None => f.write_str(" is not set")?,
            Some(text) if self.is_missing_item => {
                write!(f, " lacks {}", Quoted(text.strip_prefix("missing ").unwrap_or(text)))?
            }
            Some(Self::COMPOSITE_VALUE) => f.write_str(" is set")?,
            Some(literal @ ("true" | "false" | Self::HIDDEN_VALUE)) => write!(f, " is {literal}")?,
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
        self.violations.push_mut(Violation::new(self.control_id.clone(), self.action, path, value, remediation.into()))
    }

    /// Adds a violation that `Rule::resolve_lookup` confirms or dismisses.
    pub fn add_pending_lookup(&mut self, path: FieldPath, value: String) -> &mut Violation {
        self.add_violation(path, Some(value), "").mark_pending()
    }
}
