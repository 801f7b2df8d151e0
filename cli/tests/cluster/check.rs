use std::process::Command;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use lifecycle_guard_e2e::cluster::*;
use lifecycle_guard_e2e::fixtures::objects::*;
use lifecycle_guard_e2e::fixtures::requests::build_update_request;
use lifecycle_guard_e2e::strategies::{generate_pod, sample_values};
use lifecycle_guard_host::resolve_project_path;
use serde_json::{Value, json};

use crate::common::{CommandOutput, format_list, run_check, run_cli};

#[test]
fn matches_module_decisions_behind_api_server() {
    let cluster = Cluster::start();
    let on_defaults = [
        json!({"name": "requests", "kinds": ["Pod"], "path": "spec.containers[*].resources.requests.cpu", "noneOf": ["2"]}),
        json!({"name": "account", "kinds": ["Pod"], "path": "spec.serviceAccountName", "required": true}),
        json!({"name": "cluster-ip", "kinds": ["Service"], "path": "spec.type", "oneOf": ["ClusterIP"], "required": true}),
    ];
    let enforcing =
        on_defaults.into_iter().fold(build_all_rules_settings(), |settings, rule| settings.with("/fields/-", rule));
    let validating = json!({"mode": "validate", "alwaysPullImages": true});

    for (namespace, settings) in [("enforcing", enforcing), ("validating", validating)] {
        cluster.create_namespace(namespace, json!({}));
        let policy = load_manifest("recommended").with("/metadata/name", namespace).with("/spec/settings", settings);
        let custom_rule = json!({"apiGroups": ["cluster.k8s.io", "topology.tanzu.vmware.com"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE"]});
        let policy = policy
            .with("/spec/rules/0/resources/-", "serviceaccounts")
            .with("/spec/rules/0/resources/-", "services")
            .with("/spec/rules/-", custom_rule);
        let policy = policy.with("/spec/rules/0/resources/-", "serviceaccounts");
        let requirement = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": [namespace]});
        let policy = policy.with("/spec/namespaceSelector/matchExpressions/-", requirement);
        let _running_policy = cluster.serve_policies(std::slice::from_ref(&policy));

        let as_written = |pod: Value| pod.without("/spec/containers/0/imagePullPolicy");
        let pods = sample_values(generate_pod(), 200)
            .into_iter()
            .map(as_written)
            .chain([build_pod().with("/spec/containers/0/resources/limits/cpu", "2")]);
        let others = [
            build_object("v1", "Service", "s").with("/spec/ports/-/port", 80),
            build_object("v1", "ServiceAccount", "a"),
        ];
        let manifests = pods.flat_map(|pod| [build_workload("Deployment", &pod), pod]).chain(others);
        let manifests: Vec<_> = manifests.map(|manifest| manifest.with("/metadata/namespace", namespace)).collect();
        let report = run_check(&policy, &["-o", "json"], format_list(&manifests)).parse_json();
        assert!(report["summary"]["total"]["denied"].as_u64() < Some(manifests.len() as u64 - 5));

        for (index, manifest) in manifests.iter().enumerate() {
            let result = &report["objects"][index];
            let list_entries = |key: &str| {
                // No controller runs, so the API server receives only the manifest itself.
                let entries = result[key].as_array().unwrap().iter().filter(|entry| entry["createdKind"].is_null());
                entries.map(|entry| ["rule", "path"].map(|key| entry[key].as_str().unwrap()))
            };
            match cluster.create_dry_run(manifest) {
                Ok(created) => {
                    let mut violations = result["findings"].as_array().unwrap().iter();
                    assert!(
                        violations.all(|entry| entry["standing"] != "denied" || entry["createdKind"] == "Pod"),
                        "{result}"
                    );
                    let has_tolerations_set = created.object["spec"]["tolerations"][0]["tolerationSeconds"] == 60;
                    assert_eq!(
                        list_entries("defaulted").any(|[_, path]| path == "spec.tolerations[0].tolerationSeconds"),
                        has_tolerations_set
                    );
                    for [_, path] in list_entries("defaulted") {
                        let pointer = format!("/{}", path.replace(['.', '['], "/").replace(']', ""));
                        assert!(created.object.pointer(&pointer).is_some(), "{path}");
                    }
                }
                Err(error) => {
                    assert_eq!(
                        list_entries("findings").count(),
                        error.message.matches("\n- ").count().max(1),
                        "{error:?} {result}"
                    );
                    assert!(
                        list_entries("findings").all(|parts| error.message.contains(&parts.join(": "))),
                        "{error:?} {result}"
                    );
                }
            }
        }
    }
}

/// Each scalar in `value`, with its path in the syntax of `fields`.
fn collect_scalars(value: &Value, path: &str, scalars: &mut Vec<(String, String)>) {
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| collect_scalars(member, &format!("{path}[{key:?}]"), scalars))
        }
        Value::Array(items) => items.iter().for_each(|item| collect_scalars(item, &format!("{path}[*]"), scalars)),
        scalar => scalars.push((path.to_owned(), scalar.as_str().map_or(scalar.to_string(), str::to_owned))),
    }
}

#[test]
fn normalizes_objects_like_api_server() {
    let cluster = Cluster::start();
    let quantities = [
        "0.5", ".5Gi", "1.5Gi", "1024Mi", "1000m", "1e3", "15e2", "1000", "1500k", "0.1Ki", "1000Ki", "2.", "0.0",
        "1.500", "+1", "0.500", "1.25",
    ];
    let probe = json!({"httpGet": {"port": 80}});
    let pods = quantities.map(|quantity| {
        let container = json!({
            "name": "app", "image": "nginx", "imagePullPolicy": "", "resources": {"limits": {"memory": quantity}},
            "ports": [{"containerPort": 80, "hostPort": 0}], "livenessProbe": probe,
        });
        build_pod().with(
            "/spec",
            json!({"containers": [container], "hostNetwork": true, "automountServiceAccountToken": false}),
        )
    });
    for pod in pods {
        let mut scalars = Vec::new();
        collect_scalars(
            &cluster.create_dry_run(&pod).unwrap().object["spec"]["containers"],
            "spec.containers",
            &mut scalars,
        );
        let entries = scalars.iter().enumerate().map(|(index, (path, value))| {
            json!({"name": format!("field-{index}"), "kinds": ["Pod"], "path": path, "required": true, "oneOf": [value]})
        });
        let settings = json!({"podSecurity": {"level": "privileged"}, "fields": Vec::from_iter(entries)});
        let output = run_check(&settings, &[], pod.to_string());
        assert!(scalars.len() > 15 && output.exit_code == 0, "{}{}", output.stdout, output.stderr);
    }
}

fn run_cluster_check(cluster: &Cluster, user: &str, flags: &[&str]) -> CommandOutput {
    let kubeconfig = cluster.write_kubeconfig(user);
    run_cli(&[&["check", "--cluster", "--kubeconfig", kubeconfig.to_str().unwrap()], flags].concat(), "")
}

/// Stores `policy` without registering a webhook for it.
fn install_policy(cluster: &Cluster, policy: &Value) {
    let name = "clusteradmissionpolicies";
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({
        "group": "policies.kubewarden.io", "scope": "Cluster", "names": {"kind": "ClusterAdmissionPolicy", "plural": name},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    let definition = build_cluster_scoped_object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &format!("{name}.policies.kubewarden.io"),
    );
    cluster.create(&definition.with("/spec", spec));
    wait_until("the policy is stored", || cluster.try_create(policy).is_ok());
}

#[test]
fn scans_cluster_with_installed_policy() {
    let cluster = Cluster::start();
    let without_policy = run_cluster_check(&cluster, "admin", &[]);
    assert!(
        without_policy.exit_code == 2 && without_policy.stderr.contains("give --settings"),
        "{}",
        without_policy.stderr
    );

    let exists_in = json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "demo", "name": "teams"});
    let entry = json!({"name": "team", "kinds": ["Pod"], "path": "metadata.labels.team", "existsIn": exists_in});
    cluster.create(&build_pod().with("/metadata/name", "pod-exempt").with("/spec/hostPID", true));
    let tomorrow = (Timestamp::now() + SignedDuration::from_hours(24)).strftime("%F").to_string();
    let exemptions = json!([
        {"namespaces": ["demo"], "rules": ["podSecurity/hostPorts"]},
        {"namespaces": ["de*"], "rules": ["podSecurity/hostNamespaces"]},
        {"users": ["admin"]},
        {"name": "old", "namespaces": ["demo"], "expires": "2020-01-01"},
        {"name": "soon", "groups": ["team"], "expires": tomorrow},
    ]);
    let policy = load_manifest("recommended")
        .with("/spec/settings", json!({"fields": [entry], "exemptions": exemptions}))
        .with("/spec/contextAwareResources/-", json!({"apiVersion": "v1", "kind": "ConfigMap"}))
        .with("/spec/namespaceSelector/matchExpressions/-", json!({"key": "unguarded", "operator": "DoesNotExist"}));
    install_policy(&cluster, &policy);
    cluster.create(&build_object("v1", "ConfigMap", "teams").with("/data/known", ""));
    cluster.create_namespace("unguarded", json!({"unguarded": "true"}));
    cluster.create(&build_privileged_pod().with("/metadata/namespace", "unguarded"));
    cluster.create(&build_workload("DaemonSet", &build_privileged_pod()));
    // More than one page, with the violation on the last.
    for index in 0..=500 {
        let team = if index == 500 { "unknown" } else { "known" };
        cluster
            .create(&build_pod().with("/metadata/name", format!("pod-{index:03}")).with("/metadata/labels/team", team));
    }

    let expected = json!([{"namespace": "demo", "kind": "DaemonSet", "name": "web"}, {"namespace": "demo", "kind": "Pod", "name": "pod-500"}]);
    for flags in [&["-ojson"][..], &["-ojson", "-n", "demo"]] {
        let output = run_cluster_check(&cluster, "admin", flags);
        let summary = &output.parse_json()["summary"];
        assert_eq!((output.exit_code, &summary["atRisk"]), (1, &expected), "{}", output.stderr);
        assert_eq!(summary["compliant"].as_array().unwrap().len(), 501);
        let report = output.parse_json();
        let stale =
            report["staleExemptions"].as_array().unwrap().iter().map(|entry| json!([entry["name"], entry["state"]]));
        let expected = [json!(["exemptions[0]", "unused"]), json!(["old", "expired"]), json!(["soon", "expiring"])];
        assert_eq!(Vec::from_iter(stale), expected[usize::from(flags.contains(&"-n"))..]);
    }
    assert_eq!(run_cluster_check(&cluster, "admin", &["-n", "unguarded"]).exit_code, 0);
    assert!(
        run_cluster_check(&cluster, "admin", &["-n", "missing"]).stderr.contains("namespace missing does not exist")
    );
    let forbidden = run_cluster_check(&cluster, "nobody", &["-s", "deploy/recommended.yaml"]);
    assert!(
        forbidden.exit_code == 2 && forbidden.stderr.contains("cannot list Pod: pods is forbidden"),
        "{}",
        forbidden.stderr
    );
}

#[test]
fn reviews_access_of_current_user() {
    let cluster = Cluster::start();
    let old = build_workload("DaemonSet", &build_privileged_pod());
    let upgraded = (&old).with("/spec/template/spec/containers/0/image", "app:2");
    let review = json!({"kind": "AdmissionReview", "request": build_update_request(&old, &upgraded)});
    let admin_review = (&review).with("/request/userInfo/groups/-", "system:masters");
    let directory = tempfile::tempdir().unwrap();
    let write_file = |name: &str, value: &Value| {
        let path = directory.path().join(name);
        std::fs::write(&path, value.to_string()).unwrap();
        path.to_str().unwrap().to_owned()
    };
    let settings_path = write_file("settings.json", &json!({"existingWorkloads": {}}));
    let baseline_path = write_file("old.json", &old);
    // The owner lookups of `nobody` must succeed, so that only the access review differs.
    let rule = json!({"apiGroups": ["apps"], "resources": ["*"], "verbs": ["get"]});
    let rbac_version = "rbac.authorization.k8s.io/v1";
    cluster.create(&build_cluster_scoped_object(rbac_version, "ClusterRole", "reader").with("/rules/-", rule));
    cluster.create(
        &build_cluster_scoped_object(rbac_version, "ClusterRoleBinding", "reader")
            .with("/roleRef", json!({"kind": "ClusterRole", "name": "reader"}))
            .with("/subjects/-", json!({"kind": "User", "name": "nobody"})),
    );
    for (user, input, flags, expected_exit_code) in [
        ("admin", &upgraded, &[][..], 0),
        ("admin", &review, &[], 1),
        ("admin", &admin_review, &[], 0),
        ("nobody", &upgraded, &[], 1),
        ("nobody", &upgraded, &["--as-maintainer"], 0),
    ] {
        let input_path = write_file("input.json", input);
        let arguments = [&[&*input_path, "-s", &settings_path, "--baseline", &baseline_path], flags].concat();
        let output = run_cluster_check(&cluster, user, &arguments);
        assert_eq!(output.exit_code, expected_exit_code, "{user} {input}: {}{}", output.stdout, output.stderr);
    }
}

#[test]
fn sets_skip_defaults_once_with_documented_command() {
    let cluster = Cluster::start();
    let policy = load_manifest("recommended").with("/spec/settings/existingWorkloads", json!({}));
    install_policy(&cluster, &policy);
    let guide = std::fs::read_to_string(resolve_project_path("docs/rollout.md")).unwrap();
    let command = guide.split_once("## 2. Apply\n\n```sh\n").unwrap().1.split_once("```").unwrap().0;
    let run_apply_command = || {
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).current_dir(resolve_project_path("")).env("HOME", cluster.get_directory());
        let output = shell.env("KUBECONFIG", cluster.write_kubeconfig("admin")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        cluster.get(&policy).unwrap()["spec"]["settings"]["existingWorkloads"]["skipDefaults"].take()
    };
    assert_eq!(run_apply_command(), false, "an installation without skipDefaults keeps its defaults");

    cluster.delete(&policy, "Background").unwrap();
    let start = Timestamp::now().as_second();
    let cutoff: Timestamp = run_apply_command().as_str().unwrap().parse().unwrap();
    assert!((start..=Timestamp::now().as_second()).contains(&cutoff.as_second()), "{cutoff}");

    let earlier = "2020-01-01T00:00:00Z";
    cluster.patch(&policy, "", json!({}).with("/spec/settings/existingWorkloads/skipDefaults", earlier)).unwrap();
    assert_eq!(run_apply_command(), earlier);
}
