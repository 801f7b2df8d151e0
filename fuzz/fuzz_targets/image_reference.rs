//! Normalization is idempotent, and a normalized reference used as a pattern matches that image.
#![no_main]

use lifecycle_guard::{Decision, ImageReference, Offline, Request, Settings, decide};
use serde_json::json;

fn is_allowed(image: &str, pattern: &str) -> bool {
    let settings =
        Settings::parse(&json!({"images": {"allow": [pattern]}}).to_string()).expect("it is a valid pattern");
    let pod = json!({"spec": {"containers": [{"image": image}]}});
    let request = json!({"operation": "CREATE", "kind": {"kind": "Pod"}, "object": pod}).to_string();
    matches!(decide(Request::parse(&request).unwrap(), &settings, &mut Offline), Ok(Decision::Accepted { .. }))
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (image, other) = text.split_once(' ').unwrap_or((text, ""));
    if let Some(reference) = ImageReference::parse(image) {
        let normal = reference.to_string();
        assert_eq!(ImageReference::parse(&normal).as_ref(), Some(&reference));
        assert!(is_allowed(image, &normal));
        assert_eq!(is_allowed(other, &normal), ImageReference::parse(other) == Some(reference));
    }
});
