//! What controllers create from a workload, and which workload a stored object belongs to.

use lifecycle_guard::{PathSegment, WorkloadController, find_controller_owner, is_mirror_pod};
use serde_json::{Value, json};

use crate::admission::SkipDescription;
use crate::inventory::Inventory;
use crate::object::{ObjectKey, ObjectType, get_string, iter_items};
use crate::path::get_value_at;
use crate::request::UserInfo;
use crate::result::WorkloadName;
use crate::schema::find_plural;

const TEMPLATE_HASH_LABEL: &str = "pod-template-hash";

/// An object that a controller would create, and where its parts come from in the owner.
pub struct Dependent {
    pub object: Value,
    metadata_path: String,
    spec_path: String,
}

impl Dependent {
    /// Converts a path in this object to the path in its owner.
    pub fn map_path(&self, path: &str) -> String {
        let map = |key, source: &str| path.strip_prefix(key).map(|rest| format!("{source}{rest}"));
        map("metadata", &self.metadata_path).or(map("spec", &self.spec_path)).unwrap_or_else(|| path.to_owned())
    }
}

/// `owner` must have a `uid`.
pub fn list_dependents(owner_type: &ObjectType, owner: &Value) -> Vec<Dependent> {
    let build = |api_version: &str, kind: &str, template_path: &[PathSegment], spec_path: &[PathSegment]| {
        let metadata_path = [template_path, &["metadata".into()]].concat();
        let (source, owner_metadata) = (get_value_at(owner, &metadata_path), &owner["metadata"]);
        let reference = json!({
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner_metadata["name"],
            "uid": owner_metadata["uid"], "controller": true,
        });
        let owner_name = get_string(&owner_metadata["name"]);
        let name = match WorkloadController::find(&owner_type.to_kind()) {
            Some(controller) => controller.format_created_name(&owner_name),
            None => format!("{owner_name}-0"),
        };
        let metadata = json!({
            "name": name, "generateName": (kind == "Pod").then(|| format!("{owner_name}-")),
            "namespace": owner_metadata["namespace"], "ownerReferences": [reference],
            "labels": source["labels"], "annotations": source["annotations"], "finalizers": source["finalizers"],
        });
        let spec = get_value_at(owner, spec_path);
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
        let [metadata_path, spec_path] = [&metadata_path, spec_path].map(PathSegment::format_path);
        Dependent { object, metadata_path, spec_path }
    };
    let build_from_template = |api_version, kind, template_path: &str, spec_path: &str| {
        vec![build(api_version, kind, &PathSegment::parse_path(template_path), &PathSegment::parse_path(spec_path))]
    };
    match (owner_type.to_kind().get_pod_template_path(), &*owner_type.kind) {
        (Some(_), "Pod") => Vec::new(),
        (Some(_), "CronJob") => build_from_template("batch/v1", "Job", "spec.jobTemplate", "spec.jobTemplate.spec"),
        (Some(_), "Deployment") => build_from_template("apps/v1", "ReplicaSet", "spec.template", "spec"),
        (Some(_), _) => build_from_template("v1", "Pod", "spec.template", "spec.template.spec"),
        (None, _) if find_plural(&owner_type.to_kind()).is_some() => Vec::new(),
        (None, _) => {
            let mut spec_paths = Vec::new();
            find_pod_specs(owner, &mut Vec::new(), &mut spec_paths);
            spec_paths.iter().map(|path| build("v1", "Pod", &path[..path.len() - 1], path)).collect()
        }
    }
}

/// Finds the pod specs in a custom resource: mappings with a list of `containers`.
fn find_pod_specs<'v>(value: &'v Value, path: &mut Vec<PathSegment<'v>>, spec_paths: &mut Vec<Vec<PathSegment<'v>>>) {
    if !path.is_empty() && iter_items(&value["containers"]).any(|container| container["name"].is_string()) {
        return spec_paths.push(path.clone());
    }
    // Under `rules`, the policies of other engines hold patterns that look like pods.
    let members =
        value.as_object().into_iter().flatten().filter(|(key, _)| !["rules", "status"].contains(&key.as_str()));
    let members = members.map(|(key, member)| (key.as_str().into(), member));
    for (segment, child) in
        members.chain(iter_items(value).enumerate().map(|(index, item)| (PathSegment::Index(index), item)))
    {
        path.push(segment);
        find_pod_specs(child, path, spec_paths);
        path.pop();
    }
}

/// The user that creates `object`, if that is a built-in controller or a kubelet.
pub fn find_creating_user(object: &Value) -> Option<UserInfo> {
    if let Some(node) = object["spec"]["nodeName"].as_str().filter(|_| is_mirror_pod(object)) {
        return Some(UserInfo { username: format!("system:node:{node}"), groups: vec!["system:nodes".to_owned()] });
    }
    let owner_type = ObjectType::from_object(&find_controller_owner(object)?).ok()?;
    let controller = WorkloadController::find(&owner_type.to_kind())?;
    let groups = ["system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"];
    Some(UserInfo { username: controller.username.to_owned(), groups: groups.map(str::to_owned).into() })
}

/// Returns the top-level controller of `object`, or `None` if it has no controller.
pub fn find_top_level_owner(object: &Value, inventory: &Inventory) -> Option<WorkloadName> {
    let reference = find_controller_owner(object).filter(|reference| reference["kind"] != "Node")?;
    let namespace = object["metadata"]["namespace"].as_str();
    let (kind, name) = (get_string(&reference["kind"]), get_string(&reference["name"]));
    let mut owner = (kind.clone(), name.clone());
    if kind == "ReplicaSet" || kind == "Job" {
        let key = ObjectKey::new(ObjectType::new(&get_string(&reference["apiVersion"]), &kind), namespace, &name);
        let hash = object["metadata"]["labels"][TEMPLATE_HASH_LABEL].as_str();
        // Without the owner in the input, its name shows what created it: a template hash, or a time in minutes.
        let top_level = match (inventory.find_entry(&key), name.rsplit_once('-')) {
            (Some(stored), _) => stored.controller.clone(),
            (None, Some((prefix, suffix))) if Some(suffix) == hash => {
                Some(("Deployment".to_owned(), prefix.to_owned()))
            }
            (None, Some((prefix, suffix))) if kind == "Job" && suffix.len() == 8 && suffix.parse::<u32>().is_ok() => {
                Some(("CronJob".to_owned(), prefix.to_owned()))
            }
            _ => None,
        };
        owner = top_level.unwrap_or(owner);
    }
    Some(WorkloadName { namespace: namespace.map(str::to_owned), kind: owner.0, name: owner.1 })
}

/// Returns the reason if no controller will create a pod like those of this stored object.
pub fn find_inactive_reason(
    object_type: &ObjectType,
    object: &Value,
    workload: &WorkloadName,
) -> Option<SkipDescription> {
    const FINISHED: SkipDescription = ("finished", "the object has finished, and nothing creates it again");
    let is_final = |condition: &Value| {
        condition["status"] == "True" && (condition["type"] == "Complete" || condition["type"] == "Failed")
    };
    let status = &object["status"];
    object_type.to_kind().get_pod_template_path()?;
    match object_type.kind.as_str() {
        // The finished pod of a CronJob is the only record of what is injected into its next pod.
        "Pod" => (matches!(status["phase"].as_str(), Some("Succeeded" | "Failed")) && workload.kind != "CronJob")
            .then_some(FINISHED),
        "Job" if iter_items(&status["conditions"]).any(is_final) => Some(FINISHED),
        "ReplicaSet" if object["spec"]["replicas"] == 0 && workload.kind != "ReplicaSet" => {
            Some(("old-revision", "the ReplicaSet is an old revision with no pods"))
        }
        _ => object["metadata"]["deletionTimestamp"]
            .is_string()
            .then_some(("terminating", "the workload is being deleted")),
    }
}
