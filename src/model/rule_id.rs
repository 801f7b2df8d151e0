//! The names of rules and of their controls.

use std::borrow::Cow;
use std::fmt;

use serde::{Serialize, Serializer};

/// The key of a rule in the settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleId(pub(crate) &'static str);

impl RuleId {
    pub fn as_str(self) -> &'static str {
        self.0
    }

    pub(crate) fn with_control(self, control: impl Into<Cow<'static, str>>) -> ControlId {
        ControlId { rule: self, control: control.into() }
    }

    pub(crate) fn without_control(self) -> ControlId {
        self.with_control("")
    }
}

/// A rule, or one of its controls. It is displayed as an exemption names it: `podSecurity/hostPorts`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ControlId {
    pub rule: RuleId,
    /// Empty for the whole rule. For `fields`, the name of the entry.
    pub control: Cow<'static, str>,
}

impl ControlId {
    /// Whether `other` is this control, or belongs to this whole rule.
    pub(crate) fn contains(&self, other: &ControlId) -> bool {
        self.rule == other.rule && (self.control.is_empty() || self.control == other.control)
    }
}

impl fmt::Display for ControlId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.rule.0)?;
        f.write_str(if self.control.is_empty() { "" } else { "/" })?;
        f.write_str(&self.control)
    }
}

impl Serialize for ControlId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
