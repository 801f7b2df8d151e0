//! The enforced and the warned standard of a request, from the settings and the Namespace's labels.

use crate::model::NamespaceMetadata;
use crate::settings::pod_security::{Level, PodSecurity, Version};

#[derive(Clone, Copy)]
pub struct Standard {
    pub level: Level,
    pub version: Version,
}

/// Returns the enforced and the warned standard.
pub fn select_standards(settings: &PodSecurity, namespace: Option<&NamespaceMetadata>) -> [Standard; 2] {
    let get_label = |name: &str, suffix: &str| {
        namespace?.labels.get(&[&settings.namespace_label_prefix.as_ref()?.0, "/", name, suffix].concat())
    };
    [("enforce", settings.level), ("warn", settings.warn_level.unwrap_or(Level::Privileged))].map(|(name, level)| {
        let level = match get_label(name, "") {
            None => level,
            Some("privileged") => Level::Privileged,
            Some("baseline") => Level::Baseline,
            Some(_) => Level::Restricted,
        };
        match get_label(name, "-version").map_or(Some(settings.version), Version::parse) {
            Some(version) => Standard { level, version },
            None => Standard { level: Level::Restricted, version: Version::default() },
        }
    })
}
