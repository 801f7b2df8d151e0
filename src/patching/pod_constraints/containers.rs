//! Conflicts in a container's restart policy, probes, hooks and environment.

use super::counting::{count_if, count_items, count_set};
use super::input::ContainerInput;

const DEFAULT_GRACE_PERIOD_SECONDS: i64 = 30;

pub fn count_resizes_without_restart(container: &ContainerInput) -> usize {
    let restart_count =
        count_items(container.get("resizePolicy"), |policy| policy.get("restartPolicy").as_str() != "NotRequired");
    count_if(container.pod.spec.get("restartPolicy").to_plain_string() == "Never", restart_count)
}

pub fn count_restart_rules_without_policy(container: &ContainerInput) -> usize {
    usize::from(!container.get("restartPolicyRules").is_empty() && !container.get("restartPolicy").is_set())
}

/// Counts the probes and hooks that do not have exactly one action.
pub fn count_invalid_handlers(container: &ContainerInput) -> usize {
    let paths = ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];
    let handlers = paths.into_iter().map(|path| container.get(path)).filter(|handler| handler.is_set());
    handlers.filter(|handler| count_set(handler, &["exec", "grpc", "httpGet", "sleep", "tcpSocket"]) != 1).count()
}

pub fn count_invalid_success_thresholds(container: &ContainerInput) -> usize {
    let paths = ["livenessProbe.successThreshold", "startupProbe.successThreshold"];
    paths.into_iter().filter(|path| container.get(path).as_i64() > Some(1)).count()
}

pub fn count_sleeps_beyond_grace_period(container: &ContainerInput) -> usize {
    let seconds = container.pod.spec.get("terminationGracePeriodSeconds").as_i64();
    let paths = ["lifecycle.postStart.sleep.seconds", "lifecycle.preStop.sleep.seconds"];
    paths
        .into_iter()
        .filter(|path| container.get(path).as_i64() > seconds.or(Some(DEFAULT_GRACE_PERIOD_SECONDS)))
        .count()
}

pub fn count_variables_with_several_sources(container: &ContainerInput) -> usize {
    count_items(container.get("env"), |variable| {
        variable.get("valueFrom").as_object().len() + usize::from(!variable.get("value").is_empty()) > 1
    })
}

pub fn count_invalid_env_sources(container: &ContainerInput) -> usize {
    count_items(container.get("envFrom"), |source| count_set(source, &["configMapRef", "secretRef"]) != 1)
}
