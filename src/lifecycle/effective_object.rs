//! The object that the API server will store for an update of a subresource. It drops every other change, so a
//! claim such as `hostPID: false` or another label must not affect a rule.

use std::collections::BTreeSet;

use super::owner::StoredWorkload;
use super::ratchet::may_be_revision;
use super::{Evaluation, EvaluationMode};
use crate::json::{Json, ParseError, split_dotted_path};
use crate::kubernetes::views::Pod;
use crate::kubernetes::{ContainerList, FieldPath, Kind, PathScope, WorkloadController};
use crate::model::{Action, LookupCache, UNPARSABLE_RESPONSE, Violation, ViolationCollector};
use crate::rules::{RuleTarget, ScaleSupport};
use crate::settings::RuleSettings;
use crate::settings::existing_workloads::ExistingWorkloads;

const EPHEMERAL_CONTAINERS: &str = "spec.ephemeralContainers";
const REPLICAS: &str = "spec.replicas";

pub struct EffectiveObject<'a> {
    pub object: Json<'a>,
    pub writable_parts: WritableParts<'a>,
    /// The object as it was sent, if `object` has had its stored encoding restored.
    pub reencoded_object: Option<Json<'a>>,
    /// For the checks that cannot run, because the workload of a `scale` request cannot be read.
    pub lookup_failures: Vec<Violation>,
}

pub enum WritableParts<'a> {
    All,
    None,
    /// The sorted ephemeral containers that the request adds to `sent_pod`.
    NewContainers {
        scopes: Vec<PathScope>,
        sent_pod: Json<'a>,
    },
}

impl<'a> WritableParts<'a> {
    /// The sent object with the edits that `mutated` has.
    pub fn into_patched_object(self, mutated: Json<'a>) -> Json<'a> {
        let WritableParts::NewContainers { mut sent_pod, .. } = self else { return mutated };
        copy_field(&mut sent_pod, &mutated, EPHEMERAL_CONTAINERS);
        sent_pod
    }
}

impl<'a> Evaluation<'a> {
    pub(super) fn build_effective_object(
        &mut self,
        sent: Json<'a>,
        mode: EvaluationMode,
        lookups: &mut LookupCache,
    ) -> Result<EffectiveObject<'a>, ParseError> {
        let (kind, stored, mut lookup_failures) = (&self.target.kind, &self.old_object, Vec::new());
        let (object, writable_parts) = match &*self.target.subresource {
            "" if !self.rules.has_target(RuleTarget::Deletion) => (sent, WritableParts::All),
            "scale" => (self.scale_workload(sent, mode, &mut lookup_failures, lookups)?, WritableParts::None),
            _ if !stored.is_set() => (sent, WritableParts::None),
            "ephemeralcontainers" if kind.is_pod() => {
                let (mut pod, scopes) = (stored.clone(), list_new_ephemeral_containers(kind, &sent, stored));
                copy_field(&mut pod, &sent, EPHEMERAL_CONTAINERS);
                (pod, WritableParts::NewContainers { scopes, sent_pod: sent })
            }
            "resize" if kind.is_pod() => (resize_pod(stored.clone(), &sent), WritableParts::None),
            "status" => (replace_status(kind, stored, &sent), WritableParts::None),
            _ => (sent, WritableParts::None),
        };
        Ok(EffectiveObject { object, writable_parts, reencoded_object: None, lookup_failures })
    }

    /// Returns the workload with the replicas of `scale`, and converts `old_object` too. A Scale stands for its
    /// workload unless a check needs more than its fields.
    fn scale_workload(
        &mut self,
        mut scale: Json<'a>,
        mode: EvaluationMode,
        failures: &mut Vec<Violation>,
        lookups: &mut LookupCache,
    ) -> Result<Json<'a>, ParseError> {
        self.rules.retain_requirements(|requirements| requirements.target != RuleTarget::Pod);
        self.checks_revision &= self.workloads.is_some_and(|workloads| may_be_revision(workloads, &self.old_object));
        let reads_workload = self
            .rules
            .iter_requirements()
            .any(|requirements| matches!(requirements.scale_support, ScaleSupport::Workload(_)))
            || self.exemptions.reads_labels();
        let name = scale.get_dotted("metadata.name").as_str().to_owned();
        let workload = ((reads_workload || self.checks_revision) && mode == EvaluationMode::Validate)
            .then(|| {
                self.fetch_scaled_workload(&name, lookups)
                    .map_err(|cause| self.skip_workload_checks(name, &cause, failures))
                    .ok()
            })
            .flatten();
        for object in [&mut scale, &mut self.old_object].into_iter().filter(|object| object.is_set()) {
            // The API server omits 0 from a Scale.
            let replicas = Json::Integer(object.get_dotted(REPLICAS).as_i64().unwrap_or_default());
            workload.iter().for_each(|workload| object.clone_from(workload));
            object.set_path(split_dotted_path(REPLICAS), replicas);
            self.rules.parse_object(object)?;
        }
        Ok(scale)
    }

    fn fetch_scaled_workload(&self, name: &str, lookups: &mut LookupCache) -> Result<Json<'static>, String> {
        let controller = WorkloadController::find(&self.target.kind).ok_or("the kind is not scalable")?;
        let workload = StoredWorkload::fetch(controller, &self.target.namespace, name, lookups)?;
        let workload = workload.ok_or_else(|| format!("the {} does not exist", controller.kind.name))?;
        Some(workload.parse().to_deep_parsed().into_owned())
            .filter(Json::is_set)
            .ok_or_else(|| UNPARSABLE_RESPONSE.to_owned())
    }

    /// Replaces each check that needs the workload `name` with a violation that gives `cause`.
    fn skip_workload_checks(&mut self, name: String, cause: &str, failures: &mut Vec<Violation>) {
        let mut add_failure = |control_id, action, path, value| {
            let path = FieldPath::new(PathScope::Object, path);
            ViolationCollector::new(control_id, action, failures)
                .add_pending_lookup(path, value)
                .mark_lookup_failed(cause);
        };
        self.rules.retain_rules(|control_id, requirements| {
            let ScaleSupport::Workload(action) = requirements.scale_support else { return true };
            add_failure(control_id, action, REPLICAS, Violation::COMPOSITE_VALUE.to_owned());
            false
        });
        if std::mem::take(&mut self.checks_revision) {
            add_failure(ExistingWorkloads::ID.without_control(), Action::Deny, "metadata.name", name);
        }
    }
}

/// Compares by name, because a strategic merge patch inserts a new container first.
fn list_new_ephemeral_containers(kind: &Kind, pod: &Json, old_pod: &Json) -> Vec<PathScope> {
    fn iter_names<'j>(kind: &Kind, pod: &'j Json) -> impl Iterator<Item = &'j str> + use<'j> {
        let containers = Pod::from_object_without_containers(kind, pod).map(|pod| pod.spec.get_ephemeral_containers());
        containers.into_iter().flat_map(|list| list.iter()).map(|container| container.get_name().as_str())
    }
    let mut old_names = BTreeSet::new();
    old_names.extend(iter_names(kind, old_pod));
    let added = iter_names(kind, pod).enumerate().filter(|(_, name)| !old_names.contains(name));
    added.map(|(index, _)| PathScope::Container(ContainerList::Ephemeral, index)).collect()
}

fn copy_field<'a>(object: &mut Json<'a>, source: &Json<'a>, path: &'static str) {
    let value = source.get_dotted(path);
    if !value.is_equal(object.get_dotted(path)) {
        object.set_path(split_dotted_path(path), value.clone());
    }
}

/// The API server copies by index.
fn resize_pod<'a>(mut pod: Json<'a>, sent: &Json<'a>) -> Json<'a> {
    copy_field(&mut pod, sent, "spec.resources");
    for list_key in [ContainerList::Init, ContainerList::Regular].map(ContainerList::get_key) {
        let Some(Json::Array(containers)) = pod.get_mut("spec").and_then(|spec| spec.get_mut(list_key)) else {
            continue;
        };
        for (container, sent) in containers.iter_mut().zip(sent.get("spec").get(list_key).as_array()) {
            ["resources", "resizePolicy"].into_iter().for_each(|key| copy_field(container, sent, key));
        }
    }
    pod
}

/// Most kinds take their metadata from this subresource too.
fn replace_status<'a>(kind: &Kind, stored: &Json<'a>, sent: &Json<'a>) -> Json<'a> {
    let mut object = stored.clone();
    ["metadata", "status"].into_iter().for_each(|key| copy_field(&mut object, sent, key));
    if kind.is("apps", "Deployment") {
        copy_field(&mut object, stored, "metadata.labels");
    }

    object
}
