use crate::prelude::*;

const ENSURED: &str = "finalizers/ensure metadata.finalizers";

fn build_zone(finalizers: &[&str]) -> Value {
    load_recorded_request("zone-create")["object"].take().with("/metadata/finalizers", finalizers)
}

#[test]
fn ensures_finalizer_on_new_or_live_object() {
    let settings = load_example_settings("zone");
    let old = build_zone(&["example.com/other"]);
    for request in [
        build_create_request(&old),
        build_create_request(&(&old).with_deletion_timestamp()),
        build_update_request(&old, &(&old).with_test_label()),
    ] {
        let stored = &validate_request(&request, &settings).assert_patched(&[ENSURED]).object.clone();
        assert_eq!(stored["metadata"]["finalizers"], json!(["example.com/other", "example.com/zone-cleanup"]));
    }
    validate_request(&load_recorded_request("zone-create"), &settings).assert_unchanged();
}

#[test]
fn skips_ensure_during_finalizer_removal_or_deletion() {
    let settings = load_example_settings("zone");
    let terminating = build_zone(&["example.com/other"]).with_deletion_timestamp();
    validate_request(&build_update_request(&terminating, &(&terminating).with_test_label()), &settings)
        .assert_unchanged();
    validate_request(
        &build_update_request(&build_zone(&["example.com/zone-cleanup"]), &build_zone(&[]).with_test_label()),
        &settings,
    )
    .assert_unchanged();
    validate_request(
        &build_update_request(&build_zone(&["example.com/other"]), &build_zone(&[]).with_test_label()),
        &settings,
    )
    .assert_unchanged();
    validate_request(&load_recorded_request("zone-finalizer-remove"), &settings).assert_skipped("cleanup");
}

#[test]
fn drops_late_finalizer_and_keeps_other_changes() {
    let request = load_recorded_request("zone-terminating-finalizer-add").with("/object/metadata/labels/a", "b");
    let response = validate_request(&request, &load_example_settings("zone"));
    response
        .assert_patched(&["finalizers/dropLateAdditions metadata.finalizers"])
        .assert_message_contains("example.com/new");
    assert_eq!(response.object, (&request["object"]).with("/metadata/finalizers", json!(["example.com/zone-cleanup"])));

    validate_request(&request, &load_example_settings("zone").with("/finalizers/dropLateAdditions", false))
        .assert_unchanged();
    validate_request(&request.without("/oldObject/metadata/deletionTimestamp"), &load_example_settings("zone"))
        .assert_unchanged();
}
