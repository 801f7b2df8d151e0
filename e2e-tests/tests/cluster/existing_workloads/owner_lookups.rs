//! The lookups of a workload's age: their number, and their failure.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::installation::{prepare_chart, wait_for_next_second};
use super::start_cluster;
use super::tenant::{Tenant, has_defaults};
use crate::prelude::*;

#[derive(Default)]
struct OwnerLookups {
    count: AtomicUsize,
    /// A lookup fails if its index is a multiple of this. 0 disables failures.
    failure_interval: AtomicUsize,
}

impl OwnerLookups {
    fn reset_count(&self, failure_interval: usize) {
        self.count.store(0, Ordering::Relaxed);
        self.failure_interval.store(failure_interval, Ordering::Relaxed);
    }

    fn intercept_request(&self, path: &str) -> Result<(), ApiError> {
        if path.starts_with("/apis/apps/v1/namespaces/") {
            let index = self.count.fetch_add(1, Ordering::Relaxed);
            if index.checked_rem(self.failure_interval.load(Ordering::Relaxed)) == Some(0) {
                return Err(ApiError { code: 500, message: "injected failure".to_owned() });
            }
        }
        Ok(())
    }
}

#[test]
fn caches_age_lookups_and_reports_failures() {
    let cluster = start_cluster();
    let tenant = Tenant::create(&cluster, "lookups");
    let create_deployment =
        |name| tenant.editor.create(&tenant.build_compliant_workload("Deployment", name).with("/spec/replicas", 0));
    let old = create_deployment("old");
    let settings = json!({"existingWorkloads": {"skipDefaults": wait_for_next_second(&cluster)}});
    let lookups = Arc::new(OwnerLookups::default());
    let observer = lookups.clone();
    let proxy = LookupProxy::start(&cluster, move |path| observer.intercept_request(path));
    let running_policy = cluster.serve_policies_through_proxy(&prepare_chart(&cluster, &settings), &proxy);

    lookups.reset_count(10);
    assert!(!scale_deployment(&tenant, &old, 100).iter().any(has_defaults));
    assert_ne!(lookups.count.load(Ordering::Relaxed), 0);

    lookups.reset_count(1);
    assert_reports_unknown_age(&tenant, &create_deployment("unknown-age"));

    // The embedded host has no cache.
    if running_policy.get_process_id().is_some() {
        let new = create_deployment("new");
        lookups.reset_count(0);
        let start_time = Instant::now();
        assert!(scale_deployment(&tenant, &new, 500).iter().all(has_defaults));
        let lookup_count = lookups.count.load(Ordering::Relaxed);
        // The host caches the two owners for 5 s, so a scale-up that is slowed by load needs more GETs.
        let max_count = (2 * (start_time.elapsed().as_secs() as usize / 5 + 1)).max(20);
        assert!((1..=max_count).contains(&lookup_count), "{lookup_count} owner GETs for 500 pods");
    }
}

/// Returns the pods, which are not marked as running.
fn scale_deployment(tenant: &Tenant, deployment: &Value, replica_count: u64) -> Vec<Value> {
    tenant.scale_workload(deployment, replica_count).unwrap();
    tenant.wait_for_status(deployment, |status| status["replicas"] == replica_count);
    tenant.list_pods(deployment)
}

fn assert_reports_unknown_age(tenant: &Tenant, deployment: &Value) {
    assert!(!scale_deployment(tenant, deployment, 1).iter().any(has_defaults));
    assert!(tenant.wait_for_audit_annotation("omitted").contains("podDefaults/seccompProfile"));

    let controller = tenant.cluster.impersonate_user(&format_controller_username("ReplicaSet"), &[]);
    let response = controller.create_dry_run(&build_owned_pod(&tenant.list_revisions(deployment)[0])).unwrap();
    assert!(!has_defaults(&response.object));
    assert!(response.warnings.concat().contains("gets no defaults"), "{:?}", response.warnings);
}
