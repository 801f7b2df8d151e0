//! Conflicts in seccomp and AppArmor profiles, and with their legacy annotations.

use super::input::{ConstraintInput, ContainerInput};
use crate::json::Json;
use crate::kubernetes::views::{APP_ARMOR_ANNOTATION_PREFIX, PodPart};

pub const SECCOMP: &str = "securityContext.seccompProfile";
pub const APP_ARMOR: &str = "securityContext.appArmorProfile";

/// A profile needs a type, and has a file exactly if that type is `Localhost`.
pub fn count_invalid_profile(profile: &Json) -> usize {
    let (profile_type, has_file) = (profile.get("type"), profile.get("localhostProfile").is_set());
    usize::from(profile.is_set() && (!profile_type.is_set() || (profile_type.as_str() == "Localhost") != has_file))
}

fn contradicts_annotation(profile: &Json, annotation: &str) -> bool {
    match profile.get("type").as_str() {
        "" => false,
        "RuntimeDefault" => !matches!(annotation, "runtime/default" | "docker/default"),
        "Localhost" => {
            annotation.strip_prefix("localhost/") != Some(&profile.get("localhostProfile").to_plain_string())
        }
        _ => annotation != "unconfined",
    }
}

/// `json` is the pod's `spec` or the container that `part` views.
pub fn count_seccomp_annotation_conflicts(pod: &ConstraintInput, part: &PodPart, json: &Json) -> usize {
    let annotation = pod.view.find_legacy_seccomp_annotation(part);
    usize::from(annotation.is_some_and(|(_, value)| contradicts_annotation(json.get_dotted(SECCOMP), &value)))
}

pub fn count_app_armor_annotation_conflicts(container: &ContainerInput, profile: &Json) -> usize {
    let key = [APP_ARMOR_ANNOTATION_PREFIX, container.view.part.name].concat();
    let annotation = container.pod.view.metadata.get_annotations().get_entry(&key);
    usize::from(annotation.is_set() && contradicts_annotation(profile, &annotation.to_plain_string()))
}

/// The API server compares a container's annotation with the pod-level profile that it inherits.
pub fn count_inherited_app_armor_conflicts(container: &ContainerInput) -> usize {
    if container.get(APP_ARMOR).is_set() {
        return 0;
    }
    count_app_armor_annotation_conflicts(container, container.pod.spec.get_dotted(APP_ARMOR))
}

pub fn count_annotations_for_unknown_containers(pod: &ConstraintInput) -> usize {
    let metadata = pod.metadata.to_shallow_parsed();
    let annotations = metadata.get("annotations").to_shallow_parsed();
    let names = annotations.as_object().iter().filter_map(|(key, _)| key.strip_prefix(APP_ARMOR_ANNOTATION_PREFIX));
    names.filter(|name| !pod.iter_containers().any(|container| container.get("name").as_str() == *name)).count()
}
