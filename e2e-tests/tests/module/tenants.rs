//! Levels from namespace labels, profiles, `warnLevel`, `helpText` and `mode: trial`.

use lifecycle_guard_e2e::strategies::{generate_pod, generate_strict_settings, sample_values};
use lifecycle_guard_host::Response;

use crate::prelude::*;

const PREFIX: &str = "pod-security.example.com";
const NON_ROOT: &str = "podSecurity/runAsNonRoot spec.containers[0].securityContext.runAsNonRoot";
const UNREADABLE_NAMESPACE: &str = "namespace metadata.namespace";

fn build_namespace(metadata_key: &str, entries: Value) -> FakeCluster {
    let namespace = build_cluster_scoped_object("v1", "Namespace", "demo");
    FakeCluster::from_objects([namespace.with(&format!("/metadata/{metadata_key}"), entries)])
}

fn build_label_settings() -> Value {
    json!({"podSecurity": {"level": "baseline", "namespaceLabelPrefix": PREFIX}})
}

/// Meets `restricted` except for `runAsNonRoot`, once it has the default `podDefaults`.
fn build_root_pod() -> Value {
    build_pod().with_security_context(json!({"capabilities": {"drop": ["ALL"]}}))
}

fn validate_with_labels(pod: &Value, labels: &[(&str, &str)]) -> Response {
    let labels = labels.iter().map(|(name, value)| (format!("{PREFIX}/{name}"), *value)).collect();
    let (response, calls) =
        validate_with_cluster(build_namespace("labels", labels), &build_create_request(pod), &build_label_settings());
    assert_eq!(calls.len(), 1);
    response
}

#[test]
fn selects_level_and_version_by_namespace_labels() {
    let privileged = build_privileged_pod();
    validate_with_labels(&privileged, &[]).assert_denied(&[PRIVILEGED]);
    validate_with_labels(&privileged, &[("enforce", "privileged")]).assert_patched(&[POD_SECCOMP]);
    for labels in [[("enforce", "restricted")], [("enforce", "Privileged")], [("enforce-version", "1.30")]] {
        validate_with_labels(&build_root_pod(), &labels).assert_denied(&[NON_ROOT]);
    }
    let probing = build_pod().with("/spec/containers/0/livenessProbe/httpGet/host", "other");
    let violation = "podSecurity/hostProbesAndHostLifecycle spec.containers[0].livenessProbe.httpGet.host";
    validate_with_labels(&probing, &[("enforce-version", "v1.99")]).assert_denied(&[violation]);
    let response = validate_with_labels(&probing, &[("enforce-version", "v1.33"), ("warn", "baseline")]);
    assert_eq!((response.accepted, response.get_annotation_entries("warned")), (true, vec![violation]));
}

#[test]
fn warns_for_violations_of_warn_level_alone() {
    let settings = json!({"podSecurity": {"warnLevel": "restricted"}});
    let response = validate_request(&build_create_request(&build_root_pod()), &settings);
    assert_eq!((response.accepted, response.get_annotation_entries("warned")), (true, vec![NON_ROOT]));
    let response = validate_request(&build_create_request(&build_root_pod().with("/spec/hostPID", true)), &settings);
    assert_eq!(response.assert_denied(&[HOST_PID]).get_annotation_entries("warned"), [NON_ROOT]);
}

#[test]
fn applies_first_matching_profile() {
    let settings = json!({"profiles": [
        {"name": "other", "namespaces": ["prod-*"], "settings": {"podSecurity": false}},
        {"name": "open", "namespaceLabels": {"tier": "sys*"}, "namespaceAnnotations": {"owner": "platform"},
         "settings": {"podSecurity": false, "podDefaults": false}},
        {"name": "hardened", "namespaceLabels": {"tier": "*"}, "settings": {"podDefaults": {"runAsUser": 7}}},
    ]});
    let validate_pod = |cluster, pod: &Value| validate_with_cluster(cluster, &build_create_request(pod), &settings).0;
    let build_tier = || build_namespace("labels", json!({"tier": "system"}));

    let response = validate_pod(build_tier(), &build_pod());
    response.assert_patched(&["podDefaults/runAsUser spec.securityContext.runAsUser"]);
    assert_eq!(response.get_annotation("profile"), "hardened");
    validate_pod(build_tier(), &build_privileged_pod()).assert_denied(&[PRIVILEGED]);

    let mut open = build_tier();
    open.objects[0]["metadata"]["annotations"] = json!({"owner": "platform"});
    validate_pod(open, &build_privileged_pod()).assert_unchanged();
    validate_pod(build_namespace("labels", json!({})), &build_pod()).assert_patched(&[POD_SECCOMP, NO_ESCALATION]);
    // A profile that matches by name alone needs no lookup.
    let in_production = build_privileged_pod().with("/metadata/namespace", "prod-1");
    validate_request(&build_create_request(&in_production), &settings).assert_patched(&[POD_SECCOMP]);
}

#[test]
fn runs_rule_that_only_a_profile_enables() {
    let entry = json!({"name": "type", "kinds": ["Service"], "path": "spec.type", "noneOf": ["NodePort"]});
    let settings = json!({
        "profiles": [{"name": "closed", "namespaceLabels": {"tier": "closed"}, "settings": {"fields": [entry]}}],
        "exemptions": [{"users": ["admin"], "rules": ["fields/type"]}],
    });
    let request = build_create_request(&build_object("v1", "Service", "web").with("/spec/type", "NodePort"));
    let validate_in_tier =
        |tier| validate_with_cluster(build_namespace("labels", json!({"tier": tier})), &request, &settings).0;
    validate_in_tier("closed").assert_denied(&["fields/type spec.type"]);
    validate_in_tier("open").assert_skipped("no-rule");
    validate_request(&build_create_request(&build_object("v1", "ConfigMap", "c")), &settings).assert_skipped("no-rule");
}

#[test]
fn denies_when_namespace_is_unreadable_except_for_cleanup_and_full_exemptions() {
    for settings in [
        build_label_settings(),
        json!({"profiles": [{"name": "a", "namespaceLabels": {"a": "b"}, "settings": {}}]}),
        json!({"exemptions": [{"namespaceLabels": {"a": "b"}}]}),
    ] {
        let request = build_create_request(&build_pod());
        for (cluster, cause) in
            [(FakeCluster::from_error("etcd is down"), "etcd is down"), (FakeCluster::default(), "does not exist")]
        {
            validate_with_cluster(cluster, &request, &settings)
                .0
                .assert_denied(&[UNREADABLE_NAMESPACE])
                .assert_message_contains(cause);
        }
        validate_request(&load_recorded_request("pod-finalizer-remove-put"), &settings).assert_skipped("cleanup");
        validate_request(&request, &settings.with("/exemptions/-/users/-", "dev")).assert_skipped("exemption");
    }
}

#[test]
fn exempts_by_namespace_labels() {
    let settings = json!({"exemptions": [{"name": "system", "namespaceLabels": {"tier": "system"}}]});
    let request = build_create_request(&build_privileged_pod());
    let validate_in_tier =
        |tier| validate_with_cluster(build_namespace("labels", json!({"tier": tier})), &request, &settings).0;
    assert_eq!(validate_in_tier("system").assert_unchanged().get_annotation("exemptions"), "system");
    validate_in_tier("tenant").assert_denied(&[PRIVILEGED]);
}

#[test]
fn appends_help_text_to_denial() {
    let response =
        validate_request(&build_create_request(&build_privileged_pod()), &json!({"helpText": "Ask the platform team"}));
    assert!(response.assert_denied(&[PRIVILEGED]).message.ends_with("\nAsk the platform team"), "{}", response.message);
}

#[test]
fn disables_each_rule_with_false() {
    let mut settings = build_all_rules_settings().with("/nodeDrain", json!({})).with("/existingWorkloads", json!({}));
    settings.as_object_mut().unwrap().values_mut().for_each(|rule| *rule = json!(false));
    validate_request(&build_create_request(&build_privileged_pod()), &settings).assert_skipped("no-rule");
    validate_request(&load_recorded_request("node-delete"), &settings).assert_skipped("operation");
}

#[test]
fn rejects_invalid_tenant_settings() {
    let build_profiles = |profile: Value| json!({"profiles": [profile]});
    let invalid_entry = json!({"name": "r", "kinds": ["Pod"], "path": "spec.a", "matches": "("});
    for (settings, path) in [
        (build_profiles(json!({"name": "a", "settings": {}})), "profiles[0]"),
        (build_profiles(json!({"name": "a", "namespaces": [], "settings": {}})), "profiles[0].namespaces"),
        (build_profiles(json!({"name": "a", "namespaceLabels": {}, "settings": {}})), "profiles[0].namespaceLabels"),
        (
            build_profiles(json!({"name": "a", "namespaces": ["a"], "settings": {"mode": "gate"}})),
            "profiles[0].settings.mode",
        ),
        (
            build_profiles(json!({"name": "a", "namespaces": ["a"], "settings": {"images": null}})),
            "profiles[0].settings.images",
        ),
        (
            build_profiles(json!({"name": "a", "namespaces": ["a"], "settings": {"fields": [invalid_entry]}})),
            "profiles[0].settings.fields[0].matches",
        ),
        (json!({"podSecurity": {"namespaceLabelPrefix": "example.com/"}}), "podSecurity.namespaceLabelPrefix"),
        (json!({"exemptions": [{"users": ["a"], "values": []}]}), "exemptions[0].values"),
        (json!({"exemptions": [{"users": ["a"], "expires": "next week"}]}), "exemptions[0].expires"),
        (json!({"exemptions": [{"users": ["a"], "expires": null}]}), "exemptions[0].expires"),
        (json!({"exemptions": [{"expires": "2999-01-01"}]}), "exemptions[0]"),
    ] {
        let error = POLICY.validate_settings(&settings).unwrap().unwrap_or_default();
        assert!(error.starts_with(&format!("{path}: ")), "{settings}: {error}");
    }
}

#[test]
fn warns_in_trial_exactly_where_enforcement_denies() {
    let mut counts = [0; 2];
    for (pod, settings) in sample_values((generate_pod(), generate_strict_settings()), 300) {
        let request = build_create_request(&pod);
        let enforced = validate_request(&request, &(&settings).with("/mode", "enforce"));
        let trial = validate_request(&request, &settings.with("/mode", "trial"));
        assert_eq!(trial.assert_unchanged().get_annotation("warned"), enforced.get_annotation("denied"), "{pod}");
        assert_eq!(trial.warnings.is_empty(), enforced.accepted);
        counts[usize::from(enforced.accepted)] += 1;
    }
    assert!(counts.iter().all(|count| *count > 30), "{counts:?}");
}

#[test]
fn maps_karydia_annotations_to_profiles() {
    let settings = load_example_settings("karydia");
    let validate_annotated = |annotations, object: &Value| {
        validate_with_cluster(build_namespace("annotations", annotations), &build_create_request(object), &settings).0
    };
    validate_annotated(json!({"karydia.gardener.cloud/podSecurityContext": "none"}), &build_pod())
        .assert_patched(&[POD_SECCOMP]);
    let all_accounts = json!({"karydia.gardener.cloud/automountServiceAccountToken": "change-all"});
    validate_annotated(all_accounts, &build_object("v1", "ServiceAccount", "other"))
        .assert_patched(&["serviceAccountToken automountServiceAccountToken"]);
}
