//! The age of a workload, for `skipDefaults` and `createdAfter`.

use super::*;

const POD_DEFAULTS: [&str; 2] = [POD_SECCOMP, NO_ESCALATION];

fn build_age_settings() -> Value {
    json!({"existingWorkloads": {"skipDefaults": CUTOFF_TIMESTAMP}})
}

/// A ReplicaSet from a recent restart, and its old Deployment.
fn build_owners(pod: &Value) -> [Value; 2] {
    let deployment = build_stored_workload("Deployment", pod);
    [build_stored_revision(&deployment, NEW_TIMESTAMP), deployment]
}

#[test]
fn keeps_defaults_when_created_before_moves() {
    let hardened = add_server_fields(&build_stored_workload("DaemonSet", &build_pod()), NEW_TIMESTAMP);
    let settings = build_age_settings().with("/existingWorkloads/createdBefore", "2026-12-01");
    validate_replacement_pod(&[&hardened], &settings).assert_patched(&POD_DEFAULTS);
}

#[test]
fn takes_age_from_last_verified_owner() {
    let ([revision, deployment], settings) = (build_owners(&build_pod()), build_age_settings());
    validate_replacement_pod(&[&revision, &deployment], &settings).assert_unchanged();
    for parent in [
        (&deployment).with("/metadata/uid", "other"),
        (&deployment).with("/metadata/name", "other"),
        deployment.with_deletion_timestamp(),
    ] {
        validate_replacement_pod(&[&revision, &parent], &settings).assert_patched(&POD_DEFAULTS);
        validate_replacement_pod(&[&add_server_fields(&revision, OLD_TIMESTAMP), &parent], &settings)
            .assert_unchanged();
    }
}

#[test]
fn reads_age_only_if_it_changes_response() {
    let count_lookups = |pod: &Value, settings: &Value| {
        let [revision, deployment] = build_owners(pod);
        let request = build_controller_request(&build_owned_pod(&revision));
        let (response, calls) = validate_with_cluster(build_cluster(&[&revision, &deployment]), &request, settings);
        response.assert_unchanged();
        calls.len()
    };
    let context = json!({"allowPrivilegeEscalation": false, "seccompProfile": {"type": "RuntimeDefault"}});
    assert_eq!(count_lookups(&build_pod(), &build_age_settings()), 2);
    assert_eq!(count_lookups(&build_pod().with_security_context(context), &build_age_settings()), 0);
    assert_eq!(count_lookups(&build_pod(), &build_age_settings().with("/mode", "validate")), 0);
    assert_eq!(count_lookups(&build_pod(), &json!({"existingWorkloads": {"skipDefaults": "2999-01-01"}})), 0);
}

#[test]
fn accepts_old_pod_whose_annotation_blocks_a_default() {
    let pod = build_pod()
        .with_annotation("seccomp.security.alpha.kubernetes.io/pod", "localhost/a")
        .with_annotation("container.seccomp.security.alpha.kubernetes.io/app", "localhost/a");
    let [revision, deployment] = build_owners(&pod);
    for mode in ["enforce", "validate"] {
        let settings =
            build_age_settings().with("/podDefaults", json!({"seccompProfile": "RuntimeDefault"})).with("/mode", mode);
        assert_ratcheted(&validate_replacement_pod(&[&revision, &deployment], &settings), &[]);
        let response = validate_request(&build_create_request(&pod), &settings);
        assert_reports_violation(&response.message, "podDefaults/seccompProfile metadata.annotations");
    }
}

#[test]
fn omits_defaults_with_warning_if_lookup_fails() {
    let request = build_controller_request(&build_owned_pod(&build_owners(&build_pod())[0]));
    let (response, _) =
        validate_with_cluster(FakeCluster::from_error("connection refused"), &request, &build_age_settings());
    response
        .assert_unchanged()
        .assert_message_contains("the age of its workload is unknown: cannot read ReplicaSet.apps: connection refused");
    assert_eq!(
        response.get_annotation_entries("omitted"),
        POD_DEFAULTS.map(|edit| format!("{edit}: the age of the workload is unknown"))
    );
}

#[test]
fn denies_claim_of_old_owner_with_another_pod_spec() {
    for parent in ["CronJob", "Deployment"].map(|kind| build_stored_workload(kind, &build_pod())) {
        let child = if get_kind(&parent) == "CronJob" {
            build_job_from_cron_job(&parent, "run")
        } else {
            build_revision(&parent, "a")
        };
        let validate = |request: &Value| validate_with_objects(&[&parent], request, &build_age_settings());
        validate(&build_create_request(&child)).assert_unchanged();
        let changed = set_template_field(&child, "/spec/containers/0/command", json!(["sh"]));
        let stored = add_server_fields(&changed, NEW_TIMESTAMP);
        for request in [
            build_create_request(&changed),
            build_update_request(&(&stored).without("/metadata/ownerReferences"), &stored),
        ] {
            validate(&request).assert_denied(&["existingWorkloads metadata.ownerReferences"]);
        }
    }
}

#[test]
fn writes_field_only_for_workloads_created_after() {
    let entry = json!({"name": "links", "each": "pod", "path": "spec.hostUsers", "default": false, "createdAfter": CUTOFF_TIMESTAMP});
    let settings = json!({"podDefaults": false, "fields": [entry]});
    let ([revision, deployment], edit) = (build_owners(&build_pod()), ["fields/links spec.hostUsers"]);
    validate_replacement_pod(&[&revision, &deployment], &settings).assert_unchanged();
    validate_replacement_pod(&[&revision, &add_server_fields(&deployment, NEW_TIMESTAMP)], &settings)
        .assert_patched(&edit);
    validate_request(&build_create_request(&build_owned_pod(&revision)), &settings).assert_patched(&edit);

    let error =
        POLICY.validate_settings(&settings.without("/fields/0/default").with("/fields/0/required", true)).unwrap();
    assert!(error.unwrap().contains("fields[0].createdAfter"));
}

#[test]
fn validates_new_template_without_defaults_that_its_pods_will_lack() {
    let settings =
        json!({"podSecurity": {"level": "restricted"}, "podDefaults": build_all_rules_settings()["podDefaults"]});
    let request = build_create_request(&build_workload("Deployment", &build_pod()));
    let validate = |time| validate_request(&request, &(&settings).with("/existingWorkloads/skipDefaults", time));
    validate(CUTOFF_TIMESTAMP).assert_unchanged();
    assert_reports_violation(
        &validate("2999-01-01").message,
        "podSecurity/runAsNonRoot spec.template.spec.containers[0]",
    );
}
