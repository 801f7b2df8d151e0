//! Conflicts between a container's user, privileges and capabilities.

use super::counting::{count_if, count_items, count_set};
use super::input::ContainerInput;
use crate::json::Json;
use crate::kubernetes::views::View;

fn get_run_as_non_root(container: &ContainerInput) -> Option<bool> {
    container.view.get_effective_value(View::get_run_as_non_root).as_bool()
}

fn is_non_root(container: &ContainerInput) -> bool {
    let user = container.view.get_effective_value(View::get_run_as_user).as_i64();
    user.is_some_and(|id| id != 0) || get_run_as_non_root(container) == Some(true)
}

pub fn count_forbidden_root_users(container: &ContainerInput) -> usize {
    usize::from(get_run_as_non_root(container) == Some(true) && container.view.runs_as_root())
}

pub fn count_privileged_non_root_users(container: &ContainerInput) -> usize {
    usize::from(is_non_root(container) && container.get("securityContext.privileged").is_true())
}

pub fn count_non_root_users_where_root_is_allowed(container: &ContainerInput) -> usize {
    usize::from(is_non_root(container) && get_run_as_non_root(container) == Some(false))
}

pub fn count_overrides_of_pod_level_root(container: &ContainerInput) -> usize {
    let pod_requests_root = container.pod.view.pod_level.context.get_run_as_user().as_i64() == Some(0);
    count_if(pod_requests_root, count_set(container.get("securityContext"), &["runAsUser"]))
}

/// `needs_escalation` is one cause for which `allowPrivilegeEscalation: false` conflicts.
pub fn count_forbidden_escalation(container: &ContainerInput, needs_escalation: bool) -> usize {
    usize::from(needs_escalation && container.get("securityContext.allowPrivilegeEscalation").as_bool() == Some(false))
}

/// The API server checks only this spelling of the capability.
pub fn count_forbidden_sys_admin(container: &ContainerInput) -> usize {
    let added = container.get("securityContext.capabilities.add").as_array();
    count_forbidden_escalation(container, added.iter().any(|name| name.as_str() == "CAP_SYS_ADMIN"))
}

pub fn count_drops_of_requested_capabilities(container: &ContainerInput) -> usize {
    let is_requested =
        |name: &Json| container.view.has_all_capabilities() || container.view.adds_capability(name.as_str());
    count_items(container.get("securityContext.capabilities.drop"), is_requested)
}
