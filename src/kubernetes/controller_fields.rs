//! What a controller adds to a pod for its own bookkeeping.

use super::Kind;
use crate::json::{Json, split_dotted_path};

const CONTROLLER_LABELS: [&str; 10] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "controller-uid",
    "job-name",
    "pod-template-generation",
    "pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];

/// The taints under `node.kubernetes.io/` that every pod of a DaemonSet tolerates.
const DAEMON_SET_TAINTS: [&str; 7] = [
    "disk-pressure",
    "memory-pressure",
    "network-unavailable",
    "not-ready",
    "pid-pressure",
    "unreachable",
    "unschedulable",
];

pub fn is_controller_label(key: &str) -> bool {
    CONTROLLER_LABELS.contains(&key)
}

pub(super) fn remove_controller_labels(pod: &mut Json) {
    CONTROLLER_LABELS.iter().for_each(|key| remove_field(pod, &["metadata", "labels", key]));
}

/// Removes from a pod, or from its template, the fields that the controller of `owner_kind` writes.
pub fn remove_controller_fields(owner_kind: &Kind, pod: &mut Json) {
    remove_controller_labels(pod);
    if !owner_kind.is("apps", "DaemonSet") {
        return;
    }
    // The controller replaces these terms with one that names the node.
    remove_field(pod, &["spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"]);
    let Some(tolerations) = pod.get_or_insert_path(split_dotted_path("spec.tolerations")) else { return };
    if let Json::Array(items) = tolerations.parse_top_level() {
        items.retain(|item| {
            let key = item.to_shallow_parsed().get("key").to_plain_string().into_owned();
            !key.strip_prefix("node.kubernetes.io/").is_some_and(|taint| DAEMON_SET_TAINTS.contains(&taint))
        });
    }
    if tolerations.is_empty() {
        remove_field(pod, &["spec", "tolerations"]);
    }
}

/// Also removes the parents that become empty.
fn remove_field(parent: &mut Json, keys: &[&str]) {
    let Some((key, rest)) = keys.split_first() else { return };
    let Some(child) = parent.parse_top_level().get_mut(key) else { return };
    remove_field(child, rest);
    if rest.is_empty() || child.is_empty() {
        parent.remove_member(key);
    }
}
