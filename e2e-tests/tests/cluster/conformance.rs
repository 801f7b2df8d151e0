//! Compares the module with the API server's own validation of generated pods and of their patches.

use lifecycle_guard_e2e::strategies::*;
use proptest::sample::select;
use proptest::strategy::Strategy;

use crate::prelude::*;

/// Creates `namespace` and returns the manifest `file`, restricted to that namespace.
fn prepare_namespace_policy(cluster: &Cluster, namespace: &str, file: &str, settings: Value) -> Value {
    cluster.create_namespace(namespace, json!({}));
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": namespace}});
    load_manifest(file)
        .with("/metadata/name", namespace)
        .with("/spec/settings", settings)
        .with("/spec/namespaceSelector", selector)
}

#[test]
fn matches_pod_security_admission_on_2000_pods() {
    const LEVELS: [&str; 2] = ["baseline", "restricted"];
    let cluster = Cluster::start();
    let _running_policy = cluster.serve_policies(&LEVELS.map(|level| {
        cluster.create_namespace(
            level,
            json!({"pod-security.kubernetes.io/enforce": level, "pod-security.kubernetes.io/enforce-version": "v1.34"}),
        );
        let settings =
            json!({"mode": "validate", "podDefaults": {}, "podSecurity": {"level": level, "version": "v1.34"}});
        prepare_namespace_policy(&cluster, &format!("module-{level}"), "validate-twin", settings)
    }));

    let mut accepted = [0; 2];
    for pod in sample_values(generate_pod(), 2000) {
        let is_accepted =
            |namespace: &str, substring| match cluster.create_dry_run(&(&pod).with("/metadata/namespace", namespace)) {
                Ok(_) => true,
                Err(error) if error.code == 403 && error.message.contains(substring) => false,
                Err(error) => panic!("{error:?}: {pod}"),
            };
        for (level, accepted) in LEVELS.iter().zip(&mut accepted) {
            let expected = is_accepted(level, "violates PodSecurity");
            assert_eq!(is_accepted(&format!("module-{level}"), "podSecurity/"), expected, "level {level}: {pod}");
            *accepted += usize::from(expected);
        }
    }
    assert!(accepted.iter().all(|count| (200..1800).contains(count)), "unbalanced accepted counts: {accepted:?}");
}

#[test]
fn produces_only_patches_that_api_server_accepts() {
    let cluster = Cluster::start();
    let mutating_settings = build_all_rules_settings()
        .without("/images")
        .with("/podSecurity/level", "privileged")
        .with("/podDefaults/action", "warn");
    let field_defaults = [
        ("spec.hostUsers", json!(false)),
        ("spec.containers[*].resources.limits.memory", json!("512Mi")),
        ("spec.containers[*].securityContext.allowPrivilegeEscalation", json!(false)),
        ("spec.containers[*].securityContext.appArmorProfile", json!({"type": "RuntimeDefault"})),
        ("spec.containers[*].securityContext.readOnlyRootFilesystem", json!(true)),
        ("spec.containers[*].securityContext.seccompProfile", json!({"type": "RuntimeDefault"})),
    ];
    let with_fields =
        field_defaults.iter().enumerate().fold(mutating_settings.clone(), |settings, (index, (path, default))| {
            settings.with(
                "/fields/-",
                json!({"name": format!("f{index}"), "kinds": ["Pod"], "path": path, "default": default}),
            )
        });
    let variants = [
        ("field-defaults", with_fields),
        ("every-rule", mutating_settings.clone()),
        ("local-profile", (&mutating_settings).with("/podDefaults/seccompProfile", "Localhost/own.json")),
        ("mixed", (&mutating_settings).with("/exemptions/-/images/-", "registry.example.com/agent:*")),
    ];
    let policies = variants
        .clone()
        .map(|(namespace, settings)| prepare_namespace_policy(&cluster, namespace, "recommended", settings));
    let pod_parts =
        (generate_pod(), select(variants.map(|(namespace, _)| namespace).to_vec()), select(vec!["100Mi", "1Gi"]));
    let pods = pod_parts.prop_map(|(pod, namespace, memory)| {
        pod.with("/metadata/namespace", namespace).with("/spec/containers/0/resources/requests/memory", memory)
    });
    let stored: Vec<_> = sample_values((&pods, generate_debug_update()), 200)
        .into_iter()
        .enumerate()
        .map(|(index, (pod, update))| (cluster.create(&pod.with("/metadata/name", format!("pod-{index}"))), update))
        .collect();
    let _running_policy = cluster.serve_policies(&policies);

    for pod in sample_values(&pods, 1000) {
        let created = cluster.create_dry_run(&pod).unwrap_or_else(|error| panic!("{error:?}: {pod}")).object;
        assert!(
            created["metadata"]["labels"]["team"] == "none" || pod.to_string().contains("agent"),
            "not patched: {pod}"
        );
    }
    for (pod, update) in stored {
        cluster.patch(&pod, "?dryRun=All", build_label_patch()).unwrap();
        let container = update.build_request(&pod)["object"]["spec"]["ephemeralContainers"][0].take();
        let debugged = cluster.patch(&pod, "/ephemeralcontainers?dryRun=All", build_debug_patch(container));
        assert!(debugged.is_ok(), "{debugged:?}: {pod}");
    }
}
