//! The settings of `tolerationSeconds`.

use serde::Deserialize;

use super::RuleSettings;
use crate::kubernetes::toleration::{DEFAULT_SECONDS, TAINT_KEYS};
use crate::model::RuleId;

/// How long a pod stays on a failed node. It replaces the value that the API server injects.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TolerationSeconds {
    not_ready: Option<u32>,
    unreachable: Option<u32>,
    /// The values of the API server's two toleration flags, if they are not 300.
    api_server_seconds: Vec<u32>,
}

impl RuleSettings for TolerationSeconds {
    const ID: RuleId = RuleId("tolerationSeconds");
    /// In the order of `TAINT_KEYS`.
    const CONTROLS: &'static [&'static str] = &["notReady", "unreachable"];
}

impl TolerationSeconds {
    /// The control, taint key and seconds of each configured value.
    pub fn iter_configured_seconds(&self) -> impl Iterator<Item = (&'static str, &'static str, i64)> {
        let entries = Self::CONTROLS.iter().zip(TAINT_KEYS).zip([self.not_ready, self.unreachable]);
        entries.filter_map(|((control, taint_key), seconds)| Some((*control, taint_key, i64::from(seconds?))))
    }

    pub fn is_api_server_value(&self, seconds: i64) -> bool {
        let is_default = self.api_server_seconds.is_empty() && seconds == DEFAULT_SECONDS;
        is_default || self.api_server_seconds.iter().any(|value| i64::from(*value) == seconds)
    }
}
