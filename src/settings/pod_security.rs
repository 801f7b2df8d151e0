//! The settings of `podSecurity`.

use serde::Deserialize;

use super::RuleSettings;
use super::deserialize::deserialize_or_default;
use super::names::is_dns_subdomain;
use crate::model::{Action, RuleId};

/// The minor version of the newest Pod Security Standards that the rule implements.
const LATEST_MINOR_VERSION: u32 = 38;

/// The ids that front ends refer to.
pub mod controls {
    pub const RULE: &str = "podSecurity";
    pub const CAPABILITIES_BASELINE: &str = "capabilities_baseline";
    pub const CAPABILITIES_RESTRICTED: &str = "capabilities_restricted";
    pub const HOST_NAMESPACES: &str = "hostNamespaces";
    pub const HOST_PATH_VOLUMES: &str = "hostPathVolumes";
    pub const PRIVILEGED: &str = "privileged";
    pub const WINDOWS_HOST_PROCESS: &str = "windowsHostProcess";
}

/// The Pod Security Standards.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct PodSecurity {
    /// privileged checks nothing, baseline blocks known escalations, and restricted requires hardening.
    pub level: Level,
    /// latest, or v1.NN.
    #[serde(deserialize_with = "deserialize_or_default")]
    pub version: Version,
    pub action: Action,
    /// Violations of this level alone are warnings.
    pub warn_level: Option<Level>,
    /// The Namespace labels enforce, warn, enforce-version and warn-version under this prefix override the levels.
    pub namespace_label_prefix: Option<LabelPrefix>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(try_from = "String")]
pub struct LabelPrefix(pub String);

impl TryFrom<String> for LabelPrefix {
    type Error = &'static str;

    fn try_from(prefix: String) -> Result<Self, Self::Error> {
        if is_dns_subdomain(&prefix) {
            Ok(LabelPrefix(prefix))
        } else {
            Err("expected a domain such as `pod-security.example.com`, without `/`")
        }
    }
}

impl RuleSettings for PodSecurity {
    const ID: RuleId = RuleId(controls::RULE);
    /// Upstream's ids, in the order of the rule's table of checks.
    const CONTROLS: &'static [&'static str] = &[
        "allowPrivilegeEscalation",
        "appArmorProfile",
        controls::CAPABILITIES_BASELINE,
        controls::CAPABILITIES_RESTRICTED,
        "cgroupOptions",
        controls::HOST_NAMESPACES,
        controls::HOST_PATH_VOLUMES,
        "hostPorts",
        "hostProbesAndHostLifecycle",
        controls::PRIVILEGED,
        "procMount",
        "procMount_restricted",
        "restrictedVolumes",
        "runAsNonRoot",
        "runAsUser",
        "seLinuxOptions",
        "seccompProfile_baseline",
        "seccompProfile_restricted",
        "sysctls",
        controls::WINDOWS_HOST_PROCESS,
    ];

    fn build_implicit_settings() -> Option<Self> {
        Some(PodSecurity::default())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, expecting = "a string", rename_all = "camelCase")]
pub enum Level {
    Privileged,
    #[default]
    Baseline,
    Restricted,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(with = "String", inline, extend("pattern" = r"^(latest|v1\.\d+)$")))]
#[serde(try_from = "String")]
pub struct Version {
    pub minor: u32,
    /// False for `latest`, which says nothing about the version of the cluster.
    pub is_pinned: bool,
}

impl Default for Version {
    fn default() -> Self {
        Version { minor: LATEST_MINOR_VERSION, is_pinned: false }
    }
}

impl Version {
    /// Also accepts a version that is newer than the rule.
    pub fn parse(version: &str) -> Option<Self> {
        let minor = version.strip_prefix("v1.").and_then(|minor| minor.parse().ok());
        match minor.filter(|minor| version == format!("v1.{minor}")) {
            Some(minor) => Some(Version { minor, is_pinned: true }),
            None => (version == "latest").then(Version::default),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(version: String) -> Result<Self, String> {
        let parsed = Version::parse(&version).filter(|parsed| parsed.minor <= LATEST_MINOR_VERSION);
        parsed.ok_or_else(|| format!("`{version}` is not `latest` or one of `v1.0` to `v1.{LATEST_MINOR_VERSION}`"))
    }
}
