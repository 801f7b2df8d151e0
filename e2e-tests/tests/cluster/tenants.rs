//! Several namespaces under one policy.

use crate::prelude::*;

const ENFORCE_LABEL: &str = "pod-security.example.com/enforce";
const PRIVILEGED: &str = "podSecurity/privileged spec.containers[0].securityContext.privileged";
const NON_ROOT: &str = "podSecurity/runAsNonRoot spec.containers[0].securityContext.runAsNonRoot";

#[test]
fn applies_levels_from_namespace_labels_and_passes_cleanup_without_them() {
    let cluster = Cluster::start();
    let namespaces = ["privileged", "baseline", "restricted"]
        .map(|level| cluster.create_namespace(level, json!({ENFORCE_LABEL: level})));
    let terminating = cluster.create(&build_privileged_pod().with_finalizer());
    // The expiring entry also shows that the host provides the clock.
    let settings = json!({
        "podSecurity": {"namespaceLabelPrefix": "pod-security.example.com"},
        "exemptions": [
            {"images": ["quay.io/current:*"], "expires": "2999-01-01"},
            {"images": ["quay.io/expired:*"], "expires": "2020-01-01"},
        ],
    });
    let policy = load_manifest("recommended")
        .with("/spec/settings", settings)
        .with("/spec/contextAwareResources", json!([{"apiVersion": "v1", "kind": "Namespace"}]));
    let _running_policy = cluster.serve_policies(&[policy]);

    let create_in = |namespace: &str, pod: Value| cluster.create_dry_run(&pod.with("/metadata/namespace", namespace));
    create_in("privileged", build_privileged_pod()).unwrap();
    create_in("baseline", build_pod()).unwrap();
    assert_api_denied(create_in("baseline", build_privileged_pod()), PRIVILEGED);
    assert_api_denied(create_in("restricted", build_pod()), NON_ROOT);
    let build_exempt_pod = |image: &str| build_privileged_pod().with("/spec/containers/0/image", image);
    create_in("baseline", build_exempt_pod("quay.io/current:1")).unwrap();
    assert_api_denied(create_in("baseline", build_exempt_pod("quay.io/expired:1")), PRIVILEGED);

    cluster.patch(&namespaces[0], "", json!({"metadata": {"labels": {ENFORCE_LABEL: "baseline"}}})).unwrap();
    wait_until("the new label applies", || create_in("privileged", build_privileged_pod()).is_err());
    assert_api_denied(create_in("privileged", build_privileged_pod()), PRIVILEGED);

    // The policy has not read the namespace `demo` yet, so the host has not cached it.
    let binding =
        build_cluster_scoped_object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "lifecycle-guard-namespaces");
    cluster.delete(&binding, "Background").unwrap();
    let policy_server = cluster.impersonate_user("system:serviceaccount:kubewarden:policy-server", &[]);
    wait_until("policy-server cannot read namespaces", || policy_server.try_get(&namespaces[0]).is_err());
    assert_api_denied(create_in("demo", build_pod().with("/metadata/name", "new")), "namespace metadata.namespace");
    cluster.delete(&terminating, "Background").unwrap();
    cluster.remove_finalizers(&terminating).unwrap();
    assert_eq!(cluster.get(&terminating), None);
}
