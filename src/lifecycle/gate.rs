//! The updates that `mode: gate` accepts in addition to cleanup.

use super::cleanup::{is_cleanup_metadata_change, is_content_unchanged, is_unchanged_outside_spec};
use crate::json::Json;
use crate::kubernetes::metadata::LAST_APPLIED_ANNOTATION;
use crate::kubernetes::{Operation, Request};
use crate::model::SkipReason;
use crate::settings::GatePass;

/// The Deployment controller and `kubectl apply` rewrite these in the update that scales a workload.
pub const REPLICA_ANNOTATIONS: [&str; 3] =
    ["deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas", LAST_APPLIED_ANNOTATION];

/// The reason for accepting a request that is not cleanup, or `None` to reject it.
pub fn evaluate_gate(request: &mut Request, pass: &[GatePass]) -> Option<SkipReason> {
    let Operation::Update { object, old_object } = &mut request.operation else { return None };
    if !request.target.subresource.is_empty() {
        return None;
    }
    let passes_metadata = pass.contains(&GatePass::Metadata);
    if passes_metadata && is_content_unchanged(request.target.kind.is_pod(), object, old_object) {
        return Some(SkipReason::MetadataOnly);
    }
    let passes_scale_down = pass.contains(&GatePass::ScaleDown)
        && find_spec_replica_change(object, old_object).is_some_and(|change| change.replicas < change.old_replicas)
        && (passes_metadata || is_scaling_metadata_change(object, old_object));
    passes_scale_down.then_some(SkipReason::ScaleDown)
}

fn is_scaling_metadata_change(object: &Json, old_object: &Json) -> bool {
    let old_annotations = old_object.get_dotted("metadata.annotations");
    is_cleanup_metadata_change(object, old_object, &|key| key == "annotations")
        && object
            .get_dotted("metadata.annotations")
            .is_equal_ignoring(old_annotations, &|key| REPLICA_ANNOTATIONS.contains(&key))
}

pub struct ReplicaChange {
    pub replicas: i64,
    pub old_replicas: i64,
}

/// `None` if the update does more than scale the object.
pub fn find_replica_change(object: &Json, old_object: &Json) -> Option<ReplicaChange> {
    find_spec_replica_change(object, old_object).filter(|_| is_scaling_metadata_change(object, old_object))
}

fn find_spec_replica_change(object: &Json, old_object: &Json) -> Option<ReplicaChange> {
    let [spec, old_spec] = [object, old_object].map(|object| object.get("spec").to_shallow_parsed());
    let change =
        ReplicaChange { replicas: spec.get("replicas").as_i64()?, old_replicas: old_spec.get("replicas").as_i64()? };
    let is_otherwise_equal =
        spec.is_equal_ignoring(&old_spec, &|key| key == "replicas") && is_unchanged_outside_spec(object, old_object);
    is_otherwise_equal.then_some(change)
}
