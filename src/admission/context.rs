//! What a decision reports beside its violations.

use std::collections::BTreeSet;

use crate::exemptions::UsedExemption;
use crate::json::{Json, PathSegment};
use crate::kubernetes::metadata::Metadata;
use crate::kubernetes::views::{Pod, View};
use crate::kubernetes::{Kind, PathScope};
use crate::model::{Disposition, OmittedEdit, Violation};
use crate::text::{Escaped, Quoted};

/// More entries than fit in an audit annotation.
const MAX_LISTED_CONTAINERS: usize = 64;

#[derive(Debug, Default)]
pub struct DecisionContext {
    /// For the requesting user, in addition to the warned violations.
    pub warnings: Vec<String>,
    pub exemptions: Vec<UsedExemption>,
    pub omitted_edits: Vec<OmittedEdit>,
    pub profile: Option<String>,
    /// The controller owner of an object with violations, as `Kind/name`.
    pub owner: Option<String>,
    /// Each container that a denied or warned violation affects, as `name=image`.
    pub containers: Vec<String>,
    /// Appended to a denial.
    pub help_text: Option<String>,
}

impl DecisionContext {
    pub(super) fn from_exemption(exemption: UsedExemption) -> Self {
        let mut context = DecisionContext::default();
        context.set_exemptions(vec![exemption]);
        context
    }

    pub(super) fn set_exemptions(&mut self, exemptions: Vec<UsedExemption>) {
        for exemption in &exemptions {
            let warning = exemption
                .imminent_expiry
                .as_ref()
                .map(|expiry| format!("exemption {exemption} expires soon (expires: {expiry})"));
            self.warnings.extend(warning);
        }
        self.exemptions = exemptions;
    }

    /// Records what an exemption for `violations` would name. A Metadata-level audit log omits the object.
    pub(super) fn describe_object(&mut self, kind: &Kind, object: &Json, violations: &mut [Violation]) {
        if violations.is_empty() {
            return;
        }
        let owner = View::<Metadata>::from_object(object).find_controller_owner();
        self.owner = owner.map(|owner| {
            format!("{}/{}", Escaped(owner.get_kind().as_str()), Escaped(&owner.get_name().to_plain_string()))
        });
        let mut scopes = BTreeSet::new();
        for violation in violations.iter_mut().filter(|violation| violation.disposition <= Disposition::Warned) {
            violation.item = describe_list_item(object, violation).map(String::into_boxed_str);
            // An image exemption covers a pod-level field only if it names every container.
            scopes.insert(if let PathScope::Volume(_) = violation.place.scope {
                PathScope::Pod
            } else {
                violation.place.scope
            });
        }
        let Some(pod) = (!scopes.is_empty()).then(|| Pod::from_object(kind, object)).flatten() else { return };
        mark_read_only_volumes(&pod, violations);
        let affected = pod
            .containers
            .iter()
            .filter(|container| scopes.contains(&PathScope::Pod) || scopes.contains(&container.part.scope));
        let entries =
            affected.map(|container| format!("{}={}", Escaped(container.part.name), Escaped(container.get_image())));
        self.containers = entries.take(MAX_LISTED_CONTAINERS).collect();
    }
}

fn mark_read_only_volumes(pod: &Pod, violations: &mut [Violation]) {
    if !violations.iter().any(|violation| matches!(violation.place.scope, PathScope::Volume(_))) {
        return;
    }
    let writable: BTreeSet<_> = pod.containers.iter().flat_map(|container| container.list_writable_volumes()).collect();
    let read_only = pod.iter_volumes().filter(|volume| !writable.contains(volume.fields.get_name().as_str()));
    let scopes: BTreeSet<_> = read_only.map(|volume| volume.scope).collect();
    for violation in violations {
        violation.is_in_read_only_volume = scopes.contains(&violation.place.scope);
    }
}

/// Names the innermost volume or port on the path of `violation`, such as `volume "logs"`.
fn describe_list_item(mut value: &Json, violation: &Violation) -> Option<String> {
    let (mut noun, mut description) = (None, None);
    for segment in violation.place.iter_segments() {
        if !matches!(value, Json::Object(_) | Json::Array(_)) {
            break;
        }
        value = value.get_child(&segment);
        if let (Some(noun), PathSegment::Index(_), Json::Object(_)) = (noun, &segment, value) {
            let number = ["containerPort", "port"].into_iter().find_map(|key| value.get(key).as_i64());
            let name = value.get("name").to_reported_value().map(|name| Quoted(&name).to_string());
            description = name.or(number.map(|number| number.to_string())).map(|name| format!("{noun} {name}"));
        }
        let nouns = [("volumes", "volume"), ("volumeMounts", "volume"), ("ports", "port"), ("env", "variable")];
        noun = nouns.into_iter().find(|(key, _)| segment.is_key(key)).map(|(_, noun)| noun);
    }
    description
}
