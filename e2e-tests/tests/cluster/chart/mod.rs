//! The Helm chart. These tests need `helm` on PATH.

mod admission;
mod rendering;
mod requirements;

use std::process::Command;

use lifecycle_guard_e2e::assertions::POLICY;
use lifecycle_guard_host::resolve_project_path;

use crate::prelude::*;

/// Runs Helm with `arguments`, the chart and `values`. Returns its output, or its error message.
pub fn run_helm(arguments: &[&str], values: &impl ToString) -> Result<String, String> {
    let home = tempfile::tempdir().unwrap();
    let values_path = home.path().join("values.yaml");
    std::fs::write(&values_path, values.to_string()).unwrap();
    let mut helm = Command::new("helm");
    helm.args(arguments).arg(resolve_project_path("charts/lifecycle-guard")).arg("--values").arg(values_path);
    let output = helm.env("HOME", home.path()).output().expect("cannot run helm");
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(stdout) } else { Err(stderr) }
}

/// Returns the policies and the RBAC objects of the release `guard`.
fn render_chart(values: &Value) -> (Vec<Value>, Vec<Value>) {
    let documents: Vec<Value> =
        serde_saphyr::from_multiple(&run_helm(&["template", "guard"], values).unwrap()).unwrap();
    let (policies, rbac): (Vec<_>, _) =
        documents.into_iter().partition(|document| document["kind"] == "ClusterAdmissionPolicy");
    for policy in &policies {
        assert_eq!(POLICY.validate_settings(&policy["spec"]["settings"]).unwrap(), None, "{values}");
    }
    (policies, rbac)
}

pub fn render_policies(values: &Value) -> Vec<Value> {
    render_chart(values).0
}

fn build_values(settings: Value) -> Value {
    json!({"module": "registry://registry.example.com/lifecycle-guard:v1", "stage": "enforce", "settings": settings})
}

/// Values that need every kind of rule, grant and role.
pub fn build_full_values() -> Value {
    let catalog = json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "demo", "name": "teams"});
    let settings = json!({
        "existingWorkloads": {"createdBefore": "2999-01-01T00:00:00Z"},
        "nodeDrain": {},
        "fields": [
            {"name": "team", "kinds": ["Widget.example.com"], "path": "spec.team", "existsIn": catalog},
            {"name": "replicas", "kinds": ["StatefulSet.apps"], "path": "spec.replicas", "noneOf": [0]},
        ],
        "profiles": [{"name": "open", "namespaceLabels": {"tier": "open"}, "settings": {"podSecurity": false}}],
    });
    build_values(settings).with("/customKinds/Widget.example.com/resource", "widgets")
}
