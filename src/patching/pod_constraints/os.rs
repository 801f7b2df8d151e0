//! Conflicts with the pod's operating system.

use super::counting::{count_if, count_set, count_true};
use super::input::{ConstraintInput, ContainerInput};
use crate::json::Json;
use crate::kubernetes::ContainerList;
use crate::kubernetes::views::View;

pub fn declares_os(pod: &ConstraintInput, os: &str) -> bool {
    pod.view.spec.get_declared_os() == os
}

/// `part` is the pod's `spec` or a container.
pub fn count_linux_fields(part: &Json) -> usize {
    let fields = part.get("securityContext").as_object().iter().filter(|(_, value)| value.is_set());
    fields.filter(|(key, _)| !matches!(&**key, "runAsNonRoot" | "windowsOptions")).count()
}

pub fn count_pod_linux_fields(pod: &ConstraintInput) -> usize {
    count_linux_fields(pod.spec)
        + count_set(pod.spec, &["hostUsers", "shareProcessNamespace", "resources"])
        + count_true(pod.spec, &["hostPID", "hostIPC"])
}

/// `part` is the pod's `spec` or a container.
pub fn count_windows_options_on_linux(pod: &ConstraintInput, part: &Json) -> usize {
    count_if(declares_os(pod, "linux"), count_set(part.get("securityContext"), &["windowsOptions"]))
}

pub fn count_stop_signals_without_os(container: &ContainerInput) -> usize {
    count_if(declares_os(container.pod, ""), count_set(container.get("lifecycle"), &["stopSignal"]))
}

/// The container's own `hostProcess`, and that of the pod level.
fn get_host_process(container: &ContainerInput) -> [Option<bool>; 2] {
    [container.view.part.context, container.pod.view.spec.get_security_context()]
        .map(|context| View::get_windows_options(context).get_host_process().as_bool())
}

pub fn count_host_processes_without_host_network(container: &ContainerInput) -> usize {
    let [own, pod_level] = get_host_process(container);
    usize::from(own.or(pod_level) == Some(true) && !container.pod.view.spec.get_host_network().is_true())
}

/// All containers of a pod and its pod level must agree on `hostProcess`.
pub fn count_host_process_mismatches(container: &ContainerInput) -> usize {
    let spec = container.pod.view.spec;
    let container_count: usize =
        ContainerList::ALL.iter().map(|list| spec.get_container_list(*list).iter().len()).sum();
    usize::from(match get_host_process(container) {
        [Some(own), Some(pod_level)] => own != pod_level,
        [own, _] => own == Some(true) && container_count > 1,
    })
}
