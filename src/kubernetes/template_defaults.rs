//! The fields that a pod has when it reaches admission, and that its template lacks.

use serde_json::Value;

use super::{ContainerList, Kind, WorkloadController, format_generated_name};
use crate::json::{Json, PathSegment, split_dotted_path};

/// Gives the template of `workload`, which the views have parsed, the values that its pods get before admission.
pub fn apply_pod_server_defaults(kind: &Kind, workload: &mut Json) {
    let Some(template_path) = kind.get_pod_template_path().filter(|path| workload.get_dotted(path).is_set()) else {
        return;
    };
    let metadata = workload.get("metadata");
    let namespace = metadata.get("namespace").clone();
    let (name, name_prefix) = build_pod_names(kind, metadata).unwrap_or_default();
    let Some(template) = workload.get_or_insert_path(split_dotted_path(template_path)) else { return };
    // The controller ignores a name in the template.
    for (key, value) in [("name", name), ("namespace", namespace), ("generateName", name_prefix)] {
        template.set_path(["metadata".into(), key.into()], value);
    }
    template.get_mut("spec").into_iter().for_each(apply_spec_defaults);
}

impl Kind<'_> {
    /// Gives a Pod the values that a template lacks. An object of another kind is left unchanged.
    pub fn apply_pod_defaults(&self, object: &mut Value) {
        let Some(spec) = object.get_mut("spec").filter(|spec| self.is_pod() && spec.is_object()) else { return };
        let text = serde_json::to_string(spec).unwrap_or_default();
        let mut parsed = Json::Raw(&text).to_deep_parsed();
        apply_spec_defaults(&mut parsed);
        *spec = serde_json::from_str(&parsed.to_json_string()).unwrap_or_else(|_| spec.take());
    }
}

fn apply_spec_defaults(spec: &mut Json) {
    // `serviceAccount` is a deprecated alias, which the API server keeps equal.
    let account_names =
        ["serviceAccountName", "serviceAccount"].map(|key| spec.get(key).to_shallow_parsed().into_owned());
    let account_name = account_names.into_iter().find(|name| !name.is_empty()).unwrap_or("default".into());
    spec.set_path(["serviceAccount".into()], account_name.clone());
    spec.set_path(["serviceAccountName".into()], account_name);
    set_if_unset(spec, ["enableServiceLinks".into()], Json::Bool(true));

    let uses_host_network = spec.get("hostNetwork").is_true();
    for list in [ContainerList::Init, ContainerList::Regular] {
        for container in list_items(spec, list.get_key()) {
            container.get_mut("resources").into_iter().for_each(default_requests);
            list_items(container, "ports").iter_mut().filter(|_| uses_host_network).for_each(default_host_port);
        }
    }
}

/// The `name` and the `generateName` of a pod of the workload that has `metadata`.
fn build_pod_names(kind: &Kind, metadata: &Json) -> Option<(Json<'static>, Json<'static>)> {
    let controller = WorkloadController::find(kind)?;
    let generate_name = || Some(format_generated_name(&metadata.get("generateName").to_reported_value()?));
    let mut owner_name = metadata.get("name").to_reported_value().or_else(generate_name)?;
    if !controller.created_kind.is_pod() {
        owner_name = controller.format_created_name(&owner_name);
    }
    let name = controller.get_pod_controller().format_created_name(&owner_name);
    Some((Json::String(name.into()), Json::String((owner_name + "-").into())))
}

fn list_items<'j, 'a>(parent: &'j mut Json<'a>, key: &str) -> &'j mut [Json<'a>] {
    if let Some(Json::Array(items)) = parent.get_mut(key) { items } else { &mut [] }
}

fn set_if_unset<'a>(parent: &mut Json<'a>, path: impl IntoIterator<Item = PathSegment<'a>>, value: Json<'a>) {
    if let Some(field) = parent.get_or_insert_path(path).filter(|field| !field.is_set()) {
        *field = value;
    }
}

/// A missing request is the limit.
fn default_requests(resources: &mut Json) {
    let limits = resources.parse_top_level().get_mut("limits").map(|limits| limits.parse_top_level().clone());
    let Some(Json::Object(limits)) = limits else { return };
    for (name, limit) in limits {
        set_if_unset(resources, ["requests".into(), PathSegment::Key(name)], limit);
    }
}

fn default_host_port(port: &mut Json) {
    if port.get("hostPort").as_i64().unwrap_or(0) == 0 {
        port.set_path(["hostPort".into()], port.get("containerPort").clone());
    }
}
