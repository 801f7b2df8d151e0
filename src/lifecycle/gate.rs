//! The updates that `mode: gate` accepts in addition to cleanup.

use super::cleanup::{is_cleanup_metadata_change, is_content_unchanged, is_unchanged_outside_spec};
use crate::json::{Json, Schema};
use crate::kubernetes::{Operation, Request};
use crate::model::SkipReason;
use crate::settings::GatePass;

/// The Deployment controller rewrites these whenever it scales a ReplicaSet.
const REPLICA_ANNOTATIONS: [&str; 2] =
    ["deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas"];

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
        && is_scale_down(object, old_object)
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

fn is_scale_down(object: &mut Json, old_object: &mut Json) -> bool {
    const SCHEMA: Schema = Schema::Object(&[("spec", Schema::Object(&[("replicas", Schema::Integer)]))]);
    if object.parse_fields(SCHEMA).and_then(|()| old_object.parse_fields(SCHEMA)).is_err() {
        return false;
    }
    let (spec, old_spec) = (object.get("spec"), old_object.get("spec"));
    let replicas = spec.get("replicas").as_i64().zip(old_spec.get("replicas").as_i64());
    replicas.is_some_and(|(replicas, old_replicas)| replicas < old_replicas)
        && spec.is_equal_ignoring(old_spec, &|key| key == "replicas")
        && is_unchanged_outside_spec(object, old_object)
}
