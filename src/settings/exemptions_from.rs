//! The settings of `exemptionsFrom`, and the entries in one value of its ConfigMaps.

use std::collections::BTreeSet;
use std::io::Cursor;

use serde::Deserialize;
use serde_json::Value;

use super::deserialize::deserialize_maps;
use super::exemption::RuleNames;
use super::images::{DENY, Images};
use super::names::is_dns_subdomain;
use super::{Exemption, RuleSettings, Settings, SettingsError};
use crate::model::ControlId;

const MAX_EXPANSION: usize = 8;

/// Reads more exemptions for each namespace from the ConfigMap that has its name.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ExemptionsFrom {
    /// The namespace of the ConfigMaps.
    pub namespace: String,
    #[serde(default)]
    rules: RuleNames,
}

impl ExemptionsFrom {
    /// Whether an entry of a ConfigMap may cover a violation of `control_id`.
    pub fn permits_control(&self, control_id: &ControlId, is_host_access: bool) -> bool {
        if is_host_access || *control_id == Images::ID.with_control(DENY) {
            return self.rules.names_control(control_id);
        }
        self.rules.matches_control(control_id)
    }

    pub(super) fn validate_entry(&self, field_rule_names: &BTreeSet<&str>) -> Result<(), SettingsError> {
        if !is_dns_subdomain(&self.namespace) || self.namespace.contains('.') {
            return Err(SettingsError::new("namespace", "is not the name of a namespace"));
        }
        self.rules.validate_field_rule_names(field_rule_names)
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
struct EntryList(#[serde(deserialize_with = "deserialize_maps")] Vec<Exemption>);

impl Settings {
    /// The namespace of the ConfigMaps of `exemptionsFrom`.
    pub fn get_exemptions_namespace(&self) -> Option<&str> {
        Some(&self.exemptions_from.as_ref()?.namespace)
    }

    /// Whether `exemptionsFrom` lets a ConfigMap cover a violation of `control_id`.
    pub fn permits_delegation(&self, control_id: &ControlId, is_host_access: bool) -> bool {
        self.exemptions_from.as_ref().is_some_and(|source| source.permits_control(control_id, is_host_access))
    }

    /// Returns the entries of one `data` value of such a ConfigMap as JSON, if the policy would accept them.
    pub fn validate_delegated_exemptions(&self, text: &str) -> Result<Vec<Value>, SettingsError> {
        self.parse_delegated_exemptions("", text)?;
        Ok(serde_json::from_slice(&convert_to_json(text)?).unwrap_or_default())
    }

    /// Each entry is named `ConfigMap:<name>`, or `ConfigMap:<key>[<index>]` if it has no name.
    pub(crate) fn parse_delegated_exemptions(&self, key: &str, text: &str) -> Result<Vec<Exemption>, SettingsError> {
        let json = convert_to_json(text)?;
        let list: Option<EntryList> =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&json))?;
        let mut entries = list.map(|EntryList(entries)| entries).unwrap_or_default();
        let field_rule_names =
            self.iter_sections().flat_map(|section| section.fields).map(|entry| &*entry.name).collect();
        for (index, entry) in entries.iter_mut().enumerate() {
            entry.is_delegated = true;
            let central_keys =
                [("namespaceLabels", !entry.namespace_labels.is_empty()), ("onExpiry", entry.on_expiry.is_some())];
            match central_keys.into_iter().find(|(_, is_set)| *is_set) {
                Some((key, _)) => Err(SettingsError::new(key, "is only for an entry in the policy's settings")),
                None => entry.validate_entry(&field_rule_names),
            }
            .map_err(|error| error.prepend_item("", index))?;
            let name = entry.name.take().unwrap_or_else(|| format!("{key}[{index}]"));
            entry.name = Some(format!("ConfigMap:{name}"));
        }
        Ok(entries)
    }
}

/// The buffer has a fixed size, which limits the expansion of aliases.
fn convert_to_json(yaml: &str) -> Result<Vec<u8>, SettingsError> {
    let mut json = Cursor::new(vec![0; 1024 + MAX_EXPANSION * yaml.len()].into_boxed_slice());
    let result = serde_transcode::transcode(
        yaml_serde::Deserializer::from_str(yaml),
        &mut serde_json::Serializer::new(&mut json),
    );
    let (length, mut json) = (json.position() as usize, json.into_inner().into_vec());
    match result {
        Err(_) if length == json.len() => {
            Err(SettingsError::new("", format!("its aliases expand it more than {MAX_EXPANSION} times")))
        }
        Err(error) => {
            // Each enclosing list and mapping prepends its path.
            let message = error.to_string();
            let cause = Vec::from_iter(message.split(": ").skip_while(|part| part.starts_with('.')));
            Err(SettingsError::new("", cause.join(": ")))
        }
        Ok(()) => {
            json.truncate(length);
            Ok(json)
        }
    }
}
