//! Access to the node: host namespaces, host ports, and probes or hooks that connect to another host.

use super::{Pod, Version, ViolationCollector};

pub fn check_host_namespaces(pod: &Pod, _: Version, collector: &mut ViolationCollector) {
    for (key, value) in pod.spec.list_host_namespaces() {
        if value.is_true() {
            collector.add_violation(pod.pod_level.build_path(key), value.to_reported_value(), "remove it");
        }
    }
    for container in &pod.containers {
        let value = container.fields.get_host_cgroup_namespace();
        if value.is_true() {
            collector.add_violation(
                container.part.build_path("hostCgroupNamespace"),
                value.to_reported_value(),
                "remove it",
            );
        }
    }
}

pub fn check_host_ports(pod: &Pod, _: Version, collector: &mut ViolationCollector) {
    let uses_host_network = pod.spec.get_host_network().is_true();
    let remediation = if uses_host_network { "with hostNetwork every port is a host port" } else { "remove it" };
    for container in &pod.containers {
        for (index, port) in container.fields.get_ports().iter().enumerate() {
            // With hostNetwork, the API server copies containerPort to hostPort in a pod, but not in a template.
            let implied_port = port.get_container_port().as_i64().filter(|_| uses_host_network);
            if let Some(number) =
                [port.get_host_port().as_i64(), implied_port].into_iter().flatten().find(|number| *number != 0)
            {
                let path = container.part.build_path("ports").with_index(index).with_key("hostPort");
                collector.add_violation(path, Some(number.to_string()), remediation);
            }
        }
    }
}

pub fn check_handler_hosts(pod: &Pod, _: Version, collector: &mut ViolationCollector) {
    for container in &pod.containers {
        let (fields, hooks) = (container.fields, container.fields.get_lifecycle());
        let handlers = [
            ("livenessProbe", fields.get_liveness_probe()),
            ("readinessProbe", fields.get_readiness_probe()),
            ("startupProbe", fields.get_startup_probe()),
            ("lifecycle.postStart", hooks.get_post_start()),
            ("lifecycle.preStop", hooks.get_pre_stop()),
        ];
        for (field, handler) in handlers.into_iter().filter(|(_, handler)| handler.is_set()) {
            for (key, action) in [("httpGet", handler.get_http_get()), ("tcpSocket", handler.get_tcp_socket())] {
                if !action.get_host().as_str().is_empty() {
                    let path = container.part.build_path(field).with_key(key).with_key("host");
                    collector.add_violation(path, action.get_host().to_reported_value(), "remove it");
                }
            }
        }
    }
}
