//! Conflicts in node selection, tolerations and label selectors.

use super::counting::{count_duplicates, count_if, count_items, count_leaves};
use super::input::ConstraintInput;
use crate::json::Json;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// A pod that names its node stays Pending, or is rejected by the kubelet, if that node does not match.
pub fn count_requirements_of_pinned_pod(pod: &ConstraintInput) -> usize {
    let affinity_counts = ["nodeAffinity", "podAffinity", "podAntiAffinity"]
        .map(|key| count_leaves(pod.spec.get("affinity").get(key).get(REQUIRED)));
    let requirement_count = pod.spec.get("nodeSelector").as_object().len()
        + affinity_counts.iter().sum::<usize>()
        + count_items(pod.spec.get("topologySpreadConstraints"), is_required_spread);
    count_if(pod.view.spec.is_pinned_to_node(), requirement_count)
}

fn is_required_spread(constraint: &Json) -> bool {
    constraint.get("whenUnsatisfiable").as_str() == "DoNotSchedule"
}

pub fn count_optional_spreads_with_min_domains(pod: &ConstraintInput) -> usize {
    let constraints = pod.spec.get("topologySpreadConstraints");
    count_items(constraints, |constraint| constraint.get("minDomains").is_set() && !is_required_spread(constraint))
}

pub fn count_gates_beside_node_name(pod: &ConstraintInput) -> usize {
    count_if(!pod.spec.get("nodeName").as_str().is_empty(), pod.spec.get("schedulingGates").as_array().len())
}

pub fn count_toleration_seconds_without_eviction(pod: &ConstraintInput) -> usize {
    count_items(pod.spec.get("tolerations"), |toleration| {
        toleration.get("tolerationSeconds").is_set() && toleration.get("effect").as_str() != "NoExecute"
    })
}

/// `Exists` takes no value, and every other operator needs a key.
pub fn count_toleration_operator_conflicts(pod: &ConstraintInput) -> usize {
    count_items(pod.spec.get("tolerations"), |toleration| match toleration.get("operator").as_str() {
        "Exists" => !toleration.get("value").is_empty(),
        _ => toleration.get("key").is_empty(),
    })
}

/// Sums `count` over every value in the pod's affinity and spread constraints.
pub fn sum_over_terms(pod: &ConstraintInput, count: fn(&Json) -> usize) -> usize {
    fn sum_recursively(value: &Json, count: fn(&Json) -> usize) -> usize {
        let children = value.as_array().iter().chain(value.as_object().iter().map(|(_, member)| member));
        count(value) + children.map(|child| sum_recursively(child, count)).sum::<usize>()
    }
    ["affinity", "topologySpreadConstraints"].into_iter().map(|key| sum_recursively(pod.spec.get(key), count)).sum()
}

pub fn count_unexpected_values(requirement: &Json) -> usize {
    let takes_no_values = matches!(requirement.get("operator").as_str(), "Exists" | "DoesNotExist");
    usize::from(takes_no_values && !requirement.get("values").is_empty())
}

fn iter_label_keys<'j>(term: &'j Json<'j>) -> impl Iterator<Item = &'j Json<'j>> {
    ["matchLabelKeys", "mismatchLabelKeys"].into_iter().flat_map(|key| term.get(key).as_array())
}

/// A label key needs a `labelSelector` that does not use the same key.
pub fn count_label_key_conflicts(term: &Json) -> usize {
    let selector = term.get("labelSelector");
    let is_conflicting = |key: &&Json| {
        let has_key = |requirement: &Json| requirement.get("key").as_str() == key.as_str();
        !selector.is_set()
            || selector.get("matchLabels").get(key.as_str()).is_set()
            || selector.get("matchExpressions").as_array().iter().any(has_key)
    };
    iter_label_keys(term).filter(is_conflicting).count()
}

pub fn count_duplicate_label_keys(term: &Json) -> usize {
    count_duplicates(iter_label_keys(term))
}
