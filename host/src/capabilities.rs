//! The host capabilities that a policy can call, with policy-server's responses and error messages.

use std::collections::HashMap;
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::FakeCluster;

type EncodedResponse = Result<Vec<u8>, String>;

/// A decoded call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostCall {
    GetResource { api_version: String, kind: String, namespace: Option<String>, name: String },
    ListResources { api_version: String, kind: String },
    ManifestDigest(String),
    CanI { user: String, groups: Vec<String>, resource_attributes: Value },
}

pub trait Capabilities: Send + Sync + 'static {
    /// Returns the object, the array of objects, the digest or the review's status, or `None` if it does not exist.
    fn handle_call(&self, call: &HostCall) -> Result<Option<Value>, String>;

    /// Handles a guest's call and encodes the result as policy-server does.
    fn encode_response(&self, capability: &str, payload: &[u8]) -> EncodedResponse {
        let (call, masks) = decode_call(capability, payload).map_err(|error| error.to_string())?;
        let format_error = |cause| format!("Callback evaluation failure: {cause}");
        let response = match (self.handle_call(&call).map_err(format_error)?, call) {
            (Some(object), HostCall::GetResource { .. }) => apply_field_masks(&object, &masks),
            (None, HostCall::GetResource { api_version, kind, name, .. }) => {
                return Err(format_error(format!("Cannot find {api_version}/{kind} named '{name}'")));
            }
            (list, HostCall::ListResources { .. }) => {
                let items = list.iter().filter_map(Value::as_array).flatten();
                json!({"items": items.map(|item| apply_field_masks(item, &masks)).collect::<Vec<_>>()})
            }
            (status, HostCall::CanI { .. }) => status.unwrap_or_default(),
            (Some(digest), HostCall::ManifestDigest(_)) => json!({"digest": digest}),
            (None, HostCall::ManifestDigest(image)) => {
                return Err(format_error(format!("Registry error: url {image}, envelope: manifest unknown")));
            }
        };
        Ok(response.to_string().into_bytes())
    }
}

impl Capabilities for FakeCluster {
    fn handle_call(&self, call: &HostCall) -> Result<Option<Value>, String> {
        Ok(match call {
            HostCall::GetResource { api_version, kind, namespace, name } => {
                self.get_object(api_version, kind, namespace.as_deref(), name)?.cloned()
            }
            HostCall::ListResources { api_version, kind } => {
                Some(self.list_objects(api_version, kind)?.into_iter().cloned().collect())
            }
            HostCall::ManifestDigest(image) => self.get_image_digest(image)?.map(Value::from),
            HostCall::CanI { user, groups, .. } => Some(self.review_policy_access(user, groups)?),
        })
    }
}

fn decode_call(capability: &str, payload: &[u8]) -> anyhow::Result<(HostCall, Vec<String>)> {
    #[derive(Deserialize)]
    struct Resources {
        api_version: String,
        kind: String,
        #[serde(default)]
        field_masks: Vec<String>,
    }
    #[derive(Deserialize)]
    struct Resource {
        #[serde(flatten)]
        resources: Resources,
        namespace: Option<String>,
        name: String,
        #[serde(rename = "disable_cache")]
        _disable_cache: bool,
    }
    #[derive(Deserialize)]
    struct Review {
        user: String,
        groups: Vec<String>,
        resource_attributes: Value,
    }
    Ok(match capability {
        "kubernetes/get_resource" => {
            let Resource { resources, namespace, name, .. } = serde_json::from_slice(payload)?;
            (
                HostCall::GetResource { api_version: resources.api_version, kind: resources.kind, namespace, name },
                resources.field_masks,
            )
        }
        "kubernetes/list_resources_all" => {
            let Resources { api_version, kind, field_masks } = serde_json::from_slice(payload)?;
            (HostCall::ListResources { api_version, kind }, field_masks)
        }
        "kubernetes/can_i" => {
            let review = serde_json::from_slice::<Value>(payload)?["subject_access_review"].take();
            let Review { user, groups, resource_attributes } = serde_json::from_value(review)?;
            (HostCall::CanI { user, groups, resource_attributes }, Vec::new())
        }
        "oci/v1/manifest_digest" => (HostCall::ManifestDigest(serde_json::from_slice(payload)?), Vec::new()),
        _ => anyhow::bail!("unknown capability {capability}"),
    })
}

/// Keeps the dotted paths in `masks`, and always the metadata.
fn apply_field_masks(object: &Value, masks: &[String]) -> Value {
    if masks.is_empty() {
        return object.clone();
    }
    let mut kept = Value::Object(Map::new());
    for mask in masks.iter().map(String::as_str).chain(["apiVersion", "kind", "metadata"]) {
        if let Some(value) = mask.split('.').try_fold(object, |value, key| value.get(key)) {
            *mask.split('.').fold(&mut kept, |slot, key| &mut slot[key]) = value.clone();
        }
    }
    kept
}

/// Caches encoded responses, so that a benchmark measures only the guest.
pub struct CachedCapabilities<C> {
    source: C,
    responses: Mutex<HashMap<Vec<u8>, EncodedResponse>>,
}

impl<C> CachedCapabilities<C> {
    pub fn new(source: C) -> Self {
        CachedCapabilities { source, responses: Mutex::default() }
    }
}

impl<C: Capabilities> Capabilities for CachedCapabilities<C> {
    fn handle_call(&self, call: &HostCall) -> Result<Option<Value>, String> {
        self.source.handle_call(call)
    }

    fn encode_response(&self, capability: &str, payload: &[u8]) -> EncodedResponse {
        let mut responses = self.responses.lock().map_err(|error| error.to_string())?;
        responses.entry(payload.to_vec()).or_insert_with(|| self.source.encode_response(capability, payload)).clone()
    }
}

/// Restricts Kubernetes lookups to the kinds in a policy's `contextAwareResources`.
pub struct RestrictedCapabilities<C> {
    source: C,
    granted_resources: Vec<Value>,
}

impl<C> RestrictedCapabilities<C> {
    /// `context_aware_resources` is a list of `{apiVersion, kind}`. Null grants nothing.
    pub fn new(source: C, context_aware_resources: &Value) -> Self {
        let granted_resources = context_aware_resources.as_array().cloned().unwrap_or_default();
        RestrictedCapabilities { source, granted_resources }
    }
}

impl<C: Capabilities> Capabilities for RestrictedCapabilities<C> {
    fn handle_call(&self, call: &HostCall) -> Result<Option<Value>, String> {
        self.source.handle_call(call)
    }

    fn encode_response(&self, capability: &str, payload: &[u8]) -> EncodedResponse {
        if let Ok((HostCall::GetResource { api_version, kind, .. } | HostCall::ListResources { api_version, kind }, _)) =
            decode_call(capability, payload)
            && !self.granted_resources.contains(&json!({"apiVersion": api_version, "kind": kind}))
        {
            return Err(format!(
                "Policy has not been granted access to Kubernetes {api_version}/{kind} resources. \
                 The violation has been reported."
            ));
        }
        self.source.encode_response(capability, payload)
    }
}

/// Records every call, for assertions on lookups.
pub struct RecordingCapabilities<C> {
    source: C,
    calls: Mutex<Vec<HostCall>>,
}

impl<C> RecordingCapabilities<C> {
    pub fn new(source: C) -> Self {
        RecordingCapabilities { source, calls: Mutex::default() }
    }

    pub fn list_calls(&self) -> Vec<HostCall> {
        self.calls.lock().unwrap().clone()
    }
}

impl<C: Capabilities> Capabilities for RecordingCapabilities<C> {
    fn handle_call(&self, call: &HostCall) -> Result<Option<Value>, String> {
        self.calls.lock().unwrap().push(call.clone());
        self.source.handle_call(call)
    }
}
