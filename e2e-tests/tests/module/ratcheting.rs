use crate::prelude::*;

const IMAGE: &str = "/spec/containers/0/image";
const TEMPLATE_PRIVILEGED: &str = "podSecurity/privileged spec.template.spec.containers[0].securityContext.privileged";

fn build_pod_in_each_phase(pod: &Value) -> [Value; 3] {
    [pod.clone(), pod.with_node_name(), pod.with_node_name().with_finalizer().with_deletion_timestamp()]
}

#[test]
fn allows_label_ungate_and_debug_on_existing_violator() {
    for old in build_pod_in_each_phase(&build_privileged_pod().with("/spec/schedulingGates/-/name", "wait")) {
        for object in [(&old).with_test_label(), (&old).without("/spec/schedulingGates")] {
            assert_eq!(
                validate_request(&build_update_request(&old, &object), DEFAULTS)
                    .assert_unchanged()
                    .get_annotation_entries("tolerated"),
                [PRIVILEGED]
            );
        }
        validate_request(&build_debug_request(&old, build_container("debug")), DEFAULTS).assert_patched(&[
            "podDefaults/seccompProfile spec.ephemeralContainers[0].securityContext.seccompProfile",
            "podDefaults/allowPrivilegeEscalation spec.ephemeralContainers[0].securityContext.allowPrivilegeEscalation",
        ]);
    }
}

#[test]
fn denies_image_change_or_new_violation_on_existing_violator() {
    for old in build_pod_in_each_phase(&build_privileged_pod()) {
        let swapped = (&old).with(IMAGE, "other").without("/metadata/finalizers");
        validate_request(&build_update_request(&old, &swapped), DEFAULTS).assert_denied(&[PRIVILEGED]);
        validate_request(&build_update_request(&old, &(&old).with("/spec/hostPID", true)), DEFAULTS)
            .assert_denied(&[HOST_PID]);
    }
}

#[test]
fn allows_image_change_of_compliant_container() {
    let old = build_privileged_pod().with("/spec/containers/-", build_container("side"));
    validate_request(&build_update_request(&old, &(&old).with("/spec/containers/1/image", "other")), DEFAULTS)
        .assert_unchanged();
}

#[test]
fn denies_pod_level_violation_for_changed_container() {
    let old = build_pod().with("/spec/hostPID", true);
    validate_request(&build_debug_request(&old, build_container("debug")), DEFAULTS).assert_denied(&[HOST_PID]);
    validate_request(&build_update_request(&old, &(&old).with(IMAGE, "other")), DEFAULTS).assert_denied(&[HOST_PID]);
}

#[test]
fn denies_volume_violation_only_if_changed_container_mounts_it() {
    let old = build_pod().with("/spec/volumes/-", json!({"name": "root", "hostPath": {"path": "/"}}));
    assert!(validate_request(&build_debug_request(&old, build_container("debug")), DEFAULTS).accepted);
    for list in ["volumeMounts", "volumeDevices"] {
        validate_request(
            &build_debug_request(&old, build_container("debug").with(&format!("/{list}/-/name"), "root")),
            DEFAULTS,
        )
        .assert_denied(&["podSecurity/hostPathVolumes spec.volumes[0].hostPath.path"]);
    }
}

#[test]
fn ignores_fields_that_ephemeral_subresource_discards() {
    let request = build_debug_request(&build_pod().with("/spec/hostPID", true), build_container("debug"))
        .without("/object/spec/hostPID");
    validate_request(&request, DEFAULTS).assert_denied(&[HOST_PID]);

    let claims_profile = build_debug_request(&build_pod(), build_container("debug"))
        .with("/object/spec/securityContext/seccompProfile/type", "Localhost");
    let stored = validate_request(&claims_profile, DEFAULTS).object;
    assert_eq!(stored["spec"]["ephemeralContainers"][0]["securityContext"]["seccompProfile"]["type"], "RuntimeDefault");
    assert_eq!(stored["spec"]["securityContext"], claims_profile["object"]["spec"]["securityContext"]);
}

#[test]
fn matches_violations_by_value_and_count_not_order() {
    let with_capabilities = |names: &[&str]| build_pod().with_security_context(json!({"capabilities": {"add": names}}));
    let second = "podSecurity/capabilities_baseline spec.containers[0].securityContext.capabilities.add[1]";
    validate_request(
        &build_update_request(&with_capabilities(&["NET_ADMIN"]), &with_capabilities(&["KILL", "NET_ADMIN"])),
        DEFAULTS,
    )
    .assert_unchanged();
    validate_request(
        &build_update_request(&with_capabilities(&["NET_ADMIN"]), &with_capabilities(&["KILL", "SYS_ADMIN"])),
        DEFAULTS,
    )
    .assert_denied(&[second]);
    validate_request(
        &build_update_request(&with_capabilities(&["NET_ADMIN"]), &with_capabilities(&["NET_ADMIN", "NET_ADMIN"])),
        DEFAULTS,
    )
    .assert_denied(&[second]);
}

#[test]
fn validates_fully_and_never_patches_without_old_object() {
    let without_old = |pod: &Value| build_update_request(pod, pod).without("/oldObject");
    validate_request(&without_old(&build_privileged_pod().with_deletion_timestamp()), DEFAULTS)
        .assert_denied(&[PRIVILEGED]);
    assert_eq!(
        validate_request(&without_old(&build_pod()), DEFAULTS).assert_unchanged().get_annotation("phase"),
        "unknown"
    );
}

#[test]
fn validates_and_never_patches_status_and_resize() {
    let annotation = "container.apparmor.security.beta.kubernetes.io/app";
    let build_request = |subresource, pod: Value| build_subresource_request(subresource, &build_pod(), &pod);
    for subresource in ["status", "resize"] {
        validate_request(&build_request(subresource, build_pod().with_test_label()), &build_all_rules_settings())
            .assert_unchanged();
    }
    validate_request(&build_request("status", build_pod().with_annotation(annotation, "unconfined")), DEFAULTS)
        .assert_denied(&[&format!("podSecurity/appArmorProfile metadata.annotations[\"{annotation}\"]")]);
}

#[test]
fn validates_every_workload_kind() {
    for (_, kind) in WORKLOAD_KINDS {
        let root = if kind == "CronJob" { "spec.jobTemplate.spec.template" } else { "spec.template" };
        validate_request(
            &build_create_request(&build_workload(kind, &build_pod().with("/spec/hostPID", true))),
            DEFAULTS,
        )
        .assert_denied(&[&format!("podSecurity/hostNamespaces {root}.spec.hostPID")]);
    }
}

#[test]
fn allows_label_and_scale_but_not_restart_of_violating_deployment() {
    let old = build_workload("Deployment", &build_privileged_pod());
    for object in [(&old).with_test_label(), (&old).with("/spec/replicas", 0)] {
        assert_eq!(
            validate_request(&build_update_request(&old, &object), DEFAULTS)
                .assert_unchanged()
                .get_annotation_entries("tolerated"),
            [TEMPLATE_PRIVILEGED]
        );
    }
    let restarted = (&old).with("/spec/template/metadata/annotations/restartedAt", "now");
    validate_request(&build_update_request(&old, &restarted), DEFAULTS).assert_denied(&[TEMPLATE_PRIVILEGED]);
    validate_request(&build_update_request(&old, &build_workload("Deployment", &build_pod())), DEFAULTS)
        .assert_unchanged();
}

#[test]
fn denies_only_new_violations_on_terminating_deployment() {
    let old = build_workload("Deployment", &build_privileged_pod()).with_finalizer().with_deletion_timestamp();
    let changed = |pointer: &str, value: Value| {
        validate_request(&build_update_request(&old, &(&old).with(pointer, value)), DEFAULTS)
    };
    changed("/spec/template/metadata/annotations/a", json!("b")).assert_unchanged();
    changed("/spec/template/spec/containers/0/image", json!("other")).assert_denied(&[TEMPLATE_PRIVILEGED]);
    changed("/spec/template/spec/hostPID", json!(true))
        .assert_denied(&["podSecurity/hostNamespaces spec.template.spec.hostPID"]);
}

#[test]
fn skips_only_controller_owned_replica_set_or_job() {
    for (kind, owner_kind, api_version) in [("ReplicaSet", "Deployment", "apps/v1"), ("Job", "CronJob", "batch/v1")] {
        let object = build_workload(kind, &build_privileged_pod()).with_controller_owner(owner_kind);
        let request = build_create_request(&object.with("/metadata/ownerReferences/0/apiVersion", api_version));
        validate_request(&request, DEFAULTS).assert_denied(&[TEMPLATE_PRIVILEGED]);
        let controller = format!("system:serviceaccount:kube-system:{}-controller", owner_kind.to_lowercase());
        validate_request(&request.with("/userInfo/username", controller), DEFAULTS).assert_skipped("controller-owned");
    }
    validate_request(
        &build_create_request(&build_workload("Deployment", &build_privileged_pod()).with_controller_owner("Other")),
        DEFAULTS,
    )
    .assert_denied(&[TEMPLATE_PRIVILEGED]);
    validate_request(&build_create_request(&build_privileged_pod().with_controller_owner("ReplicaSet")), DEFAULTS)
        .assert_denied(&[PRIVILEGED]);
}

#[test]
fn ratchets_orphaned_replica_set() {
    let orphan = build_workload("ReplicaSet", &build_privileged_pod());
    validate_request(
        &build_update_request(
            &(&orphan).with_controller_owner("Deployment").with_finalizer().with_deletion_timestamp(),
            &orphan.with_test_label(),
        ),
        DEFAULTS,
    )
    .assert_unchanged();
}

#[test]
fn ratchets_only_scheduling_changes_of_suspended_job() {
    let job = build_workload("Job", &build_privileged_pod()).with("/spec/suspend", true);
    let violation = "podSecurity/privileged spec.template.spec.containers[0].securityContext.privileged";
    for (key, value) in [
        ("nodeSelector", json!({"pool": "spot"})),
        ("tolerations", json!([{"key": "spot", "operator": "Exists"}])),
        ("schedulingGates", json!([{"name": "kueue.x-k8s.io/topology"}])),
        ("affinity", json!({"nodeAffinity": {}})),
    ] {
        let placed = (&job).with(&format!("/spec/template/spec/{key}"), value);
        let resumed = (&placed).with("/spec/suspend", false);
        validate_request(&build_update_request(&job, &resumed), DEFAULTS).assert_unchanged();
        validate_request(&build_update_request(&placed, &job), DEFAULTS).assert_unchanged();

        validate_request(&build_update_request(&resumed, &job), DEFAULTS).assert_denied(&[violation]);
        let with_command = placed.with("/spec/template/spec/containers/0/command", json!(["sh"]));
        validate_request(&build_update_request(&job, &with_command), DEFAULTS).assert_denied(&[violation]);
    }
}
