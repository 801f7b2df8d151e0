//! One entry of `profiles`.

use std::collections::BTreeSet;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, Visitor};

use super::deserialize::{deserialize_map, deserialize_non_empty, deserialize_non_null};
use super::fields::FieldRule;
use super::finalizers::Finalizers;
use super::names::{NAME_SEGMENT_SYNTAX, is_name_segment};
use super::{Settings, SettingsError, Toggle, with_rule_registry};
use crate::model::StringMap;
use crate::text::Glob;

/// Other settings for the namespaces that match every given condition. The first matching profile applies.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Profile {
    /// Identifies the profile in audit annotations.
    pub name: String,
    /// Globs.
    #[serde(default, deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub namespaces: Vec<Glob>,
    #[serde(default)]
    pub namespace_labels: MapCondition,
    #[serde(default)]
    pub namespace_annotations: MapCondition,
    #[serde(deserialize_with = "deserialize_map")]
    pub settings: RuleOverrides,
}

macro_rules! define_rule_overrides {
    ($($(#[$attribute:meta])* $field:ident: $type:ty,)*) => {
        /// Each given rule replaces the top-level one. The entries of fields are added, or replace those of the same name.
        #[derive(Debug, Default, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(default, deny_unknown_fields, rename_all = "camelCase")]
        pub struct RuleOverrides {
            $($(#[$attribute])* #[serde(deserialize_with = "deserialize_non_null")] pub $field: Option<Toggle<$type>>,)*
        }
    };
}
with_rule_registry!(define_rule_overrides);

impl Profile {
    pub fn reads_namespace(&self) -> bool {
        !self.namespace_labels.is_empty() || !self.namespace_annotations.is_empty()
    }

    pub(super) fn validate_entry<'p>(&'p self, earlier_names: &mut BTreeSet<&'p str>) -> Result<(), SettingsError> {
        if !is_name_segment(&self.name) {
            Err(SettingsError::new("name", NAME_SEGMENT_SYNTAX))
        } else if !earlier_names.insert(&self.name) {
            Err(SettingsError::new("name", "an earlier profile has this name"))
        } else if self.namespaces.is_empty() && !self.reads_namespace() {
            Err(SettingsError::new("", "has no condition; give namespaces, namespaceLabels or namespaceAnnotations"))
        } else {
            Ok(())
        }
    }
}

/// The top level of the settings, or one profile.
pub struct Section<'s> {
    /// Precedes the paths of its settings.
    pub prefix: String,
    pub profile: Option<&'s Profile>,
    pub fields: &'s [FieldRule],
    pub finalizers: Option<&'s Finalizers>,
}

impl Settings {
    pub(crate) fn iter_sections(&self) -> impl Iterator<Item = Section<'_>> {
        let profiles = self.profiles.iter().enumerate().map(|(index, profile)| Section {
            prefix: format!("profiles[{index}].settings."),
            profile: Some(profile),
            fields: profile.settings.fields.as_ref().map(Toggle::get_entries).unwrap_or_default(),
            finalizers: profile.settings.finalizers.as_ref().and_then(|toggle| toggle.0.as_ref()),
        });
        let (fields, finalizers) = (self.fields.get_entries(), self.finalizers.0.as_ref());
        [Section { prefix: String::new(), profile: None, fields, finalizers }].into_iter().chain(profiles)
    }
}

/// Each key must be present, with a value that matches its glob.
#[derive(Debug, Default)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(with = "std::collections::BTreeMap<String, String>", inline, extend("minProperties" = 1)))]
pub struct MapCondition(Vec<(String, Glob)>);

impl MapCondition {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, map: &StringMap) -> bool {
        self.0.iter().all(|(key, glob)| map.get(key).is_some_and(|value| glob.matches(value)))
    }
}

impl<'de> Deserialize<'de> for MapCondition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ConditionVisitor;
        impl<'de> Visitor<'de> for ConditionVisitor {
            type Value = MapCondition;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a mapping")
            }
            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<MapCondition, A::Error> {
                let entries: Vec<_> = std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>()?;
                // A template that renders nothing must not match every namespace.
                if entries.is_empty() {
                    Err(A::Error::custom("is empty; add an entry or omit the key"))
                } else {
                    Ok(MapCondition(entries))
                }
            }
        }
        deserializer.deserialize_map(ConditionVisitor)
    }
}
