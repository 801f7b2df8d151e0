//! One entry of `exemptions`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::Deserialize;

use super::RuleSettings;
use super::deserialize::{deserialize_non_empty, deserialize_non_null};
use super::error::{SettingsError, format_unknown_name};
use super::fields::{FieldRules, ValueGlob};
use super::kinds::Kinds;
use super::names::{NAME_SEGMENT_SYNTAX, is_name_segment};
use super::profile::MapCondition;
use super::registry::RULE_CONTROLS;
use super::time::Time;
use crate::kubernetes::{ImagePattern, Kind, WorkloadController};
use crate::model::{ControlId, ObjectIdentity};
use crate::text::{Glob, matches_any};

/// Disables rules where every given condition matches.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Exemption {
    /// The index in `exemptions`.
    #[serde(skip)]
    pub index: usize,
    /// It comes from the ConfigMap of `exemptionsFrom`.
    #[serde(skip)]
    pub is_delegated: bool,
    /// Identifies the entry in audit annotations, warnings and reports.
    pub name: Option<String>,
    /// Globs.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub namespaces: Vec<Glob>,
    pub namespace_labels: MapCondition,
    pub kinds: Kinds,
    /// Globs on the name of the object, or of the workload whose controller creates it.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    names: Vec<Glob>,
    pub labels: MapCondition,
    /// Globs on the normalized image. A pod-level field is exempt only if every container matches.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub images: Vec<ImagePattern>,
    /// Globs on the name of the requesting user.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub users: Vec<Glob>,
    /// Globs on the groups of the requesting user.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub groups: Vec<Glob>,
    pub rules: RuleNames,
    /// Globs on the offending value: a path, capability, port, sysctl or field value.
    #[serde(deserialize_with = "deserialize_non_empty")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub values: Vec<ValueGlob>,
    /// A volume is exempt only if every mount of it is read-only.
    pub read_only_mounts: bool,
    pub action: ExemptionAction,
    #[serde(deserialize_with = "deserialize_non_null")]
    pub expires: Option<Time>,
    /// deny: with existingWorkloads, the new pods of a workload are denied too once the entry has expired.
    pub on_expiry: Option<ExpiryAction>,
    /// A comment for readers of the settings.
    #[serde(rename = "reason")]
    _reason: Option<String>,
}

/// The effect of a violation that the exemption covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, expecting = "a string", rename_all = "camelCase")]
pub enum ExemptionAction {
    #[default]
    Allow,
    Warn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(variant_identifier, expecting = "a string", rename_all = "camelCase")]
pub enum ExpiryAction {
    Deny,
}

impl Exemption {
    pub fn warns(&self) -> bool {
        self.action == ExemptionAction::Warn
    }

    /// Whether no rule needs to run for a request that matches.
    pub fn exempts_all_rules(&self) -> bool {
        self.images.is_empty()
            && self.rules.is_all()
            && self.values.is_empty()
            && !self.read_only_mounts
            && !self.warns()
            && !self.has_object_condition()
    }

    pub fn has_object_condition(&self) -> bool {
        !(self.kinds.is_empty() && self.names.is_empty() && self.labels.is_empty())
    }

    /// Whether the entry can match a pod through the workload that it belongs to.
    pub fn can_name_workload(&self) -> bool {
        let is_workload = |kind: &Kind| WorkloadController::find(kind).is_some();
        self.has_object_condition() && (self.kinds.is_empty() || self.kinds.iter().any(is_workload))
    }

    pub fn matches_object(&self, identity: &ObjectIdentity) -> bool {
        (self.kinds.is_empty() || self.kinds.contains(&identity.kind))
            && (self.names.is_empty() || matches_any(&self.names, &identity.name))
            && self.labels.matches(&identity.labels)
    }

    /// Any tenant can choose a name or a label, so without a namespace or a user they match only at cluster scope.
    pub fn needs_cluster_scope(&self) -> bool {
        self.has_object_condition() && !self.has_request_condition()
    }

    fn has_request_condition(&self) -> bool {
        let has_glob = [&self.namespaces, &self.users, &self.groups].iter().any(|globs| !globs.is_empty());
        has_glob || !self.namespace_labels.is_empty() || (self.is_delegated && self.has_object_condition())
    }

    pub(super) fn validate_entry(&self, field_rule_names: &BTreeSet<&str>) -> Result<(), SettingsError> {
        if self.needs_cluster_scope() && (self.kinds.is_empty() || self.kinds.iter().any(Kind::is_namespaced_built_in))
        {
            let message = "kinds, names and labels only narrow an entry; also give namespaces, namespaceLabels, users or groups, or only cluster-scoped kinds";
            return Err(SettingsError::new("", message));
        }
        if !self.has_request_condition()
            && !self.has_object_condition()
            && self.images.is_empty()
            && self.rules.is_all()
        {
            return Err(SettingsError::new(
                "",
                "has no condition; give namespaces, namespaceLabels, images, users, groups or rules",
            ));
        }
        if self.name.as_deref().is_some_and(|name| !is_name_segment(name)) {
            return Err(SettingsError::new("name", NAME_SEGMENT_SYNTAX));
        }
        if self.on_expiry.is_some() && self.expires.is_none() {
            return Err(SettingsError::new("onExpiry", "needs expires"));
        }
        self.rules.validate_field_rule_names(field_rule_names)
    }
}

/// Rules, or single controls such as podSecurity/hostNamespaces. The default is all rules.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(with = "Vec<String>", inline, extend("minItems" = 1)))]
#[serde(transparent)]
pub struct RuleNames(#[serde(deserialize_with = "deserialize_non_empty")] Vec<RuleName>);

impl RuleNames {
    pub fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches_control(&self, control_id: &ControlId) -> bool {
        self.is_all() || self.0.iter().any(|RuleName(listed)| listed.contains(control_id))
    }

    /// Whether the list has `control_id` itself, and not only its rule.
    pub fn names_control(&self, control_id: &ControlId) -> bool {
        self.0.iter().any(|RuleName(listed)| listed == control_id)
    }

    pub(super) fn validate_field_rule_names(&self, known_names: &BTreeSet<&str>) -> Result<(), SettingsError> {
        for (index, RuleName(ControlId { rule, control })) in self.0.iter().enumerate() {
            if *rule == FieldRules::ID && !control.is_empty() && !known_names.contains(&**control) {
                let known_names: Vec<_> = known_names.iter().copied().collect();
                let error = SettingsError::new("", format_unknown_name("fields entry", control, &known_names));
                return Err(error.prepend_item("rules", index));
            }
        }
        Ok(())
    }
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
#[serde(try_from = "String")]
struct RuleName(ControlId);

impl TryFrom<String> for RuleName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let (id, control) = name.split_once('/').map_or((&*name, None), |(id, control)| (id, Some(control)));
        let (rule, controls) = RULE_CONTROLS.iter().find(|(rule, _)| rule.as_str() == id).ok_or_else(|| {
            format_unknown_name("rule", id, &RULE_CONTROLS.iter().map(|(rule, _)| rule.as_str()).collect::<Vec<_>>())
        })?;
        let control = match control {
            None => Cow::Borrowed(""),
            Some(entry) if *rule == FieldRules::ID && !entry.is_empty() => Cow::Owned(entry.to_owned()),
            Some(control) => {
                let known = controls.iter().find(|known| **known == control);
                Cow::Borrowed(*known.ok_or_else(|| format_unknown_name("control", control, controls))?)
            }
        };
        Ok(RuleName(rule.with_control(control)))
    }
}
