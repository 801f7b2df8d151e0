//! `securityContext.sysctls` contains only sysctls that cannot affect another pod.

use super::{Pod, Version, ViolationCollector};

/// Each name with the first minor version that permits it.
const SAFE_SYSCTLS: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.tcp_wmem", 32),
];

pub fn check_sysctls(pod: &Pod, version: Version, collector: &mut ViolationCollector) {
    for (index, sysctl) in pod.pod_level.context.get_sysctls().iter().enumerate() {
        let name = sysctl.get_name();
        if !SAFE_SYSCTLS
            .iter()
            .any(|(safe_name, first_version)| *safe_name == name.as_str() && *first_version <= version.minor)
        {
            let path = pod.pod_level.build_path("securityContext.sysctls").with_index(index).with_key("name");
            collector.add_violation(path, name.to_reported_value(), "remove it");
        }
    }
}
