//! Conflicts in a container's volume mounts and devices.

use super::counting::{count_duplicates, count_if, count_items, count_set, count_unknown_names};
use super::input::ContainerInput;
use crate::json::Json;
use crate::kubernetes::{ContainerList, PathScope};

fn count_recursive_mounts(container: &ContainerInput, is_conflicting: fn(&Json) -> bool) -> usize {
    count_items(container.get("volumeMounts"), |mount| {
        matches!(mount.get("recursiveReadOnly").as_str(), "Enabled" | "IfPossible") && is_conflicting(mount)
    })
}

pub fn count_writable_recursive_mounts(container: &ContainerInput) -> usize {
    count_recursive_mounts(container, |mount| !mount.get("readOnly").is_true())
}

pub fn count_propagated_recursive_mounts(container: &ContainerInput) -> usize {
    count_recursive_mounts(container, |mount| !matches!(mount.get("mountPropagation").as_str(), "" | "None"))
}

pub fn count_unprivileged_bidirectional_mounts(container: &ContainerInput) -> usize {
    let is_bidirectional = |mount: &Json| mount.get("mountPropagation").as_str() == "Bidirectional";
    let is_privileged = container.get("securityContext.privileged").is_true();
    count_if(!is_privileged, count_items(container.get("volumeMounts"), is_bidirectional))
}

/// A mount has at most one of `subPath` and `subPathExpr`, and neither in an ephemeral container.
pub fn count_sub_path_conflicts(container: &ContainerInput) -> usize {
    let is_ephemeral = matches!(container.view.part.scope, PathScope::Container(ContainerList::Ephemeral, _));
    count_items(container.get("volumeMounts"), |mount| {
        ["subPath", "subPathExpr"].iter().filter(|key| !mount.get(key).is_empty()).count() > usize::from(!is_ephemeral)
    })
}

pub fn count_duplicate_paths(container: &ContainerInput) -> usize {
    let mount_paths = container.get("volumeMounts").as_array().iter().map(|mount| mount.get("mountPath"));
    let device_paths = container.get("volumeDevices").as_array().iter().map(|device| device.get("devicePath"));
    count_duplicates(mount_paths.chain(device_paths))
}

pub fn count_mounted_devices(container: &ContainerInput) -> usize {
    let devices = container.get("volumeDevices");
    devices.as_array().len() - count_unknown_names(devices, container.get("volumeMounts"))
}

pub fn count_mounts_without_volume(container: &ContainerInput) -> usize {
    count_unknown_names(container.get("volumeMounts"), container.pod.spec.get("volumes"))
}

/// Includes a device whose volume does not exist.
pub fn count_devices_without_claim(container: &ContainerInput) -> usize {
    let devices = container.get("volumeDevices");
    if devices.is_empty() {
        return 0;
    }
    let volumes = container.pod.spec.get("volumes");
    let is_claim = |volume: &&Json| count_set(volume, &["persistentVolumeClaim", "ephemeral"]) > 0;
    count_unknown_names(devices, &Json::Array(volumes.as_array().iter().filter(is_claim).cloned().collect()))
}
