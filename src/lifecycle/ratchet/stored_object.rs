//! A violation that the stored object has does not deny, unless it affects a changed container.

use std::borrow::Cow;

use super::WorkloadRatchet;
use super::changed_containers::ChangedContainers;
use super::template_diff::{is_suspended_job_placement, list_changed_containers};
use super::templates::{is_template_changed, select_pod};
use super::violation_matching::{ViolationMatches, match_violations};
use crate::exemptions::ObjectExemptions;
use crate::json::{Json, split_dotted_path};
use crate::kubernetes::PathScope;
use crate::kubernetes::views::Pod;
use crate::lifecycle::Evaluation;
use crate::lifecycle::gate::find_replica_change;
use crate::model::{Disposition, LookupCache, Phase, Violation};
use crate::rules::ValidatedObject;

/// What the stored object already had, and what the update changes.
#[derive(Default)]
struct Baseline<'w, 'a> {
    /// For each violation of the updated object, whether the stored object has it.
    existing_flags: Vec<bool>,
    changed_containers: ChangedContainers,
    template_change: TemplateChange<'w, 'a>,
}

#[derive(Clone, Copy, Default)]
enum TemplateChange<'w, 'a> {
    /// The update replaces no pod.
    #[default]
    None,
    /// Every pod will be replaced by a new one, which is validated in full.
    NotRatcheted,
    /// The replacement pods keep the violations that affect no changed container.
    Ratcheted(WorkloadRatchet<'w, 'a>),
}

pub fn ratchet_update<'a>(
    evaluation: &Evaluation<'a>,
    object: &Json<'a>,
    current: ValidatedObject<'_, 'a>,
    exemptions: &ObjectExemptions,
    lookups: &mut LookupCache,
) -> Vec<Violation> {
    let has_baseline = evaluation.old_object.is_set() && !current.violations.is_empty();
    let baseline = if has_baseline { build_baseline(evaluation, object, &current) } else { Baseline::default() };
    let (mut violations, mut existing_flags) = (current.violations, baseline.existing_flags.iter());
    let (mut verification, mut distinct_containers) = (None, None);
    violations.retain_mut(|violation| {
        let (scope, is_existing) = (violation.path.scope, existing_flags.next() == Some(&true));
        if exemptions.apply_exemption(violation, scope) {
            return !violation.is_unresolved || (violation.disposition == Disposition::Warned && !is_existing);
        }
        if !is_existing {
            return true;
        }
        let mut affected = baseline.changed_containers.list_affected_containers(&scope);
        // Every pod-level violation affects all changed containers, which would take quadratic time.
        if scope == PathScope::Pod {
            affected = distinct_containers.get_or_insert_with(|| exemptions.list_distinct_containers(affected));
        }
        let template_change = if scope == PathScope::Object { TemplateChange::None } else { baseline.template_change };
        if violation.is_unresolved {
            // The pods would inherit an invalid value from the template, so a changed container needs the lookup.
            return matches!(template_change, TemplateChange::Ratcheted(_)) && !affected.is_empty();
        }
        match template_change {
            TemplateChange::NotRatcheted => violation.append_note("a changed template is not ratcheted"),
            TemplateChange::Ratcheted(workloads) if !workloads.settings.matches_control(&violation.control_id) => {
                violation.append_note("existingWorkloads does not ratchet this rule in a changed template");
            }
            TemplateChange::Ratcheted(_) if !affected.is_empty() => {
                violation.append_note("an old violation is not ratcheted in a changed container or pod; see existingWorkloads.allowChanges");
            }
            TemplateChange::Ratcheted(workloads) if violation.disposition == Disposition::Denied => {
                match verification.get_or_insert_with(|| workloads.verify_replacement(object, lookups)) {
                    Ok(()) => violation.disposition = Disposition::Ratcheted,
                    Err(cause) => violation.append_note(&format!("the replacement pods would be denied: {cause}")),
                }
            }
            TemplateChange::Ratcheted(_) | TemplateChange::None if affected.is_empty() => violation.disposition = Disposition::Ratcheted,
            // A changed container counts as the only container of a new pod, for exemptions too.
            _ if affected.iter().all(|container| exemptions.covers_violation(violation, *container)) => {
                affected.iter().any(|container| exemptions.apply_exemption(violation, *container) && violation.disposition == Disposition::Warned);
            }
            _ => violation.append_note("a new image or container is not ratcheted"),
        }
        true
    });
    violations
}

fn build_baseline<'w, 'a>(
    evaluation: &'w Evaluation<'a>,
    object: &Json<'a>,
    current: &ValidatedObject<'_, 'a>,
) -> Baseline<'w, 'a> {
    let (kind, old_object) = (&evaluation.target.kind, &evaluation.old_object);
    let replaces_pods = is_template_changed(kind, object, old_object)
        && !is_suspended_job_placement(kind, object, old_object, evaluation.workloads.is_some());
    let workloads = WorkloadRatchet::new(evaluation).filter(|_| replaces_pods);
    let old_exemptions = evaluation.exemptions.match_object(kind, old_object);
    let mut stored = evaluation.rules.validate_object(old_object, old_object, &old_exemptions);
    // A violation that an image exempted must not outlive that image. The check on changed containers ensures
    // this, except for lookups, for paths outside the pod, and where `allowChanges` permits another tag.
    let exempt_violations = stored.violations.extract_if(.., |violation| {
        let escapes_container_check =
            violation.is_unresolved || violation.path.scope == PathScope::Object || workloads.is_some();
        escapes_container_check && old_exemptions.is_exempt_by_image(violation)
    });
    let exempt_violations: Vec<_> = exempt_violations.collect();
    let ViolationMatches { current_flags: mut existing_flags, stored_flags } = match_violations(current, &stored);
    // An autoscaler starts a stopped workload with one replica, whatever its minimum is.
    if existing_flags.contains(&false)
        && find_replica_change(object, old_object).is_some_and(|change| change.old_replicas == 0)
    {
        for (violation, flag) in current.violations.iter().zip(&mut existing_flags) {
            *flag |= violation.ratchet_key.as_ref().is_some_and(|key| key.is_below_minimum)
                && violation.path.iter_segments().eq(split_dotted_path("spec.replicas"));
        }
    }
    let Some((pod, old_pod)) = Pod::from_object(kind, object).zip(Pod::from_object(kind, old_object)) else {
        return Baseline { existing_flags, ..Baseline::default() };
    };
    let (changed_containers, template_change) = match workloads {
        Some(workloads) => {
            // Only the violations that changed can make a change a fix.
            let mut stored_flags = stored_flags.into_iter();
            stored
                .violations
                .retain(|violation| stored_flags.next() == Some(false) || violation.get_excess().is_some());
            stored.violations.extend(exempt_violations);
            let changed = current
                .violations
                .iter()
                .zip(&existing_flags)
                .filter(|(violation, flag)| !**flag || violation.get_excess().is_some());
            let current = ValidatedObject {
                object: Cow::Borrowed(&current.object),
                violations: changed.map(|(violation, _)| violation.clone()).collect(),
            };
            let templates =
                [object, old_object].map(|object| object.get_dotted(kind.get_pod_template_path().unwrap_or_default()));
            let changed_containers = match list_changed_containers(
                workloads.settings,
                templates,
                &select_pod(kind, &current),
                &select_pod(kind, &stored),
            ) {
                Some(scopes) => {
                    ChangedContainers::new(&pod, &|container| scopes.binary_search(&container.part.scope).is_ok())
                }
                None => ChangedContainers::from_pod_level_change(&pod),
            };
            (changed_containers, TemplateChange::Ratcheted(workloads))
        }
        // A terminating workload creates no pods.
        None if replaces_pods && evaluation.phase != Phase::Terminating => {
            (ChangedContainers::default(), TemplateChange::NotRatcheted)
        }
        None => (ChangedContainers::from_images(&pod, &old_pod), TemplateChange::None),
    };
    Baseline { existing_flags, changed_containers, template_change }
}
