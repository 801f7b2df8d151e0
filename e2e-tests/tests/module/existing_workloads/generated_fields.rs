//! What the API server and the controllers add between a template and its pods or Jobs.

use super::*;

fn build_entry_settings(entry: Value) -> Value {
    build_settings(json!({})).with("/fields/-", entry.with("/name", "r"))
}

/// Asserts that `owner` is denied as a new workload, and that a stored one gets `pod`.
#[track_caller]
fn assert_validated_in_template(owner: &Value, pod: &Value, entry: Value, path: &str) {
    let (settings, violation) = (build_entry_settings(entry.with("/each", "pod")), format!("fields/r {path}"));
    let response = validate_request(&build_create_request(owner), &settings);
    assert_denied(&response, &[&violation]);
    assert_ratcheted(&validate_with_objects(&[owner], &build_controller_request(pod), &settings), &[&violation]);
}

#[test]
fn derives_pod_level_requests() {
    let limited = build_pod().with("/spec/resources/limits/cpu", "8");
    let requesting = |name, cpu: &str| build_container(name).with("/resources/requests/cpu", cpu);
    let containers = json!([requesting("a", "1"), requesting("b", "1500m")]);
    let with_sidecar = (&limited)
        .with("/spec/containers", containers.clone())
        .with("/spec/initContainers/-", requesting("c", "1").with("/restartPolicy", "Always"));
    for (pod, request) in [
        (limited.clone(), "8"),
        ((&limited).with("/spec/containers", containers), "2500m"),
        ((&with_sidecar).with("/spec/initContainers/-", requesting("d", "5")), "6"),
        (with_sidecar, "3500m"),
    ] {
        let owner = build_stored_workload("DaemonSet", &pod);
        let pod = build_owned_pod(&owner).with("/spec/resources/requests/cpu", request);
        let entry = json!({"path": "spec.resources.requests.cpu", "noneOf": [request]});
        assert_validated_in_template(&owner, &pod, entry, "spec.resources.requests.cpu");
    }
}

#[test]
fn derives_identity_of_stateful_set_pod() {
    let owner = build_stored_workload("StatefulSet", &build_pod())
        .with("/spec/serviceName", "peers")
        .with("/spec/volumeClaimTemplates/-/metadata/name", "data");
    let pod = build_owned_pod(&owner)
        .with("/metadata/name", "web-7")
        .with("/spec/hostname", "web-7")
        .with("/spec/subdomain", "peers")
        .with("/spec/volumes/-", json!({"name": "data", "persistentVolumeClaim": {"claimName": "data-web-7"}}));
    for path in ["metadata.name", "spec.hostname", "spec.subdomain", "spec.volumes[*].persistentVolumeClaim.claimName"]
    {
        assert_validated_in_template(&owner, &pod, json!({"path": path, "forbidden": true}), &path.replace('*', "0"));
    }
}

#[test]
fn skips_bookkeeping_only_in_pod_from_controller() {
    let owner = build_stored_workload("DaemonSet", &build_pod());
    let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["node-1"]}]});
    let pod = build_owned_pod(&owner)
        .with("/metadata/labels/controller-revision-hash", "abc")
        .with("/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/-", term)
        .with(
            "/spec/tolerations/-",
            json!({"key": "node.kubernetes.io/unschedulable", "operator": "Exists", "effect": "NoSchedule"}),
        );
    for entry in [
        json!({"path": "spec.affinity", "forbidden": true}),
        json!({"path": "spec.tolerations", "forbidden": true}),
        json!({"path": "metadata.labels", "keys": {"oneOf": ["app"]}}),
    ] {
        let (path, settings) = (entry["path"].as_str().unwrap(), build_entry_settings((&entry).with("/each", "pod")));
        assert_ratcheted(&validate_request(&build_controller_request(&pod), &settings), &[]);
        assert_reports_violation(
            &validate_request(&build_create_request(&pod), &settings).message,
            &format!("fields/r {path}"),
        );
    }
}

#[test]
fn validates_cron_job_as_its_jobs_and_ratchets_them() {
    let settings = build_entry_settings(json!({"kinds": ["Job.batch"], "path": "spec.backoffLimit", "max": 3}));
    let cron_job = build_stored_workload("CronJob", &build_pod());
    let build_request = |limit: u32| {
        build_controller_request(&build_job_from_cron_job(&cron_job, "run").with("/spec/backoffLimit", limit))
    };
    let [in_job, in_cron_job] = ["fields/r spec.backoffLimit", "fields/r spec.jobTemplate.spec.backoffLimit"];
    validate_request(&build_create_request(&cron_job), &settings).assert_denied(&[in_cron_job]);
    let response = validate_with_objects(&[&cron_job], &build_request(6), &settings);
    assert_eq!(response.assert_unchanged().get_annotation("tolerated"), in_job);
    validate_with_objects(&[&cron_job], &build_request(7), &settings).assert_denied(&[in_job]);

    validate_update(&cron_job, &(&cron_job).with("/spec/schedule", "0 0 * * *"), &settings).assert_unchanged();
    validate_update(&cron_job, &(&cron_job).with("/spec/jobTemplate/spec/backoffLimit", 7), &settings)
        .assert_denied(&[in_cron_job]);
}
