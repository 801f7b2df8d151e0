//! Changes of the chart's settings, and exemptions that expire.

use lifecycle_guard_e2e::assertions::assert_reports_violation;

use super::installation::{run_with_chart, wait_for_next_second};
use super::tenant::{NEW_IMAGE, Tenant, has_defaults, is_privileged, is_restarted};
use super::{PRIVILEGED, start_cluster};
use crate::prelude::*;

/// Both cases share the two installations.
#[test]
fn applies_later_cutoff_and_expired_exemptions() {
    let cluster = start_cluster();
    let [tightened, overdue, blocked] = ["tightened", "overdue", "blocked"].map(|name| Tenant::create(&cluster, name));
    let [old, overdue_deployment, blocked_deployment] = [&tightened, &overdue, &blocked]
        .map(|tenant| tenant.start_workload(&tenant.build_compliant_workload("Deployment", "old")));
    let hardened = tightened.build_compliant_workload("Deployment", "hardened");
    let installation_time = wait_for_next_second(&cluster);
    let build_settings = |created_before: &Value, expires: &str| {
        json!({
            "existingWorkloads": {"skipDefaults": installation_time, "createdBefore": created_before},
            "exemptions": [
                {"name": "overdue", "namespaces": ["overdue"], "rules": ["podSecurity/privileged"], "expires": expires},
                {"name": "blocked", "namespaces": ["blocked"], "rules": ["podSecurity/privileged"], "expires": expires, "onExpiry": "deny"},
            ],
        })
    };

    run_with_chart(&cluster, &build_settings(&installation_time, "2999-01-01"), || {
        tightened.wait_for_pods(&tightened.editor.create(&hardened), has_defaults);
        for (tenant, deployment) in [(&overdue, &overdue_deployment), (&blocked, &blocked_deployment)] {
            tenant.edit_template(deployment, "/spec/containers/0/securityContext/privileged", json!(true)).unwrap();
            tenant.wait_for_pods(deployment, is_privileged);
        }
    });

    let settings = build_settings(&wait_for_next_second(&cluster), "2020-01-01");
    run_with_chart(&cluster, &settings.with("/podSecurity/level", "restricted"), || {
        for (deployment, expects_defaults) in [(&old, false), (&hardened, true)] {
            tightened.restart_workload(deployment).unwrap();
            tightened.wait_for_pods(deployment, |pod| is_restarted(pod) && has_defaults(pod) == expects_defaults);
        }
        assert_reports_overdue_violation(&overdue, &overdue_deployment);
        blocked.assert_replacement_denied(&blocked_deployment, PRIVILEGED);
    });
}

fn assert_reports_overdue_violation(tenant: &Tenant, deployment: &Value) {
    tenant.scale_workload(deployment, 3).unwrap();
    tenant.wait_for_pods(deployment, is_privileged);
    assert_reports_violation(&tenant.wait_for_audit_annotation("overdue"), PRIVILEGED);
    let warnings = tenant.restart_workload(deployment).unwrap().warnings;
    assert!(warnings.iter().any(|text| text.contains("overdue") && text.contains("privileged")), "{warnings:?}");
    tenant.wait_for_pods(deployment, is_restarted);

    let set_new_image = |stored: &Value| set_template_field(stored, "/spec/containers/0/image", NEW_IMAGE);
    assert_api_denied(tenant.edit_as_administrator(deployment, set_new_image), PRIVILEGED);
    assert_api_denied(
        tenant.edit_template(deployment, "/spec/containers/0/resources/limits/cpu", json!("2")),
        PRIVILEGED,
    );
    tenant.edit_template(deployment, "/spec/containers/0/securityContext", json!({})).unwrap();
    tenant.wait_for_pods(deployment, |pod| !is_privileged(pod));
}
