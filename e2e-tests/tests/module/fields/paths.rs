//! `kinds`, `each`, `containerTypes`, `forEach`, `$`, selectors, `{container}` and subresources.

use super::*;

#[test]
fn selects_containers_by_type() {
    let all_paths = ["initContainers[0]", "initContainers[1]", "containers[0]", "ephemeralContainers[0]"];
    for (container_type, path) in ["init", "sidecar", "regular", "ephemeral"].into_iter().zip(all_paths) {
        let entry = format!("each: container, containerTypes: [{container_type}], path: workingDir, required: true");
        assert_denied_paths(
            &create_object(&build_pod_with_all_container_types(), &entry),
            &[&format!("spec.{path}.workingDir")],
        );
    }
}

#[test]
fn does_not_require_field_that_container_type_forbids() {
    for (field, containers) in [
        ("resources.limits.memory", &["initContainers[0]", "initContainers[1]", "containers[0]"][..]),
        ("readinessProbe", &["initContainers[1]", "containers[0]"]),
    ] {
        let response = create_object(
            &build_pod_with_all_container_types(),
            &format!("each: container, path: {field}, required: true"),
        );
        let paths: Vec<_> = containers.iter().map(|container| format!("spec.{container}.{field}")).collect();
        assert_denied_paths(&response, &paths.iter().map(String::as_str).collect::<Vec<_>>());
    }
}

#[test]
fn applies_wildcard_kind_to_every_kind() {
    for object in [build_pod(), build_widget(json!({})), build_cluster_scoped_object("v1", "Node", "n")] {
        assert_denied_paths(
            &create_object(&object, "kinds: ['*'], path: metadata.labels.team, required: true"),
            &["metadata.labels.team"],
        );
    }
    create_object(&build_widget(json!({})), "each: pod, path: metadata.labels.team, required: true")
        .assert_skipped("no-rule");
}

#[test]
fn resolves_for_each_selectors_and_absolute_paths() {
    let items = "items: [{name: a, size: 3, readOnly: true}, {name: 'b c', size: 4, readOnly: false}, {size: 5}]";
    assert_widget_cases(&[
        ("path: 'spec.items[name=a].size', max: 1", items, &["spec.items[0].size"]),
        ("path: 'spec.items[name=\"b c\"].size', max: 1", items, &["spec.items[1].size"]),
        ("path: 'spec.items[readOnly!=true].size', max: 1", items, &["spec.items[1].size", "spec.items[2].size"]),
        ("path: 'spec.items[size=5]', forbidden: true", items, &["spec.items[2]"]),
        ("path: 'spec.items[name=z].size', required: true", items, &[]),
        ("path: 'spec.items[name=a].size', max: 1", "items: {name: a}", &["spec.items"]),
        ("path: 'spec.items[name=a].size', max: 1", "items: [a]", &["spec.items[0]"]),
        (
            "forEach: spec.items, when: [{path: name, required: true}], path: size, max: 3",
            items,
            &["spec.items[1].size"],
        ),
        ("forEach: 'spec.items[name=a]', path: size, max: 1", items, &["spec.items[0].size"]),
        ("forEach: spec.items, max: 1", "items: {a: 1, b: 2}", &["spec.items.b"]),
        ("forEach: 'spec.items[*].list', max: 1", "items: [{list: [1]}, {list: [1, 2]}]", &["spec.items[1].list[1]"]),
        ("forEach: spec.items, required: true", "{}", &[]),
        ("forEach: spec.items, required: true", "items: a", &["spec.items"]),
        (
            "forEach: spec.items, path: size, max: {path: $.spec.limit}",
            "{limit: 1, items: [{size: 1}, {size: 2}]}",
            &["spec.items[1].size"],
        ),
        (
            "forEach: spec.items, when: [{path: size, min: 5}], path: $.spec.approved, required: true",
            items,
            &["spec.approved"],
        ),
        ("path: 'spec[\"a/{container}\"]', forbidden: true", "'a/{container}': 1", &["spec[\"a/{container}\"]"]),
    ]);
}

#[test]
fn substitutes_container_name_and_starts_absolute_path_at_template() {
    let entry = "each: container, path: '$.metadata.annotations[\"owner/{container}\"]', required: true";
    let pod = build_pod().with("/spec/containers/-", build_container("log")).with_annotation("owner/app", "a");
    assert_denied_paths(
        create_object(&pod, entry).assert_message_contains("container \"log\""),
        &["metadata.annotations[\"owner/log\"]"],
    );
    let denied_path = "spec.jobTemplate.spec.template.metadata.annotations[\"owner/log\"]";
    assert_denied_paths(&create_object(&build_workload("CronJob", &pod), entry), &[denied_path]);
}

#[test]
fn applies_image_exemption_to_absolute_path_of_container() {
    let entry = "each: container, when: [{path: tty, oneOf: [true]}], path: $.spec.hostname, required: true";
    let settings = build_settings(&[entry]).with("/exemptions/-", json!({"images": ["a.io/agent:*"]}));
    let agent = build_container("agent").with("/image", "a.io/agent:1").with("/tty", true);
    let pod = build_pod().with("/spec/containers", json!([agent, build_container("app")]));
    validate_request(&build_create_request(&pod), &settings).assert_unchanged();
    assert_denied_paths(
        &validate_request(&build_create_request(&pod.with("/spec/containers/1/tty", true)), &settings),
        &["spec.hostname"],
    );
}

#[test]
fn validates_template_with_fields_that_its_pods_get() {
    let pod = build_pod()
        .with("/spec/containers/0/resources/limits/memory", "2Gi")
        .with("/spec/containers/0/ports/-/containerPort", 80);
    let workload = build_workload("Deployment", &pod);
    for entry in [
        "each: container, path: resources.requests.memory, required: true",
        "each: container, path: 'ports[*].hostPort', forbidden: true",
        "each: pod, path: metadata.name, required: true, oneOf: [web-*]",
        "each: pod, unless: [{path: metadata.namespace, oneOf: [demo]}], path: spec.hostname, required: true",
    ] {
        create_object(&workload, entry).assert_unchanged();
    }
    let host_network_pod = pod.with("/spec/hostNetwork", true);
    for (entry, path) in [
        ("each: container, path: resources.requests.memory, max: 1Gi", "containers[0].resources.requests.memory"),
        ("each: container, path: 'ports[*].hostPort', min: 9100", "containers[0].ports[0].hostPort"),
        ("each: pod, path: spec.serviceAccountName, noneOf: [default]", "serviceAccountName"),
        ("each: pod, path: spec.enableServiceLinks, oneOf: [false]", "enableServiceLinks"),
    ] {
        let response = create_object(&build_workload("Deployment", &host_network_pod), entry);
        assert_denied_paths(&response, &[&format!("spec.template.spec.{path}")]);
    }
}

#[test]
fn ignores_injected_tolerations_in_every_operator() {
    for check in ["path: spec.tolerations, forbidden: true", "forEach: spec.tolerations, path: key, oneOf: [gpu]"] {
        let (request, settings) =
            (load_recorded_request("pod-create-minimal"), build_settings(&[&format!("each: pod, {check}")]));
        validate_request(&request, &settings).assert_unchanged();
        let response = validate_request(&request.with("/object/spec/tolerations/-/key", "other"), &settings);
        assert_denied_paths(
            &response,
            &[if check.contains("forEach") { "spec.tolerations[2].key" } else { "spec.tolerations" }],
        );
    }
}

fn build_scale_request(resource: &str, [old_count, count]: [u32; 2]) -> Value {
    let build_scale = |count| {
        let spec = if count == 0 { json!({}) } else { json!({"replicas": count}) };
        build_object("autoscaling/v1", "Scale", "web").with("/spec", spec)
    };
    build_subresource_request("scale", &build_scale(old_count), &build_scale(count))
        .with("/resource", json!({"group": "apps", "version": "v1", "resource": resource}))
}

#[test]
fn validates_replicas_in_scale_subresource() {
    let bounds = build_settings(&["kinds: [Deployment.apps], path: spec.replicas, min: 1, max: 5, set: 2"]);
    for (counts, is_denied) in [([2, 5], false), ([2, 6], true), ([2, 0], true), ([9, 7], false), ([7, 9], true)] {
        let response = validate_request(&build_scale_request("deployments", counts), &bounds);
        assert_denied_paths(&response, if is_denied { &["spec.replicas"] } else { &[] });
    }
    validate_request(&build_scale_request("statefulsets", [2, 6]), &bounds).assert_skipped("subresource");
    let labels = build_settings(&["kinds: ['*'], path: metadata.labels.team, required: true"]);
    validate_request(&build_scale_request("deployments", [2, 6]), &labels).assert_skipped("subresource");
}

#[test]
fn validates_resize_subresource() {
    let settings = build_settings(&["each: container, path: resources.limits.memory, max: 4Gi"]);
    let build_sized_pod =
        |amount: &str| build_pod().with_node_name().with("/spec/containers/0/resources/limits/memory", amount);
    let resize = |old, new| {
        validate_request(&build_subresource_request("resize", &build_sized_pod(old), &build_sized_pod(new)), &settings)
    };
    assert_denied_paths(&resize("1Gi", "5Gi"), &["spec.containers[0].resources.limits.memory"]);
    resize("8Gi", "5Gi").assert_unchanged();
}

#[test]
fn validates_template_with_name_of_its_pods() {
    for (kind, pattern) in [
        ("StatefulSet", "web-[0-9]+"),
        ("DaemonSet", "web-[a-z0-9]{5}"),
        ("Deployment", "web-[a-z0-9]{8,10}-[a-z0-9]{5}"),
        ("CronJob", "web-[0-9]{8}-[a-z0-9]{5}"),
    ] {
        let (workload, entry) =
            (build_workload(kind, &build_pod()), format!("each: pod, path: metadata.name, matches: '{pattern}'"));
        create_object(&workload, &entry).assert_unchanged();
        let path = format!("{}metadata.name", get_template_prefix(kind));
        assert_denied_paths(&create_object(&workload.with("/metadata/name", "api"), &entry), &[&path]);
    }
}
