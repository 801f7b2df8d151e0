//! The settings of `serviceAccountToken`.

use serde::Deserialize;

use super::RuleSettings;
use super::deserialize::ScalarOrMap;
use super::registry::Syntax;
use crate::model::{Action, RuleId};

pub type ServiceAccountToken = ScalarOrMap<TokenMode, ServiceAccountTokenOptions>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, expecting = "a string", rename_all = "kebab-case")]
pub enum TokenMode {
    NoChange,
    ChangeDefault,
    ChangeAll,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ServiceAccountTokenOptions {
    mode: TokenMode,
    #[serde(default)]
    action: Action,
}

impl RuleSettings for ServiceAccountToken {
    const ID: RuleId = RuleId("serviceAccountToken");
    const SYNTAX: Syntax = Syntax::ScalarOrMap;

    fn build_implicit_settings() -> Option<Self> {
        Some(ScalarOrMap::Scalar(TokenMode::NoChange))
    }
}

impl ServiceAccountToken {
    pub fn get_mode(&self) -> TokenMode {
        match self {
            ScalarOrMap::Scalar(mode) | ScalarOrMap::Map(ServiceAccountTokenOptions { mode, .. }) => *mode,
        }
    }

    pub fn get_action(&self) -> Action {
        match self {
            ScalarOrMap::Scalar(_) => Action::default(),
            ScalarOrMap::Map(options) => options.action,
        }
    }
}
