//! The module's waPC exports, and lookups through Kubewarden's host capabilities.

use kubewarden_policy_sdk::protocol_version_guest;
use serde_json::json;
use wapc_guest::{host_call, register_function};

use super::host_error::classify_host_error;
use super::{mutate, validate, validate_settings};
use crate::model::{LookupProvider, LookupQuery, LookupResult};

#[expect(unsafe_code, reason = "the host finds this function by its name")]
#[unsafe(no_mangle)]
pub extern "C" fn wapc_init() {
    register_function("validate", |payload| Ok(validate(payload, &mut HostCapabilities)));
    register_function("mutate", |payload| Ok(mutate(payload)));
    register_function("validate_settings", |payload| Ok(validate_settings(payload)));
    register_function("protocol_version", protocol_version_guest);
}

/// Constant, because policy-server starts a permanent watch for each distinct list query.
const LIST_PODS_PAYLOAD: &str = r#"{"api_version":"v1","kind":"Pod","field_masks":["spec.nodeName","status.phase"]}"#;

struct HostCapabilities;

impl LookupProvider for HostCapabilities {
    fn execute_query(&mut self, query: &LookupQuery) -> LookupResult {
        let (namespace, operation, payload) = match query {
            LookupQuery::Object(query) => ("kubernetes", "get_resource", serde_json::to_vec(query).unwrap_or_default()),
            LookupQuery::Image(image) => ("oci", "v1/manifest_digest", serde_json::to_vec(image).unwrap_or_default()),
            LookupQuery::Pods => ("kubernetes", "list_resources_all", LIST_PODS_PAYLOAD.into()),
            LookupQuery::PolicyAccess { user, groups } => {
                let attributes = json!({"group": "policies.kubewarden.io", "resource": "clusteradmissionpolicies", "verb": "update"});
                let review = json!({"user": user, "groups": groups, "resource_attributes": attributes});
                let payload = json!({"subject_access_review": review, "disable_cache": false});
                ("kubernetes", "can_i", payload.to_string().into_bytes())
            }
        };
        match host_call("kubewarden", namespace, operation, &payload) {
            Ok(response) => LookupResult::Found(response),
            Err(error) => classify_host_error(query, &[namespace, "/", operation].concat(), &error.to_string()),
        }
    }
}
