//! The containers that an update adds or changes, and the violations that affect them.

use std::collections::{BTreeMap, BTreeSet};

use crate::json::{Json, PathSegment};
use crate::kubernetes::PathScope;
use crate::kubernetes::views::{ContainerView, Pod};

/// No container can write to these types of volume.
const READ_ONLY_VOLUME_TYPES: [&str; 5] = ["configMap", "downwardAPI", "image", "projected", "secret"];

#[derive(Default)]
pub struct ChangedContainers {
    /// Sorted.
    containers: Vec<PathScope>,
    /// For each volume, the changed containers that use it.
    volume_users: Vec<Vec<PathScope>>,
}

impl ChangedContainers {
    /// The containers of `pod` for which `is_changed` holds.
    fn new(pod: &Pod, is_changed: &dyn Fn(&ContainerView) -> bool) -> Self {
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

    /// The containers of `scopes`, and those that they control through a volume or a process namespace.
    /// `spec` is the parsed spec of `pod`.
    pub fn from_reachable(pod: &Pod, spec: &Json, scopes: Vec<PathScope>) -> Self {
        if scopes.is_empty() || spec.get("shareProcessNamespace").is_true() {
            return Self::new(pod, &|_| !scopes.is_empty());
        }
        let (mut users_by_volume, mut scopes_by_name) = (BTreeMap::<String, Vec<PathScope>>::new(), BTreeMap::new());
        for container in &pod.containers {
            scopes_by_name.insert(container.part.name, container.part.scope);
            container
                .list_used_volumes()
                .into_iter()
                .for_each(|name| users_by_volume.entry(name).or_default().push(container.part.scope));
        }
        for volume in spec.get("volumes").as_array() {
            if READ_ONLY_VOLUME_TYPES.iter().any(|key| volume.get(key).is_set()) {
                users_by_volume.remove(volume.get("name").as_str());
            }
        }
        let (mut pending, mut reached) = (scopes, BTreeSet::new());
        while let Some(scope) = pending.pop() {
            let (PathScope::Container(list, index), Some(container)) = (scope, pod.get_container(scope)) else {
                continue;
            };
            if reached.insert(scope) {
                pending.extend(
                    container.list_writable_volumes().iter().filter_map(|name| users_by_volume.remove(name)).flatten(),
                );
                let target = spec.get(list.get_key()).get_child(&PathSegment::Index(index)).get("targetContainerName");
                pending.extend(scopes_by_name.get(target.as_str()));
            }
        }
        Self::new(pod, &|container| reached.contains(&container.part.scope))
    }

    /// Every container, with every volume counted as used.
    pub fn from_pod_level_change(pod: &Pod) -> Self {
        let containers: Vec<_> = pod.containers.iter().map(|container| container.part.scope).collect();
        let first_container: Vec<_> = containers.iter().copied().take(1).collect();
        ChangedContainers { containers, volume_users: pod.iter_volumes().map(|_| first_container.clone()).collect() }
    }

    /// The containers that are new, or whose image is not the same as in `old_pod`.
    pub fn from_images(pod: &Pod, old_pod: &Pod, is_same_image: fn(&str, &str) -> bool) -> Self {
        let mut old_images = BTreeMap::new();
        old_images.extend(old_pod.containers.iter().map(|container| (container.part.name, container.get_image())));
        Self::new(pod, &|container| {
            !old_images
                .get(container.part.name)
                .is_some_and(|old_image| is_same_image(container.get_image(), old_image))
        })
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
