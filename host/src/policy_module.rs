//! A compiled module, instantiated anew for each call.

use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use wapc::{WapcHost, WebAssemblyEngineProvider};

use crate::{Capabilities, FakeCluster, Response};

/// The request fields that policy-server passes to the module.
const REQUEST_FIELDS: [&str; 15] = [
    "dryRun",
    "kind",
    "name",
    "namespace",
    "object",
    "oldObject",
    "operation",
    "options",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "resource",
    "subResource",
    "uid",
    "userInfo",
];

/// Serializes `request`, or the request in an AdmissionReview, compactly and with sorted keys.
pub fn build_payload(request: &Value, settings: &Value) -> Vec<u8> {
    let request = request.get("request").unwrap_or(request);
    let fields = REQUEST_FIELDS.iter().filter(|field| !request[field].is_null());
    let request: Map<_, _> = fields.map(|field| ((*field).to_owned(), request[field].clone())).collect();
    let mut payload = json!({"request": request, "settings": normalize_settings(settings)});
    payload.sort_all_objects();
    payload.to_string().into_bytes()
}

fn normalize_settings(settings: &Value) -> Value {
    if settings.is_null() { json!({}) } else { settings.clone() }
}

type EngineProvider = Box<dyn WebAssemblyEngineProvider>;

pub struct PolicyModule {
    create_engine: Box<dyn Fn() -> Result<EngineProvider> + Send + Sync>,
}

#[derive(Deserialize)]
struct SettingsValidationResponse {
    valid: bool,
    message: Option<String>,
}

impl PolicyModule {
    /// `create_engine` is called once for each call to the module.
    pub fn from_engine_factory(create_engine: impl Fn() -> Result<EngineProvider> + Send + Sync + 'static) -> Self {
        PolicyModule { create_engine: Box::new(create_engine) }
    }

    /// Instantiates, calls and drops. A trap or a timeout is an error.
    pub fn call(&self, function: &str, payload: &[u8], capabilities: Arc<dyn Capabilities>) -> Result<Vec<u8>> {
        let callback = move |_, binding: &str, namespace: &str, operation: &str, payload: &[u8]| match binding {
            "kubewarden" if namespace == "tracing" => Ok(Vec::new()),
            "kubewarden" => Ok(capabilities.encode_response(&format!("{namespace}/{operation}"), payload)?),
            _ => Err(format!("unknown binding {binding}").into()),
        };
        let host = WapcHost::new((self.create_engine)()?, Some(Box::new(callback)))?;
        Ok(host.call(function, payload)?)
    }

    pub fn validate(&self, request: &Value, settings: &Value, capabilities: Arc<dyn Capabilities>) -> Result<Response> {
        self.evaluate_request("validate", request, settings, capabilities)
    }

    pub fn mutate(&self, request: &Value, settings: &Value) -> Result<Response> {
        self.evaluate_request("mutate", request, settings, Arc::new(FakeCluster::default()))
    }

    fn evaluate_request(
        &self,
        function: &str,
        request: &Value,
        settings: &Value,
        host: Arc<dyn Capabilities>,
    ) -> Result<Response> {
        let response = self.call(function, &build_payload(request, settings), host)?;
        Response::decode(&response, &request.get("request").unwrap_or(request)["object"])
    }

    /// Returns the module's error message, or `None` if `settings` are valid.
    pub fn validate_settings(&self, settings: &Value) -> Result<Option<String>> {
        let payload = normalize_settings(settings).to_string();
        let response = self.call("validate_settings", payload.as_bytes(), Arc::new(FakeCluster::default()))?;
        let response: SettingsValidationResponse = serde_json::from_slice(&response)?;
        Ok((!response.valid).then(|| response.message.unwrap_or_default()))
    }

    pub fn get_protocol_version(&self) -> Result<Value> {
        Ok(serde_json::from_slice(&self.call("protocol_version", &[], Arc::new(FakeCluster::default()))?)?)
    }
}
