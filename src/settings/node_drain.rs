//! The settings of `nodeDrain`.

use serde::Deserialize;

use super::RuleSettings;
use crate::model::{Action, RuleId};

/// Denies deleting a Ready node while pods remain on it.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NodeDrain {
    pub action: Action,
    /// A node with one of these finalizers can be deleted, because the deletion starts its drain.
    pub drain_finalizers: Vec<String>,
}

impl Default for NodeDrain {
    fn default() -> Self {
        NodeDrain { action: Action::default(), drain_finalizers: vec!["karpenter.sh/termination".to_owned()] }
    }
}

impl RuleSettings for NodeDrain {
    const ID: RuleId = RuleId("nodeDrain");
}
