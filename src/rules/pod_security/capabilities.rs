//! `securityContext.capabilities`. Baseline permits adding a runtime's default set. Restricted requires dropping
//! `ALL`, and permits adding only `NET_BIND_SERVICE`.

use super::{Pod, Version, ViolationCollector, is_relaxed_for_windows};

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

pub fn check_baseline(pod: &Pod, _: Version, collector: &mut ViolationCollector) {
    check_added_capabilities(pod, |name| !BASELINE_CAPABILITIES.contains(&name), "remove it", collector);
}

pub fn check_restricted(pod: &Pod, version: Version, collector: &mut ViolationCollector) {
    if is_relaxed_for_windows(pod, version) {
        return;
    }
    let is_forbidden = |name: &str| BASELINE_CAPABILITIES.contains(&name) && name != "NET_BIND_SERVICE";
    check_added_capabilities(pod, is_forbidden, "remove it; only NET_BIND_SERVICE may be added", collector);
    for container in &pod.containers {
        let dropped = container.part.context.get_capabilities().get_drop();
        if !dropped.iter().any(|name| name.as_str() == "ALL") {
            let path = container.part.build_path("securityContext.capabilities.drop");
            let violation = collector.add_violation(path, dropped.to_reported_value(), "it must include ALL");
            if violation.value.is_some() {
                violation.set_identity(String::new());
            }
        }
    }
}

fn check_added_capabilities(
    pod: &Pod,
    is_forbidden: fn(&str) -> bool,
    remediation: &'static str,
    collector: &mut ViolationCollector,
) {
    for container in &pod.containers {
        for (index, name) in container.part.context.get_capabilities().get_add().iter().enumerate() {
            if is_forbidden(name.as_str()) {
                let path = container.part.build_path("securityContext.capabilities.add").with_index(index);
                collector.add_violation(path, name.to_reported_value(), remediation);
            }
        }
    }
}
