//! Other settings, missing permissions, and the three manifests together. They run in turn on one control plane.

use super::installation::wait_for_next_second;
use super::tenant::{Tenant, is_privileged, is_restarted};
use super::{PRIVILEGED, start_cluster};
use crate::prelude::*;

#[test]
fn applies_settings_and_permissions() {
    let cluster = start_cluster();
    limits_ratcheting_to_created_before(&Tenant::create(&cluster, "created-before"));
    keeps_selected_label(&Tenant::create(&cluster, "selected-label"));
    names_missing_grant(&Tenant::create(&cluster, "missing-grant"));
    names_missing_rbac_rule(&Tenant::create(&cluster, "missing-rbac"));
    runs_beside_trial_and_validating_policy(&Tenant::create(&cluster, "all-manifests"));
}

/// Serves `policy` only while `run_case` runs.
fn run_with_policy<T>(cluster: &Cluster, policy: &Value, run_case: impl FnOnce() -> T) -> T {
    let _running_policy = cluster.serve_policies_unmodified(std::slice::from_ref(policy), None);
    let result = run_case();
    cluster.unregister_webhook(policy);
    result
}

fn limits_ratcheting_to_created_before(tenant: &Tenant) {
    let old_violator = tenant.start_violator("Deployment");
    let old_compliant = tenant.start_workload(&tenant.build_compliant_workload("Deployment", "old"));
    let settings = json!({"createdBefore": wait_for_next_second(tenant.cluster), "skipDefaults": true});
    let policy = load_manifest("recommended").with("/spec/settings/existingWorkloads", settings);

    let exemption = json!({"namespaces": [old_violator["metadata"]["namespace"]], "rules": ["podSecurity"]});
    let later_violator =
        run_with_policy(tenant.cluster, &(&policy).with("/spec/settings/exemptions/-", exemption), || {
            tenant.start_workload(&tenant.build_violator("Deployment", "later"))
        });

    run_with_policy(tenant.cluster, &policy, || {
        tenant.assert_replacement_denied(&later_violator, PRIVILEGED);

        // A restart creates a ReplicaSet that is newer than createdBefore.
        let is_unpatched = |pod: &Value| pod["spec"]["securityContext"] == json!({});
        for workload in [&old_violator, &old_compliant] {
            tenant.restart_workload(workload).unwrap();
            assert!(tenant.wait_for_pods(workload, is_restarted).iter().all(is_unpatched));
        }
        let new_compliant = tenant.start_workload(&tenant.build_compliant_workload("Deployment", "new"));
        assert!(!tenant.list_pods(&new_compliant).iter().any(is_unpatched));
    });
}

fn keeps_selected_label(tenant: &Tenant) {
    let deployment = tenant.start_violator("Deployment");
    let entry = json!({"name": "app", "each": "pod", "path": "metadata.labels.app", "set": "other"});
    run_with_policy(tenant.cluster, &load_manifest("recommended").with("/spec/settings/fields/-", entry), || {
        let mut pods = tenant.assert_replaces_pods(&deployment);
        tenant.restart_workload(&deployment).unwrap();
        pods.extend(tenant.wait_for_pods(&deployment, is_restarted));
        assert!(pods.iter().all(|pod| pod["metadata"]["labels"]["app"] == "deployment"));
    });
}

/// Asserts that a restart and a replacement pod are denied with each of `expected_texts`, and a compliant pod is not.
fn assert_reports_failed_lookup(tenant: &Tenant, deployment: &Value, expected_texts: [&str; 2]) {
    let running_pods = tenant.list_pods(deployment);
    let restart_error = tenant.restart_workload(deployment).unwrap_err();
    assert_eq!((restart_error.code, tenant.list_pods(deployment)), (403, running_pods));
    for message in [restart_error.message, tenant.assert_replacement_denied(deployment, PRIVILEGED)] {
        assert!(expected_texts.iter().all(|text| message.contains(text)), "{message}");
    }
    tenant.start_workload(&tenant.build_compliant_workload("Deployment", "compliant"));
}

fn names_missing_grant(tenant: &Tenant) {
    let deployment = tenant.start_violator("Deployment");
    // Only the pods need the missing kind: the restart itself is a request for a Deployment.
    let grants = json!([{"apiVersion": "apps/v1", "kind": "Deployment"}]);
    let policy = load_manifest("recommended").with("/spec/contextAwareResources", grants);
    run_with_policy(tenant.cluster, &policy, || {
        assert_reports_failed_lookup(tenant, &deployment, ["contextAwareResources", "kind: ReplicaSet"]);
    });
}

fn names_missing_rbac_rule(tenant: &Tenant) {
    let deployment = tenant.start_violator("Deployment");
    let policy = load_manifest("recommended");
    run_with_policy(tenant.cluster, &policy, || {
        let binding = load_policy_rbac(&policy["metadata"]["name"]).pop().unwrap();
        tenant.cluster.delete(&binding, "Background").unwrap();
        let policy_server = tenant.cluster.impersonate_user("system:serviceaccount:kubewarden:policy-server", &[]);
        wait_until("the binding is revoked", || policy_server.try_get(&deployment).is_err());
        assert_reports_failed_lookup(tenant, &deployment, ["RBAC", "rule to get"]);

        tenant.cluster.create(&binding);
        tenant.wait_for_pods(&deployment, is_privileged);
    });
}

fn runs_beside_trial_and_validating_policy(tenant: &Tenant) {
    // The API server derives a hostPort and an AppArmor field in the pod that the template does not have.
    let pod = build_node_agent_pod()
        .with("/spec/hostNetwork", true)
        .with("/spec/containers/0/ports/-/containerPort", 9100)
        .with_annotation("container.apparmor.security.beta.kubernetes.io/app", "unconfined");
    let deployment = tenant.start_workload(&build_workload("Deployment", &tenant.set_namespace(&pod)));
    let unlabeled = tenant.build_violator("CronJob", "backup").without("/spec/jobTemplate/spec/template/metadata");
    let (cluster, cron_job) = (tenant.cluster, tenant.editor.create(&unlabeled));
    let [trial, recommended, validating] = ["trial", "recommended", "validate-twin"].map(load_manifest);
    let _running_policy = cluster.serve_policies_unmodified(&[trial.clone(), recommended], None);
    tenant.assert_replaces_pods(&deployment);

    cluster.unregister_webhook(&trial);
    for object in load_policy_rbac(&trial["metadata"]["name"]) {
        cluster.delete(&object, "Background").unwrap();
    }
    tenant.assert_replaces_pods(&deployment);

    // The validating policy sees pods that already have the defaults, and containers of later webhooks.
    let _validating_policy = cluster.serve_policies_unmodified(&[validating], None);
    tenant.restart_workload(&deployment).unwrap();
    tenant.wait_for_pods(&deployment, is_restarted);
    tenant.editor.create(&build_job_from_cron_job(&cron_job, "run"));
    let _injector = tenant.start_sidecar_injector("z-injector");
    tenant.assert_replacement_denied(&deployment, "podSecurity/privileged spec.containers[2].securityContext");
}
