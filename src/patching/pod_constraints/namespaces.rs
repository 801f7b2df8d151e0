//! Conflicts with the host's namespaces and with a user namespace, including ports and DNS.

use std::collections::BTreeSet;

use super::counting::{count_if, count_items, count_true};
use super::input::{ConstraintInput, ContainerInput};
use crate::json::Json;

pub fn count_host_namespaces_in_user_namespace(pod: &ConstraintInput) -> usize {
    count_if(pod.view.spec.has_user_namespace(), count_true(pod.spec, &["hostNetwork", "hostPID", "hostIPC"]))
}

pub fn count_devices_in_user_namespace(container: &ContainerInput) -> usize {
    count_if(container.pod.view.spec.has_user_namespace(), container.get("volumeDevices").as_array().len())
}

pub fn count_unmasked_proc_mounts(container: &ContainerInput) -> usize {
    let is_unmasked = container.get("securityContext.procMount").as_str() == "Unmasked";
    usize::from(is_unmasked && !container.pod.view.spec.has_user_namespace())
}

/// In a user namespace, a privileged container has no privilege on the host.
pub fn count_privileged_in_user_namespace(container: &ContainerInput) -> usize {
    usize::from(container.pod.view.spec.has_user_namespace() && container.get("securityContext.privileged").is_true())
}

/// Counts the sysctls that start with one of `prefixes`, if the pod sets `namespace_key`.
pub fn count_host_sysctls(pod: &ConstraintInput, namespace_key: &str, prefixes: &[&str]) -> usize {
    count_items(pod.spec.get_dotted("securityContext.sysctls"), |sysctl| {
        let name = sysctl.get("name").as_str().replace('/', ".");
        pod.spec.get(namespace_key).is_true() && prefixes.iter().any(|prefix| name.starts_with(prefix))
    })
}

fn get_host_port(port: &Json) -> Option<i64> {
    port.get("hostPort").as_i64().filter(|number| *number != 0)
}

pub fn count_remapped_host_network_ports(container: &ContainerInput) -> usize {
    let is_remapped =
        |port: &Json| get_host_port(port).is_some_and(|number| Some(number) != port.get("containerPort").as_i64());
    count_if(container.pod.view.spec.get_host_network().is_true(), count_items(container.get("ports"), is_remapped))
}

pub fn count_duplicate_host_ports(pod: &ConstraintInput) -> usize {
    let uses_host_network = pod.view.spec.get_host_network().is_true();
    let mut seen = BTreeSet::new();
    let ports = pod.spec.get("containers").as_array().iter().flat_map(|container| container.get("ports").as_array());
    let is_duplicate = |port: &&Json| {
        let implied_port = port.get("containerPort").as_i64().filter(|_| uses_host_network);
        let number = get_host_port(port).or(implied_port);
        let protocol = port.get("protocol").to_reported_value().unwrap_or_else(|| "TCP".to_owned());
        number
            .is_some_and(|number| !seen.insert(format!("{number}/{protocol}/{}", port.get("hostIP").to_plain_string())))
    };
    ports.filter(is_duplicate).count()
}

pub fn count_hostname_override_conflicts(pod: &ConstraintInput) -> usize {
    count_if(pod.spec.get("hostnameOverride").is_set(), count_true(pod.spec, &["setHostnameAsFQDN", "hostNetwork"]))
}

pub fn count_dns_entries(pod: &ConstraintInput, list_key: &str) -> usize {
    pod.spec.get("dnsConfig").get(list_key).as_array().len()
}

pub fn count_missing_nameservers(pod: &ConstraintInput) -> usize {
    usize::from(pod.spec.get("dnsPolicy").as_str() == "None" && count_dns_entries(pod, "nameservers") == 0)
}
