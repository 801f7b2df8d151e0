use crate::prelude::*;

const AMI: &str = "fields/known-ami spec.template.spec.providerSpec.value.cloudProviderSpec.ami";
const FIRST_IMAGE: &str = "images/mustResolve spec.containers[0].image";

fn build_catalog(amis: &[&str]) -> FakeCluster {
    let catalog = build_object("v1", "ConfigMap", "amis").with("/metadata/namespace", "kube-system");
    FakeCluster::from_objects([amis.iter().fold(catalog, |catalog, ami| catalog.with(&format!("/data/{ami}"), ""))])
}

fn build_pod_with_images(images: &[String]) -> Value {
    let containers =
        images.iter().enumerate().map(|(index, image)| json!({"name": format!("c{index}"), "image": image}));
    build_pod().with("/spec/containers", containers.collect::<Value>())
}

fn build_must_resolve_settings() -> Value {
    json!({"podDefaults": {}, "images": {"mustResolve": true}})
}

#[test]
fn scales_and_deletes_machine_deployment_without_lookup() {
    let settings = load_example_settings("machine-deployment");
    let old = load_recorded_request("machinedeployment-update")["oldObject"].take();
    validate_request(&build_update_request(&old, &(&old).with("/spec/replicas", 0)), &settings).assert_unchanged();
    validate_request(&load_recorded_request("machinedeployment-finalizer-remove"), &settings).assert_skipped("cleanup");
}

#[test]
fn requires_new_ami_in_catalog() {
    let settings = load_example_settings("machine-deployment");
    let swap = "/object/spec/template/spec/providerSpec/value/cloudProviderSpec/ami";
    for request in [
        load_recorded_request("machinedeployment-create"),
        load_recorded_request("machinedeployment-terminating-spec-change"),
    ] {
        let request = request.with(swap, "ami-1");
        let validate_in = |cluster| validate_with_cluster(cluster, &request, &settings).0;
        validate_in(build_catalog(&["ami-1"])).assert_unchanged();
        validate_in(build_catalog(&["ami-2"])).assert_denied(&[AMI]).assert_message_contains("amis");
        validate_in(FakeCluster::default()).assert_denied(&[AMI]).assert_message_contains("amis");
        validate_in(FakeCluster::from_error("timed out")).assert_denied(&[AMI]).assert_message_contains("timed out");
        validate_in(FakeCluster::from_error(
            "Policy has not been granted access to Kubernetes v1/ConfigMap resources.",
        ))
        .assert_denied(&[AMI])
        .assert_message_contains("kubernetes/get_resource")
        .assert_message_contains("contextAwareResources");

        let warning = (&settings).with("/fields/0/action", "warn");
        validate_with_cluster(FakeCluster::from_error("timed out"), &request, &warning)
            .0
            .assert_unchanged()
            .assert_message_contains("timed out");
    }
}

#[test]
fn looks_up_value_as_object_name_in_request_namespace() {
    let settings = json!({"podDefaults": {}, "fields": [{
        "name": "r", "kinds": ["Pod"], "path": "spec.imagePullSecrets[*].name",
        "existsIn": {"apiVersion": "v1", "kind": "Secret"},
    }]});
    let names = ["here", "elsewhere", "here", "../../nodes"].map(|name| json!({"name": name}));
    let cluster = FakeCluster::from_objects([
        build_object("v1", "Secret", "here"),
        build_object("v1", "Secret", "elsewhere").with("/metadata/namespace", "other"),
    ]);
    let (response, calls) = validate_with_cluster(
        cluster,
        &build_create_request(&build_pod().with("/spec/imagePullSecrets", names.to_vec())),
        &settings,
    );
    response.assert_denied(&["fields/r spec.imagePullSecrets[1].name", "fields/r spec.imagePullSecrets[3].name"]);
    assert_eq!(calls.len(), 2);
}

#[test]
fn matches_allow_list_against_normalized_reference() {
    let settings =
        json!({"podDefaults": {}, "images": {"allow": ["registry.example.com/*", "docker.io/library/nginx:*"]}});
    for image in ["nginx", "index.docker.io/nginx:1", "registry.example.com/a/b"] {
        validate_request(&build_create_request(&build_pod_with_images(&[image.into()])), &settings).assert_unchanged();
    }
    for image in
        ["redis", "registry.example.com.evil.test/a", "evil.test/registry.example.com/a", "registry.example.com", ""]
    {
        validate_request(&build_create_request(&build_pod_with_images(&[image.into()])), &settings)
            .assert_denied(&["images/allow spec.containers[0].image"]);
    }
    let volume = json!({"name": "v", "image": {"reference": "evil.test/data"}});
    validate_request(&build_create_request(&build_pod().with("/spec/volumes/-", volume)), &settings)
        .assert_denied(&["images/allow spec.volumes[0].image.reference"]);

    let old = build_pod_with_images(&["redis".into()]).with_deletion_timestamp();
    validate_request(&build_update_request(&old, &(&old).with_test_label()), &settings).assert_unchanged();
}

#[test]
fn resolves_each_new_image_once() {
    let old = build_pod_with_images(&["gone".into(), "a".into(), "b".into()]);
    let request = build_update_request(
        &old,
        &build_pod_with_images(&["gone".into(), "nginx".into(), "docker.io/library/nginx:latest".into()]),
    );
    let (response, calls) = validate_with_cluster(
        FakeCluster::from_images(["docker.io/library/nginx:latest"]),
        &request,
        &build_must_resolve_settings(),
    );
    response.assert_unchanged();
    assert_eq!(calls, [HostCall::ManifestDigest("docker.io/library/nginx:latest".into())]);

    let deployment = build_workload("Deployment", &old);
    let restarted = (&deployment).with("/spec/template/metadata/annotations/at", "now");
    validate_request(&build_update_request(&deployment, &restarted), &build_must_resolve_settings()).assert_unchanged();
}

#[test]
fn distinguishes_missing_image_from_lookup_failure() {
    let validate_in =
        |cluster| validate_with_cluster(cluster, &build_create_request(&build_pod()), &build_must_resolve_settings()).0;
    let not_found = validate_in(FakeCluster::default());
    not_found.assert_denied(&[FIRST_IMAGE]);
    assert!(!not_found.message.contains("Registry error"), "reported as a lookup failure: {}", not_found.message);
    for cause in
        ["Server error: code: 503", "Not authorized", "Registry error: url x, envelope: pull rate limit reached"]
    {
        validate_in(FakeCluster::from_error(cause)).assert_denied(&[FIRST_IMAGE]).assert_message_contains(cause);
    }
    validate_in(FakeCluster::from_error("Policy has not been granted access"))
        .assert_message_contains("oci/v1/manifest_digest");
}

#[test]
fn skips_lookup_for_exempt_or_denied_image() {
    validate_request(
        &build_create_request(&build_pod()),
        &build_must_resolve_settings().with("/exemptions/-/images/-", "registry.example.com/*"),
    )
    .assert_unchanged();
    validate_request(
        &build_create_request(&build_pod()),
        &build_must_resolve_settings().with("/images/allow/-", "quay.io/*"),
    )
    .assert_denied(&["images/allow spec.containers[0].image"]);
}

#[test]
fn denies_lookups_beyond_limit() {
    let images: Vec<_> = (0..33).map(|tag| format!("quay.io/a:{tag}")).collect();
    let (response, calls) = validate_with_cluster(
        FakeCluster::from_images(&images),
        &build_create_request(&build_pod_with_images(&images)),
        &build_must_resolve_settings(),
    );
    response.assert_denied(&["images/mustResolve spec.containers[32].image"]).assert_message_contains("32 lookups");
    assert_eq!(calls.len(), 32);
}

#[test]
fn looks_up_exempted_value_after_image_is_replaced() {
    let settings = json!({"exemptions": [{"images": ["registry.example.com/app:*"]}], "fields": [{
        "name": "r", "kinds": ["Pod"], "path": "spec.serviceAccountName",
        "existsIn": {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "kube-system", "name": "amis"},
    }]});
    let old = build_pod().with("/spec/serviceAccountName", "admin");
    let swap = build_update_request(&old, &(&old).with("/spec/containers/0/image", "other"));
    validate_with_cluster(build_catalog(&["app"]), &swap, &settings)
        .0
        .assert_denied(&["fields/r spec.serviceAccountName"]);
}

#[test]
fn names_cause_of_each_registry_error() {
    const MISSING: &str = "the registry has no such image";
    for (cause, expected) in [
        ("Registry error: url u, envelope: OCI API errors: [OCI API error: manifest unknown]", MISSING),
        ("Server error: url u, code: 404, message: ", MISSING),
        ("Not authorized: url u", "credentials"),
        ("Registry error: url u, envelope: requested access to the resource is denied", "credentials"),
        ("Server error: url u, code: 429, message: ", "rate limit was reached"),
        ("Server error: url u, code: 503, message: manifest unknown", "unavailable"),
        ("error sending request for url (u)", "unavailable"),
    ] {
        let (request, settings) = (build_create_request(&build_pod()), build_must_resolve_settings());
        let (response, _) = validate_with_cluster(FakeCluster::from_error(cause), &request, &settings);
        response.assert_denied(&[FIRST_IMAGE]).assert_message_contains(expected);
        assert_eq!(response.message.contains(MISSING), expected == MISSING, "{}", response.message);
        assert!(!response.message.contains("Callback evaluation"), "{}", response.message);
    }
}
