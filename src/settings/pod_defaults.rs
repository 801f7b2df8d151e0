//! The settings of `podDefaults`.

use serde::Deserialize;

use super::RuleSettings;
use super::error::format_unknown_name;
use crate::model::{Action, RuleId};

pub const ALLOW_PRIVILEGE_ESCALATION: &str = "allowPrivilegeEscalation";
pub const DROP_CAPABILITIES: &str = "dropCapabilities";
pub const RUN_AS_GROUP: &str = "runAsGroup";
pub const RUN_AS_NON_ROOT: &str = "runAsNonRoot";
pub const RUN_AS_USER: &str = "runAsUser";
pub const SECCOMP_PROFILE: &str = "seccompProfile";

/// Written to a new pod where the field is unset. If this key is given, only the listed fields are written.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct PodDefaults {
    /// RuntimeDefault, or Localhost/ and a file name.
    pub seccomp_profile: Option<SeccompProfile>,
    pub allow_privilege_escalation: Option<bool>,
    pub run_as_user: Option<UserId>,
    pub run_as_group: Option<GroupId>,
    pub run_as_non_root: Option<bool>,
    pub drop_capabilities: Vec<String>,
    /// Applies to a container whose legacy annotations block the seccomp default.
    pub action: Action,
    /// The settings lack the key `podDefaults`.
    #[serde(skip)]
    pub is_implicit: bool,
}

impl RuleSettings for PodDefaults {
    const ID: RuleId = RuleId("podDefaults");
    const CONTROLS: &'static [&'static str] =
        &[ALLOW_PRIVILEGE_ESCALATION, DROP_CAPABILITIES, RUN_AS_GROUP, RUN_AS_NON_ROOT, RUN_AS_USER, SECCOMP_PROFILE];

    fn build_implicit_settings() -> Option<Self> {
        Some(PodDefaults {
            seccomp_profile: Some(SeccompProfile::RuntimeDefault),
            allow_privilege_escalation: Some(false),
            is_implicit: true,
            ..PodDefaults::default()
        })
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(with = "String", inline, extend("pattern" = "^(RuntimeDefault|Localhost/.+)$")))]
#[serde(try_from = "String")]
pub enum SeccompProfile {
    RuntimeDefault,
    Localhost(String),
}

impl TryFrom<String> for SeccompProfile {
    type Error = String;

    fn try_from(profile: String) -> Result<Self, String> {
        match profile.strip_prefix("Localhost/") {
            None if profile == "RuntimeDefault" => Ok(SeccompProfile::RuntimeDefault),
            None => Err(format_unknown_name("profile", &profile, &["RuntimeDefault", "Localhost/<file>"])),
            Some(file) if file.split('/').any(|component| matches!(component, "" | "..")) => {
                Err("the API server accepts only a relative file name without `..`".to_owned())
            }
            Some(file) => Ok(SeccompProfile::Localhost(file.to_owned())),
        }
    }
}

/// Excludes root, which would weaken a pod and conflict with `runAsNonRoot`.
pub type UserId = Id<1>;
pub type GroupId = Id<0>;

#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(with = "u32", inline, extend("minimum" = MIN, "maximum" = i32::MAX)))]
#[serde(try_from = "i64")]
pub struct Id<const MIN: i64>(pub i64);

impl<const MIN: i64> TryFrom<i64> for Id<MIN> {
    type Error = String;

    fn try_from(id: i64) -> Result<Self, String> {
        let max = i64::from(i32::MAX);
        if (MIN..=max).contains(&id) { Ok(Id(id)) } else { Err(format!("must be from {MIN} to {max}")) }
    }
}
