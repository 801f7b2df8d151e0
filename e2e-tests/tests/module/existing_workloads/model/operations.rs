//! What an editor or a maintainer can do to any stored workload.

use proptest::prelude::*;
use proptest::sample::select;

use super::oracle::{list_items, list_violations};
use super::store::{Store, get_owner_uid, is_revision, is_terminating};
use crate::prelude::*;

pub const VIOLATION_COUNT: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Restart,
    ChangeResources,
    FixViolation,
    MakeMountsReadOnly,
    RemoveContainer,
    AddViolation,
    AddContainer,
    ChangeImage,
    ChangeCommand,
    AddEnv,
    SwapContainerNames,
    RollBack,
    Scale,
    ScaleSubresource,
    FinishRollout,
    DeleteWithFinalizer,
    DeleteAndOrphan,
    Recreate,
    AdoptByPausedDeployment,
    ClaimOwner,
    CreateDependent,
    CreateChangedDependent,
    AddWriter,
    ShareProcessNamespace,
    ChangeNodeSelector,
    SetPartition,
    UpdatePendingPod,
    CreateSuspendedJob,
    PlaceAndResumeJob,
}

/// Each index is reduced modulo the number of candidates.
#[derive(Clone, Debug)]
pub struct Operation {
    action: Action,
    object_index: usize,
    container_index: usize,
    variant: usize,
    is_from_maintainer: bool,
}

pub fn generate_operation() -> impl Strategy<Value = Operation> {
    use Action::*;
    #[rustfmt::skip]
    let actions = vec![
        Restart, Restart, ChangeResources, FixViolation, FixViolation, FixViolation, MakeMountsReadOnly, RemoveContainer,
        AddViolation, AddContainer, ChangeImage, ChangeCommand, AddEnv, SwapContainerNames, RollBack, Scale, Scale,
        ScaleSubresource, ScaleSubresource, FinishRollout, FinishRollout, DeleteWithFinalizer, DeleteAndOrphan, Recreate,
        AdoptByPausedDeployment, ClaimOwner, CreateDependent, CreateChangedDependent, ChangeImage, AddWriter,
        ShareProcessNamespace, ChangeNodeSelector, SetPartition, SetPartition, UpdatePendingPod, CreateSuspendedJob,
        CreateSuspendedJob, PlaceAndResumeJob, PlaceAndResumeJob,
    ];
    (select(actions), 0..12usize, 0..6usize, 0..VIOLATION_COUNT, any::<bool>()).prop_map(
        |(action, object_index, container_index, variant, is_from_maintainer)| Operation {
            action,
            object_index,
            container_index,
            variant,
            is_from_maintainer,
        },
    )
}

/// Adds the violation with index `variant` to a pod or template.
pub fn add_violation(pod: &Value, variant: usize, container_index: usize) -> Value {
    let container = format!("/spec/containers/{container_index}");
    match variant {
        0 => pod.with("/spec/hostPID", true),
        1 => pod.with(&format!("{container}/securityContext/privileged"), true),
        2 => pod.with(&format!("{container}/securityContext/capabilities/add"), json!(["SYS_ADMIN"])),
        3 => pod.with(&format!("{container}/securityContext/capabilities/add"), json!(["SYS_ADMIN", "NET_ADMIN"])),
        4 | 5 => pod.with(&format!("{container}/securityContext/runAsUser"), 0),
        _ => pod
            .with(
                "/spec/volumes",
                json!([pod["spec"]["volumes"][0], {"name": "host", "hostPath": {"path": "/var/log"}}]),
            )
            .with(&format!("{container}/volumeMounts"), json!([{"name": "host", "mountPath": "/host"}])),
    }
}

/// Applies one of the fixes that change `template`, if there is any.
fn fix_violation(template: &Value, variant: usize, container: &str) -> Value {
    let capabilities = format!("{container}/securityContext/capabilities/add");
    let mut fixes =
        vec![template.without("/spec/hostPID"), template.without(&format!("{container}/securityContext/privileged"))];
    if let Some([_, remaining @ ..]) = template.pointer(&capabilities).map(list_items) {
        fixes.push(template.with(&capabilities, remaining));
    }
    fixes.push(template.without(&format!("{container}/securityContext/runAsUser")));
    if template["spec"]["volumes"][1].is_object() {
        fixes.push(template.with("/spec/volumes/1", json!({"name": "host", "emptyDir": {}})));
    }
    fixes.retain(|fixed| fixed != template);
    fixes.get(variant % fixes.len().max(1)).unwrap_or(template).clone()
}

/// Returns the edited template, or `None` if the action is not a template edit.
fn edit_template(store: &mut Store, workload: &Value, operation: &Operation) -> Option<Value> {
    let template = get_template(workload);
    let containers = list_items(&template["spec"]["containers"]);
    let index = operation.container_index % containers.len();
    let container = format!("/spec/containers/{index}");
    let unique_value = store.generate_name();
    Some(match operation.action {
        Action::Restart => get_template(&restart_workload(workload, &unique_value)).clone(),
        Action::ChangeResources => {
            template.with(&format!("{container}/resources/limits/cpu"), (operation.variant + 1).to_string())
        }
        Action::FixViolation => fix_violation(template, operation.variant, &container),
        Action::MakeMountsReadOnly if containers[index]["volumeMounts"].is_array() => {
            template.with(&format!("{container}/volumeMounts/0/readOnly"), true)
        }
        Action::RemoveContainer if containers.len() > 1 => {
            template.with("/spec/containers", [&containers[..index], &containers[index + 1..]].concat())
        }
        Action::AddViolation => add_violation(template, operation.variant, index),
        Action::AddContainer => template.with("/spec/containers/-", (&containers[index]).with("/name", unique_value)),
        Action::ChangeImage => {
            template.with(&format!("{container}/image"), format!("registry.example.com/app:{unique_value}"))
        }
        Action::ChangeCommand => template.with(&format!("{container}/command"), json!([unique_value])),
        Action::AddEnv => template.with(&format!("{container}/env/-"), json!({"name": unique_value, "value": "1"})),
        Action::SwapContainerNames => template
            .with("/spec/containers/0/name", containers[index]["name"].clone())
            .with(&format!("{container}/name"), containers[0]["name"].clone()),
        Action::AddWriter => {
            let mount = json!({"name": "shared", "mountPath": "/shared"});
            template.with("/spec/containers/-", build_container(&unique_value).with("/volumeMounts/-", mount))
        }
        Action::ShareProcessNamespace => template.with("/spec/shareProcessNamespace", true),
        Action::ChangeNodeSelector => template.with("/spec/nodeSelector/pool", unique_value),
        Action::RollBack => {
            template.with("/spec", get_template(store.list_dependents(workload).first()?)["spec"].clone())
        }
        _ => return None,
    })
}

/// Builds what the controller of `owner` would create.
fn build_dependent(owner: &Value, name: &str) -> Value {
    match get_kind(owner) {
        "Deployment" => build_revision(owner, name),
        "CronJob" => build_job_from_cron_job(owner, name),
        _ => build_owned_pod(owner),
    }
}

/// Builds a paused Deployment without violations, and lets it adopt the orphaned revisions.
fn adopt_orphaned_revisions(store: &mut Store) {
    let pod = build_pod().with("/metadata/name", store.generate_name());
    store.create_object(&build_workload("Deployment", &pod).with("/spec/paused", true), None).unwrap();
    let adopter = store.objects.last().unwrap().clone();
    for orphan in store.objects.clone().iter().filter(|stored| is_revision(stored) && get_owner_uid(stored).is_none()) {
        _ = store.update_object(&set_controller_owner(orphan, &adopter), Some("Deployment"));
    }
}

/// A denial is legitimate unless the contract promises the operation. `Store` asserts safety on every acceptance.
pub fn apply_operation(store: &mut Store, operation: &Operation) {
    let select_object = |index: usize| store.objects.get(index % store.objects.len().max(1)).cloned();
    let (Some(workload), Some(other)) =
        (select_object(operation.object_index), select_object(operation.container_index))
    else {
        return;
    };
    store.is_maintainer = operation.is_from_maintainer;
    // A suspended Job is rare among the stored objects.
    let suspended_job = store.objects.iter().find(|stored| stored["spec"]["suspend"] == true).cloned();
    let workload = suspended_job.filter(|_| operation.action == Action::PlaceAndResumeJob).unwrap_or(workload);
    let (kind, name) = (get_kind(&workload), store.generate_name());
    let replica_count = operation.variant as u64 % 3;
    let scaled = (&workload).with("/spec/replicas", replica_count);
    let is_scalable = workload["spec"]["replicas"].is_u64();
    let result = match operation.action {
        Action::Scale | Action::ScaleSubresource if !is_scalable => Ok(()),
        Action::Scale => store.update_object(&scaled, None),
        Action::ScaleSubresource => store.send_update(build_scale_request(&workload, replica_count), &scaled, None),
        Action::FinishRollout => return store.finish_rollout(&workload),
        Action::SetPartition if kind == "StatefulSet" => {
            store.update_object(&(&workload).with("/spec/updateStrategy/rollingUpdate/partition", replica_count), None)
        }
        Action::UpdatePendingPod => {
            let pod = build_owned_pod(&workload);
            let updated = match operation.variant % 2 {
                0 => (&pod).with("/spec/tolerations/-", json!({"key": name, "operator": "Exists"})),
                _ => (&pod).with("/spec/containers/0/image", format!("registry.example.com/app:{name}")),
            };
            store.update_pod(&pod, &updated)
        }
        Action::CreateSuspendedJob if kind == "CronJob" => {
            store.create_object(&build_dependent(&workload, &name).with("/spec/suspend", true), None)
        }
        Action::PlaceAndResumeJob if workload["spec"]["suspend"] == true => {
            let placed = set_template_field(&workload, "/spec/nodeSelector/pool", name);
            let job = if operation.variant.is_multiple_of(2) { &placed } else { &workload };
            store.update_object(&job.with("/spec/suspend", operation.container_index == 0), None)
        }
        Action::DeleteWithFinalizer => {
            return drop(store.overwrite_object(&workload.with_finalizer().with_deletion_timestamp()));
        }
        Action::DeleteAndOrphan => return store.delete_object(&workload),
        Action::Recreate => {
            store.delete_object(&workload);
            store.create_object(&(&workload).without("/metadata/deletionTimestamp"), None)
        }
        Action::AdoptByPausedDeployment => return adopt_orphaned_revisions(store),
        Action::ClaimOwner if matches!((kind, get_kind(&other)), ("ReplicaSet", "Deployment") | ("Job", "CronJob")) => {
            store.update_object(&set_controller_owner(&workload, &other), None)
        }
        Action::CreateDependent => store.create_object(&build_dependent(&workload, &name), None),
        Action::CreateChangedDependent => {
            let changed =
                set_template_field(&build_dependent(&workload, &name), "/spec/containers/0/command", json!([name]));
            store.create_object(&changed, None)
        }
        // The API server rejects a change to the template of a Job.
        _ => match edit_template(store, &workload, operation).filter(|_| kind != "Job") {
            Some(template) => store.update_object(&(&workload).with(get_template_pointer(&workload), template), None),
            None => Ok(()),
        },
    };

    use Action::*;
    let is_top_level = !is_revision(&workload) && get_owner_uid(&workload).is_none();
    let may_change =
        store.is_maintainer || list_violations(&workload).iter().all(|violation| violation.ends_with("root"));
    let is_promised = match operation.action {
        Restart | ChangeResources | FixViolation | MakeMountsReadOnly | RemoveContainer | Scale | ScaleSubresource => {
            is_top_level
        }
        ChangeImage | ChangeCommand | AddEnv | AddWriter | ShareProcessNamespace | ChangeNodeSelector => {
            is_top_level && may_change
        }
        UpdatePendingPod => may_change,
        SetPartition => store.is_maintainer,
        CreateDependent | CreateSuspendedJob => kind == "CronJob",
        _ => false,
    };
    assert!(result.is_ok() || !is_promised || is_terminating(&workload), "{result:?} for {operation:?} on {workload}");
}
