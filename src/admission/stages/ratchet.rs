//! Decides which violations are exempt, and which the object or its workload already has.

use super::mutate::MutatedObject;
use crate::kubernetes::views::Pod;
use crate::lifecycle::{Evaluation, EvaluationMode, RatchetedViolations, ratchet_violations};
use crate::model::{LookupCache, Violation};
use crate::rules::ValidatedObject;

pub fn assign_dispositions<'a>(
    evaluation: &Evaluation<'a>,
    mutated: &MutatedObject<'_, 'a>,
    validated: ValidatedObject<'_, 'a>,
    mode: EvaluationMode,
    lookups: &mut LookupCache,
) -> RatchetedViolations {
    if mode == EvaluationMode::Mutate {
        return RatchetedViolations { violations: Vec::new(), warnings: Vec::new() };
    }
    let mut ratcheted =
        ratchet_violations(evaluation, &mutated.effective.object, validated, &mutated.exemptions, lookups);
    if !ratcheted.violations.is_empty() && is_mirror_pod_from_its_node(evaluation, mutated) {
        ratcheted.violations.iter_mut().for_each(Violation::downgrade_to_warning);
    }
    ratcheted
}

/// A static pod runs regardless of admission, so denying its mirror pod would only hide it.
fn is_mirror_pod_from_its_node(evaluation: &Evaluation, mutated: &MutatedObject) -> bool {
    let Evaluation { target, user, old_object, .. } = evaluation;
    let stored_object = if old_object.is_set() { old_object } else { &mutated.effective.object };
    let is_own_node = |pod: Pod| {
        pod.metadata.is_mirror_pod()
            && user.username.strip_prefix("system:node:") == Some(pod.spec.get_node_name().as_str())
    };
    target.kind.is_pod()
        && Pod::from_object_without_containers(&target.kind, stored_object).is_some_and(is_own_node)
        && user.iter_groups().any(|group| group == "system:nodes")
}
