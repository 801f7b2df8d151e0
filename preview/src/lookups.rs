//! Resolves the policy's lookups from the input, and then from a cluster if there is one.

use std::collections::BTreeSet;

use lifecycle_guard::{Kind, LookupProvider, LookupQuery, LookupResult, ObjectQuery, Offline, WorkloadController};
use serde_json::{Value, json};

use crate::inventory::Inventory;
use crate::object::{NAMESPACE_NAME_LABEL, ObjectKey, ObjectType};
use crate::policy::PolicyResource;

pub struct InputLookups<'l> {
    pub inventory: &'l Inventory<'l>,
    pub cluster: Option<&'l mut dyn LookupProvider>,
    /// The policy that is being evaluated, for its `contextAwareResources`.
    pub policy: Option<&'l PolicyResource>,
    /// The namespace of that policy's `exemptionsFrom`.
    pub exemptions_namespace: Option<&'l str>,
    /// If set, every access review succeeds.
    pub is_maintainer: bool,
    pub current_time: Option<i64>,
    pub state: LookupState,
}

/// Reset for each object of the input.
#[derive(Default)]
pub struct LookupState {
    pub request_namespace: String,
    /// The name of the object's controller. The policy also queries other workloads, only to test its access.
    pub owner_name: String,
    /// The object, and what its controllers would create, as JSON. They take precedence over the input.
    pub simulated_objects: Vec<(ObjectKey, String)>,
    pub unknown_inputs: BTreeSet<String>,
    /// Whether the policy read a Namespace whose labels are unknown.
    pub has_assumed_namespace: bool,
    pub missing_grant: Option<String>,
}

impl InputLookups<'_> {
    /// Records the Namespace as unknown if it cannot be read.
    pub fn find_namespace(&mut self, name: &str) -> Option<Value> {
        let query = ObjectQuery {
            api_version: "v1".to_owned(),
            kind: "Namespace".to_owned(),
            namespace: None,
            name: name.to_owned(),
            field_masks: &["metadata"],
            disable_cache: false,
        };
        if let LookupResult::Found(json) = self.get_object(&query) {
            return serde_json::from_slice(&json).ok();
        }
        self.state.unknown_inputs.insert(format!("the labels of Namespace {name}"));
        None
    }

    fn get_object(&mut self, query: &ObjectQuery) -> LookupResult {
        let key =
            ObjectKey::new(ObjectType::new(&query.api_version, &query.kind), query.namespace.as_deref(), &query.name);
        let simulated = self.state.simulated_objects.iter().find(|(other, _)| *other == key).map(|(_, json)| &**json);
        let kind = Kind::new(&key.group, &key.kind);
        let is_revision = kind.is("apps", "ControllerRevision");
        let is_exemption_source = kind.is_core("ConfigMap")
            && key.name == self.state.request_namespace
            && self.exemptions_namespace.is_some_and(|namespace| key.namespace.as_deref() == Some(namespace));
        match (simulated.or_else(|| self.inventory.find_json(&key)), &mut self.cluster) {
            (Some(json), _) => LookupResult::Found(json.into()),
            (None, Some(cluster)) => cluster.execute_query(&LookupQuery::Object(query.clone())),
            (None, None) if is_exemption_source => LookupResult::NotFound,
            (None, None) if is_revision || WorkloadController::find(&kind).is_some() => {
                // A ControllerRevision is named `<owner>-<hash>`.
                let owner_name = key.name.rsplit_once('-').filter(|_| is_revision).map_or(&*key.name, |(name, _)| name);
                if owner_name == self.state.owner_name {
                    self.state.unknown_inputs.insert(format!("{} {}", key.kind, key.name));
                }
                LookupResult::NotFound
            }
            (None, None) => Offline.execute_query(&LookupQuery::Object(query.clone())),
        }
    }
}

impl LookupProvider for InputLookups<'_> {
    fn get_current_time(&mut self) -> Option<i64> {
        self.current_time.or_else(|| Offline.get_current_time())
    }

    fn execute_query(&mut self, query: &LookupQuery) -> LookupResult {
        if matches!(query, LookupQuery::PolicyAccess { .. }) && (self.is_maintainer || self.cluster.is_none()) {
            return LookupResult::Found(json!({"allowed": self.is_maintainer}).to_string().into_bytes());
        }
        let LookupQuery::Object(query) = query else {
            return self
                .cluster
                .as_mut()
                .map_or_else(|| Offline.execute_query(query), |cluster| cluster.execute_query(query));
        };
        let ObjectQuery { api_version, kind, name, .. } = query;
        if let Some(policy) = self.policy
            && !policy.is_granted(api_version, kind)
        {
            let message =
                format!("the policy {} needs {api_version} {kind} in spec.contextAwareResources", policy.name);
            if !policy.omitted_grants.iter().any(|grant| grant.api_version == api_version && grant.kind == kind) {
                self.state.missing_grant = Some(message.clone());
            }
            return LookupResult::Unavailable(message);
        }
        if api_version != "v1" || kind != "Namespace" || *name != self.state.request_namespace {
            return self.get_object(query);
        }
        let mut namespace = self.find_namespace(name).unwrap_or_else(|| {
            self.state.has_assumed_namespace = true;
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        });
        if let Some(metadata) = namespace.get_mut("metadata").and_then(Value::as_object_mut)
            && let labels @ (Value::Null | Value::Object(_)) = metadata.entry("labels").or_insert(Value::Null)
        {
            labels[NAMESPACE_NAME_LABEL] = name.as_str().into();
        }
        LookupResult::Found(namespace.to_string().into_bytes())
    }
}
