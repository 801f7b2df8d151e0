//! The violations of a pod, and what its containers can access, computed independently of the policy.

use std::collections::BTreeSet;

use crate::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Privilege {
    /// The name, and everything that determines what the container runs, and where.
    container: String,
    access: String,
}

pub fn list_items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn list_context_accesses(container: &Value) -> Vec<String> {
    let context = &container["securityContext"];
    let capabilities = list_items(&context["capabilities"]["add"]).iter().map(|name| format!("capability {name}"));
    capabilities.chain((context["privileged"] == true).then(|| "privileged".to_owned())).collect()
}

fn list_own_accesses(spec: &Value, container: &Value) -> Vec<String> {
    let mut accesses = list_context_accesses(container);
    accesses.extend((spec["hostPID"] == true).then(|| "hostPID".to_owned()));
    for mount in list_items(&container["volumeMounts"]) {
        let volume = list_items(&spec["volumes"]).iter().find(|volume| volume["name"] == mount["name"]);
        if let Some(path) = volume.and_then(|volume| volume["hostPath"]["path"].as_str()) {
            accesses.push(format!("read {path}"));
            accesses.extend((mount["readOnly"] != true).then(|| format!("write {path}")));
        }
    }
    accesses
}

/// Whether `container` can write to a volume that `other` mounts, or can see its processes.
fn controls_container(spec: &Value, container: &Value, other: &Value) -> bool {
    let mut writable_mounts = list_items(&container["volumeMounts"]).iter().filter(|mount| mount["readOnly"] != true);
    container == other
        || spec["shareProcessNamespace"] == true
        || writable_mounts
            .any(|mount| list_items(&other["volumeMounts"]).iter().any(|used| used["name"] == mount["name"]))
}

/// Lists the host access in a pod or in the template of a workload.
pub fn list_privileges(object: &Value) -> BTreeSet<Privilege> {
    let spec = &get_template(object)["spec"];
    let (containers, mut privileges) = (list_items(&spec["containers"]), BTreeSet::new());
    for container in containers {
        let code = ["name", "image", "command", "env"].map(|key| &container[key]);
        let identity = json!([code, spec["nodeSelector"], spec["tolerations"]]);
        let controlled = containers.iter().filter(|other| controls_container(spec, container, other));
        let accesses = controlled.flat_map(|other| list_own_accesses(spec, other));
        privileges.extend(accesses.map(|access| Privilege { container: identity.to_string(), access }));
    }
    privileges
}

/// Lists the violations of both classes, each with the name of its container or volume.
pub fn list_violations(object: &Value) -> BTreeSet<String> {
    let spec = &get_template(object)["spec"];
    let mut violations = BTreeSet::from_iter((spec["hostPID"] == true).then(|| "hostPID".to_owned()));
    let host_volumes = list_items(&spec["volumes"]).iter().filter(|volume| volume["hostPath"].is_object());
    violations.extend(host_volumes.map(Value::to_string));
    for container in list_items(&spec["containers"]) {
        let root = (container["securityContext"]["runAsUser"] == 0).then(|| "root".to_owned());
        violations.extend(
            list_context_accesses(container)
                .into_iter()
                .chain(root)
                .map(|name| format!("{} {name}", container["name"])),
        );
    }
    violations
}

/// `source` is the object that `object` replaces or derives from.
pub fn assert_no_new_violation(object: &Value, source: Option<&Value>) {
    let added = &list_violations(object) - &source.map(list_violations).unwrap_or_default();
    assert!(added.is_empty(), "{} {} was admitted with {added:?}", get_kind(object), get_name(object));
}

pub fn assert_no_new_privilege(object: &Value, source: Option<&Value>) {
    let added = &list_privileges(object) - &source.map(list_privileges).unwrap_or_default();
    assert!(added.is_empty(), "{} {} was admitted with {added:?}", get_kind(object), get_name(object));
}
