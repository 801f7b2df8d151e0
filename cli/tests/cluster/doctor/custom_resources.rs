//! Cases for `causes::attributes_rejections`.

use super::*;

fn build_custom_object(kind: &str, namespace: &str, name: &str) -> Value {
    build_object("example.com/v1", kind, name).with("/metadata/namespace", namespace)
}

fn update_crd(cluster: &Cluster, name: &str, patch: Value) {
    let crd = build_cluster_scoped_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name);
    cluster.patch(&crd, "", patch).unwrap();
}

fn build_version(name: &str, is_storage: bool, schema: &Value) -> Value {
    json!({"name": name, "served": true, "storage": is_storage, "schema": {"openAPIV3Schema": schema}})
}

pub fn assert_distinguishes_cel_rule_from_webhook(cluster: &Cluster) {
    cluster.create_namespace("rules", json!({}));
    cluster.create_crd(&build_custom_object("Widget", "rules", ""));
    let webhook = Webhook::start(cluster, |name, _| match name {
        "resizing" => build_allow_response(&json!([{"op": "add", "path": "/spec/size", "value": 2}])),
        _ => build_allow_response(&Value::Null),
    });
    let cases =
        [("alone", json!({"revision": 1})), ("bystander", json!({"revision": 1})), ("resizing", json!({"size": 1}))];
    let widgets = cases.map(|(name, spec)| {
        let widget = build_custom_object("Widget", "rules", name).with("/metadata/labels/webhook", name);
        create_terminating(cluster, widget.with("/spec", spec))
    });
    for name in ["bystander", "resizing"] {
        register_selective_webhook(cluster, name, true, build_rule("example.com", "widgets", "UPDATE"), webhook.port);
    }
    let build_field =
        |rule, message| json!({"type": "integer", "x-kubernetes-validations": [{"rule": rule, "message": message}]});
    let fields = json!({
        "revision": build_field("self > oldSelf", "must increase"),
        "size": build_field("self == oldSelf", "is immutable"),
    });
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    update_crd(cluster, "widgets.example.com", json!({"spec": {"versions": [build_version("v1", true, &schema)]}}));
    wait_until("the rules are active", || cluster.patch(&widgets[0], "?dryRun=All", json!({})).is_err());

    let report = fetch_report(cluster, &["-n", "rules"]);
    let expected = [
        "alone crd-validation widgets.example.com",
        "bystander crd-validation widgets.example.com",
        "resizing webhook-breaks clusterwide-resizing.kubewarden.admission",
    ];
    assert_eq!(list_causes(&report), expected, "{report:#}");
    assert_eq!(get_next_command(&report, "alone"), "kubectl edit crd/widgets.example.com");
    assert!(find_stuck(&report, "alone")["causes"][0]["message"].as_str().unwrap().contains("self > oldSelf"));
}

pub fn assert_reports_dead_conversion_webhook(cluster: &Cluster) {
    cluster.create_namespace("conversion", json!({}));
    let gadget = build_custom_object("Gadget", "conversion", "unconverted");
    cluster.create_crd(&gadget);
    create_terminating(cluster, gadget.clone());
    let closed_url = format!("https://127.0.0.1:{}", Webhook::start(cluster, |_, _| Value::Null).port);
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": {"url": closed_url}});
    let schema = json!({"type": "object"});
    let versions = json!([build_version("v1", true, &schema), build_version("v2", false, &schema)]);
    let spec = json!({"versions": versions, "conversion": {"strategy": "Webhook", "webhook": webhook}});
    update_crd(cluster, "gadgets.example.com", json!({"spec": spec}));
    let preferred = gadget.with("/apiVersion", "example.com/v2");
    wait_until("conversion fails", || {
        cluster.try_get(&preferred).is_err_and(|error| error.message.contains("conversion webhook"))
    });

    let report = fetch_report(cluster, &["-n", "conversion"]);
    assert_eq!(list_causes(&report), ["unconverted conversion-webhook gadgets.example.com"], "{report:#}");
    assert!(get_next_command(&report, "unconverted").starts_with("kubectl get crd/gadgets.example.com"));

    // No served version can be read without conversion now.
    update_crd(cluster, "gadgets.example.com", json!({"spec": {"versions": versions.with("/0/served", false)}}));
    wait_until("v1 is not served", || {
        let resources = cluster.send_request("GET", "/apis/example.com/v1", &Value::Null).unwrap().object;
        !resources.to_string().contains("gadgets")
    });
    let output = run_doctor(cluster, "admin", &["--older-than", "0s", "-n", "conversion"]);
    assert_eq!(output.exit_code, 2, "{}", output.stdout);
    assert!(
        output.stdout.contains("conversion webhook") && output.stdout.contains("kubectl get crd/gadgets.example.com")
    );
}
