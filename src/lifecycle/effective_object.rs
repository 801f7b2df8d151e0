//! The object that the API server will store for an update of a subresource. It drops every other change, so a
//! claim such as `hostPID: false` or another label must not affect a rule.

use super::existing_workloads::owner::StoredWorkload;
use crate::json::{Json, split_dotted_path};
use crate::kubernetes::{ContainerList, RequestTarget, WorkloadController};
use crate::model::{LookupCache, UNPARSABLE_RESPONSE};

const EPHEMERAL_CONTAINERS: &str = "spec.ephemeralContainers";

/// `None` if the API server stores `sent` as it is. Both objects must be parsed with the schema of their kind.
pub fn build_effective_object<'a>(target: &RequestTarget, sent: &Json<'a>, stored: &Json<'a>) -> Option<Json<'a>> {
    if !stored.is_set() {
        return None;
    }
    match &*target.subresource {
        "ephemeralcontainers" if target.kind.is_pod() => Some(replace_ephemeral_containers(stored.clone(), sent)),
        "resize" if target.kind.is_pod() => Some(resize_pod(stored.clone(), sent)),
        "status" => Some(replace_status(target, stored, sent)),
        _ => None,
    }
}

pub fn replace_ephemeral_containers<'a>(mut pod: Json<'a>, source: &Json<'a>) -> Json<'a> {
    copy_field(&mut pod, source, EPHEMERAL_CONTAINERS);
    pod
}

fn copy_field<'a>(object: &mut Json<'a>, source: &Json<'a>, path: &'static str) {
    let value = source.get_dotted(path);
    if !value.is_equal(object.get_dotted(path)) {
        object.set_path(split_dotted_path(path), value.clone());
    }
}

/// The API server copies by index.
fn resize_pod<'a>(mut pod: Json<'a>, sent: &Json<'a>) -> Json<'a> {
    copy_field(&mut pod, sent, "spec.resources");
    for list_key in [ContainerList::Init, ContainerList::Regular].map(ContainerList::get_key) {
        let Some(Json::Array(containers)) = pod.get_mut("spec").and_then(|spec| spec.get_mut(list_key)) else {
            continue;
        };
        for (container, sent) in containers.iter_mut().zip(sent.get("spec").get(list_key).as_array()) {
            ["resources", "resizePolicy"].into_iter().for_each(|key| copy_field(container, sent, key));
        }
    }
    pod
}

/// Most kinds take their metadata from this subresource too.
fn replace_status<'a>(target: &RequestTarget, stored: &Json<'a>, sent: &Json<'a>) -> Json<'a> {
    let mut object = stored.clone();
    ["metadata", "status"].into_iter().for_each(|key| copy_field(&mut object, sent, key));
    if target.kind.is("apps", "Deployment") {
        copy_field(&mut object, stored, "metadata.labels");
    }

    object
}

/// The workload of a `scale` request. The error is the cause of a failed lookup.
pub fn fetch_scaled_workload(
    target: &RequestTarget,
    scale: &Json,
    lookups: &mut LookupCache,
) -> Result<StoredWorkload, String> {
    let controller =
        target.scaled_kind.as_ref().and_then(WorkloadController::find).ok_or("the kind is not scalable")?;
    let name = scale.get_dotted("metadata.name").as_str();
    let workload = StoredWorkload::fetch(controller, &target.namespace, name, lookups)?;
    let workload = workload.ok_or_else(|| format!("the {} does not exist", controller.kind.name))?;
    if workload.parse().is_set() { Ok(workload) } else { Err(UNPARSABLE_RESPONSE.to_owned()) }
}
