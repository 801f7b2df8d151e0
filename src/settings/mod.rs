//! The settings as validated types. `{}` is valid. An unknown key or an invalid value is an error with its path.

mod deserialize;
mod error;
mod exemption;
mod exemption_index;
mod exemptions_from;
mod kinds;
mod names;
mod profile;
mod registry;
mod source;
mod time;

pub mod always_pull_images;
pub mod existing_workloads;
pub mod fields;
pub mod finalizers;
pub mod images;
pub mod node_drain;
pub mod pod_defaults;
pub mod pod_security;
pub mod service_account_token;
pub mod toleration_seconds;

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

pub use error::SettingsError;
pub use exemption::Exemption;
pub use exemption_index::{ExemptionGroup, ExemptionIndex};
pub use exemptions_from::ExemptionsFrom;
pub use profile::{Profile, Section};
pub(crate) use registry::with_rule_registry;
pub use registry::{RuleSettings, Toggle};
pub use source::{EncodedSettings, SettingsSource};
pub use time::{EXPIRY_WARNING_SECONDS, Time};

use crate::text::Glob;
use deserialize::{MapOnly, deserialize_map, deserialize_maps, deserialize_optional_map};
use existing_workloads::ExistingWorkloads;

macro_rules! define_settings {
    ($($(#[$attribute:meta])* $field:ident: $type:ty,)*) => {
        /// The settings of lifecycle-guard.
        #[derive(Debug, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        pub struct Settings {
            /// enforce writes defaults and then validates, validate never patches, trial only warns, and gate is for policy groups.
            pub(crate) mode: Mode,
            /// Globs. No rule runs in these namespaces. The default is kube-system.
            pub(crate) exempt_namespaces: Vec<Glob>,
            #[serde(deserialize_with = "deserialize_maps")]
            pub(crate) exemptions: Vec<Exemption>,
            /// Absent where the settings decide only one request.
            #[serde(skip)]
            pub(crate) exemption_index: Option<ExemptionIndex>,
                        #[serde(deserialize_with = "deserialize_optional_map")]
            pub(crate) exemptions_from: Option<ExemptionsFrom>,
            pub(crate) existing_workloads: Toggle<ExistingWorkloads>,
            #[serde(deserialize_with = "deserialize_maps")]
            pub(crate) profiles: Vec<Profile>,
            /// Appended to every denial.
            pub(crate) help_text: Option<String>,
            $($(#[$attribute])* pub(crate) $field: Toggle<$type>,)*
            #[serde(deserialize_with = "deserialize_map")]
            pub(crate) gate: Gate,
        }

        impl Default for Settings {
            fn default() -> Self {
                Settings {
                    mode: Mode::default(),
                    exempt_namespaces: vec!["kube-system".into()],
                    exemptions: Vec::new(),
                                        exemption_index: None,
                    exemptions_from: None,
                    existing_workloads: Toggle(None),
                    profiles: Vec::new(),
                    help_text: None,
                    $($field: Toggle(<$type>::build_implicit_settings()),)*
                    gate: Gate::default(),
                }
            }
        }
    };
}
with_rule_registry!(define_settings);

impl Settings {
    pub fn parse(json: &str) -> Result<Self, SettingsError> {
        let mut settings = Self::parse_without_index(json)?;
        settings.exemption_index = (!settings.exemptions.is_empty()).then(|| ExemptionIndex::new(&settings.exemptions));
        Ok(settings)
    }

    pub(crate) fn parse_without_index(json: &str) -> Result<Self, SettingsError> {
        let settings = Self::decode(json, &[])?;
        let mut patterns = fields::PatternValidator::default();
        for Section { prefix, fields, .. } in settings.iter_sections() {
            patterns.validate_entries(fields).map_err(|error| SettingsError { path: prefix + &error.path, ..error })?;
        }
        Ok(settings)
    }

    /// An invalid regular expression is no error here. It denies each value that reaches it.
    ///
    /// `exemption_indexes` has the original index of each exemption, if some have been removed from `json`.
    fn decode(json: &str, exemption_indexes: &[usize]) -> Result<Self, SettingsError> {
        let mut deserializer = serde_json::Deserializer::from_str(json);
        let decoded: Option<MapOnly<Settings>> = serde_path_to_error::deserialize(&mut deserializer)?;
        deserializer.end().map_err(|error| SettingsError::new("", error))?;
        let mut settings = decoded.map_or_else(Settings::default, |MapOnly(settings)| settings);
        for (index, entry) in settings.exemptions.iter_mut().enumerate() {
            entry.index = exemption_indexes.get(index).copied().unwrap_or(index);
        }
        // A template is validated with the defaults of its pods. In this mode only another policy can write them.
        if settings.mode == Mode::Validate {
            settings.pod_defaults.0.take_if(|defaults| defaults.is_implicit);
        }
        settings.validate_entries()?;
        Ok(settings)
    }

    /// Checks the constraints that involve several values.
    fn validate_entries(&self) -> Result<(), SettingsError> {
        let mut field_rule_names = fields::validate_entries(self.fields.get_entries())?;
        let mut profile_names = BTreeSet::new();
        for (index, profile) in self.profiles.iter().enumerate() {
            let entries = profile.settings.fields.as_ref().map(Toggle::get_entries).unwrap_or_default();
            let names = profile
                .validate_entry(&mut profile_names)
                .and_then(|()| fields::validate_entries(entries).map_err(|error| error.prepend_key("settings")))
                .map_err(|error| error.prepend_item("profiles", index))?;
            field_rule_names.extend(names);
        }
        for entry in &self.exemptions {
            entry.validate_entry(&field_rule_names).map_err(|error| error.prepend_item("exemptions", entry.index))?;
        }
        if let Some(source) = &self.exemptions_from {
            source.validate_entry(&field_rule_names).map_err(|error| error.prepend_key("exemptionsFrom"))?;
        }
        self.existing_workloads.0.iter().try_for_each(|workloads| {
            let result =
                workloads.validate_entry().and_then(|()| workloads.rules.validate_field_rule_names(&field_rule_names));
            result.map_err(|error| error.prepend_key("existingWorkloads"))
        })
    }

    /// The `existingWorkloads` settings, if they apply in `namespace`.
    pub(crate) fn get_existing_workloads(&self, namespace: &str) -> Option<&ExistingWorkloads> {
        self.existing_workloads.0.as_ref().filter(|workloads| workloads.matches_namespace(namespace))
    }

    /// Whether these settings configure the gate of a policy group, which runs no rule.
    pub fn is_gate(&self) -> bool {
        self.mode == Mode::Gate
    }
}

/// The `spec.settings` of a Kubewarden policy resource, or `document` itself if it has no `kind`.
///
/// `None` for a resource of another kind. A policy without settings gives null, which means the defaults.
pub fn extract_settings(document: &Value) -> Option<&Value> {
    match document.get("kind").map(Value::as_str) {
        None => Some(document),
        Some(Some("ClusterAdmissionPolicy" | "AdmissionPolicy")) => {
            Some(document.pointer("/spec/settings").unwrap_or(&Value::Null))
        }
        Some(_) => None,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, expecting = "a string", rename_all = "camelCase")]
pub enum Mode {
    /// Write defaults, then validate.
    #[default]
    Enforce,
    /// Validate, and never patch.
    Validate,
    /// Warn where enforce would deny, and never patch.
    Trial,
    /// Run no rule. Accept cleanup and what gate.pass adds, and reject everything else.
    Gate,
}

/// What `mode: gate` accepts in addition to cleanup.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    pub pass: Vec<GatePass>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, expecting = "a string", rename_all = "camelCase")]
pub enum GatePass {
    /// The update only lowers spec.replicas.
    ScaleDown,
    /// The update only changes metadata.
    Metadata,
}
