//! The settings of `images`.

use serde::Deserialize;

use super::RuleSettings;
use super::deserialize::deserialize_non_empty;
use crate::kubernetes::ImagePattern;
use crate::model::{Action, RuleId};

pub const ALLOW: &str = "allow";
pub const DENY: &str = "deny";
pub const MUST_RESOLVE: &str = "mustResolve";

/// Restricts the images of containers and image volumes.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Images {
    /// Globs on the normalized image: nginx is docker.io/library/nginx:latest.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub allow: Vec<ImagePattern>,
    /// Patterns as in allow. An image that matches one is denied even if allow matches it.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub deny: Vec<ImagePattern>,
    /// The host queries the registry for each new image.
    pub must_resolve: bool,
    pub action: Action,
}

impl RuleSettings for Images {
    const ID: RuleId = RuleId("images");
    const CONTROLS: &'static [&'static str] = &[ALLOW, DENY, MUST_RESOLVE];

    fn build_implicit_settings() -> Option<Self> {
        Some(Images::default())
    }
}
