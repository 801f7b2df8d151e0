//! `runAsNonRoot` is true for every container, and `runAsUser` is never 0.

use super::{Pod, Version, ViolationCollector, is_relaxed_for_user_namespace};
use crate::kubernetes::PathScope;

pub fn check_run_as_non_root(pod: &Pod, version: Version, collector: &mut ViolationCollector) {
    let is_set_on_pod = pod.pod_level.context.get_run_as_non_root().is_set();
    for part in pod.iter_security_contexts().filter(|_| !is_relaxed_for_user_namespace(pod, version)) {
        let non_root = part.context.get_run_as_non_root();
        let is_missing = part.scope != PathScope::Pod && !is_set_on_pod && !non_root.is_set();
        if is_missing || non_root.as_bool() == Some(false) {
            collector.add_violation(
                part.build_path("securityContext.runAsNonRoot"),
                non_root.to_reported_value(),
                "set it to true",
            );
        }
    }
}

pub fn check_run_as_user(pod: &Pod, version: Version, collector: &mut ViolationCollector) {
    for part in pod.iter_security_contexts().filter(|_| !is_relaxed_for_user_namespace(pod, version)) {
        let user = part.context.get_run_as_user();
        if user.as_i64() == Some(0) {
            collector.add_violation(
                part.build_path("securityContext.runAsUser"),
                user.to_reported_value(),
                "use a non-root user",
            );
        }
    }
}
