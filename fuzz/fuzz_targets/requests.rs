//! `validate` and `mutate` on any bytes. The recorded reviews are its seeds.
#![no_main]

use lifecycle_guard::{Offline, mutate, validate};
use serde::de::IgnoredAny;
use serde_json::Value;

const SETTINGS: [&str; 3] =
    ["{}", include_str!("../seeds/settings.json"), r#"{"mode":"gate","gate":{"pass":["scaleDown"]}}"#];

libfuzzer_sys::fuzz_target!(|payload: &[u8]| {
    let is_json = serde_json::from_slice::<IgnoredAny>(payload).is_ok();
    for response in [validate(payload, &mut Offline), mutate(payload)] {
        // A patched object can be nested too deeply for `Value`.
        serde_json::from_slice::<IgnoredAny>(&response).expect("the response is JSON");
        assert!(
            is_json || serde_json::from_slice::<Value>(&response).unwrap()["code"] == 400,
            "invalid JSON was not rejected"
        );
    }
    if let Ok(Value::Object(mut members)) = serde_json::from_slice(payload) {
        members.insert("settings".to_owned(), SETTINGS[payload.len() % SETTINGS.len()].parse().unwrap());
        lifecycle_guard_fuzz::assert_invariants(members.into());
    }
});
