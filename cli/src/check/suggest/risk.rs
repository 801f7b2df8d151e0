//! Identifies the exemptions that give control of the node to whoever can create a pod in the namespace.

use lifecycle_guard::pod_security_controls::*;
use lifecycle_guard::text::Glob;
use lifecycle_guard_preview::ViolationView;

const UNSAFE_CAPABILITIES: [&str; 6] = ["ALL", "BPF", "DAC_READ_SEARCH", "SYS_ADMIN", "SYS_MODULE", "SYS_RAWIO"];

/// These hold the node's credentials, its devices or a container runtime's socket, so a read-only mount is enough.
const SENSITIVE_HOST_PATHS: [&str; 13] = [
    "/dev",
    "/etc/kubernetes",
    "/etc/rancher",
    "/etc/shadow",
    "/etc/ssh",
    "/home",
    "/proc",
    "/root",
    "/run",
    "/var/lib/etcd",
    "/var/lib/kubelet",
    "/var/lib/rancher",
    "/var/run",
];

/// `value` is what the entry's `values` would hold.
pub fn describe_risk(violation: &ViolationView, value: Option<&str>) -> Option<String> {
    let is_read_only = violation.pod.as_ref().is_some_and(|pod| pod.is_read_only_volume);
    let capability = value.unwrap_or_default().to_uppercase();
    let is_unsafe_capability = UNSAFE_CAPABILITIES.contains(&capability.trim_start_matches("CAP_"));
    let permission = match violation.rule.split_once('/').unwrap_or_default() {
        (RULE, PRIVILEGED) => "run a privileged container",
        (RULE, HOST_NAMESPACES) => "join a namespace of the node",
        (RULE, WINDOWS_HOST_PROCESS) => "run a process on a Windows node",
        (RULE, HOST_PATH_VOLUMES) if value.is_none_or(is_sensitive_host_path) => {
            "read the node's credentials or runtime socket"
        }
        (RULE, HOST_PATH_VOLUMES) if !is_read_only => "write to the node's file system",
        (RULE, CAPABILITIES_BASELINE | CAPABILITIES_RESTRICTED) if is_unsafe_capability => {
            "add a capability that escapes the container"
        }
        _ if value.is_some_and(|value| Glob::from(value).has_wildcard()) => {
            return Some("the value contains `*` or `?`, so it matches other values too".to_owned());
        }
        _ => return None,
    };
    Some(format!("anyone who can create a pod in these namespaces could {permission}, and so control the node"))
}

/// Whether `path` is, contains or is inside a sensitive path.
fn is_sensitive_host_path(path: &str) -> bool {
    let path = std::path::Path::new(path);
    !path.has_root()
        || path.components().any(|component| component.as_os_str() == "..")
        || path.extension().is_some_and(|extension| extension == "sock")
        || SENSITIVE_HOST_PATHS
            .iter()
            .any(|sensitive| path.starts_with(sensitive) || std::path::Path::new(sensitive).starts_with(path))
}
