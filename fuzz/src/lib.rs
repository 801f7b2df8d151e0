//! The guarantees that can be checked on arbitrary input.

use lifecycle_guard::{Offline, ParseErrorKind, Request, Settings, decide, validate};
use serde_json::Value;

fn validate_payload(payload: &Value) -> Value {
    serde_json::from_slice(&validate(payload.to_string().as_bytes(), &mut Offline)).expect("the response is JSON")
}

/// Fields are parsed lazily, so the rules must run to reach every parser.
fn assert_no_syntax_error(payload: &Value) {
    let (request_text, settings_text) = (payload["request"].to_string(), payload["settings"].to_string());
    let Ok(settings) = Settings::parse(&settings_text) else { return };
    if let Err(error) = Request::parse(&request_text).and_then(|request| decide(request, &settings, &mut Offline)) {
        assert_ne!(error.get_kind(), ParseErrorKind::Syntax, "valid JSON was rejected: {error}");
    }
}

pub fn assert_invariants(mut payload: Value) {
    let mut response = validate_payload(&payload);
    if response["code"] == 400 {
        assert_no_syntax_error(&payload);
        return;
    }
    let request = payload["request"].clone();
    let (old, is_update) = (&request["oldObject"], request["operation"] == "UPDATE");
    let is_main = request["subResource"].as_str().is_none_or(str::is_empty);

    if let Some(patched) = response.get_mut("mutated_object").map(Value::take) {
        assert_eq!(response["accepted"], true, "a denial has a patch");
        let is_pod = request["kind"]["kind"] == "Pod" && request["kind"]["group"] == "";
        let has_node = old["spec"]["nodeName"].as_str().is_some_and(|node| !node.is_empty());
        if is_update && is_main && (old["metadata"]["deletionTimestamp"].is_string() || (is_pod && has_node)) {
            let wrote = response["audit_annotations"]["wrote"].as_str();
            assert_eq!(
                wrote,
                Some("finalizers/dropLateAdditions metadata.finalizers"),
                "a scheduled or terminating object was patched"
            );
        }
        payload["request"]["object"] = patched;
        let second_response = validate_payload(&payload);
        assert!(
            second_response["accepted"] == true && second_response["mutated_object"].is_null(),
            "a second pass differs: {second_response}"
        );
    }

    if is_update && is_main && old.is_object() {
        let mut without_finalizers = old.clone();
        without_finalizers
            .get_mut("metadata")
            .and_then(Value::as_object_mut)
            .map(|metadata| metadata.remove("finalizers"));
        payload["request"]["object"] = without_finalizers;
        let cleanup = validate_payload(&payload);
        assert!(cleanup["audit_annotations"]["reason"] == "cleanup" || cleanup["code"] == 400, "{cleanup}");
    }
}
