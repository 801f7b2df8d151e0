//! The two tolerations that the API server's DefaultTolerationSeconds plugin appends to pods.

use serde_json::Value;

use super::views::{List, Parsed, Toleration, View};
use crate::json::Json;

/// In the order in which the plugin appends them.
pub const TAINT_KEYS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

/// The default of the API server's two flags.
pub const DEFAULT_SECONDS: i64 = 300;

pub fn build_toleration(taint_key: &'static str, seconds: i64) -> Json<'static> {
    Json::from_members([
        ("effect", "NoExecute".into()),
        ("key", taint_key.into()),
        ("operator", "Exists".into()),
        ("tolerationSeconds", Json::Integer(seconds)),
    ])
}

impl View<'_, Toleration> {
    /// The taint key and the seconds, if the toleration has exactly the fields that the plugin writes.
    pub fn match_plugin_form(self) -> Option<(&'static str, i64)> {
        let taint_key = TAINT_KEYS.into_iter().find(|key| self.get_key().as_str() == *key)?;
        let seconds = self.get_seconds().as_i64()?;
        self.is_equal(&build_toleration(taint_key, seconds)).then_some((taint_key, seconds))
    }
}

impl View<'_, List<Toleration>> {
    /// The plugin's own test. It appends a toleration for `taint_key` only if this is false.
    pub fn tolerates_taint(self, taint_key: &str) -> bool {
        self.iter().any(|toleration| {
            ["", taint_key].contains(&toleration.get_key().as_str())
                && ["", "NoExecute"].contains(&toleration.get_effect().as_str())
        })
    }

    pub fn iter_missing_taint_keys(self) -> impl Iterator<Item = &'static str> {
        TAINT_KEYS.into_iter().filter(move |key| !self.tolerates_taint(key))
    }
}

/// The tolerations that the plugin appends to `tolerations`, with the default flags.
pub fn build_default_tolerations(tolerations: &[Value]) -> Vec<Value> {
    let text = serde_json::to_string(tolerations).unwrap_or_default();
    let tolerations = Parsed::<List<Toleration>>::from_text(&text).unwrap_or_default();
    let missing = tolerations.get_view().iter_missing_taint_keys().map(|key| build_toleration(key, DEFAULT_SECONDS));
    missing.filter_map(|toleration| serde_json::from_str(&toleration.to_json_string()).ok()).collect()
}
