//! The settings of `existingWorkloads`.

use serde::Deserialize;
use serde_json::Value;

use super::deserialize::{deserialize_non_empty, deserialize_non_null};
use super::exemption::RuleNames;
use super::images::Images;
use super::time::Time;
use super::{RuleSettings, SettingsError};
use crate::kubernetes::{WORKLOAD_CONTROLLERS, WorkloadController};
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
    /// The pods of workloads that were created before this time get no podDefaults. true means createdBefore.
    skip_defaults: SkipDefaults,
    /// Globs. The default is every namespace.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    namespaces: Vec<Glob>,
    pub(super) rules: RuleNames,
    /// The further changes that any editor may make to a container with host access.
    pub allow_changes: Vec<AllowedChange>,
    /// Who may change a container with host access. The default is [{policyAdmins: true}].
    #[serde(deserialize_with = "deserialize_non_null")]
    maintainers: Option<Vec<Maintainer>>,
    /// More user names of the built-in controllers.
    controller_users: Vec<String>,
}

/// Matches a request if every given condition does.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Maintainer {
    /// The user may update ClusterAdmissionPolicies.
    pub policy_admins: bool,
    /// Globs on the name of the requesting user.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub users: Vec<Glob>,
    /// Globs on the groups of the requesting user.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub groups: Vec<Glob>,
    /// Globs.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub namespaces: Vec<Glob>,
}

static POLICY_ADMINS: [Maintainer; 1] =
    [Maintainer { policy_admins: true, users: Vec::new(), groups: Vec::new(), namespaces: Vec::new() }];

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(inline, extend("type" = ["boolean", "string"])))]
#[serde(try_from = "Value")]
enum SkipDefaults {
    #[default]
    Never,
    CreatedBefore,
    Before(Time),
}

impl TryFrom<Value> for SkipDefaults {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Bool(false) => Ok(SkipDefaults::Never),
            Value::Bool(true) => Ok(SkipDefaults::CreatedBefore),
            Value::String(text) => Time::try_from(text).map(SkipDefaults::Before),
            _ => Err("expected a boolean, a date or a time".to_owned()),
        }
    }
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

    /// The time before which a workload's pods get no `podDefaults`.
    pub fn get_defaults_cutoff(&self) -> Option<&Time> {
        match &self.skip_defaults {
            SkipDefaults::Never => None,
            SkipDefaults::CreatedBefore => self.created_before.as_ref(),
            SkipDefaults::Before(time) => Some(time),
        }
    }

    pub fn get_maintainers(&self) -> &[Maintainer] {
        self.maintainers.as_deref().unwrap_or(&POLICY_ADMINS)
    }

    pub fn is_controller(&self, controller: &WorkloadController, username: &str) -> bool {
        controller.has_username(username) || self.controller_users.iter().any(|name| name == username)
    }

    pub fn is_any_controller(&self, username: &str) -> bool {
        WORKLOAD_CONTROLLERS.iter().any(|controller| self.is_controller(controller, username))
    }

    pub(super) fn validate_entry(&self) -> Result<(), SettingsError> {
        if matches!(self.skip_defaults, SkipDefaults::CreatedBefore) && self.created_before.is_none() {
            return Err(SettingsError::new("skipDefaults", "true needs createdBefore; otherwise give a time"));
        }
        let matches_everyone = |entry: &Maintainer| !entry.policy_admins && entry.users.len() + entry.groups.len() == 0;
        if let Some(index) = self.get_maintainers().iter().position(matches_everyone) {
            let error = SettingsError::new("", "names nobody; give policyAdmins, users or groups");
            return Err(error.prepend_item("maintainers", index));
        }
        if let Some(index) = self.controller_users.iter().position(String::is_empty) {
            return Err(SettingsError::new("", "is empty").prepend_item("controllerUsers", index));
        }
        Ok(())
    }
}
