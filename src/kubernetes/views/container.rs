//! The container fields that rules read.

use super::pod_spec::Named;
use super::{Bool, Declared, Integer, Lazy, List, Opaque, PodPart, Text, View};
use crate::json::Schema;
use crate::kubernetes::{ContainerList, PathScope};

define_view!(Container {
    get_host_cgroup_namespace: "hostCgroupNamespace" => Bool,
    get_image: "image" => Text,
    get_image_pull_policy: "imagePullPolicy" => Text,
    get_lifecycle: "lifecycle" => Lifecycle,
    get_liveness_probe: "livenessProbe" => Handler,
    get_name: "name" => Text,
    get_ports: "ports" => List<ContainerPort>,
    get_readiness_probe: "readinessProbe" => Handler,
    get_restart_policy: "restartPolicy" => Opaque,
    get_security_context: "securityContext" => SecurityContext,
    get_startup_probe: "startupProbe" => Handler,
    get_volume_devices: "volumeDevices" => Lazy<List<VolumeMount>>,
    get_volume_mounts: "volumeMounts" => Lazy<List<VolumeMount>>,
});

define_view!(ContainerPort {
    get_container_port: "containerPort" => Integer,
    get_host_port: "hostPort" => Integer,
});

define_view!(VolumeMount {
    get_name: "name" => Text,
    get_read_only: "readOnly" => Bool,
});

define_view!(Lifecycle {
    get_post_start: "postStart" => Handler,
    get_pre_stop: "preStop" => Handler,
});

define_view!(
    /// A probe or a lifecycle hook.
    Handler {
        get_http_get: "httpGet" => NetworkAction,
        get_tcp_socket: "tcpSocket" => NetworkAction,
    }
);

define_view!(NetworkAction {
    get_host: "host" => Text,
});

define_view!(
    /// The union of the pod-level and container-level security contexts.
    SecurityContext {
        get_allow_privilege_escalation: "allowPrivilegeEscalation" => Bool,
        get_app_armor_profile: "appArmorProfile" => SecurityProfile,
        get_capabilities: "capabilities" => Capabilities,
        get_cgroup_options: "cgroupOptions" => CgroupOptions,
        get_privileged: "privileged" => Bool,
        get_proc_mount: "procMount" => Text,
        get_run_as_group: "runAsGroup" => Integer,
        get_run_as_non_root: "runAsNonRoot" => Bool,
        get_run_as_user: "runAsUser" => Integer,
        get_se_linux_options: "seLinuxOptions" => SeLinuxOptions,
        get_seccomp_profile: "seccompProfile" => SecurityProfile,
        get_sysctls: "sysctls" => List<Named>,
        get_windows_options: "windowsOptions" => WindowsOptions,
    }
);

define_view!(SecurityProfile {
    get_type: "type" => Text,
});

define_view!(Capabilities {
    get_add: "add" => List<Text>,
    get_drop: "drop" => List<Text>,
});

define_view!(CgroupOptions {
    get_mount_mode: "mountMode" => Text,
});

define_view!(SeLinuxOptions {
    get_role: "role" => Text,
    get_type: "type" => Text,
    get_user: "user" => Text,
});

define_view!(WindowsOptions {
    get_host_process: "hostProcess" => Bool,
    get_run_as_user_name: "runAsUserName" => Text,
});

pub const CONTAINER_SCHEMA: Schema<'static> = Container::SCHEMA;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(variant_identifier, expecting = "a string", rename_all = "camelCase")]
pub enum ContainerType {
    Regular,
    Init,
    /// An init container with restartPolicy: Always.
    Sidecar,
    Ephemeral,
}

impl ContainerType {
    /// The fields that the API server rejects on this type of container.
    pub fn list_forbidden_fields(self) -> &'static [&'static str] {
        match self {
            ContainerType::Regular | ContainerType::Sidecar => &[],
            ContainerType::Init => &["lifecycle", "livenessProbe", "readinessProbe", "resizePolicy", "startupProbe"],
            ContainerType::Ephemeral => &[
                "lifecycle",
                "livenessProbe",
                "ports",
                "readinessProbe",
                "resizePolicy",
                "resources",
                "restartPolicy",
                "restartPolicyRules",
                "startupProbe",
            ],
        }
    }
}

#[derive(Clone, Copy)]
pub struct ContainerView<'p> {
    pub part: PodPart<'p>,
    pub fields: View<'p, Container>,
    pub(super) pod_context: View<'p, SecurityContext>,
}

impl<'p> ContainerView<'p> {
    pub fn get_image(&self) -> &'p str {
        self.fields.get_image().as_str()
    }

    pub fn get_type(&self) -> ContainerType {
        match self.part.scope {
            PathScope::Container(ContainerList::Ephemeral, _) => ContainerType::Ephemeral,
            PathScope::Container(ContainerList::Init, _) => {
                match &*self.fields.get_restart_policy().to_plain_string() {
                    "Always" => ContainerType::Sidecar,
                    _ => ContainerType::Init,
                }
            }
            _ => ContainerType::Regular,
        }
    }

    /// The container's own value of a `securityContext` field, or else the pod's.
    pub fn get_effective_value<T>(&self, get_field: impl Fn(View<'p, SecurityContext>) -> View<'p, T>) -> View<'p, T> {
        Some(get_field(self.part.context)).filter(|value| value.is_set()).unwrap_or_else(|| get_field(self.pod_context))
    }

    /// The names of the volumes in `volumeMounts` and `volumeDevices`.
    pub fn list_used_volumes(&self) -> Vec<String> {
        self.list_volumes(|_| true)
    }

    pub fn list_writable_volumes(&self) -> Vec<String> {
        self.list_volumes(|mount| !mount.get_read_only().is_true())
    }

    fn list_volumes(&self, is_listed: fn(&View<VolumeMount>) -> bool) -> Vec<String> {
        let mut names = Vec::new();
        for mounts in [self.fields.get_volume_mounts(), self.fields.get_volume_devices()] {
            names.extend(
                mounts.parse().get_view().iter().filter(is_listed).map(|mount| mount.get_name().as_str().to_owned()),
            );
        }
        names
    }

    /// Whether the container names root or the Windows administrator as its user.
    pub fn runs_as_root(&self) -> bool {
        let windows_user = self.get_effective_value(|context| context.get_windows_options().get_run_as_user_name());
        self.get_effective_value(View::get_run_as_user).as_i64() == Some(0)
            || windows_user.as_str().eq_ignore_ascii_case("ContainerAdministrator")
    }

    /// Whether the container may depend on running as root, so that another user would break it.
    pub fn may_require_root(&self) -> bool {
        self.runs_as_root()
            || self.get_effective_value(View::get_run_as_non_root).as_bool() == Some(false)
            || (self.part.context.get_privileged().is_true()
                && !self.get_effective_value(View::get_run_as_user).is_set())
    }

    /// Whether `allowPrivilegeEscalation: false` would be invalid, or would defeat a requested capability.
    pub fn requires_privilege_escalation(&self) -> bool {
        // A non-root process obtains these two only through setuid programs such as `newuidmap`.
        let uses_setuid = (self.adds_capability("SETUID") || self.adds_capability("SETGID")) && !self.runs_as_root();
        self.has_all_capabilities() || self.adds_capability("SYS_ADMIN") || uses_setuid
    }

    pub fn has_all_capabilities(&self) -> bool {
        self.part.context.get_privileged().is_true() || self.adds_capability("ALL")
    }

    /// Container runtimes ignore case and a `CAP_` prefix.
    pub fn adds_capability(&self, capability: &str) -> bool {
        fn strip_prefix(name: &str) -> &str {
            let parts = name.split_at_checked(4).filter(|(prefix, _)| prefix.eq_ignore_ascii_case("CAP_"));
            parts.map_or(name, |(_, rest)| rest)
        }
        let mut added = self.part.context.get_capabilities().get_add().iter();
        added.any(|name| strip_prefix(name.as_str()).eq_ignore_ascii_case(strip_prefix(capability)))
    }
}
