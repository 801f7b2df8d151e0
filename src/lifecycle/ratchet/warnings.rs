//! Warnings about an accepted template whose pods will be denied.

use super::WorkloadRatchet;
use super::templates::is_template_changed;
use super::violation_matching::match_violations;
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
    let mut violations =
        evaluation.validate_template(&target.kind, object.clone(), evaluation.skips_defaults).violations;
    violations.retain(|violation| !violation.is_unresolved);
    if let Some(workloads) = WorkloadRatchet::new(evaluation).filter(|_| !violations.is_empty())
        && workloads.verify_replacement(object, lookups).is_ok()
    {
        violations.retain(|violation| !workloads.settings.matches_control(&violation.control_id));
    }
    let controls = join_with_limit(violations.iter().map(|violation| &violation.control_id), ", ", 120);
    (!violations.is_empty()).then(|| format!("the pods of this template will be denied, because a user or group exemption does not cover them: {controls}"))
}

impl WorkloadRatchet<'_, '_> {
    /// A warning if a StatefulSet update fixes a violation that the pods below its partition keep.
    pub fn warn_about_partition(self, object: &Json) -> Option<String> {
        let (evaluation, kind) = (self.evaluation, &self.evaluation.target.kind);
        if !kind.is("apps", "StatefulSet")
            || !evaluation.old_object.is_set()
            || !is_template_changed(kind, object, &evaluation.old_object)
        {
            return None;
        }
        let strategy = object.get_dotted("spec.updateStrategy").to_deep_parsed();
        strategy.get_dotted("rollingUpdate.partition").as_i64().filter(|partition| *partition > 0)?;
        let current = evaluation.validate_template(kind, object.clone(), evaluation.skips_defaults);
        let stored = evaluation.validate_template(kind, evaluation.old_object.clone(), evaluation.skips_defaults);
        let mut flags = stored.violations.iter().zip(match_violations(&stored, &current).current_flags);
        let (fixed, _) = flags.find(|(violation, remains)| !remains && !violation.is_unresolved)?;
        Some(format!(
            "existingWorkloads: a pod below the partition still violates {}, and cannot be replaced until the partition is lowered",
            fixed.control_id
        ))
    }
}
