use lifecycle_guard_e2e::fixtures::objects::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{format_list, run_check};

pub const MANIFESTS: &str = "\
# Source: chart/templates/pod.yaml
apiVersion: v1
kind: Pod
metadata: {name: wéb}
spec:
  containers:
    - &app {name: a, image: nginx, securityContext: {privileged: yes}}
    - {<<: *app, name: b}
---
# Source: chart/templates/empty.yaml
---
--- # a comment
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: fine, namespace: team}
    spec: {containers: [{name: a, image: nginx}]}
";

/// Each object as `line name outcome`.
pub fn list_outcomes(report: &Value) -> Vec<String> {
    let objects = report["objects"].as_array().unwrap().iter();
    objects
        .map(|object| format!("{} {} {}", object["line"], object["name"], object["outcome"]).replace('"', ""))
        .collect()
}

/// Each violation of one object as `disposition rule path`.
pub fn list_violations(object: &Value) -> Vec<String> {
    let violations = object["findings"].as_array().unwrap().iter();
    violations
        .map(|entry| format!("{} {} {}", entry["standing"], entry["rule"], entry["path"]).replace('"', ""))
        .collect()
}

/// Runs `check`, which must report no error, and returns its JSON output.
#[track_caller]
pub fn check_objects(settings: &Value, flags: &[&str], objects: &[Value]) -> Value {
    let report = run_check(settings, &[&["-o", "json"], flags].concat(), format_list(objects)).parse_json();
    assert_eq!(report["errors"], json!([]));
    report
}

/// Gives `object` the metadata of a stored one.
pub fn with_uid(object: Value) -> Value {
    object.with("/metadata/uid", "1").with("/metadata/creationTimestamp", "2020-01-01T00:00:00Z")
}

pub fn create_directory(files: &[(&str, &str)]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, content)).unwrap();
    }
    directory
}

pub fn format_path(directory: &TempDir, name: &str) -> String {
    directory.path().join(name).to_str().unwrap().to_owned()
}
