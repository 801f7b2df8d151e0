use super::*;

#[test]
fn follows_deletions_to_their_root_cause() {
    let cluster = Cluster::start().with_controllers();
    cluster.create_node("lost", "Unknown");
    assert_names_users_of_protected_volumes(&cluster);
    assert_names_users_of_classes_and_device_claims(&cluster);
    assert_follows_foreground_deletion(&cluster);
    assert_follows_namespace_deletion(&cluster);
    assert_reports_live_dependents(&cluster);
    assert_follows_crd_deletion(&cluster);
    assert_reports_ownership_cycle(&cluster);
}

fn list_blocker_names(report: &Value, name: &str) -> Vec<Value> {
    find_stuck(report, name)["blockedBy"].as_array().unwrap().iter().map(|blocker| blocker["name"].clone()).collect()
}

fn assert_names_users_of_protected_volumes(cluster: &Cluster) {
    let storage = json!({"storage": "1Gi"});
    let spec = json!({"accessModes": ["ReadWriteOnce"], "capacity": storage, "hostPath": {"path": "/data"}});
    let volume = build_cluster_scoped_object("v1", "PersistentVolume", "volume").with("/spec", spec);
    let volume = cluster.create(&volume.with_finalizer());
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": storage}, "volumeName": "volume"});
    let claim =
        cluster.create(&build_object("v1", "PersistentVolumeClaim", "claim").with("/spec", spec).with_finalizer());
    let source = json!({"name": "data", "persistentVolumeClaim": {"claimName": "claim"}});
    cluster.create(
        &build_pod().with("/metadata/name", "database").with("/spec/nodeName", "lost").with("/spec/volumes/-", source),
    );
    wait_until("the volume is bound", || cluster.get(&volume).unwrap()["status"]["phase"] == "Bound");
    cluster.delete(&volume, "Background").unwrap();
    assert_eq!(list_causes(&fetch_report(cluster, &[])), ["volume in-use PersistentVolumeClaim demo/claim"]);

    cluster.delete(&claim, "Background").unwrap();
    let snapshot = build_object("v1", "ConfigMap", "snapshot");
    create_terminating(cluster, snapshot.with("/metadata/finalizers/-", "example.com/source-protection"));
    let report = fetch_report(cluster, &[]);
    let expected = [
        "claim in-use Pod demo/database",
        "snapshot finalizer example.com/hold",
        "snapshot finalizer example.com/source-protection",
        "volume in-use PersistentVolumeClaim demo/claim",
    ];
    assert_eq!(list_causes(&report), expected);
    assert_eq!(list_blocker_names(&report, "volume"), ["claim"]);
    assert_eq!(get_next_command(&report, "claim"), "kubectl describe pods/database -n demo");
    assert!(!report.to_string().contains("kubectl patch"), "{report:#}");
}

fn assert_names_users_of_classes_and_device_claims(cluster: &Cluster) {
    let class = build_cluster_scoped_object("storage.k8s.io/v1", "VolumeAttributesClass", "fast");
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claim = build_object("v1", "PersistentVolumeClaim", "tuned").with("/spec", spec);
    cluster.create(&claim.with("/spec/volumeAttributesClassName", "fast"));
    create_terminating(cluster, class.with("/driverName", "example.com").with("/parameters/iops", "1"));

    let pod = cluster.create(&build_pod().with("/metadata/name", "trainer"));
    let device = cluster
        .create(&build_object("resource.k8s.io/v1", "ResourceClaim", "gpu").with("/spec", json!({})).with_finalizer());
    let consumer = json!({"resource": "pods", "name": "trainer", "uid": pod["metadata"]["uid"]});
    cluster.patch(&device, "/status", json!({"status": {"allocation": {}, "reservedFor": [consumer]}})).unwrap();
    cluster.delete(&device, "Background").unwrap();

    let mut causes = list_causes(&fetch_report(cluster, &[]));
    causes.retain(|cause| cause.starts_with("fast ") || cause.starts_with("gpu "));
    assert_eq!(causes, ["fast in-use PersistentVolumeClaim demo/tuned", "gpu in-use Pod demo/trainer"]);
}

fn assert_follows_foreground_deletion(cluster: &Cluster) {
    cluster.create_namespace("foreground", json!({}));
    let pod = build_pod().with("/metadata/namespace", "foreground");
    let deployment =
        build_workload("Deployment", &pod).with("/metadata/namespace", "foreground").with("/spec/replicas", 2);
    let deployment = cluster.create(&deployment.with("/spec/template/metadata/finalizers/-", "example.com/hold"));
    wait_until("both pods exist", || cluster.list(&pod, "").unwrap().len() == 2);
    cluster.delete(&deployment, "Foreground").unwrap();
    wait_until("only the custom finalizer remains on the pods", || {
        cluster.list(&pod, "").unwrap().iter().all(|pod| {
            pod["metadata"]["deletionTimestamp"].is_string()
                && pod["metadata"]["finalizers"] == json!(["example.com/hold"])
        })
    });

    let text = run_doctor(cluster, "admin", &["--older-than", "0s", "-n", "foreground"]).stdout;
    println!("{text}");
    let lines = text.lines().take_while(|line| !line.is_empty());
    let outline: Vec<_> = lines.map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect();
    let expected = "finalizer example.com/hold, cause the, object Pod, next kubectl, object Pod, next kubectl, \
        blocks ReplicaSet, blocks Deployment";
    assert_eq!(outline.join(", "), expected);
    assert_eq!(text.matches("Deployment").count(), 1);
}

fn assert_follows_namespace_deletion(cluster: &Cluster) {
    let namespace = cluster.create_namespace("leaving", json!({}));
    let pod = build_pod().with("/metadata/namespace", "leaving").with("/spec/nodeName", "lost");
    let pods = [("overdue", 1), ("stopping", 3600)].map(|(name, seconds)| {
        cluster.create(&(&pod).with("/metadata/name", name).with("/spec/terminationGracePeriodSeconds", seconds))
    });
    cluster.create(&build_object("v1", "ConfigMap", "deleted-after-pods").with("/metadata/namespace", "leaving"));
    cluster.delete(&namespace, "Background").unwrap();
    wait_until("the pods are terminating", || {
        pods.iter().all(|pod| cluster.get(pod).unwrap()["metadata"]["deletionTimestamp"].is_string())
    });
    wait_until_overdue(&[cluster.get(&pods[0]).unwrap()]);

    let report = fetch_report(cluster, &["-n", "leaving"]);
    assert_eq!(
        list_causes(&report),
        ["leaving dependents kubernetes", "overdue node-lost lost", "stopping grace-period "]
    );
    assert_eq!(list_blocker_names(&report, "leaving"), ["overdue", "stopping"]);
    assert_eq!(find_stuck(&report, "leaving")["finalizers"], json!(["kubernetes"]));
}

/// A webhook rejects the garbage collector's request, so the dependent never gets a deletionTimestamp.
fn assert_reports_live_dependents(cluster: &Cluster) {
    cluster.create_namespace("owners", json!({}));
    let webhook = Webhook::start(cluster, |_, _| build_deny_response(403, "no"));
    let build_map = |name: &str| build_object("v1", "ConfigMap", name).with("/metadata/namespace", "owners");
    for (name, operation, propagation) in [("deleted", "DELETE", "Foreground"), ("orphaned", "UPDATE", "Orphan")] {
        let owner = cluster.create(&build_map(&format!("{name}-owner")));
        let reference = build_owner_reference(&owner);
        cluster.create(
            &build_map(name).with("/metadata/labels/webhook", name).with("/metadata/ownerReferences/-", reference),
        );
        register_selective_webhook(cluster, name, false, build_rule("", "configmaps", operation), webhook.port);
        cluster.delete(&owner, propagation).unwrap();
    }

    let report = fetch_report(cluster, &["-n", "owners"]);
    let expected = [
        "deleted webhook-denies clusterwide-deleted.kubewarden.admission",
        "deleted-owner dependents foregroundDeletion",
        "orphaned webhook-denies clusterwide-orphaned.kubewarden.admission",
        "orphaned-owner dependents orphan",
    ];
    assert_eq!(list_causes(&report), expected);
    assert_eq!(find_stuck(&report, "deleted")["state"], "live");
}

fn build_owner_reference(owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    json!({"apiVersion": "v1", "kind": owner["kind"], "name": name, "uid": uid, "blockOwnerDeletion": true})
}

fn assert_follows_crd_deletion(cluster: &Cluster) {
    let widget = build_object("example.com/v1", "Widget", "widget");
    cluster.create_crd(&widget);
    create_terminating(cluster, widget);
    let crd = build_cluster_scoped_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com");
    cluster.delete(&crd, "Background").unwrap();
    assert_eq!(list_blocker_names(&fetch_report(cluster, &[]), "widgets.example.com"), ["widget"]);
}

fn assert_reports_ownership_cycle(cluster: &Cluster) {
    cluster.create_namespace("cycle", json!({}));
    let secrets = ["first", "second"].map(|name| {
        let secret = build_object("v1", "Secret", name).with("/metadata/namespace", "cycle");
        cluster.create(&secret.with("/metadata/finalizers/-", "foregroundDeletion"))
    });
    for (secret, owner) in secrets.iter().zip(secrets.iter().rev()) {
        cluster.patch(secret, "", json!({"metadata": {"ownerReferences": [build_owner_reference(owner)]}})).unwrap();
    }
    // Rejects the patch with which the garbage collector would break the cycle, and no other request.
    let webhook = Webhook::start(cluster, |_, request| match request["dryRun"].as_bool() {
        Some(true) => build_allow_response(&Value::Null),
        _ => build_deny_response(403, "no"),
    });
    let policy = build_cluster_scoped_object("policies.kubewarden.io/v1", "ClusterAdmissionPolicy", "cycle");
    cluster.register_webhook(&policy.with("/spec/rules/-", build_rule("", "secrets", "UPDATE")), webhook.port);
    secrets.iter().for_each(|secret| drop(cluster.delete(secret, "Foreground").unwrap()));

    let text = run_doctor(cluster, "admin", &["--older-than", "0s", "-n", "cycle"]).stdout;
    assert!(text.starts_with("dependents foregroundDeletion"), "{text}");
    assert!(text.contains("waits for Secret cycle/first") && text.contains("waits for Secret cycle/second"), "{text}");
}
