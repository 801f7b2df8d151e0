use super::*;

/// A terminating pod that only the webhook `name` sees.
fn create_pod_behind_webhook(cluster: &Cluster, name: &str, is_mutating: bool, port: u16) -> Value {
    let pod =
        create_terminating(cluster, build_pod().with("/metadata/name", name).with("/metadata/labels/webhook", name));
    // A wildcard subresource also matches the main resource.
    let resource = if name == "patching" { "pods/*" } else { "pods" };
    register_selective_webhook(cluster, name, is_mutating, build_rule("", resource, "UPDATE"), port);
    pod
}

#[test]
fn reports_each_cause_without_modifying_objects() {
    let cluster = Cluster::start();
    let webhook = Webhook::start(&cluster, |name, _| match name {
        "denying" => build_deny_response(403, "no\u{1b}[2J"),
        "patching" => build_allow_response(
            &json!([{"op": "add", "path": "/spec/containers/0/imagePullPolicy", "value": "Always"}]),
        ),
        "clinging" => {
            build_allow_response(&json!([{"op": "add", "path": "/metadata/finalizers", "value": ["example.com/hold"]}]))
        }
        _ => build_allow_response(&Value::Null),
    });
    let dead_port = Webhook::start(&cluster, |_, _| build_allow_response(&Value::Null)).port;
    let widget = build_object("example.com/v1", "Widget", "abandoned");
    cluster.create_crd(&widget);
    cluster.create_node("lost", "Unknown");
    let tracked = |name: &str| {
        cluster.create(
            &build_pod()
                .with("/metadata/name", name)
                .with("/metadata/finalizers/-", "batch.kubernetes.io/job-tracking"),
        )
    };
    let objects = [
        create_pod_behind_webhook(&cluster, "denying", false, webhook.port),
        create_pod_behind_webhook(&cluster, "patching", true, webhook.port),
        create_pod_behind_webhook(&cluster, "clinging", true, webhook.port),
        create_pod_behind_webhook(&cluster, "harmless", true, webhook.port),
        create_pod_behind_webhook(&cluster, "dead", false, dead_port),
        create_terminating(&cluster, widget),
        create_stopping_pod(&cluster, "lost"),
        create_stopping_pod(&cluster, "missing"),
        cluster.patch(&tracked("finished"), "/status", json!({"status": {"phase": "Succeeded"}})).unwrap().object,
        tracked("running"),
        cluster.delete(&cluster.create_namespace("leaving", json!({})), "Background").unwrap().object,
    ];
    // It matches every pod, and is not reported, because cleanup never reaches it.
    cluster.register_webhook(&load_manifest("recommended"), webhook.port);
    let state = || objects.iter().map(|object| cluster.get(object).unwrap()).collect::<Vec<_>>();
    let before = state();
    wait_until_overdue(&before);

    let found = run_doctor(&cluster, "admin", &["--older-than", "0s", "-o", "json"]);
    let expected = [
        "abandoned finalizer example.com/hold",
        "clinging webhook-breaks clusterwide-clinging.kubewarden.admission",
        "dead webhook-unreachable clusterwide-dead.kubewarden.admission",
        "default not-collected ",
        "denying webhook-denies clusterwide-denying.kubewarden.admission",
        "finished finalizer batch.kubernetes.io/job-tracking",
        "harmless finalizer example.com/hold",
        "leaving dependents kubernetes",
        "on-lost node-lost lost",
        "on-missing node-gone missing",
        "patching webhook-breaks clusterwide-patching.kubewarden.admission",
    ];
    assert_eq!(list_causes(&found.parse_json()), expected);
    assert_eq!((found.exit_code, &found.parse_json()["problems"]), (1, &json!([])));

    let text = run_doctor(&cluster, "admin", &["--older-than", "0s", "-n", "demo"]).stdout;
    println!("{text}");
    assert!(text.contains("kubectl edit clusteradmissionpolicy/denying") && text.contains("kubectl taint node lost"));
    assert!(!text.contains("leaving") && !text.contains('\u{1b}'));
    let denied_pod = text.lines().find(|line| line.contains("Pod demo/denying")).unwrap();
    assert!(denied_pod.ends_with("finalizers: example.com/hold"), "{denied_pod}");
    assert_eq!(run_doctor(&cluster, "admin", &[]).exit_code, 0, "nothing is five minutes overdue");
    assert_eq!(state(), before);
}

#[test]
fn attributes_rejections() {
    let cluster = Cluster::start_with_flags(&[
        "--feature-gates=MutatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    ]);
    assert_reports_webhook_that_denies_kubelet_delete(&cluster);
    assert_reports_objects_in_force_deleted_namespace(&cluster);
    assert_reports_validating_admission_policy(&cluster);
    assert_reports_mutating_admission_policy(&cluster);
    assert_resolves_kubewarden_webhook_names(&cluster);
    assert_quotes_shell_metacharacters_in_object_name(&cluster);
    custom_resources::assert_distinguishes_cel_rule_from_webhook(&cluster);
    custom_resources::assert_reports_dead_conversion_webhook(&cluster);
}

fn assert_reports_webhook_that_denies_kubelet_delete(cluster: &Cluster) {
    let webhook = Webhook::start(cluster, |_, _| build_deny_response(403, "no"));
    cluster.create_node("ready", "True");
    cluster.create_node("lost", "Unknown");
    let pods = ["ready", "lost"].map(|node| cluster.get(&create_stopping_pod(cluster, node)).unwrap());
    let rule = build_rule("", "pods", "DELETE");
    let policy = build_object("policies.kubewarden.io/v1", "AdmissionPolicy", "keep").with("/spec/rules/-", rule);
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": "demo"}});
    cluster.register_webhook(&policy.with("/spec/namespaceSelector", selector), webhook.port);
    wait_until_overdue(&pods);

    let report = fetch_report(cluster, &[]);
    let denies = |pod| format!("{pod} webhook-denies namespaced-demo-keep.kubewarden.admission");
    assert_eq!(list_causes(&report), ["on-lost node-lost lost", &denies("on-lost"), &denies("on-ready")]);
    let next = report["stuck"][0]["causes"][0]["next"].as_str().unwrap();
    assert!(next.starts_with("kubectl edit admissionpolicy/keep -n demo "), "{next}");
}

fn assert_reports_objects_in_force_deleted_namespace(cluster: &Cluster) {
    let namespace = cluster.create_namespace("forced", json!({}));
    let left =
        create_terminating(cluster, build_object("v1", "ConfigMap", "left").with("/metadata/namespace", "forced"));
    let leaving = cluster.delete(&namespace, "Background").unwrap().object;
    cluster
        .send_request("PUT", "/api/v1/namespaces/forced/finalize", &leaving.with("/spec/finalizers", json!([])))
        .unwrap();
    wait_until("the namespace is gone", || cluster.patch(&left, "?dryRun=All", json!({})).is_err());

    let report = fetch_report(cluster, &["-n", "forced"]);
    assert_eq!(list_causes(&report), ["left namespace-gone forced"]);
}

fn assert_reports_validating_admission_policy(cluster: &Cluster) {
    cluster.create_namespace("frozen", json!({}));
    let held = create_terminating(cluster, build_object("v1", "Secret", "held").with("/metadata/namespace", "frozen"));
    let rule = build_rule("", "secrets", "UPDATE");
    let named = |kind| build_cluster_scoped_object("admissionregistration.k8s.io/v1", kind, "frozen");
    let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]});
    cluster.create(&named("ValidatingAdmissionPolicy").with("/spec", spec));
    cluster.create(
        &named("ValidatingAdmissionPolicyBinding")
            .with("/spec", json!({"policyName": "frozen", "validationActions": ["Deny"]})),
    );
    wait_until("the policy is in force", || cluster.patch(&held, "?dryRun=All", json!({})).is_err());

    let report = fetch_report(cluster, &["-n", "frozen"]);
    assert_eq!(list_causes(&report), ["held policy-denies frozen"]);
}

fn assert_quotes_shell_metacharacters_in_object_name(cluster: &Cluster) {
    let role = |name: &str| build_object("rbac.authorization.k8s.io/v1", "Role", name);
    let unrelated_role = cluster.create(&role("x").with_finalizer());
    cluster.create(&role("x#'; $(reboot)?").with_finalizer());
    cluster.delete(&role("x%23';%20$(reboot)%3F"), "Background").unwrap();

    let report = fetch_report(cluster, &[]);
    let arguments = shlex::split(get_next_command(&report, "x#'; $(reboot)?")).unwrap();
    assert_eq!(arguments[..3], ["kubectl", "patch", "roles.rbac.authorization.k8s.io/x#'; $(reboot)?"]);
    assert_eq!(cluster.get(&unrelated_role), Some(unrelated_role));
}

fn assert_reports_mutating_admission_policy(cluster: &Cluster) {
    cluster.create_namespace("mutated", json!({}));
    let expressions = [
        ("failing", "[JSONPatch{op: 'add', path: '/metadata/labels/x', value: object.metadata.labels.missing}]"),
        ("patching", "[JSONPatch{op: 'add', path: '/spec/containers/0/imagePullPolicy', value: 'Never'}]"),
    ];
    for (name, expression) in expressions {
        let pod =
            build_pod().with("/metadata", json!({"name": name, "namespace": "mutated", "labels": {"policy": name}}));
        let pod = create_terminating(cluster, pod);
        let build_named = |kind| build_cluster_scoped_object("admissionregistration.k8s.io/v1beta1", kind, name);
        let spec = json!({
            "matchConstraints": {"resourceRules": [build_rule("", "pods", "UPDATE")]}, "reinvocationPolicy": "Never",
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}],
        });
        cluster.create(&build_named("MutatingAdmissionPolicy").with("/spec", spec));
        let binding = build_named("MutatingAdmissionPolicyBinding").with("/spec/policyName", name);
        cluster.create(&binding.with("/spec/matchResources/objectSelector/matchLabels/policy", name));
        wait_until("the policy is active", || {
            cluster.patch(&pod, "?dryRun=All", json!({})).is_err_and(|error| error.code != 503)
        });
    }

    let report = fetch_report(cluster, &["-n", "mutated"]);
    assert_eq!(
        list_causes(&report),
        ["failing policy-denies failing", "patching policy-breaks patching"],
        "{report:#}"
    );
    for (name, _) in expressions {
        assert_eq!(get_next_command(&report, name), format!("kubectl edit mutatingadmissionpolicy/{name}"));
    }
}

fn assert_resolves_kubewarden_webhook_names(cluster: &Cluster) {
    let webhook = Webhook::start(cluster, |_, _| build_deny_response(403, "no"));
    cluster.create_namespace("named", json!({}));
    let cases = [
        ("kw.cap.group-a", "clusteradmissionpolicy/group-a"),
        ("kw.capg.b", "clusteradmissionpolicygroup/b"),
        ("kw.ap.named.c.d", "admissionpolicy/c.d -n named"),
        ("kw.apg.named.e", "admissionpolicygroup/e -n named"),
        ("clusterwide-group-f", "clusteradmissionpolicygroup/f"),
    ];
    for (id, _) in cases {
        let metadata = json!({"name": id, "namespace": "named", "labels": {"webhook": id}});
        let object = create_terminating(cluster, build_object("v1", "ConfigMap", id).with("/metadata", metadata));
        let configuration =
            register_selective_webhook(cluster, id, false, build_rule("", "configmaps", "UPDATE"), webhook.port);
        let name = format!("{id}.kubewarden.admission");
        cluster.replace(&configuration.with("/webhooks/0/name", &*name)).unwrap();
        wait_until("the webhook is renamed", || {
            cluster
                .patch(&object, "?dryRun=All", json!({}))
                .is_err_and(|error| error.message.contains(&format!("{name:?}")))
        });
    }

    let report = fetch_report(cluster, &["-n", "named"]);
    for (id, policy) in cases {
        assert_eq!(get_next_command(&report, id), format!("kubectl edit {policy}"));
    }
}
