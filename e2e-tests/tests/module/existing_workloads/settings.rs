//! `rules`, `namespaces`, `createdBefore`, `skipDefaults`, and their interaction with exemptions.

use super::*;

/// Asserts the same result for a replacement pod and for a restart, since a restart must not strand its pods.
#[track_caller]
fn assert_pod_and_restart(owner: &Value, options: Value, denied_violations: &[&str]) {
    let settings = build_settings(options);
    let restart_response = validate_update(owner, &restart_workload(owner, NEW_TIMESTAMP), &settings);
    for response in [validate_replacement_pod(&[owner], &settings), restart_response] {
        match denied_violations {
            [] => assert_ratcheted(&response, &VIOLATIONS),
            _ => assert_denied(&response, denied_violations),
        }
    }
}

#[test]
fn ratchets_only_listed_rules() {
    let owner = build_violator("DaemonSet");
    assert_pod_and_restart(&owner, json!({"rules": ["podSecurity"]}), &[]);
    assert_pod_and_restart(&owner, json!({"rules": ["podSecurity/hostPathVolumes"]}), &[PRIVILEGED]);
    assert_pod_and_restart(&owner, json!({"rules": ["images"]}), &VIOLATIONS);
}

#[test]
fn ratchets_only_in_listed_namespaces() {
    let owner = build_violator("DaemonSet");
    assert_pod_and_restart(&owner, json!({"namespaces": ["other", "de*"]}), &[]);
    assert_pod_and_restart(&owner, json!({"namespaces": ["other"]}), &VIOLATIONS);
}

#[test]
fn ratchets_only_workloads_strictly_older_than_created_before() {
    let owner = add_server_fields(&build_violator("DaemonSet"), CUTOFF_TIMESTAMP);
    assert_pod_and_restart(&owner, json!({"createdBefore": "2026-01-01T00:00:01Z"}), &[]);
    assert_pod_and_restart(&owner, json!({"createdBefore": "2025-12-31T23:30:00-01:00"}), &[]);
    assert_pod_and_restart(&owner, json!({"createdBefore": CUTOFF_TIMESTAMP}), &VIOLATIONS);
    assert_pod_and_restart(&owner, json!({"createdBefore": "2026-01-01T00:30:00+01:00"}), &VIOLATIONS);
}

#[test]
fn ignores_claimed_creation_timestamp() {
    let owner = add_server_fields(&build_violator("DaemonSet"), NEW_TIMESTAMP);
    let backdated = add_server_fields(&restart_workload(&owner, NEW_TIMESTAMP), OLD_TIMESTAMP);
    let settings = build_settings(json!({"createdBefore": CUTOFF_TIMESTAMP}));
    assert_denied(&validate_update(&owner, &backdated, &settings), &VIOLATIONS);
}

#[test]
fn compares_created_before_with_top_level_workload() {
    let settings = build_settings(json!({"createdBefore": CUTOFF_TIMESTAMP}));
    let [deployment, cron_job] = ["Deployment", "CronJob"].map(build_violator);
    let job = add_server_fields(&build_job_from_cron_job(&cron_job, "run"), NEW_TIMESTAMP);
    for (child, parent) in [(build_stored_revision(&deployment, NEW_TIMESTAMP), deployment), (job, cron_job)] {
        assert_ratcheted(&validate_replacement_pod(&[&child, &parent], &settings), &VIOLATIONS);
        for parent in [add_server_fields(&parent, NEW_TIMESTAMP), parent.with("/metadata/uid", "other")] {
            assert_denied(&validate_replacement_pod(&[&child, &parent], &settings), &VIOLATIONS);
        }
    }
}

#[test]
fn skips_defaults_only_for_pods_of_old_workloads() {
    let settings = json!({"existingWorkloads": {"createdBefore": CUTOFF_TIMESTAMP, "skipDefaults": true}});
    let defaults = [POD_SECCOMP, NO_ESCALATION];
    let owner = build_stored_workload("DaemonSet", &build_pod());
    validate_replacement_pod(&[&owner], &settings).assert_unchanged();
    validate_replacement_pod(&[&add_server_fields(&owner, NEW_TIMESTAMP)], &settings).assert_patched(&defaults);

    let pod = build_owned_pod(&owner);
    validate_request(&build_create_request(&pod), &settings).assert_patched(&defaults);
}

#[test]
fn accepts_old_pod_that_complies_only_through_skipped_defaults() {
    let pod_defaults = build_all_rules_settings()["podDefaults"].take();
    let settings = build_settings(json!({"createdBefore": CUTOFF_TIMESTAMP, "skipDefaults": true}))
        .with("/podSecurity/level", "restricted")
        .with("/podDefaults", pod_defaults);
    let owner = build_stored_workload("DaemonSet", &build_pod());
    for mode in ["enforce", "validate"] {
        validate_replacement_pod(&[&owner], &(&settings).with("/mode", mode)).assert_unchanged();
    }
}

#[test]
fn rejects_invalid_options_with_their_path() {
    for (options, expected_text) in [
        (json!({"skipDefaults": true}), "createdBefore"),
        (json!({"skipDefaults": "yesterday"}), "existingWorkloads.skipDefaults"),
        (json!({"skipDefaults": 2027}), "existingWorkloads.skipDefaults"),
        (json!({"maintainers": [{"namespaces": ["demo"]}]}), "existingWorkloads.maintainers[0]"),
        (json!({"controllerUsers": [""]}), "existingWorkloads.controllerUsers[0]"),
        (json!({"createdBefore": "yesterday"}), "existingWorkloads.createdBefore"),
        (json!({"allowChanges": ["command"]}), "existingWorkloads.allowChanges[0]"),
        (json!({"rules": ["podSecurty"]}), "existingWorkloads.rules[0]"),
        (json!({"namespace": ["demo"]}), "namespaces"),
    ] {
        let error = POLICY.validate_settings(&build_settings(options)).unwrap().expect(expected_text);
        assert!(error.contains(expected_text), "{error}");
    }
}

#[test]
fn warns_exempt_user_only_if_pods_will_be_denied() {
    let workload = build_violator("Deployment");
    let request =
        build_create_request(&workload.without("/metadata/creationTimestamp")).with("/userInfo/groups/-", "admins");
    for exemption in [json!({"users": ["dev"]}), json!({"groups": ["admins"], "rules": ["podSecurity"]})] {
        let list_warnings = |options: Value| {
            let settings = build_settings(options).with("/exemptions/-", exemption.clone());
            validate_with_objects(&[], &request, &settings).assert_unchanged().warnings.concat()
        };
        assert_eq!(list_warnings(json!({})), "");
        for options in [json!({"createdBefore": CUTOFF_TIMESTAMP}), json!({"namespaces": ["other"]})] {
            let warnings = list_warnings(options);
            assert!(warnings.contains("pods") && warnings.contains("podSecurity/"), "{warnings}");
        }
    }
}

#[test]
fn runs_pods_after_exempt_user_rolls_back_past_fix() {
    let violator = build_violator("DaemonSet");
    let fixed = set_template_field(&violator, "/spec/containers/0/securityContext", json!({}));
    let settings = build_settings(json!({}));
    let request = build_update_request(&fixed, &violator);
    for request in [set_user(&request, ADMIN), request] {
        assert_denied(&validate_with_objects(&[&fixed], &request, &settings), &[PRIVILEGED]);
    }

    let settings = settings.with("/exemptions/-/users/-", "dev");
    validate_update(&fixed, &violator, &settings).assert_unchanged();
    assert_ratcheted(&validate_replacement_pod(&[&violator], &settings), &VIOLATIONS);
}

#[test]
fn carries_exempt_host_access_to_another_image_only_for_maintainer() {
    let exemption = json!({"images": ["registry.example.com/app:1"], "rules": ["podSecurity/privileged"]});
    let settings = build_settings(json!({"allowChanges": ["imageTags"]})).with("/exemptions/-", exemption);
    let owner = build_stored_workload("DaemonSet", &build_privileged_pod());
    let updated = set_template_field(&owner, "/spec/containers/0/image", "registry.example.com/app:2");
    assert_needs_maintainer(&[&owner], &build_update_request(&owner, &updated), &settings, &[PRIVILEGED]);
    assert_ratcheted(&validate_replacement_pod(&[&updated], &settings), &[PRIVILEGED]);
}

#[test]
fn carries_other_exempt_violation_within_repository() {
    let settings = build_settings(json!({}))
        .with("/fields/-", json!({"name": "user", "each": "container", "path": "securityContext.runAsUser", "min": 1}))
        .with("/exemptions/-/images/-", "registry.example.com/app:1");
    let owner = build_stored_workload("DaemonSet", &build_pod().with_security_context(json!({"runAsUser": 0})));
    let build_request =
        |image| build_update_request(&owner, &set_template_field(&owner, "/spec/containers/0/image", image));
    let violation = ["fields/user spec.containers[0].securityContext.runAsUser"];
    assert_ratcheted(&validate_with_objects(&[], &build_request("registry.example.com/app:2"), &settings), &violation);
    assert_needs_maintainer(&[], &build_request("registry.example.com/other:1"), &settings, &violation);
}

#[test]
fn denies_writable_mount_of_volume_that_was_exempt_as_read_only() {
    let settings =
        build_settings(json!({})).with("/exemptions/-", json!({"namespaces": ["demo"], "readOnlyMounts": true}));
    let writable = build_violator("DaemonSet");
    let read_only = set_template_field(&writable, "/spec/containers/0/volumeMounts/0/readOnly", true);
    let request = set_user(&build_update_request(&read_only, &writable), ADMIN);
    assert_denied(&validate_with_objects(&[], &request, &settings), &[HOST_PATH]);
}
