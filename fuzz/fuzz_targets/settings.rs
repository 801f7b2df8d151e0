//! `validate_settings` on any bytes, and the guarantees under any settings that it accepts.
#![no_main]

use std::sync::LazyLock;

use serde_json::Value;

static REVIEWS: LazyLock<[Value; 2]> = LazyLock::new(|| {
    let reviews = [
        include_str!("../../test_data/reviews/pod-create-minimal.json"),
        include_str!("../../test_data/reviews/pod-terminating-image-change.json"),
    ];
    reviews.map(|review| review.parse().unwrap())
});

libfuzzer_sys::fuzz_target!(|settings: &[u8]| {
    let response: Value =
        serde_json::from_slice(&lifecycle_guard::validate_settings(settings)).expect("the response is JSON");
    assert_eq!(response["valid"] == true, response["message"].is_null());
    if let (Ok(settings), Some(true)) = (serde_json::from_slice::<Value>(settings), response["valid"].as_bool()) {
        for mut payload in REVIEWS.clone() {
            payload["settings"] = settings.clone();
            lifecycle_guard_fuzz::assert_invariants(payload);
        }
    }
});
