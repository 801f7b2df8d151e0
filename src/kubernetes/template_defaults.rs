//! The fields that a pod has when it reaches admission, and that its template lacks.

use serde_json::Value;

use super::controller_fields::remove_controller_labels;
use super::{ContainerList, Kind, Quantity, WorkloadController, format_generated_name};
use crate::json::{Json, PathSegment, split_dotted_path};

#[derive(Clone, Default)]
pub struct PodNames {
    name: Json<'static>,
    generate_name: Json<'static>,
}

impl PodNames {
    /// `None` until the API server has generated the name.
    pub fn from_pod(pod: &Json) -> Option<Self> {
        let [name, generate_name] =
            ["name", "generateName"].map(|key| pod.get("metadata").get(key).clone().into_owned());
        name.is_set().then_some(PodNames { name, generate_name })
    }
}

/// Gives the template of `workload`, which the views have parsed, the values that its pods get before admission.
/// Without `names`, the pod gets names of the form that its controller generates.
pub fn apply_pod_server_defaults(kind: &Kind, workload: &mut Json, names: Option<&PodNames>) {
    let Some(template_path) = kind.get_pod_template_path().filter(|path| workload.get_dotted(path).is_set()) else {
        return;
    };
    let metadata = workload.get("metadata");
    let namespace = metadata.get("namespace").clone();
    let PodNames { name, generate_name } =
        names.cloned().or_else(|| build_pod_names(kind, metadata)).unwrap_or_default();
    if kind.is("apps", "StatefulSet") {
        workload.get_mut("spec").into_iter().for_each(|spec| add_stateful_set_identity(spec, &name));
    }
    let Some(template) = workload.get_or_insert_path(split_dotted_path(template_path)) else { return };
    remove_controller_labels(template);
    // The controller ignores a name in the template.
    for (key, value) in [("name", name), ("namespace", namespace), ("generateName", generate_name)] {
        template.set_path(["metadata".into(), key.into()], value);
    }
    template.get_mut("spec").into_iter().for_each(apply_spec_defaults);
}

/// The Job that `cron_job` creates, with the API server's defaults.
pub fn build_job_from_cron_job<'a>(cron_job: &Json<'a>) -> Json<'a> {
    let (metadata, mut job) = (cron_job.get("metadata"), cron_job.get_dotted("spec.jobTemplate").to_deep_parsed());
    let owner = [("apiVersion", "batch/v1".into()), ("controller", Json::Bool(true)), ("kind", "CronJob".into())];
    let owner =
        Json::from_members(owner.into_iter().chain(["name", "uid"].map(|key| (key, metadata.get(key).clone()))));
    let controller = WorkloadController::find(&Kind::new("batch", "CronJob"));
    let name = controller.map(|controller| controller.format_created_name(&metadata.get("name").to_plain_string()));
    for (path, value) in [
        ("apiVersion", "batch/v1".into()),
        ("kind", "Job".into()),
        ("metadata.name", Json::String(name.unwrap_or_default().into())),
        ("metadata.namespace", metadata.get("namespace").clone()),
        ("metadata.ownerReferences", Json::Array(vec![owner])),
    ] {
        job.set_path(split_dotted_path(path), value);
    }
    let spec = job.get("spec");
    let has_field = |key| spec.get(key).is_set();
    for (path, value) in [
        ("spec.backoffLimit", Json::Integer(if has_field("backoffLimitPerIndex") { i32::MAX.into() } else { 6 })),
        ("spec.completionMode", "NonIndexed".into()),
        ("spec.completions", if has_field("parallelism") { Json::Null } else { Json::Integer(1) }),
        ("spec.manualSelector", Json::Bool(false)),
        ("spec.parallelism", Json::Integer(1)),
        (
            "spec.podReplacementPolicy",
            if has_field("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" }.into(),
        ),
        ("spec.suspend", Json::Bool(false)),
    ] {
        set_if_unset(&mut job, split_dotted_path(path), value);
    }
    if job.get_dotted("metadata.labels").is_empty() {
        job.set_path(split_dotted_path("metadata.labels"), job.get_dotted("spec.template.metadata.labels").clone());
    }
    job
}

/// The claims follow the template's own volumes, so that those keep their indexes.
fn add_stateful_set_identity<'a>(spec: &mut Json<'a>, pod_name: &Json<'a>) {
    let (claims, service_name) = (spec.get("volumeClaimTemplates").to_deep_parsed(), spec.get("serviceName").clone());
    let Some(pod_spec) = spec.get_or_insert_path(split_dotted_path("template.spec")) else { return };
    pod_spec.set_path(["hostname".into()], pod_name.clone());
    pod_spec.set_path(["subdomain".into()], if service_name.is_empty() { Json::Null } else { service_name });
    for name in claims.as_array().iter().map(|claim| claim.get_dotted("metadata.name")) {
        let claim_name = format!("{}-{}", name.to_plain_string(), pod_name.to_plain_string());
        let source = Json::from_members([("claimName", Json::String(claim_name.into()))]);
        let volume = Json::from_members([("name", name.clone()), ("persistentVolumeClaim", source)]);
        pod_spec.write_at_path(["volumes".into()], volume, true);
    }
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
    default_pod_requests(spec);
}

/// With any pod-level limit, a missing request is what the containers request, or else the limit.
fn default_pod_requests(spec: &mut Json) {
    let resources = spec.get("resources").to_deep_parsed();
    for name in ["cpu", "memory"].into_iter().filter(|_| !resources.get("limits").is_empty()) {
        let sum = sum_container_requests(spec, name).map(|text| Json::String(text.into()));
        let request = sum.unwrap_or_else(|| resources.get("limits").get(name).clone());
        if request.is_set() {
            set_if_unset(spec, ["resources".into(), "requests".into(), name.into()], request);
        }
    }
}

/// The peak: an init container runs alone with the sidecars before it.
fn sum_container_requests(spec: &Json, name: &str) -> Option<String> {
    let (mut running, mut peak, mut texts) = (Quantity::default(), Quantity::default(), Vec::new());
    for list in [ContainerList::Init, ContainerList::Regular] {
        for container in spec.get(list.get_key()).as_array() {
            let request = container.get("resources").to_deep_parsed().get("requests").get(name).to_reported_value();
            let Some(text) = request else { continue };
            let sum = running.checked_add(Quantity::parse(texts.push_mut(text))?)?;
            peak = peak.max(sum);
            if list == ContainerList::Regular || container.get("restartPolicy").to_plain_string() == "Always" {
                running = sum;
            }
        }
    }
    let has_request = !texts.is_empty();
    texts
        .into_iter()
        .find(|text| Quantity::parse(text) == Some(peak))
        .or_else(|| has_request.then(|| peak.to_decimal_text())?)
}

/// The names of a pod of the workload that has `metadata`.
fn build_pod_names(kind: &Kind, metadata: &Json) -> Option<PodNames> {
    let controller = WorkloadController::find(kind)?;
    let generate_name = || Some(format_generated_name(&metadata.get("generateName").to_reported_value()?));
    let mut owner_name = metadata.get("name").to_reported_value().or_else(generate_name)?;
    if !controller.created_kind.is_pod() {
        owner_name = controller.format_created_name(&owner_name);
    }
    let name = controller.get_pod_controller().format_created_name(&owner_name);
    Some(PodNames { name: Json::String(name.into()), generate_name: Json::String((owner_name + "-").into()) })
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
