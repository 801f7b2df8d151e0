//! The settings of `alwaysPullImages`.

use serde::Deserialize;

use super::RuleSettings;
use super::deserialize::ScalarOrMap;
use super::registry::Syntax;
use crate::model::{Action, RuleId};

/// The scalar form is always `true`, because `false` disables the rule.
pub type AlwaysPullImages = ScalarOrMap<bool, AlwaysPullImagesOptions>;

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct AlwaysPullImagesOptions {
    action: Action,
}

impl RuleSettings for AlwaysPullImages {
    const ID: RuleId = RuleId("alwaysPullImages");
    const SYNTAX: Syntax = Syntax::ScalarOrMap;
}

impl AlwaysPullImages {
    pub fn get_action(&self) -> Action {
        match self {
            ScalarOrMap::Scalar(_) => Action::default(),
            ScalarOrMap::Map(options) => options.action,
        }
    }
}
