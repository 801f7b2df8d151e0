//! AppArmor, seccomp and SELinux: every container keeps the runtime's confinement.

use std::collections::BTreeMap;

use super::{Pod, Version, ViolationCollector, is_relaxed_for_windows};
use crate::kubernetes::views::{APP_ARMOR_ANNOTATION_PREFIX, SecurityContext, SecurityProfile, View};

const FIELD_REMEDIATION: &str = "use RuntimeDefault or Localhost";
const ANNOTATION_REMEDIATION: &str = "use runtime/default or localhost/<profile>";

pub fn check_app_armor(pod: &Pod, _: Version, collector: &mut ViolationCollector) {
    check_profile_type(pod, "appArmorProfile", View::get_app_armor_profile, collector);
    let mut containers_by_name = BTreeMap::new();
    for (key, value) in pod.metadata.get_annotations().iter() {
        if let Some(name) = key.strip_prefix(APP_ARMOR_ANNOTATION_PREFIX)
            && value.is_set()
            && !is_confining_annotation(&value.to_plain_string(), ["", "runtime/default"])
        {
            if containers_by_name.is_empty() {
                containers_by_name
                    .extend(pod.containers.iter().map(|container| (container.part.name, &container.part)));
            }
            let part = containers_by_name.get(name).copied().unwrap_or(&pod.pod_level);
            collector.add_violation(
                pod.build_annotation_path(part, key),
                value.to_reported_value(),
                ANNOTATION_REMEDIATION,
            );
        }
    }
}

/// The field replaced the annotations in v1.19.
pub fn check_seccomp_baseline(pod: &Pod, version: Version, collector: &mut ViolationCollector) {
    if version.minor >= 19 {
        return check_profile_type(pod, "seccompProfile", View::get_seccomp_profile, collector);
    }
    for part in pod.iter_security_contexts() {
        if let Some((key, value)) = pod.find_legacy_seccomp_annotation(part)
            && !is_confining_annotation(&value, ["docker/default", "runtime/default"])
        {
            collector.add_violation(
                pod.build_annotation_path(part, &key),
                Some(value.into_owned()),
                ANNOTATION_REMEDIATION,
            );
        }
    }
}

pub fn check_seccomp_restricted(pod: &Pod, version: Version, collector: &mut ViolationCollector) {
    for container in pod.containers.iter().filter(|_| !is_relaxed_for_windows(pod, version)) {
        if !container.get_effective_value(View::get_seccomp_profile).is_set() {
            collector.add_violation(
                container.part.build_path("securityContext.seccompProfile.type"),
                None,
                FIELD_REMEDIATION,
            );
        }
    }
}

fn check_profile_type<'p>(
    pod: &Pod<'p>,
    key: &'static str,
    get_profile: fn(View<'p, SecurityContext>) -> View<'p, SecurityProfile>,
    collector: &mut ViolationCollector,
) {
    for part in pod.iter_security_contexts() {
        let profile = get_profile(part.context);
        if profile.is_set() && !matches!(profile.get_type().as_str(), "RuntimeDefault" | "Localhost") {
            let path = part.build_path("securityContext").with_key(key).with_key("type");
            collector.add_violation(path, profile.get_type().to_reported_value(), FIELD_REMEDIATION);
        }
    }
}

fn is_confining_annotation(value: &str, default_profiles: [&str; 2]) -> bool {
    default_profiles.contains(&value) || value.starts_with("localhost/")
}

pub fn check_se_linux(pod: &Pod, version: Version, collector: &mut ViolationCollector) {
    let is_permitted = |key, value| match (key, value) {
        (_, "") | ("type", "container_t" | "container_init_t" | "container_kvm_t") => true,
        ("type", "container_engine_t") => version.minor >= 31,
        _ => false,
    };
    for part in pod.iter_security_contexts() {
        let options = part.context.get_se_linux_options();
        for (key, value) in [("role", options.get_role()), ("type", options.get_type()), ("user", options.get_user())] {
            if !is_permitted(key, value.as_str()) {
                let remediation = if key == "type" {
                    "remove it, or use container_t, container_init_t or container_kvm_t"
                } else {
                    "remove it"
                };
                let path = part.build_path("securityContext.seLinuxOptions").with_key(key);
                collector.add_violation(path, value.to_reported_value(), remediation);
            }
        }
    }
}
