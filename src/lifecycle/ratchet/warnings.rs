//! Warnings about an accepted template whose pods will be denied.

use super::WorkloadRatchet;
use super::templates::is_template_changed;

use crate::json::Json;
use crate::lifecycle::Evaluation;
use crate::model::{LookupCache, Phase};
use crate::text::join_with_limit;

/// A warning if a new or changed template is accepted only for the requesting user.
pub fn warn_about_denied_pods(evaluation: &Evaluation, object: &Json, lookups: &mut LookupCache) -> Option<String> {
    let Evaluation { target, phase, old_object, .. } = evaluation;
    let is_new_template =
        *phase == Phase::New || (*phase == Phase::Live && is_template_changed(&target.kind, object, old_object));
    if !is_new_template || evaluation.pod_exemptions.is_none() {
        return None;
    }
    let creation_time = evaluation.find_time_for_writes(object, lookups);
    let mut violations =
        evaluation.validate_template(&target.kind, object.clone(), creation_time, &Json::Null).validated.violations;
    violations.retain(|violation| !violation.is_unresolved);
    if let Some(workloads) = WorkloadRatchet::new(evaluation).filter(|_| !violations.is_empty())
        && workloads.verify_replacement(object, lookups).is_ok()
    {
        violations.retain(|violation| !workloads.settings.matches_control(&violation.control_id));
    }
    let controls = join_with_limit(violations.iter().map(|violation| &violation.control_id), ", ", 120);
    (!violations.is_empty()).then(|| format!("the pods of this template will be denied, because a user or group exemption does not cover them: {controls}"))
}
