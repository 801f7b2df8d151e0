//! Updates of a stored pod and of a suspended Job, which choose where host access runs.

use super::*;

const KUEUE: &str = "system:serviceaccount:kueue-system:kueue-controller-manager";

/// Asserts that only Kueue, a maintainer and `allowChanges: [scheduling]` permit `request`.
#[track_caller]
fn assert_is_placement(objects: &[&Value], request: &Value) {
    let settings = build_settings(json!({}));
    assert_needs_maintainer(objects, request, &settings, &VIOLATIONS);
    assert_ratcheted(&validate_with_objects(objects, &set_user(request, KUEUE), &settings), &VIOLATIONS);
    let settings = build_settings(json!({"allowChanges": ["scheduling"]}));
    assert_ratcheted(&validate_with_objects(objects, request, &settings), &VIOLATIONS);
}

#[test]
fn restricts_placement_of_unscheduled_pod() {
    let toleration = json!({"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"});
    let (pod, settings) = (build_node_agent_pod(), build_settings(json!({})));
    for (pointer, value) in [
        ("/spec/tolerations/-", toleration.clone()),
        ("/spec/nodeSelector/pool", json!("a")),
        ("/spec/affinity/nodeAffinity/preferredDuringSchedulingIgnoredDuringExecution/-", json!({"weight": 1})),
    ] {
        assert_is_placement(&[], &build_update_request(&pod, &(&pod).with(pointer, value)));
    }
    let scheduled = pod.with_node_name();
    let request = build_update_request(&scheduled, &(&scheduled).with("/spec/tolerations/-", toleration));
    assert_ratcheted(&validate_request(&request, &settings), &VIOLATIONS);
}

#[test]
fn ratchets_other_updates_of_unscheduled_pod() {
    let pod = build_node_agent_pod().with("/spec/schedulingGates/-/name", "example.com/wait");
    let toleration = json!({"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 60});
    let updated = (&pod)
        .without("/spec/schedulingGates")
        .with_test_label()
        .with("/spec/tolerations/-", toleration)
        .with("/spec/activeDeadlineSeconds", 60);
    assert_ratcheted(&validate_request(&build_update_request(&pod, &updated), &build_settings(json!({}))), &VIOLATIONS);
}

#[test]
fn restricts_debug_container_that_targets_host_access() {
    let (pod, settings) = (build_node_agent_pod().with_node_name(), build_settings(json!({})));
    let build_request =
        |target| build_debug_request(&pod, build_container("debug").with("/targetContainerName", target));
    assert_ratcheted(&validate_request(&build_request("helper"), &settings), &VIOLATIONS);
    assert_needs_maintainer(&[], &build_request("app"), &settings, &VIOLATIONS);
}

#[test]
fn accepts_new_image_of_pod_without_host_access() {
    let settings = build_settings(json!({})).with("/podSecurity/level", "restricted");
    let pod = build_pod().with_node_name();
    let request = build_update_request(&pod, &(&pod).with("/spec/containers/0/image", "registry.example.com/app:2"));
    assert_eq!(validate_request(&request, &settings).assert_unchanged().get_annotation_entries("tolerated").len(), 4);
    assert_eq!(
        validate_request(&request, &settings.without("/existingWorkloads")).get_annotation_entries("denied").len(),
        4
    );
}

#[test]
fn restricts_placement_of_suspended_job() {
    let cron_job = build_violator("CronJob");
    let owned = add_server_fields(&build_job_from_cron_job(&cron_job, "run"), NEW_TIMESTAMP);
    for job in [build_violator("Job"), owned].map(|job| job.with("/spec/suspend", true)) {
        let placed = set_template_field(&job, "/spec/nodeSelector/pool", "batch");
        let placed = set_template_field(&placed, "/metadata/labels/kueue.x-k8s.io~1podset", "main");
        for updated in [(&placed).with("/spec/suspend", false), placed] {
            assert_is_placement(&[&cron_job], &build_update_request(&job, &updated));
        }
    }
}

#[test]
fn resumes_job_only_as_its_cron_job_is_now() {
    let (cron_job, settings) = (build_violator("CronJob"), build_settings(json!({})));
    let job = add_server_fields(&build_job_from_cron_job(&cron_job, "run"), NEW_TIMESTAMP).with("/spec/suspend", true);
    let resumed = (&job).with("/spec/suspend", false);
    for resumed in [(&resumed).without("/metadata/ownerReferences"), resumed] {
        let request = build_update_request(&job, &resumed);
        assert_ratcheted(&validate_with_objects(&[&cron_job], &request, &settings), &VIOLATIONS);
        let upgraded = set_template_field(&cron_job, "/spec/containers/0/image", "registry.example.com/app:2");
        assert_needs_maintainer(&[&upgraded], &request, &settings, &VIOLATIONS);
        let fixed = set_template_field(&cron_job, "/spec/containers/0/securityContext", json!({}));
        assert_denied(&validate_with_objects(&[&fixed], &set_user(&request, ADMIN), &settings), &[PRIVILEGED]);
    }
}
