//! Updates of a pod or Deployment, whether or not the API server would accept them.

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::pods::{ContainerParts, IMAGES, generate_container, generate_profile};
use super::{generate_pod_or_deployment, generate_stored_object};
use crate::fixtures::objects::JsonEdit;
use crate::fixtures::requests::{
    build_create_request, build_debug_request, build_subresource_request, build_update_request,
};

#[derive(Clone, Debug)]
enum Change {
    Remove(&'static str),
    Set(&'static str, Value),
    /// The pointer is relative to the pod or pod template.
    SetInPod(&'static str, Value),
    AddOwner,
}

/// An update that is generated independently of the object, so that it can be applied in a sequence.
#[derive(Clone, Debug)]
pub struct Update {
    changes: Vec<Change>,
    uses_status_subresource: bool,
    /// For a pod, adding this container replaces `changes`.
    ephemeral_container: Option<ContainerParts>,
}

impl Update {
    pub fn build_request(&self, old: &Value) -> Value {
        let is_pod = old["kind"] == "Pod";
        if let Some(parts) = self.ephemeral_container.as_ref().filter(|_| is_pod) {
            let index = old["spec"]["ephemeralContainers"].as_array().map_or(0, Vec::len);
            return build_debug_request(old, parts.build_container(old, &format!("debug-{index}")));
        }
        let pod_root = if is_pod { "" } else { "/spec/template" };
        let object = self.changes.iter().fold(old.clone(), |object, change| match change {
            Change::Remove(pointer) => object.without(pointer),
            Change::Set(pointer, value) => object.with(pointer, value.clone()),
            Change::SetInPod(pointer, value) => object.with(&format!("{pod_root}{pointer}"), value.clone()),
            Change::AddOwner => object.with_controller_owner("ReplicaSet"),
        });
        if self.uses_status_subresource {
            build_subresource_request("status", old, &object)
        } else {
            build_update_request(old, &object)
        }
    }
}

fn generate_any_container() -> BoxedStrategy<ContainerParts> {
    generate_profile().prop_flat_map(|(probability, is_hardened)| generate_container(probability, is_hardened)).boxed()
}

fn generate_change() -> BoxedStrategy<Change> {
    let constant_changes = vec![
        Change::Remove("/metadata/labels/team"),
        Change::Remove("/metadata/finalizers"),
        Change::SetInPod("/spec/tolerations/-", json!({"key": "k", "operator": "Exists"})),
        Change::SetInPod("/metadata/annotations/seccomp.security.alpha.kubernetes.io~1pod", json!("unconfined")),
        Change::AddOwner,
    ];
    let serial_pointers = vec!["/metadata/labels/serial", "/metadata/finalizers/-", "/metadata/resourceVersion"];
    prop_oneof![
        5 => select(constant_changes),
        3 => (select(serial_pointers), any::<u16>()).prop_map(|(pointer, serial)| Change::Set(pointer, json!(serial.to_string()))),
        1 => select(IMAGES.to_vec()).prop_map(|image| Change::SetInPod("/spec/containers/0/image", json!(image))),
        1 => any::<bool>().prop_map(|value| Change::SetInPod("/spec/hostPID", json!(value))),
        1 => generate_container(0.25, false)
            .prop_map(|parts| Change::SetInPod("/spec/containers/0/securityContext", parts.security_context)),
    ]
    .boxed()
}

pub fn generate_update() -> BoxedStrategy<Update> {
    (vec(generate_change(), 1..=2), weighted(0.125), proptest::option::weighted(0.2, generate_any_container()))
        .prop_map(|(changes, uses_status_subresource, ephemeral_container)| Update {
            changes,
            uses_status_subresource,
            ephemeral_container,
        })
        .boxed()
}

/// Generates an update that adds an ephemeral container to a pod.
pub fn generate_debug_update() -> BoxedStrategy<Update> {
    generate_any_container()
        .prop_map(|parts| Update {
            changes: Vec::new(),
            uses_status_subresource: false,
            ephemeral_container: Some(parts),
        })
        .boxed()
}

/// Generates a CREATE or UPDATE request.
pub fn generate_request() -> BoxedStrategy<Value> {
    prop_oneof![
        generate_pod_or_deployment().prop_map(|object| build_create_request(&object)),
        (generate_stored_object(), generate_update()).prop_map(|(old, update)| update.build_request(&old)),
    ]
    .boxed()
}
