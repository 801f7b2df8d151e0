//! The enforced and the warned standard of a request, from the settings and the Namespace's labels.

use crate::model::NamespaceMetadata;
use crate::settings::pod_security::{Level, PodSecurity, Version};
use crate::text::Quoted;

pub struct Standard {
    pub level: Level,
    pub version: Version,
    /// Names the label whose invalid value selected this standard.
    pub invalid_label_note: Option<String>,
}

/// Returns the enforced and the warned standard.
pub fn select_standards(settings: &PodSecurity, namespace: Option<&NamespaceMetadata>) -> [Standard; 2] {
    let find_label = |name: &str, suffix: &str| {
        let key = [&settings.namespace_label_prefix.as_ref()?.0, "/", name, suffix].concat();
        Some((namespace?.labels.get(&key)?, key))
    };
    let build_fallback = |version, key: &str, value| {
        let note = format!("the Namespace label {key} is {}, which is invalid and selects restricted", Quoted(value));
        Standard { level: Level::Restricted, version, invalid_label_note: Some(note) }
    };
    [("enforce", settings.level), ("warn", settings.warn_level.unwrap_or(Level::Privileged))].map(|(name, level)| {
        let version = match find_label(name, "-version") {
            None => settings.version,
            Some((value, key)) => match Version::parse(value) {
                Some(version) => version,
                None => return build_fallback(Version::default(), &key, value),
            },
        };
        let level = match find_label(name, "") {
            None => level,
            Some(("privileged", _)) => Level::Privileged,
            Some(("baseline", _)) => Level::Baseline,
            Some(("restricted", _)) => Level::Restricted,
            Some((value, key)) => return build_fallback(version, &key, value),
        };
        Standard { level, version, invalid_label_note: None }
    })
}
