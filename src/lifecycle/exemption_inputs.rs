//! The lookups that exemptions need: an object's workload, and the ConfigMap of `exemptionsFrom`. Each is made only
//! for an object that has a write or a violation which it could lift.

use super::Evaluation;
use super::owner::{StoredWorkload, fetch_object};
use super::ratchet::is_fully_ratcheted;
use crate::exemptions::ObjectExemptions;
use crate::json::{Json, Schema};
use crate::model::{ControlId, LookupCache, ObjectIdentity, ObjectQuery, Phase, UNPARSABLE_RESPONSE};
use crate::rules::ValidatedObject;
use crate::settings::Exemption;
use crate::text::Quoted;

impl<'a> Evaluation<'a> {
    /// Reads the workload, if an entry of the settings could match through it.
    pub(super) fn load_central_inputs(&self, object: &Json<'a>, lookups: &mut LookupCache) {
        if self.settings.exemptions.is_empty() || !self.has_trusted_owner(object) {
            return;
        }
        let exemptions = self.exemptions.match_object(&self.target.kind, object);
        if !exemptions.has_workload_entries() {
            return;
        }
        let (edits, violations) = self.preview_outcome(&self.rules, object);
        let controls =
            edits.iter().map(|edit| &edit.control_id).chain(violations.iter().map(|violation| &violation.control_id));
        self.load_workload(object, &exemptions, controls, lookups);
    }

    /// Adds the entries of the namespace's ConfigMap to `exemptions`, unless the request passes without them.
    pub fn load_delegated_exemptions<'e>(
        &'e self,
        object: &Json<'a>,
        validated: &ValidatedObject<'_, 'a>,
        exemptions: &mut ObjectExemptions<'e>,
        lookups: &mut LookupCache,
    ) {
        let (Some(source), kind) = (&self.settings.exemptions_from, &self.target.kind) else { return };
        let uncovered = validated
            .violations
            .iter()
            .filter(|violation| !exemptions.covers_violation(violation, violation.path.scope));
        if uncovered.clone().next().is_none()
            || self.target.namespace.is_empty()
            || kind.is_core("Namespace")
            || is_fully_ratcheted(self, object, validated)
        {
            return;
        }
        let entries = self.fetch_entries(&source.namespace, lookups).unwrap_or_else(|cause| {
            self.add_exemption_failure(cause);
            Vec::new()
        });
        self.exemptions.set_delegated_entries(entries, &self.namespace, &self.user, lookups);
        let controls = uncovered.map(|violation| &violation.control_id);
        self.load_workload(object, &self.exemptions.match_object(kind, object), controls, lookups);
        exemptions.add_delegated_entries(self.exemptions.match_object(kind, object));
    }

    /// An invalid value exempts nothing, and does not affect the other values.
    fn fetch_entries(&self, namespace: &str, lookups: &mut LookupCache) -> Result<Vec<Exemption>, String> {
        let query = ObjectQuery::new("v1", "ConfigMap", namespace, &self.target.namespace);
        let Some(response) = fetch_object(ObjectQuery { field_masks: &["data"], ..query }, lookups)? else {
            return Ok(Vec::new());
        };
        let config_map = Json::parse_text(response.as_str(), Schema::Object(&[("data", Schema::DEEP)]))
            .map_err(|_| UNPARSABLE_RESPONSE)?;
        let mut entries = Vec::new();
        for (key, value) in config_map.get("data").as_object() {
            match self.settings.parse_delegated_exemptions(key, value.as_str()) {
                Ok(parsed) => entries.extend(parsed),
                Err(error) => self.add_exemption_failure(format!(
                    "the value {} of ConfigMap {namespace}/{} is invalid: {error}",
                    Quoted(key),
                    self.target.namespace
                )),
            }
        }
        Ok(entries)
    }

    /// Any user can claim an owner. A stored object's claim only decides what an audit reports.
    fn has_trusted_owner(&self, object: &Json) -> bool {
        self.phase == Phase::Stored || self.find_sending_controller(object).is_some()
    }

    fn load_workload<'c>(
        &self,
        object: &Json,
        exemptions: &ObjectExemptions,
        mut controls: impl Iterator<Item = &'c ControlId>,
        lookups: &mut LookupCache,
    ) {
        if !self.has_trusted_owner(object) || !controls.any(|control_id| exemptions.needs_workload(control_id)) {
            return;
        }
        match self.fetch_top_level_owner(&self.target.kind, object, lookups) {
            Ok(owner) => owner.iter().for_each(|owner| self.set_workload(owner)),
            Err(cause) => self.add_exemption_failure(cause),
        }
    }

    /// Lets the object match the `kinds`, `names` and `labels` of `owner`.
    pub(super) fn set_workload(&self, owner: &StoredWorkload) {
        for exemptions in self.pod_exemptions.iter().chain([&self.exemptions]) {
            exemptions.set_workload(ObjectIdentity::new(&owner.controller.kind, &owner.parse()));
        }
    }

    /// Only the first cause is reported.
    fn add_exemption_failure(&self, cause: String) {
        _ = self.exemption_failure.set(cause);
    }
}
