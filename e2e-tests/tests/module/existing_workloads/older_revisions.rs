//! The older revisions of a Deployment and of a StatefulSet.

use super::*;

const NEW_IMAGE: &str = "registry.example.com/app:2";

#[test]
fn raises_superseded_revision_only_for_maintainer() {
    let (original, settings) = (build_violator("Deployment"), build_settings(json!({})));
    for (pointer, value) in [
        ("/spec/containers/0/image", json!(NEW_IMAGE)),
        ("/spec/serviceAccountName", json!("restricted")),
        ("/spec/containers/0/volumeMounts/0/readOnly", json!(true)),
    ] {
        let deployment = set_template_field(&original, pointer, value);
        for old_count in [0, 1] {
            let revision = build_stored_revision(&original, OLD_TIMESTAMP).with("/spec/replicas", old_count);
            let update = build_update_request(&revision, &(&revision).with("/spec/replicas", 2));
            let objects = [&revision, &deployment];
            assert_needs_maintainer(&objects, &update, &settings, &VIOLATIONS);
            let response = validate_with_objects(&objects, &build_scale_request(&revision, 2), &settings);
            assert_reports_violation(&response.message, "podSecurity/privileged spec.template.spec.containers[0]");

            let response = validate_with_objects(&objects, &set_controller_user(update, "Deployment"), &settings);
            if old_count == 0 { assert_denied(&response, &VIOLATIONS) } else { _ = response.assert_unchanged() }
        }
    }
}

#[test]
fn lets_stopped_replica_set_gain_owner_and_checks_it_when_raised() {
    let (deployment, settings) =
        (build_violator("Deployment"), build_settings(json!({"createdBefore": CUTOFF_TIMESTAMP})));
    let orphan = add_server_fields(&build_violator("ReplicaSet"), NEW_TIMESTAMP).with("/spec/replicas", 0);
    let orphan = set_template_field(&orphan, "/spec/containers/0/command", json!(["sh"]));
    let adopted = set_controller_owner(&orphan, &deployment);
    let request = set_controller_user(build_update_request(&orphan, &adopted), "Deployment");
    validate_with_objects(&[&deployment], &request, &settings).assert_unchanged();
    for request in
        [build_update_request(&adopted, &(&adopted).with("/spec/replicas", 1)), build_scale_request(&adopted, 1)]
    {
        let response = validate_with_objects(&[&deployment, &adopted], &request, &settings);
        assert_reports_violation(&response.message, "podSecurity/privileged spec.template.spec.containers[0]");
    }
}

#[test]
fn denies_change_of_paused_deployment_that_strands_its_revision() {
    let (paused, settings) = (build_violator("Deployment").with("/spec/paused", true), build_settings(json!({})));
    assert_ratcheted(&validate_update(&paused, &restart_workload(&paused, NEW_TIMESTAMP), &settings), &VIOLATIONS);
    let fixed = set_template_field(&paused, "/spec/containers/0/securityContext", json!({}));
    validate_update(&paused, &fixed, &settings)
        .assert_denied(&["existingWorkloads spec.paused"])
        .assert_message_contains("resume");
    assert_ratcheted(&validate_update(&paused, &fixed.without("/spec/paused"), &settings), &[HOST_PATH]);
}

/// A StatefulSet that is rolling from the template of `build_violator` to `updated`, and the older ControllerRevision.
fn build_rollout(updated: Value, strategy: Value) -> [Value; 2] {
    let status = json!({"observedGeneration": 2, "currentRevision": "web-old", "updateRevision": "web-new"});
    let template = get_template(&build_violator("StatefulSet")).with("/$patch", "replace");
    [
        updated.with("/metadata/generation", 2).with("/status", status).with("/spec/updateStrategy", strategy),
        build_object("apps/v1", "ControllerRevision", "web-old").with("/data/spec/template", template),
    ]
}

fn build_fixed_stateful_set() -> Value {
    build_stored_workload("StatefulSet", &build_pod())
}

#[test]
fn replaces_pod_of_current_revision_during_rollout() {
    let [stateful_set, revision] = build_rollout(build_fixed_stateful_set(), json!({"type": "RollingUpdate"}));
    let pod = build_owned_pod(&build_violator("StatefulSet"));
    // A webhook has rewritten the image and injected a compliant sidecar.
    let pod = pod
        .with("/spec/containers/0/image", "mirror.example.com/app:1")
        .with("/spec/containers/-", build_container("proxy"));
    let validate = |pod: &Value, hash: &str| {
        let request = build_controller_request(&pod.with("/metadata/labels/controller-revision-hash", hash));
        validate_with_objects(&[&stateful_set, &revision], &request, &build_settings(json!({})))
    };
    assert_ratcheted(&validate(&pod, "web-old"), &VIOLATIONS);
    assert_denied(&validate(&pod, "web-older"), &VIOLATIONS);
    assert_denied(&validate(&pod.with("/spec/hostPID", true), "web-old"), &[HOST_PID]);
}

#[test]
fn restricts_strategy_change_that_revives_host_access() {
    let settings = build_settings(json!({}));
    let upgraded = set_template_field(&build_violator("StatefulSet"), "/spec/containers/0/image", NEW_IMAGE);
    let build_partition = |partition: u32| json!({"type": "RollingUpdate", "rollingUpdate": {"partition": partition}});
    let build_request = |stored: &Value, partition| {
        build_update_request(stored, &stored.with("/spec/updateStrategy", build_partition(partition)))
    };
    for updated in [upgraded, build_fixed_stateful_set()] {
        let [on_delete, revision] = build_rollout(updated.clone(), json!({"type": "OnDelete"}));
        assert_needs_maintainer(&[&revision], &build_request(&on_delete, 9), &settings, &VIOLATIONS);
        let [partitioned, _] = build_rollout(updated, build_partition(3));
        assert_needs_maintainer(&[&revision], &build_request(&partitioned, 4), &settings, &VIOLATIONS);
        validate_request(&build_request(&partitioned, 2), &settings).assert_unchanged();
        let rolled_out = partitioned.with("/status/currentRevision", "web-new");
        validate_request(&build_request(&rolled_out, 4), &settings).assert_unchanged();
        let unobserved = rolled_out
            .with("/metadata/generation", 3)
            .with("/status/currentRevision", "web-old")
            .with("/status/updateRevision", "web-old");
        assert_needs_maintainer(&[&revision], &build_request(&unobserved, 4), &settings, &VIOLATIONS);
    }
}
