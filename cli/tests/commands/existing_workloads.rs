//! `check` with `existingWorkloads`.

use lifecycle_guard_e2e::fixtures::objects::*;
use serde_json::{Value, json};

use crate::common::{format_list, run_check};
use crate::helpers::*;

fn build_stored_workload(kind: &str, name: &str, pod: &Value) -> Value {
    with_uid(build_workload(kind, &pod.with("/metadata/name", name)))
}

fn build_owned_pod(owner_kind: &str, owner_name: &str) -> Value {
    let pod = with_uid(build_privileged_pod()).with("/metadata/name", format!("{owner_name}-0"));
    pod.with_controller_owner(owner_kind).with("/metadata/ownerReferences/0/name", owner_name)
}

/// The names in the groups compliant, ratcheted and will break.
fn list_groups(report: &Value) -> [String; 3] {
    ["compliant", "ratcheted", "atRisk"].map(|key| {
        let names =
            report["summary"][key].as_array().unwrap().iter().map(|workload| workload["name"].as_str().unwrap());
        Vec::from_iter(names).join(" ")
    })
}

#[test]
fn ratchets_each_stored_workload_kind() {
    for kind in ["ReplicationController", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"] {
        let stored = [build_stored_workload(kind, "old", &build_privileged_pod())];
        for (settings, expected) in [
            (json!({"existingWorkloads": {}}), ["", "old", ""]),
            (json!({"existingWorkloads": {"createdBefore": "2021-01-01T00:00:00Z"}}), ["", "old", ""]),
            (json!({"existingWorkloads": {"createdBefore": "2019-01-01T00:00:00Z"}}), ["", "", "old"]),
            (json!({}), ["", "", "old"]),
        ] {
            assert_eq!(list_groups(&check_objects(&settings, &[], &stored)), expected, "{kind} {settings}");
        }
        let new =
            check_objects(&json!({"existingWorkloads": {}}), &[], &[build_workload(kind, &build_privileged_pod())]);
        assert_eq!(new["summary"]["byRule"], json!({"podSecurity/privileged": {"denied": 1}}), "{kind}");
    }
}

#[test]
fn reports_three_groups_and_suggests_only_for_the_last() {
    let sidecar =
        build_container("proxy").with("/image", "proxy:1").with("/securityContext/capabilities/add/-", "NET_ADMIN");
    let objects = [
        build_stored_workload("Deployment", "fine", &build_pod()),
        build_stored_workload("DaemonSet", "agent", &build_privileged_pod()),
        build_owned_pod("DaemonSet", "agent"),
        build_stored_workload("StatefulSet", "meshed", &build_privileged_pod()),
        build_owned_pod("StatefulSet", "meshed").with("/spec/containers/-", sidecar),
        build_owned_pod("DaemonSet", "absent"),
        with_uid(build_privileged_pod()).with("/metadata/name", "bare"),
    ];
    let settings = json!({"existingWorkloads": {}});
    let report = check_objects(&settings, &[], &objects);
    assert_eq!(list_groups(&report), ["fine", "agent", "absent bare meshed"]);
    assert_eq!(report["objects"][5]["unknown"], json!(["DaemonSet absent"]));
    assert_eq!(run_check(&settings, &[], format_list(&objects[..3])).exit_code, 0);

    let suggestions = check_suggestions(&settings, &objects[..5]);
    assert_eq!(suggestions["exemptions"].as_array().unwrap().len(), 1, "{suggestions}");
    assert_eq!(
        (&suggestions["exemptions"][0]["values"], &suggestions["withheld"]),
        (&json!(["NET_ADMIN"]), &Value::Null)
    );
}

fn check_suggestions(settings: &Value, objects: &[Value]) -> Value {
    run_check(settings, &["--suggest-exemptions", "-ojson"], format_list(objects)).parse_json()
}

#[test]
fn reports_pod_entry_as_breaking() {
    let entry = json!({"name": "team", "kinds": ["Pod"], "path": "metadata.labels.team", "required": true});
    let settings = json!({"existingWorkloads": {}, "fields": [entry]});
    let report = check_objects(&settings, &[], &[build_stored_workload("Deployment", "old", &build_pod())]);
    assert_eq!(list_violations(&report["objects"][0]), ["denied fields/team spec.template.metadata.labels.team"]);
}

#[test]
fn ratchets_template_update_against_baseline() {
    let old = build_workload("Deployment", &build_privileged_pod());
    let directory = create_directory(&[("old.json", &old.to_string())]);
    let settings = json!({"existingWorkloads": {"createdBefore": "2021-01-01T00:00:00Z"}});
    let container = "/spec/template/spec/containers/0";
    let objects = [
        (&old).with(&format!("{container}/resources/limits/cpu"), "1"),
        old.with(&format!("{container}/image"), "other"),
    ];
    let report = check_objects(&settings, &["--baseline", &format_path(&directory, "")], &objects);
    let violation = "podSecurity/privileged spec.template.spec.containers[0].securityContext.privileged";
    assert_eq!(list_violations(&report["objects"][0]), [format!("tolerated {violation}")]);
    assert_eq!(list_violations(&report["objects"][1]), [format!("denied {violation}")]);
    assert_eq!(report["objects"][0]["unknown"], Value::Null);
}

#[test]
fn rejects_policy_that_stores_unvalidated_templates() {
    let policy = load_manifest("recommended").with("/spec/settings", json!({"existingWorkloads": {}}));
    let build_rule = |group, resources| json!({"apiGroups": [group], "resources": resources, "operations": ["*"]});
    let rules =
        json!([build_rule("", json!(["*"])), build_rule("apps", json!(["*"])), build_rule("batch", json!(["jobs"]))]);
    for (policy, message) in [
        ((&policy).with("/spec/rules", rules), "spec.rules: add CREATE of CronJob"),
        (policy.with("/spec/objectSelector/matchLabels/a", "b"), "spec.objectSelector: remove it"),
    ] {
        let output = run_check(&policy, &[], format_list(&[]));
        assert!(output.exit_code == 2 && output.stderr.contains(message), "{}", output.stderr);
    }
}
