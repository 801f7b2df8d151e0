//! Identifies the exemptions that give control of the node to whoever can write the exempt object.

use std::sync::LazyLock;

use lifecycle_guard::pod_security_controls::*;
use lifecycle_guard::text::Glob;
use lifecycle_guard_preview::ViolationView;
use regex_lite::Regex;
use serde_json::Value;

const UNSAFE_CAPABILITIES: [&str; 6] = ["ALL", "BPF", "DAC_READ_SEARCH", "SYS_ADMIN", "SYS_MODULE", "SYS_RAWIO"];

/// A read-only mount of one of these, or of a path inside one, does not give control of the node.
const SAFE_HOST_PATHS: [&str; 9] = [
    "/etc/localtime",
    "/etc/machine-id",
    "/etc/os-release",
    "/etc/ssl/certs",
    "/lib/modules",
    "/run/log/journal",
    "/usr/lib/modules",
    "/usr/share/zoneinfo",
    "/var/log",
];

/// Matches the paths that the library's `no-runtime-sockets` rule denies.
static RUNTIME_SOCKET_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    let suite: Value = serde_saphyr::from_str(include_str!("../../../../library/no-runtime-sockets.yaml"))
        .expect("no-runtime-sockets.yaml is valid YAML");
    let pattern = suite["settings"]["fields"][0]["notMatches"].as_str().expect("no-runtime-sockets has notMatches");
    Regex::new(&format!("^(?:{pattern})$")).expect("notMatches is a valid regular expression")
});

/// `value` is what the entry's `values` would hold.
pub fn describe_risk(violation: &ViolationView, value: Option<&str>) -> Option<String> {
    let is_read_only = violation.pod.as_ref().is_some_and(|pod| pod.is_read_only_volume);
    let capability = value.unwrap_or_default().to_uppercase();
    let is_unsafe_capability = UNSAFE_CAPABILITIES.contains(&capability.trim_start_matches("CAP_"));
    let is_host_path = violation.is_host_access && (violation.path.contains(".hostPath") || violation.rule.ends_with(HOST_PATH_VOLUMES));
    let permission = match violation.rule.split_once('/').unwrap_or_default() {
        (RULE, PRIVILEGED) => "run a privileged container",
        (RULE, HOST_NAMESPACES) => "join a namespace of the node",
        (RULE, WINDOWS_HOST_PROCESS) => "run a process on a Windows node",
        _ if is_host_path && value.is_some_and(|path| RUNTIME_SOCKET_PATTERN.is_match(path)) => {
            "use the container runtime's socket"
        }
        _ if is_host_path && !is_read_only => "write to the node's file system",
        _ if is_host_path && !value.is_some_and(is_safe_host_path) => "read a host path that is not known to be safe",
        ("fields", _) if violation.is_host_access && !is_host_path && !violation.path.ends_with(".hostPort") => {
            "bypass a rule that restricts host access"
        }
        (RULE, CAPABILITIES_BASELINE | CAPABILITIES_RESTRICTED) if is_unsafe_capability => {
            "add a capability that escapes the container"
        }
        _ if value.is_some_and(|value| Glob::from(value).has_wildcard()) => {
            return Some("the value contains `*` or `?`, so it matches other values too".to_owned());
        }
        _ => return None,
    };
    Some(format!("anyone who can create or change this object could {permission}, and so control the node"))
}

fn is_safe_host_path(path: &str) -> bool {
    let is_inside = |parent| path.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    SAFE_HOST_PATHS.into_iter().any(is_inside) && !path.contains("..") && !path.ends_with(".sock")
}
