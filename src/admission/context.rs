//! What a decision reports beside its violations.

use std::collections::BTreeSet;

use crate::exemptions::UsedExemption;
use crate::json::Json;
use crate::kubernetes::metadata::Metadata;
use crate::kubernetes::views::{Pod, View};
use crate::kubernetes::{Kind, PathScope};
use crate::model::{Disposition, OmittedEdit, Violation};
use crate::text::Escaped;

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
            violation.item = violation.path.describe_list_item(object).map(String::into_boxed_str);
            // An image exemption covers a pod-level field only if it names every container.
            scopes.insert(if let PathScope::Volume(_) = violation.path.scope {
                PathScope::Pod
            } else {
                violation.path.scope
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
    if !violations.iter().any(|violation| matches!(violation.path.scope, PathScope::Volume(_))) {
        return;
    }
    let writable: BTreeSet<_> = pod.containers.iter().flat_map(|container| container.list_writable_volumes()).collect();
    let read_only = pod.iter_volumes().filter(|volume| !writable.contains(volume.fields.get_name().as_str()));
    let scopes: BTreeSet<_> = read_only.map(|volume| volume.scope).collect();
    for violation in violations {
        violation.is_in_read_only_volume = scopes.contains(&violation.path.scope);
    }
}
