//! The containers that an update adds or changes, and the violations that affect them.

use std::collections::BTreeMap;

use crate::kubernetes::PathScope;
use crate::kubernetes::views::{ContainerView, Pod};

#[derive(Default)]
pub struct ChangedContainers {
    /// Sorted.
    containers: Vec<PathScope>,
    /// For each volume, the changed containers that use it.
    volume_users: Vec<Vec<PathScope>>,
}

impl ChangedContainers {
    /// The containers of `pod` for which `is_changed` holds.
    pub fn new(pod: &Pod, is_changed: &dyn Fn(&ContainerView) -> bool) -> Self {
        let mut containers = Vec::new();
        let mut users_by_volume = BTreeMap::<String, Vec<PathScope>>::new();
        for container in pod.containers.iter().filter(|container| is_changed(container)) {
            containers.push(container.part.scope);
            for volume in container.list_used_volumes() {
                users_by_volume.entry(volume).or_default().push(container.part.scope);
            }
        }
        let volume_names = pod.iter_volumes().map(|volume| volume.fields.get_name().as_str());
        let volume_users = volume_names.map(|name| users_by_volume.remove(name).unwrap_or_default()).collect();
        ChangedContainers { containers, volume_users }
    }

    /// Every container, with every volume counted as used.
    pub fn from_pod_level_change(pod: &Pod) -> Self {
        let containers: Vec<_> = pod.containers.iter().map(|container| container.part.scope).collect();
        let first_container: Vec<_> = containers.iter().copied().take(1).collect();
        ChangedContainers { containers, volume_users: pod.iter_volumes().map(|_| first_container.clone()).collect() }
    }

    /// The containers that are new, or have another image than in `old_pod`.
    pub fn from_images(pod: &Pod, old_pod: &Pod) -> Self {
        let mut old_images = BTreeMap::new();
        old_images.extend(old_pod.containers.iter().map(|container| (container.part.name, container.get_image())));
        Self::new(pod, &|container| old_images.get(container.part.name) != Some(&container.get_image()))
    }

    /// The changed containers that a violation in `scope` would affect as the only container of a new pod.
    pub fn list_affected_containers<'s>(&'s self, scope: &'s PathScope) -> &'s [PathScope] {
        match scope {
            PathScope::Object => &[],
            PathScope::Pod => &self.containers,
            PathScope::Volume(index) => self.volume_users.get(*index).map_or(&[], Vec::as_slice),
            PathScope::Container(..) if self.containers.binary_search(scope).is_ok() => std::slice::from_ref(scope),
            PathScope::Container(..) => &[],
        }
    }
}
