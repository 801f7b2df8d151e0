//! The settings of `existingWorkloads`.

use serde::Deserialize;

use super::deserialize::{deserialize_non_empty, deserialize_non_null};
use super::exemption::RuleNames;
use super::images::Images;
use super::time::Time;
use super::{RuleSettings, SettingsError};
use crate::model::{ControlId, RuleId};
use crate::text::{Glob, matches_any};

/// Accepts the replacement pods of a stored workload, with the violations that its template already has.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ExistingWorkloads {
    /// Only workloads that were created before this time.
    #[serde(deserialize_with = "deserialize_non_null")]
    pub created_before: Option<Time>,
    /// The pods of these workloads get no podDefaults. It needs createdBefore.
    pub skip_defaults: bool,
    /// Globs. The default is every namespace.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    namespaces: Vec<Glob>,
    pub(super) rules: RuleNames,
    /// The further template changes that keep a workload's old violations.
    pub allow_changes: Vec<AllowedChange>,
}

/// It is not a rule, but it shares the syntax of one.
impl RuleSettings for ExistingWorkloads {
    const ID: RuleId = RuleId("existingWorkloads");
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, expecting = "a string", rename_all = "camelCase")]
pub enum AllowedChange {
    /// Template labels and annotations.
    Metadata,
    /// env and envFrom.
    Env,
    /// Node selector, affinity, tolerations and topology spread.
    Scheduling,
    /// Another tag or digest of the same repository.
    ImageTags,
}

impl ExistingWorkloads {
    pub fn matches_namespace(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || matches_any(&self.namespaces, namespace)
    }

    /// `images/deny` must stop a bad image in every workload.
    pub fn matches_control(&self, control_id: &ControlId) -> bool {
        self.rules.matches_control(control_id) && *control_id != Images::ID.with_control("deny")
    }

    pub(super) fn validate_entry(&self) -> Result<(), SettingsError> {
        if self.skip_defaults && self.created_before.is_none() {
            return Err(SettingsError::new("skipDefaults", "needs createdBefore, or no workload would get defaults"));
        }
        Ok(())
    }
}
