//! Validates the template of any workload as the pods that its controller creates.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::permitted_change::PodVersion;
use super::template_diff::RESTART_ANNOTATION;
use super::violation_matching::match_violations;
use crate::json::{Json, split_dotted_path};
use crate::kubernetes::views::APP_ARMOR_ANNOTATION_PREFIX;
use crate::kubernetes::{ContainerList, Kind, PathScope, PodNames};
use crate::lifecycle::Evaluation;
use crate::model::{Disposition, Violation};
use crate::rules::{RuleSet, RuleTarget, ValidatedObject};

pub const POD: Kind = Kind::new("", "Pod");

/// A workload with the violations that would deny its pods. An exempt one does not count: the exemption admitted that
/// template, and may not cover another object.
pub struct ValidatedWorkload<'j> {
    pub kind: Kind<'j>,
    /// As it is stored.
    pub object: Json<'j>,
    pub validated: ValidatedObject<'j, 'j>,
}

impl Evaluation<'_> {
    /// `creation_time` decides which defaults the pods get. They get the names of `compared_pod`, if that has any.
    pub(super) fn validate_template<'j>(
        &'j self,
        kind: &Kind<'j>,
        mut object: Json<'j>,
        creation_time: i64,
        compared_pod: &Json,
    ) -> ValidatedWorkload<'j> {
        let mut rules = RuleSet::new(self.rules.configuration.clone(), kind.clone());
        // A rule on the workload's own kind never sees its pods.
        rules.retain_requirements(|requirements| requirements.target == RuleTarget::Pod);
        rules.apply_age_limits(creation_time, self.get_defaults_cutoff());
        (rules.pod_controller, rules.pod_names) = (self.rules.pod_controller, PodNames::from_pod(compared_pod));
        if rules.parse_object(&mut object).is_err() {
            object = Json::Null;
        }
        if self.target.kind.is_pod() {
            copy_app_armor_annotations(&mut object);
        }
        let exemptions = self.pod_exemptions.as_ref().unwrap_or(&self.exemptions).match_object(kind, &object);
        let ValidatedObject { object: defaulted, mut violations } =
            rules.validate_object(&object, &Json::Null, &exemptions);
        violations.retain(|violation| {
            violation.disposition == Disposition::Denied
                && !exemptions.covers_violation(violation, violation.path.scope)
        });
        let validated = ValidatedObject { object: Cow::Owned(defaulted.into_owned()), violations };
        ValidatedWorkload { kind: kind.clone(), object, validated }
    }
}

impl<'j> ValidatedWorkload<'j> {
    pub fn to_pod_version(&self) -> PodVersion<'_, 'j> {
        PodVersion {
            template: get_template(&self.kind, &self.object),
            validated: select_pod(&self.kind, &self.validated, &|_, _| true),
        }
    }

    /// For each violation of `current`, an object of `kind`, whether this template has it too.
    pub fn match_violations(&self, kind: &Kind, current: &ValidatedObject) -> Vec<bool> {
        let mut indexes =
            match_violations(&select_pod(kind, current, &|_, _| true), &self.to_pod_version().validated).into_iter();
        current
            .violations
            .iter()
            .map(|violation| is_in_pod(kind, violation) && indexes.next().flatten().is_some())
            .collect()
    }
}

/// The pod template of a workload, or the pod itself.
pub fn get_template<'o, 'a>(kind: &Kind, object: &'o Json<'a>) -> &'o Json<'a> {
    object.get_dotted(kind.get_pod_template_path().unwrap_or_default())
}

/// Whether the update changes a workload's pod template.
pub fn is_template_changed(kind: &Kind, object: &Json, old_object: &Json) -> bool {
    kind.get_pod_template_path().is_some()
        && !kind.is_pod()
        && !get_template(kind, object).is_equal(get_template(kind, old_object))
}

/// Whether the update changes a template, or the spec of a pod.
pub fn is_pod_changed(kind: &Kind, object: &Json, old_object: &Json) -> bool {
    is_template_changed(kind, object, old_object)
        || (kind.is_pod() && !object.get("spec").is_equal(old_object.get("spec")))
}

/// Whether the template changes at most by the annotation of `kubectl rollout restart`.
pub fn is_restart(kind: &Kind, object: &Json, old_object: &Json) -> bool {
    let [template, old_template] = [object, old_object].map(|object| get_template(kind, object));
    let [metadata, old_metadata] = [template, old_template].map(|template| template.get("metadata").to_deep_parsed());
    template.get("spec").is_equal(old_template.get("spec"))
        && metadata.is_equal_ignoring(&old_metadata, &|key| key == "annotations")
        && metadata
            .get("annotations")
            .is_equal_ignoring(old_metadata.get("annotations"), &|key| key == RESTART_ANNOTATION)
}

fn is_in_pod(kind: &Kind, violation: &Violation) -> bool {
    kind.is_pod() || violation.path.scope != PathScope::Object
}

/// The pod template of `validated` with the violations that `is_selected` by index. Their paths become those of a Pod.
pub fn select_pod<'o, 'a>(
    kind: &Kind,
    validated: &'o ValidatedObject<'_, 'a>,
    is_selected: &dyn Fn(usize, &Violation) -> bool,
) -> ValidatedObject<'o, 'a> {
    let violations = validated.violations.iter().enumerate();
    let violations = violations
        .filter(|(index, violation)| is_in_pod(kind, violation) && is_selected(*index, violation))
        .map(|(_, violation)| {
            let mut violation = Violation { path: violation.path.to_pod_path(kind), ..violation.clone() };
            let read_paths = violation.ratchet_key.iter_mut().flat_map(|key| &mut key.read_paths);
            read_paths.for_each(|path| *path = path.to_pod_path(kind));
            violation
        });
    ValidatedObject { object: Cow::Borrowed(get_template(kind, &validated.object)), violations: violations.collect() }
}

/// Sets the field that the API server derives from an `unconfined` annotation in a pod, but not in its template.
fn copy_app_armor_annotations(owner: &mut Json) {
    let annotations = owner.get_dotted("spec.template.metadata.annotations").to_shallow_parsed();
    let unconfined = annotations.as_object().iter().filter(|(_, value)| value.to_plain_string() == "unconfined");
    let mut names = BTreeSet::new();
    names.extend(unconfined.filter_map(|(key, _)| key.strip_prefix(APP_ARMOR_ANNOTATION_PREFIX).map(str::to_owned)));
    let spec = (!names.is_empty()).then(|| owner.get_or_insert_path(split_dotted_path("spec.template.spec")));
    let Some(spec) = spec.flatten() else { return };
    for list in ContainerList::ALL {
        let Some(Json::Array(containers)) = spec.get_mut(list.get_key()) else { continue };
        for container in containers.iter_mut().filter(|container| names.contains(container.get("name").as_str())) {
            container.set_path(split_dotted_path("securityContext.appArmorProfile.type"), "Unconfined".into());
        }
    }
}
