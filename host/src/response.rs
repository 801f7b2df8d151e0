//! A policy's response, as the API server receives it.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use json_patch::Patch;
use serde::Deserialize;
use serde_json::Value;

/// The wire format. The SDK's type would add its URL and OCI dependencies to the build of `make demo`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ValidationResponse {
    accepted: bool,
    code: Option<u16>,
    message: Option<String>,
    warnings: Option<Vec<String>>,
    audit_annotations: Option<BTreeMap<String, String>>,
    mutated_object: Option<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    pub accepted: bool,
    pub code: Option<u16>,
    pub message: String,
    pub warnings: Vec<String>,
    pub annotations: BTreeMap<String, String>,
    /// From the request's object to `object`; empty if they are equal.
    pub patch: Patch,
    /// The object after the patch.
    pub object: Value,
}

impl Response {
    pub fn decode(response: &[u8], object: &Value) -> Result<Self> {
        let response: ValidationResponse = serde_json::from_slice(response)?;
        ensure!(response.mutated_object.is_none() || !object.is_null(), "the policy patched a request with no object");
        let patched = response.mutated_object.unwrap_or_else(|| object.clone());
        Ok(Response {
            accepted: response.accepted,
            code: response.code,
            message: response.message.unwrap_or_default(),
            warnings: response.warnings.unwrap_or_default(),
            annotations: response.audit_annotations.unwrap_or_default(),
            patch: json_patch::diff(object, &patched),
            object: patched,
        })
    }

    /// Returns the audit annotation `key`, or "" if it is absent.
    pub fn get_annotation(&self, key: &str) -> &str {
        self.annotations.get(key).map_or("", String::as_str)
    }
}
