//! Decodes the module's host calls with the SDK's types. e2e-tests/tests/host_payloads.rs keeps the recording current.
//! This test is here because the SDK's Kubernetes types must stay out of the main workspace.

use kubewarden_policy_sdk::host_capabilities::kubernetes::{CanIRequest, GetResourceRequest, ListAllResourcesRequest};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The SDK ignores an unknown key, so each key must also survive a round trip.
fn assert_round_trip<Request: DeserializeOwned + Serialize>(payload: &Value) {
    assert_contains(&serde_json::to_value(Request::deserialize(payload).unwrap()).unwrap(), payload);
}

/// At any depth, `encoded` may have more keys than `expected`: the SDK writes unset options as null.
fn assert_contains(encoded: &Value, expected: &Value) {
    let Some(members) = expected.as_object() else { return assert_eq!(encoded, expected) };
    for (key, value) in members {
        assert_contains(encoded.get(key).unwrap_or_else(|| panic!("the SDK drops {key} in {expected}")), value);
    }
}

#[test]
fn decodes_recorded_payloads_with_sdk_types() {
    let calls: Vec<Value> =
        serde_json::from_str(include_str!("../../../../e2e-tests/tests/host_payloads.json")).unwrap();
    for call in calls {
        match call["capability"].as_str().unwrap() {
            "kubernetes/can_i" => assert_round_trip::<CanIRequest>(&call["payload"]),
            "kubernetes/get_resource" => assert_round_trip::<GetResourceRequest>(&call["payload"]),
            "kubernetes/list_resources_all" => assert_round_trip::<ListAllResourcesRequest>(&call["payload"]),
            // The SDK sends the image as a bare string.
            "oci/v1/manifest_digest" => assert!(call["payload"].is_string(), "{call}"),
            capability => panic!("unknown capability {capability}"),
        }
    }
}
