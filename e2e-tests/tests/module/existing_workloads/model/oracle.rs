//! What each container of a pod can access, computed independently of the policy.

use std::collections::BTreeSet;

use crate::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Privilege {
    /// The name and everything that determines the code that runs.
    container: String,
    access: String,
}

pub fn list_items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn list_container_accesses(spec: &Value, container: &Value) -> Vec<String> {
    let context = &container["securityContext"];
    let mut accesses = Vec::new();
    accesses.extend((spec["hostPID"] == true).then(|| "hostPID".to_owned()));
    accesses.extend((context["privileged"] == true).then(|| "privileged".to_owned()));
    accesses.extend(list_items(&context["capabilities"]["add"]).iter().map(|name| format!("capability {name}")));
    for mount in list_items(&container["volumeMounts"]) {
        let volume = list_items(&spec["volumes"]).iter().find(|volume| volume["name"] == mount["name"]);
        if let Some(path) = volume.and_then(|volume| volume["hostPath"]["path"].as_str()) {
            accesses.push(format!("read {path}"));
            accesses.extend((mount["readOnly"] != true).then(|| format!("write {path}")));
        }
    }
    accesses
}

/// Lists the privileges beyond the baseline standard in a pod or in the template of a workload.
pub fn list_privileges(object: &Value) -> BTreeSet<Privilege> {
    let spec = &get_template(object)["spec"];
    let list_container_privileges = |container: &Value| {
        let identity = json!(["name", "image", "command", "env"].map(|key| &container[key])).to_string();
        let accesses = list_container_accesses(spec, container).into_iter();
        accesses.map(move |access| Privilege { container: identity.clone(), access })
    };
    list_items(&spec["containers"]).iter().flat_map(list_container_privileges).collect()
}

/// Asserts that `object` has no privilege beyond those of `source`, the object that it replaces or derives from.
pub fn assert_no_new_privilege(object: &Value, source: Option<&Value>) {
    let allowed = source.map(list_privileges).unwrap_or_default();
    let added: Vec<_> = list_privileges(object).difference(&allowed).cloned().collect();
    assert!(added.is_empty(), "{} {} was admitted with {added:?}", get_kind(object), get_name(object));
}

/// Asserts that `deployment` still has each violation of `revision`, on any container.
pub fn assert_no_superseded_violation(revision: &Value, deployment: Option<&Value>) {
    let template = deployment.map(|deployment| get_template(deployment).to_string()).unwrap_or_default();
    for Privilege { access, .. } in list_privileges(revision) {
        // The last word is the field name, the quoted capability or the host path.
        let marker = access.rsplit(' ').next().unwrap();
        assert!(template.contains(marker), "{} was scaled up from 0 with {access}", get_name(revision));
    }
}
