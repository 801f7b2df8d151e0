use lifecycle_guard_host::read_yaml;

use super::*;

const PRIVILEGED: &str = "podSecurity/privileged spec.containers[0].securityContext.privileged";

/// Creates the rendered RBAC objects, and serves the rendered policies.
fn install_chart(cluster: &Cluster, values: &Value) -> RunningPolicy {
    let (policies, rbac) = render_chart(values);
    rbac.iter().for_each(|object| drop(cluster.create(object)));
    cluster.serve_policies_unmodified(&policies, None)
}

fn build_named_workload(kind: &str, pod: &Value) -> Value {
    let name = kind.to_lowercase();
    build_workload(kind, &pod.with("/metadata/name", &*name)).with("/metadata/name", name)
}

#[test]
fn admits_one_service_through_delegated_config_map() {
    let cluster = Cluster::start();
    cluster.create_namespace("exemptions", json!({}));
    let entry = json!({"name": "no-node-port", "kinds": ["Service"], "path": "spec.type", "noneOf": ["NodePort"]});
    let settings =
        json!({"existingWorkloads": false, "fields": [entry], "exemptionsFrom": {"namespace": "exemptions"}});
    let _policy = install_chart(&cluster, &build_values(settings));
    let [ledger, other] = ["ledger", "other"].map(|name| {
        build_object("v1", "Service", name).with("/spec", json!({"type": "NodePort", "ports": [{"port": 80}]}))
    });
    let config_map =
        build_object("v1", "ConfigMap", "demo").with("/data/services", "- {kinds: [Service], names: [ledger]}");
    cluster.create(&config_map);
    assert_api_denied(cluster.create_dry_run(&ledger), "fields/no-node-port spec.type");

    let config_map = cluster.create(&config_map.with("/metadata/namespace", "exemptions"));
    wait_until("the Service is admitted", || cluster.create_dry_run(&ledger).is_ok());
    assert_api_denied(cluster.create_dry_run(&other), "fields/no-node-port spec.type");
    cluster.delete(&config_map, "Background").unwrap();
    wait_until("the Service is denied again", || cluster.create_dry_run(&ledger).is_err());
}

#[test]
fn warns_then_enforces_and_passes_scale_down_during_outage() {
    let cluster = Cluster::start().with_controllers();
    assert_lists_every_built_in_kind(&cluster);
    let widget = build_object("example.com/v1", "Widget", "widget").with("/spec/team", "payments");
    cluster.create_crd(&widget);
    cluster.create(&build_object("v1", "ConfigMap", "teams").with("/data/payments", ""));
    cluster.create_namespace("open", json!({"tier": "open"}));
    let deployment =
        cluster.create(&build_named_workload("Deployment", &build_privileged_pod()).with("/spec/replicas", 1));
    let list_pods = || {
        let mut pods = cluster.list(&build_pod(), "").unwrap();
        pods.retain(|pod| pod["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet");
        pods
    };
    wait_until("the Deployment has its pod", || list_pods().len() == 1);
    let others =
        ["StatefulSet", "Job", "CronJob"].map(|kind| cluster.create(&build_named_workload(kind, &build_pod())));

    let trial = install_chart(&cluster, &build_full_values().with("/stage", "warn"));
    let warned = cluster.create_dry_run(&build_privileged_pod()).unwrap();
    assert!(warned.warnings.concat().contains("podSecurity/privileged"), "{:?}", warned.warnings);
    assert_eq!(warned.object["spec"]["securityContext"], json!({}));
    drop(trial);
    cluster.create_dry_run(&build_privileged_pod()).expect("an outage in the warn stage blocks nothing");

    let enforcement = install_chart(&cluster, &build_full_values());
    assert_api_denied(cluster.create_dry_run(&build_privileged_pod()), PRIVILEGED);
    cluster.create_dry_run(&build_privileged_pod().with("/metadata/namespace", "open")).unwrap();
    cluster.create_dry_run(&widget).unwrap();
    assert_api_denied(cluster.create_dry_run(&widget.with("/spec/team", "unknown")), "fields/team spec.team");
    assert_api_denied(
        cluster.patch(&others[0], "/scale", json!({"spec": {"replicas": 0}})),
        "fields/replicas spec.replicas",
    );
    cluster.patch(&deployment, "/scale", json!({"spec": {"replicas": 3}})).unwrap();
    wait_until("the existing violator has its new pods", || list_pods().len() == 3);
    assert!(list_pods().iter().all(|pod| pod["spec"]["securityContext"] == json!({})), "skipDefaults is set");

    drop(enforcement);
    assert_passes_only_reductions(&cluster, &deployment, &others);
    cluster.patch(&deployment, "/scale", json!({"spec": {"replicas": 0}})).unwrap();
    wait_until("the controllers have scaled down", || list_pods().is_empty());
    cluster.create(&build_cluster_scoped_object("v1", "Namespace", "new"));
    let service_account = build_object("v1", "ServiceAccount", "default").with("/metadata/namespace", "new");
    wait_until("the new namespace has its ServiceAccount", || cluster.get(&service_account).is_some());
    cluster.delete(&cluster.create_node("node", "True"), "Background").unwrap();
}

/// Runs while the webhook is down, so a request that reaches it fails. `deployment` has 3 replicas.
fn assert_passes_only_reductions(cluster: &Cluster, deployment: &Value, [stateful_set, job, cron_job]: &[Value; 3]) {
    let replica_set = &cluster.list(&build_workload("ReplicaSet", &build_pod()), "").unwrap()[0];
    let scale = |count: u32| json!({"spec": {"replicas": count}});
    let suspend = |is_suspended: bool| json!({"spec": {"suspend": is_suspended}});
    cluster.patch(cron_job, "", suspend(true)).unwrap();
    let cases = [
        (deployment, "", scale(0), true),
        (deployment, "", scale(2).with_annotation("kubectl.kubernetes.io/last-applied-configuration", "{}"), true),
        (replica_set, "/scale", scale(0), true),
        (job, "", suspend(true), true),
        (deployment, "", scale(4), false),
        (deployment, "", scale(2).with_test_label(), false),
        (deployment, "", scale(2).with_annotation("example.com/note", "x"), false),
        (deployment, "", scale(2).with_finalizer(), false),
        (deployment, "", scale(2).with("/spec/template/spec/hostPID", true), false),
        (replica_set, "/scale", scale(4), false),
        (replica_set, "", json!({"metadata": {"annotations": null}, "spec": {"replicas": 0}}), false),
        (cron_job, "", suspend(false), false),
        (cron_job, "", json!({}).with("/spec/jobTemplate/spec/template/spec/hostPID", true), false),
        // A `fields` entry reads its replicas.
        (stateful_set, "", scale(0), false),
        (stateful_set, "/scale", scale(0), false),
    ];
    for (object, subresource, patch, is_accepted) in cases {
        let error = cluster.patch(object, &format!("{subresource}?dryRun=All"), patch.clone()).err();
        let is_call_failure = error.as_ref().map(|error| error.message.contains("failed calling webhook"));
        assert_eq!(
            is_call_failure,
            (!is_accepted).then_some(true),
            "{}{subresource} {patch}: {error:?}",
            object["kind"]
        );
    }
}

/// Compares files/kinds.yaml with the API server's discovery.
fn assert_lists_every_built_in_kind(cluster: &Cluster) {
    let get_list = |path: &str, key: &str| {
        cluster.send_request("GET", path, &Value::Null).unwrap().object[key].as_array().unwrap().clone()
    };
    let mut paths = vec![("/api/v1".to_owned(), String::new(), json!("v1"))];
    for group in get_list("/apis", "groups") {
        let (name, preferred) = (group["name"].as_str().unwrap(), &group["preferredVersion"]);
        let path = format!("/apis/{}", preferred["groupVersion"].as_str().unwrap());
        paths.push((path, format!(".{name}"), preferred["version"].clone()));
    }
    let mut served = json!({});
    for (path, suffix, version) in paths {
        for resource in get_list(&path, "resources") {
            if resource["verbs"].as_array().unwrap().contains(&json!("delete")) && resource["singularName"] != "" {
                served[format!("{}{suffix}", resource["kind"].as_str().unwrap())] =
                    json!({"resource": resource["name"], "version": version});
            }
        }
    }
    let mut listed = read_yaml(resolve_project_path("charts/lifecycle-guard/files/kinds.yaml")).unwrap();
    // A kind without a version is newer than this API server.
    listed.as_object_mut().unwrap().retain(|_, entry| entry["version"].is_string());
    assert_eq!(listed, served);
}
