//! Validates the template of any workload as the pods that its controller creates.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::violation_matching::match_violations;
use crate::json::{Json, split_dotted_path};
use crate::kubernetes::views::APP_ARMOR_ANNOTATION_PREFIX;
use crate::kubernetes::{ContainerList, Kind, PathScope};
use crate::lifecycle::Evaluation;
use crate::lifecycle::owner::StoredWorkload;
use crate::model::{Disposition, Violation};
use crate::rules::{RuleSet, RuleTarget, ValidatedObject};
use crate::settings::RuleSettings;
use crate::settings::pod_defaults::PodDefaults;

impl Evaluation<'_> {
    /// `object` with the violations that would deny its pods. An exempt one does not count: the exemption admitted that
    /// template, and may not cover another object.
    pub(super) fn validate_template<'j>(
        &'j self,
        kind: &Kind<'j>,
        mut object: Json<'j>,
        skips_defaults: bool,
    ) -> ValidatedObject<'j, 'j> {
        let mut rules = RuleSet::new(self.rules.configuration.clone(), kind.clone());
        // A rule on the workload's own kind never sees its pods.
        rules.retain_rules(|control_id, requirements| {
            requirements.target == RuleTarget::Pod && !(skips_defaults && control_id.rule == PodDefaults::ID)
        });
        if rules.parse_object(&mut object).is_err() {
            return ValidatedObject { object: Cow::Owned(Json::Null), violations: Vec::new() };
        }
        let exemptions = self.pod_exemptions.as_ref().unwrap_or(&self.exemptions).match_object(kind, &object);
        let ValidatedObject { object: defaulted, mut violations } =
            rules.validate_object(&object, &Json::Null, &exemptions);
        violations.retain(|violation| {
            violation.disposition == Disposition::Denied
                && !exemptions.covers_violation(violation, violation.path.scope)
        });
        ValidatedObject { object: Cow::Owned(defaulted.into_owned()), violations }
    }

    /// For each violation of `current`, an object of the request's kind, whether the template of `owner` has it too.
    pub(super) fn match_owner_violations(
        &self,
        current: &ValidatedObject,
        owner: &StoredWorkload,
        skips_defaults: bool,
    ) -> Vec<bool> {
        let (kind, owner_kind, mut owner_object) = (&self.target.kind, &owner.controller.kind, owner.parse());
        if kind.is_pod() {
            copy_app_armor_annotations(&mut owner_object);
        }
        let validated = self.validate_template(owner_kind, owner_object, skips_defaults);
        let mut flags =
            match_violations(&select_pod(kind, current), &select_pod(owner_kind, &validated)).current_flags.into_iter();
        current.violations.iter().map(|violation| is_in_pod(kind, violation) && flags.next() == Some(true)).collect()
    }
}

/// Whether the update changes a workload's pod template.
pub fn is_template_changed(kind: &Kind, object: &Json, old_object: &Json) -> bool {
    let path = kind.get_pod_template_path().filter(|_| !kind.is_pod());
    path.is_some_and(|path| !object.get_dotted(path).is_equal(old_object.get_dotted(path)))
}

fn is_in_pod(kind: &Kind, violation: &Violation) -> bool {
    kind.is_pod() || violation.path.scope != PathScope::Object
}

/// The pod template of `validated` with its violations, whose paths become those of a Pod.
pub fn select_pod<'o, 'a>(kind: &Kind, validated: &'o ValidatedObject<'_, 'a>) -> ValidatedObject<'o, 'a> {
    let violations = validated.violations.iter().filter(|violation| is_in_pod(kind, violation)).map(|violation| {
        let mut violation = Violation { path: violation.path.to_pod_path(kind), ..violation.clone() };
        let read_paths = violation.ratchet_key.iter_mut().flat_map(|key| &mut key.read_paths);
        read_paths.for_each(|path| *path = path.to_pod_path(kind));
        violation
    });
    let template = validated.object.get_dotted(kind.get_pod_template_path().unwrap_or_default());
    ValidatedObject { object: Cow::Borrowed(template), violations: violations.collect() }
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
