//! `privileged`, `allowPrivilegeEscalation`, `procMount`, `cgroupOptions` and the Windows `hostProcess`.

use super::{Pod, Version, ViolationCollector, is_relaxed_for_user_namespace, is_relaxed_for_windows};

pub fn check_privileged(pod: &Pod, _: Version, collector: &mut ViolationCollector) {
    for container in &pod.containers {
        let privileged = container.part.context.get_privileged();
        if privileged.is_true() {
            let path = container.part.build_path("securityContext.privileged");
            collector.add_violation(path, privileged.to_reported_value(), "remove it");
        }
    }
}

pub fn check_privilege_escalation(pod: &Pod, version: Version, collector: &mut ViolationCollector) {
    for container in pod.containers.iter().filter(|_| !is_relaxed_for_windows(pod, version)) {
        let is_allowed = container.part.context.get_allow_privilege_escalation();
        if is_allowed.as_bool() != Some(false) {
            let path = container.part.build_path("securityContext.allowPrivilegeEscalation");
            collector.add_violation(path, is_allowed.to_reported_value(), "set it to false");
        }
    }
}

pub fn check_proc_mount_baseline(pod: &Pod, version: Version, collector: &mut ViolationCollector) {
    if !is_relaxed_for_user_namespace(pod, version) {
        check_proc_mount(pod, collector);
    }
}

/// Restricted forbids what baseline permits in a user namespace.
pub fn check_proc_mount_restricted(pod: &Pod, version: Version, collector: &mut ViolationCollector) {
    if is_relaxed_for_user_namespace(pod, version) {
        check_proc_mount(pod, collector);
    }
}

fn check_proc_mount(pod: &Pod, collector: &mut ViolationCollector) {
    for container in &pod.containers {
        let proc_mount = container.part.context.get_proc_mount();
        if proc_mount.is_set() && proc_mount.as_str() != "Default" {
            let path = container.part.build_path("securityContext.procMount");
            collector.add_violation(path, proc_mount.to_reported_value(), "remove it, or use Default");
        }
    }
}

pub fn check_cgroup_options(pod: &Pod, _: Version, collector: &mut ViolationCollector) {
    for container in &pod.containers {
        let mount_mode = container.part.context.get_cgroup_options().get_mount_mode();
        if mount_mode.is_set() && mount_mode.as_str() != "ReadOnly" {
            let path = container.part.build_path("securityContext.cgroupOptions.mountMode");
            collector.add_violation(path, mount_mode.to_reported_value(), "remove it, or use ReadOnly");
        }
    }
}

pub fn check_host_process(pod: &Pod, _: Version, collector: &mut ViolationCollector) {
    for part in pod.iter_security_contexts() {
        let host_process = part.context.get_windows_options().get_host_process();
        if host_process.is_true() {
            let path = part.build_path("securityContext.windowsOptions.hostProcess");
            collector.add_violation(path, host_process.to_reported_value(), "remove it");
        }
    }
}
