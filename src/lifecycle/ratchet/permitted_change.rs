//! The one comparison of two pod specs, for every route by which a pod with host access can change or return.

use std::sync::Arc;

use super::WorkloadRatchet;
use super::changed_containers::ChangedContainers;
use super::effective_values::EffectiveValues;
use super::template_diff::{Permissions, diff_templates};
use super::templates::POD;
use crate::json::{Json, Schema};
use crate::kubernetes::views::{Parsed, Pod, Toleration};
use crate::kubernetes::{ContainerList, PathScope};
use crate::lifecycle::Evaluation;
use crate::lifecycle::owner::fetch_object;
use crate::model::{LookupCache, ObjectQuery, Violation};
use crate::rules::ValidatedObject;
use crate::text::{Escaped, join_with_limit};

const KUEUE_USER: &str = "system:serviceaccount:kueue-system:kueue-controller-manager";
const AUTOMOUNT_KEY: &str = "automountServiceAccountToken";

/// A pod or a template.
pub struct PodVersion<'v, 'a> {
    /// As it is stored.
    pub template: &'v Json<'a>,
    /// With its defaults, and with the violations that can show a fix. Their paths are those of a Pod.
    pub validated: ValidatedObject<'v, 'a>,
}

#[derive(Default)]
pub struct PodChange {
    pub containers: ChangedContainers,
    /// For a message.
    pub fields: Arc<str>,
}

impl PodChange {
    pub fn affects_violation(&self, violation: &Violation) -> bool {
        let scope = &violation.path.scope;
        // Every container of a pod can listen on a host port.
        let is_host_port = || violation.path.iter_segments().last().is_some_and(|key| key.is_key("hostPort"));
        let scope = if *scope != PathScope::Object && is_host_port() { &PathScope::Pod } else { scope };
        !self.containers.list_affected_containers(scope).is_empty()
    }
}

impl WorkloadRatchet<'_, '_> {
    /// What `current` changes from `stored`, apart from the changes that any editor may make.
    pub fn compare_pods(self, current: &PodVersion, stored: &PodVersion, lookups: &mut LookupCache) -> PodChange {
        let Evaluation { target, user, old_object, .. } = self.evaluation;
        let Some(pod) = Pod::from_object(&POD, &current.validated.object) else { return PodChange::default() };
        let is_queued = target.kind.is_pod() || is_suspended_job(self.evaluation, old_object);
        let values = EffectiveValues::new(&current.validated.object, &stored.validated.object);
        let permissions = Permissions {
            allowed_changes: &self.settings.allow_changes,
            is_queued,
            may_place: is_queued && user.username == KUEUE_USER,
            keeps_token: self.has_same_token(&values, lookups),
        };
        let mut templates = [current.template, stored.template].map(Json::to_deep_parsed);
        if target.kind.is_pod() {
            let is_scheduled = !old_object.get_dotted("spec.nodeName").is_empty();
            templates = templates.map(|pod| select_mutable_fields(&pod, is_scheduled));
        }
        let diff = diff_templates(permissions, &values, &templates, &current.validated, &stored.validated);
        let containers = match diff.containers {
            Some(scopes) => ChangedContainers::from_reachable(&pod, values.get_spec(), scopes),
            None => ChangedContainers::from_pod_level_change(&pod),
        };
        PodChange {
            containers,
            fields: join_with_limit(diff.fields.iter().map(|field| Escaped(field)), ", ", 200).into(),
        }
    }

    /// Whether both pods mount the ServiceAccount's token, or neither. The ServiceAccount decides if a pod does not.
    fn has_same_token(self, values: &EffectiveValues, lookups: &mut LookupCache) -> bool {
        let value = match values.get_spec_values(AUTOMOUNT_KEY).map(Json::as_bool) {
            [Some(value), None] | [None, Some(value)] => value,
            [value, old_value] => return value == old_value,
        };
        let name = Some(values.get_spec().get("serviceAccountName").as_str()).filter(|name| !name.is_empty());
        let query =
            ObjectQuery::new("v1", "ServiceAccount", &self.evaluation.target.namespace, name.unwrap_or("default"));
        let account = fetch_object(ObjectQuery { field_masks: &[AUTOMOUNT_KEY], ..query }, lookups).ok().flatten();
        account.is_some_and(|account| {
            let account = Json::parse_text(account.as_str(), Schema::SHALLOW_OBJECT);
            account.is_ok_and(|account| account.get(AUTOMOUNT_KEY).as_bool().unwrap_or(true) == value)
        })
    }
}

pub fn is_suspended_job(evaluation: &Evaluation, object: &Json) -> bool {
    evaluation.target.kind.is("batch", "Job") && object.get_dotted("spec.suspend").is_true()
}

/// The fields of a stored pod that can change what it runs, or where.
fn select_mutable_fields<'a>(pod: &Json<'a>, is_scheduled: bool) -> Json<'a> {
    let spec = pod.get("spec");
    let select_image =
        |container: &Json<'a>| Json::from_members(["image", "name"].map(|key| (key, container.get(key).clone())));
    let mut members = Vec::from(
        ContainerList::ALL
            .map(ContainerList::get_key)
            .map(|key| (key, Json::Array(spec.get(key).as_array().iter().map(select_image).collect()))),
    );
    if !is_scheduled {
        let is_from_api_server = |item: &Json<'a>| {
            Parsed::<Toleration>::from_json(item.clone())
                .is_some_and(|item| item.get_view().match_plugin_form().is_some())
        };
        let mut tolerations = spec.get("tolerations").as_array().to_vec();
        tolerations.retain(|item| !is_from_api_server(item));
        tolerations.iter_mut().for_each(|item| item.remove_member("tolerationSeconds"));
        members.push(("tolerations", Json::Array(tolerations)));
        members.extend(["affinity", "nodeSelector"].map(|key| (key, spec.get(key).clone())));
    }
    Json::from_members([("spec", Json::from_members(members))])
}
