use std::sync::Arc;

use lifecycle_guard::MAX_PAYLOAD_BYTES;
use lifecycle_guard_host::{PolicyModule, Response, build_payload};

use crate::prelude::*;

const MARKER: &str = "s3cret";

/// Panics on a trap or a timeout.
fn validate_payload(policy: &PolicyModule, payload: &[u8]) -> Response {
    let response = policy.call("validate", payload, Arc::new(FakeCluster::default())).unwrap();
    Response::decode(&response, &json!({})).unwrap()
}

#[track_caller]
fn assert_malformed(response: &Response, substring: &str) {
    assert_eq!(response.assert_message_contains(substring).code, Some(400));
    assert!(!response.accepted && !response.message.contains(MARKER), "{}", response.message);
}

/// Builds the payload of a pod CREATE with `json` in a field that no rule reads.
fn build_payload_with_field(json: &str) -> Vec<u8> {
    let text =
        String::from_utf8(build_payload(&build_create_request(&build_pod().with("/spec/unknown", "HERE")), DEFAULTS))
            .unwrap();
    text.replace("\"HERE\"", json).into_bytes()
}

#[test]
fn reports_byte_offset_of_every_truncation() {
    let payload = build_payload(
        &build_update_request(&build_pod(), &build_pod().with("/spec/containers/0/env/-/value", MARKER)),
        DEFAULTS,
    );
    for length in 0..payload.len() {
        assert_malformed(&validate_payload(&POLICY, &payload[..length]), &format!("byte {length}"));
    }
}

#[test]
fn rejects_each_syntax_error_in_unread_value() {
    let valid =
        format!(r#"{{"a":[1.5e3,-0,true,null,{{}},[]],"b\n":"{MARKER} \"]}}\u00e9 and more than one block of text"}}"#);
    for (index, replacement) in (0..valid.len()).flat_map(|index| "\"\\{}[],:0 \n".chars().map(move |c| (index, c))) {
        let mut json = valid.clone();
        json.replace_range(index..=index, &replacement.to_string());
        let payload = build_payload_with_field(&json);
        let response = validate_payload(&POLICY, &payload);
        match serde_json::from_slice::<Value>(&payload) {
            Ok(_) => assert!(response.accepted, "{json}: {}", response.message),
            Err(_) => assert_malformed(&response, "not JSON at byte"),
        }
    }
}

#[test]
fn reports_path_but_not_value_of_type_mismatch() {
    for (pointer, value, path) in [
        ("/object/spec/containers", json!(MARKER), "request.object.spec.containers:"),
        ("/object/spec/containers/0/image", json!([MARKER]), "request.object.spec.containers[0].image:"),
        ("/object/spec/hostPID", json!(MARKER), "request.object.spec.hostPID:"),
        ("/object/spec/securityContext/runAsUser", json!(0.5), "request.object.spec.securityContext.runAsUser:"),
        ("/object", json!(MARKER), "request.object:"),
        ("/object", json!(null), "request.object:"),
        ("/operation", json!(MARKER), "request.operation:"),
        ("/kind", json!({}), "request.kind.kind:"),
    ] {
        for request in
            [build_create_request(&build_pod()), build_update_request(&build_pod().with_test_label(), &build_pod())]
        {
            assert_malformed(&validate_request(&request.with(pointer, value.clone()), DEFAULTS), path);
        }
    }
    let bad_old = build_update_request(&build_pod().with("/spec/volumes", MARKER), &build_pod());
    assert_malformed(&validate_request(&bad_old, DEFAULTS), "request.oldObject.spec.volumes:");
}

#[test]
fn rejects_payload_that_is_not_one_json_object() {
    assert_malformed(&validate_payload(&POLICY, b"{}"), "request: is missing");
    assert_malformed(&validate_payload(&POLICY, b"[]"), "object");
    assert_malformed(&validate_payload(&POLICY, b"{\"\xff\": 1}"), "byte 2");
    assert_malformed(
        &validate_payload(&POLICY, &build_payload_with_field(r#"1,"hostPID":true,"hostPID":false"#)),
        "request.object.spec:",
    );
}

#[test]
fn treats_null_as_unset() {
    validate_request(&build_create_request(&build_pod().with("/spec/containers", Value::Null)), DEFAULTS)
        .assert_unchanged();
    for (pointer, edits) in [
        ("/spec", &[][..]),
        ("/metadata", &[POD_SECCOMP, NO_ESCALATION]),
        ("/spec/containers/0/securityContext", &[POD_SECCOMP, NO_ESCALATION]),
        ("/spec/tolerations/-", &[POD_SECCOMP, NO_ESCALATION]),
        ("/spec/containers/0", &[POD_SECCOMP, NO_ESCALATION]),
    ] {
        let pod = build_pod().with(pointer, Value::Null);
        let response = validate_request(&build_create_request(&pod), DEFAULTS);
        assert!(response.accepted, "{pointer}: {}", response.message);
        assert_eq!(response.get_annotation_entries("wrote"), edits, "{pointer}");
        validate_request(&build_create_request(&pod.with("/spec/hostPID", true)), DEFAULTS).assert_denied(&[HOST_PID]);
    }
}

#[test]
fn denies_violation_under_escaped_key() {
    validate_payload(&POLICY, &build_payload_with_field(r#"1,"host\u0050ID":true"#)).assert_denied(&[HOST_PID]);
}

#[test]
fn preserves_big_numbers_and_deep_nesting_in_patch() {
    let nested = "[".repeat(100_000) + &"]".repeat(100_000);
    for json in ["123456789012345678901234567890", "1.0", "1e400", r#""\ud800""#, &nested] {
        let response =
            POLICY.call("validate", &build_payload_with_field(json), Arc::new(FakeCluster::default())).unwrap();
        let response = String::from_utf8(response).unwrap();
        assert!(response.contains("RuntimeDefault") && response.contains(&format!("\"unknown\":{json}")));
    }
}

#[test]
fn rejects_payload_over_limit_without_extra_memory() {
    let limited_policy = link_with_memory_limit(MAX_PAYLOAD_BYTES + (1 << 20));
    let too_large = build_payload_with_field(&format!("\"{}\"", "x".repeat(MAX_PAYLOAD_BYTES)));
    assert_malformed(&validate_payload(&limited_policy, &too_large), "16777216");
}

#[test]
fn rejects_unclosed_nesting_of_maximum_size() {
    let too_deep = build_payload_with_field(&"[".repeat(MAX_PAYLOAD_BYTES - 1000));
    assert_malformed(&validate_payload(&link_with_memory_limit(4 * MAX_PAYLOAD_BYTES), &too_deep), "request.object");
}

#[test]
fn denies_violation_regardless_of_key_order_and_whitespace() {
    let object = format!(r#""object": {:#}"#, build_pod().with("/spec/hostPID", true));
    let (kind, other) = (r#""kind": {"kind": "Pod"}"#, r#""oldObject": null"#);
    for members in [[kind, &object, other], [&object, kind, r#""a": 1"#]] {
        let payload = format!("\t{{\"request\" : {{\"operation\": \"CREATE\" ,\r\n{} }} }}\n", members.join(" , "));
        validate_payload(&POLICY, payload.as_bytes()).assert_denied(&[HOST_PID]);
    }
    validate_request(
        &build_create_request(&build_pod().with("/spec/hostPID", true).with("/metadata/uid", "claimed")),
        DEFAULTS,
    )
    .assert_denied(&[HOST_PID]);
}
