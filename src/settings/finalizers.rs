//! The settings of `finalizers`.

use serde::Deserialize;

use super::RuleSettings;
use super::deserialize::deserialize_maps;
use super::kinds::Kinds;
use super::names::{is_dns_subdomain, is_name_segment};
use crate::model::RuleId;

pub const ENSURE: &str = "ensure";
pub const DROP_LATE_ADDITIONS: &str = "dropLateAdditions";

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Finalizers {
    /// Finalizers to add to new and live objects.
    #[serde(deserialize_with = "deserialize_maps")]
    pub ensure: Vec<EnsuredFinalizer>,
    /// Removes a finalizer that an update adds to a terminating object, so that the rest of the update succeeds.
    pub drop_late_additions: bool,
}

impl RuleSettings for Finalizers {
    const ID: RuleId = RuleId("finalizers");
    const CONTROLS: &'static [&'static str] = &[ENSURE, DROP_LATE_ADDITIONS];

    fn build_implicit_settings() -> Option<Self> {
        Some(Finalizers::default())
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct EnsuredFinalizer {
    pub kinds: Kinds,
    /// With a domain, as in example.com/cleanup.
    pub name: FinalizerName,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(try_from = "String")]
pub struct FinalizerName(pub String);

impl TryFrom<String> for FinalizerName {
    type Error = &'static str;

    /// The API server would reject every object that received an unqualified name.
    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_valid =
            name.split_once('/').is_some_and(|(domain, rest)| is_dns_subdomain(domain) && is_name_segment(rest));
        if is_valid {
            Ok(FinalizerName(name))
        } else {
            Err("expected a domain and a name, as in `example.com/cleanup`")
        }
    }
}
