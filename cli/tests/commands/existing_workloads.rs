//! `check` with `existingWorkloads`.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use lifecycle_guard_e2e::fixtures::library::load_library_settings;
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
    assert_eq!(suggestions["exemptions"][0].get("onExpiry"), None);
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

/// Runs `check` on a Deployment of `pod` that gets a new image, and returns the outcome.
fn check_image_upgrade(settings: &Value, flags: &[&str], pod: &Value) -> Value {
    let old = build_workload("Deployment", pod);
    let directory = create_directory(&[("old.json", &old.to_string())]);
    let upgraded = old.with("/spec/template/spec/containers/0/image", "app:2");
    let baseline_path = format_path(&directory, "");
    let mut report = check_objects(settings, &[&["--baseline", &baseline_path], flags].concat(), &[upgraded]);
    report["objects"][0]["outcome"].take()
}

#[test]
fn upgrades_host_access_only_as_maintainer() {
    for (existing, expected) in [
        (json!({}), "ratcheted"),
        (json!({"maintainers": [{"users": ["alice"], "groups": ["storage"], "namespaces": ["de*"]}]}), "ratcheted"),
        (json!({"maintainers": [{"groups": ["storage"], "namespaces": ["other"]}]}), "denied"),
        (json!({"maintainers": []}), "denied"),
    ] {
        let settings = json!({"existingWorkloads": existing});
        let outcomes =
            [&[][..], &["--as-maintainer"]].map(|flags| check_image_upgrade(&settings, flags, &build_privileged_pod()));
        assert_eq!(outcomes, ["denied", expected], "{settings}");
    }
}

#[test]
fn classifies_host_access_in_library_rules() {
    let writable_logs = build_pod()
        .with("/metadata/namespace", "node-agents")
        .with("/spec/volumes/-", json!({"name": "logs", "hostPath": {"path": "/var/log"}}))
        .with("/spec/containers/0/volumeMounts/-", json!({"name": "logs", "mountPath": "/logs"}));
    let host_port = json!({"containerPort": 80, "hostPort": 80});
    let socket = (&writable_logs).with("/spec/volumes/0/hostPath/path", "/run/docker.sock");
    for (rule, pod, expected) in [
        ("host-paths", writable_logs, "denied"),
        ("no-runtime-sockets", socket, "denied"),
        (
            "host-port-range",
            build_pod().with("/metadata/namespace", "node-agents").with("/spec/containers/0/ports/-", host_port),
            "denied",
        ),
        ("no-control-plane-tolerations", build_pod().with("/spec/tolerations/-/operator", "Exists"), "denied"),
        ("read-only-root-filesystem", build_pod(), "ratcheted"),
        ("user-id-range", build_pod(), "ratcheted"),
    ] {
        let settings = load_library_settings([rule]).with("/existingWorkloads", json!({}));
        let outcomes = [&[][..], &["--as-maintainer"]].map(|flags| check_image_upgrade(&settings, flags, &pod));
        assert_eq!(outcomes, [expected, "ratcheted"], "{rule}");
    }
}

/// A partitioned StatefulSet, its pod of the older revision, and that ControllerRevision. Only that one is privileged.
fn build_partitioned_rollout() -> [Value; 3] {
    let old = build_stored_workload("StatefulSet", "db", &build_privileged_pod());
    let revision = with_uid(build_object("apps/v1", "ControllerRevision", "db-old"))
        .with("/metadata/ownerReferences", build_owned_pod("StatefulSet", "db")["metadata"]["ownerReferences"].take())
        .with("/data/spec/template", (&old["spec"]["template"]).with("/$patch", "replace"));
    let stateful_set = old
        .with("/metadata/generation", 2)
        .with("/spec/template/spec", build_pod().with("/spec/hostPID", true)["spec"].take())
        .with("/spec/updateStrategy", json!({"type": "RollingUpdate", "rollingUpdate": {"partition": 1}}))
        .with("/status", json!({"observedGeneration": 2, "currentRevision": "db-old", "updateRevision": "db-new"}));
    let pod = build_owned_pod("StatefulSet", "db").with("/metadata/labels/controller-revision-hash", "db-old");
    [stateful_set, pod, revision]
}

#[test]
fn reads_controller_revision_only_for_stored_pod_of_older_revision() {
    let (settings, objects) = (json!({"existingWorkloads": {}}), build_partitioned_rollout());
    assert_eq!(list_groups(&check_objects(&settings, &[], &objects[..1])), ["", "db", ""]);
    assert_eq!(list_groups(&check_objects(&settings, &[], &objects)), ["", "db", ""]);
    let report = check_objects(&settings, &[], &objects[..2]);
    assert_eq!(list_groups(&report), ["", "", "db"]);
    assert_eq!(report["objects"][1]["unknown"], json!(["ControllerRevision db-old"]));
}

#[test]
fn warns_of_missing_optional_grants() {
    let mut policy = load_manifest("recommended");
    let input = format_list(&build_partitioned_rollout());
    assert_eq!(run_check(&policy, &[], &input).stderr, "");

    let grants = policy["spec"]["contextAwareResources"].as_array_mut().unwrap();
    grants.retain(|grant| grant["kind"] != "ControllerRevision" && grant["kind"] != "ServiceAccount");
    let output = run_check(&policy, &[], &input);
    assert_eq!(output.exit_code, 1, "{}", output.stderr);
    for expected in ["omits apps/v1 ControllerRevision, so a violating pod", "omits v1 ServiceAccount, so an editor"] {
        assert!(output.stderr.contains(expected), "{}", output.stderr);
    }
}

#[test]
fn lists_workloads_of_expiring_and_expired_exemptions() {
    let objects = [
        build_stored_workload("DaemonSet", "agent", &build_privileged_pod()),
        build_owned_pod("DaemonSet", "agent"),
        build_stored_workload("Deployment", "fine", &build_pod()),
    ];
    let workloads = json!([{"namespace": "demo", "kind": "DaemonSet", "name": "agent"}]);
    for (days, is_expiring, is_overdue) in [(15, false, false), (13, true, false), (-1, false, true)] {
        let expires = (Timestamp::now() + SignedDuration::from_hours(24 * days)).strftime("%FT%TZ").to_string();
        let entry =
            json!({"name": "agents", "namespaces": ["demo"], "rules": ["podSecurity/privileged"], "expires": expires});
        let settings = json!({"existingWorkloads": {}, "exemptions": [entry]});
        let report = check_objects(&settings, &[], &objects);
        let expiring = json!({"agents": {"expires": expires, "workloads": workloads}});
        assert_eq!(report["summary"].get("expiring"), is_expiring.then_some(&expiring), "{days}");
        assert_eq!(report["summary"].get("overdue"), is_overdue.then_some(&workloads), "{days}");
        for format in ["text", "json", "sarif", "junit"] {
            let output = run_check(&settings, &["-o", format], format_list(&objects[..1]));
            assert_eq!((output.exit_code, output.stdout.contains("overdue")), (0, is_overdue), "{}", output.stdout);
            assert_eq!(output.stdout.contains("Expiring: exemption agents"), is_expiring && format == "text");
        }
    }
}
