//! A write is made, reported as omitted, or refused with the settings.

use super::*;

#[test]
fn creates_neutral_parents() {
    let pod = build_pod().with("/spec/containers/0/resources", json!({}));
    for (entry, path) in [
        ("each: pod, default: {}", "spec.affinity.podAntiAffinity"),
        ("each: pod, default: linux", "spec.os.name"),
        ("each: pod, set: 's0:c1,c2'", "spec.securityContext.seLinuxOptions.level"),
        ("each: pod, default: [a.io]", "spec.dnsConfig.searches"),
        ("each: container, default: {sleep: {seconds: 1}}", "lifecycle.preStop"),
        ("each: container, default: {limits: {cpu: 1}}", "resources"),
    ] {
        let response = create_object(&pod, &format!("{entry}, path: {path}"));
        let prefix = if path.starts_with("spec") { "" } else { "spec.containers[0]." };
        assert_eq!(response.assert_patched(&[&format!("fields/r {prefix}{path}")]).get_annotation("omitted"), "");
    }
}

#[test]
fn reports_cause_of_omitted_write() {
    let pod = build_pod().with("/spec/containers/0/resources/requests/cpu", 2);
    let job = build_workload("Job", &pod).with_controller_owner("CronJob");
    for (object, entry, expected) in [
        (
            &pod,
            "each: container, path: resources.limits.cpu, set: 1",
            "spec.containers[0].resources.limits.cpu: a request would exceed its limit",
        ),
        (
            &pod,
            "each: container, path: volumeMounts, append: [{name: a, mountPath: /a}]",
            "spec.containers[0].volumeMounts: a mount would have no volume",
        ),
        (
            &pod,
            "each: container, path: livenessProbe.httpGet.path, set: /a",
            "spec.containers[0].livenessProbe.httpGet.path: its parent is unset",
        ),
        (
            &job,
            "kinds: [Job.batch], path: spec.ttlSecondsAfterFinished, default: 1",
            "spec.ttlSecondsAfterFinished: its controller",
        ),
        (
            &build_workload("Deployment", &pod),
            "kinds: ['*'], path: spec.template.metadata.labels.app, set: a",
            "spec.template.metadata.labels.app: spec.selector",
        ),
    ] {
        let response = create_object(object, entry);
        let omitted = response.assert_unchanged().get_annotation_entries("omitted");
        assert!(matches!(&omitted[..], [entry] if entry.starts_with(&format!("fields/r {expected}"))), "{omitted:?}");
    }
}

#[test]
fn reports_nothing_for_write_that_later_round_makes_or_for_other_volume_type() {
    let settings = build_settings(&[
        "each: container, path: volumeMounts, append: [{name: a, mountPath: /a}]",
        "each: pod, path: spec.volumes, append: [{name: a, configMap: {name: a}}]",
        "each: pod, path: 'spec.volumes[*].emptyDir.sizeLimit', default: 1Gi",
    ]);
    let response = validate_request(&build_create_request(&build_pod()), &settings);
    response.assert_patched(&["fields/r1 spec.volumes", "fields/r spec.containers[0].volumeMounts"]);
    assert_eq!(response.get_annotation("omitted"), "");
}

#[test]
fn refuses_entry_that_never_runs_or_writes() {
    for (entry, expected) in [
        ("each: container, path: imagePullPolicy, default: Always", "fields[0].default: never writes"),
        ("each: container, path: readinessProbe.timeoutSeconds, default: 5", "use `set`"),
        ("each: pod, path: spec.enableServiceLinks, default: false", "use `set`"),
        ("kinds: [CronJob.batch], path: spec.jobTemplate.spec.template.spec.dnsPolicy, default: None", "use `set`"),
        ("kinds: [Service], forEach: spec.ports, path: protocol, default: UDP", "use `set`"),
        ("each: pod, path: spec.priority, set: 1", "PriorityClass"),
        (
            "kinds: [Eviction.policy], path: metadata.name, required: true",
            "fields[0].kinds[0]: `Eviction.policy` is sent only to a subresource",
        ),
        ("kinds: [Scale.autoscaling], path: spec.replicas, max: 1", "subresource"),
        (
            "each: container, containerTypes: [init, ephemeral], path: livenessProbe, required: true",
            "fields[0].containerTypes",
        ),
    ] {
        let error = POLICY.validate_settings(&build_settings(&[entry])).unwrap().expect(entry);
        assert!(error.contains(expected), "{error}");
    }
    for entry in [
        "kinds: [Deployment.apps], path: spec.template.spec.enableServiceLinks, default: false",
        "kinds: [Service, Widget.example.com], path: spec.type, default: a",
        "kinds: [Service.serving.knative.dev], path: spec.type, default: a",
    ] {
        assert_eq!(POLICY.validate_settings(&build_settings(&[entry])).unwrap(), None);
    }
}

#[test]
fn adds_entries_of_profile_to_top_level_ones() {
    let build_entry = |name: &str, key: &str| json!({"name": name, "kinds": ["*"], "path": key, "required": true});
    for (profile_fields, expected) in [
        (json!([build_entry("c", "z")]), &["fields/a x", "fields/b y", "fields/c z"][..]),
        (json!([build_entry("a", "z")]), &["fields/a z", "fields/b y"]),
        (json!([]), &["fields/a x", "fields/b y"]),
        (json!(false), &[]),
    ] {
        let profile = json!({"name": "p", "namespaces": ["demo"], "settings": {"fields": profile_fields}});
        let settings = json!({"fields": [build_entry("a", "x"), build_entry("b", "y")], "profiles": [profile]});
        let response = validate_request(&build_create_request(&build_widget(json!({}))), &settings);
        assert_eq!(response.get_annotation_entries("denied"), expected);
    }
}
