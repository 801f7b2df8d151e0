//! The cross-field constraints on a pod: those of the API server's validation, and contradictions that it accepts.
//!
//! Each row counts one type of conflict. In a sum of several types, removing one would mask adding another.

use super::counting::{count_duplicates, count_if, count_items, count_set, count_true, count_unknown_names};
use super::input::{ConstraintInput, ContainerInput};
use super::profiles::{APP_ARMOR, SECCOMP};
use super::{containers, namespaces, os, privileges, profiles, resources, scheduling, volumes};

type Keys = &'static [&'static str];

pub struct Constraint {
    /// The keys of the pod's `spec` or `metadata` whose writes it checks.
    pod_keys: Keys,
    /// The keys of a container whose writes it checks. `*` is every key.
    container_keys: Keys,
    pub level: Level,
}

/// A function that counts conflicts in the pod, or in one container.
pub enum Level {
    Pod(fn(&ConstraintInput) -> usize),
    Container(fn(&ContainerInput) -> usize),
}

impl Constraint {
    /// `key` is `None` for a write of a whole container, container list or spec.
    pub fn reads_key(&self, is_container: bool, key: Option<&str>) -> bool {
        let keys = if is_container { self.container_keys } else { self.pod_keys };
        match key {
            Some(key) => keys.iter().any(|listed| *listed == key || *listed == "*"),
            None => !is_container || !keys.is_empty(),
        }
    }
}

const fn constrain_pod(pod_keys: Keys, count: fn(&ConstraintInput) -> usize) -> Constraint {
    Constraint { pod_keys, container_keys: &[], level: Level::Pod(count) }
}

const fn constrain_container(container_keys: Keys, pod_keys: Keys, count: fn(&ContainerInput) -> usize) -> Constraint {
    Constraint { pod_keys, container_keys, level: Level::Container(count) }
}

const OS_KEYS: Keys = &[
    "os",
    "nodeSelector",
    "affinity",
    "securityContext",
    "hostUsers",
    "hostPID",
    "hostIPC",
    "shareProcessNamespace",
    "resources",
];
const CONTEXT: Keys = &["securityContext"];
const PROFILE_KEYS: Keys = &["securityContext", "annotations"];
const TERM_KEYS: Keys = &["affinity", "topologySpreadConstraints"];
const HANDLER_KEYS: Keys = &["livenessProbe", "readinessProbe", "startupProbe", "lifecycle"];

/// Each row has the cause that is reported for an omitted write.
pub static CONSTRAINTS: &[(&str, Constraint)] = &[
    // The operating system. The API server rejects a Linux field only under `spec.os`, so that has its own rows.
    (
        "a Windows pod would have a Linux field",
        constrain_pod(OS_KEYS, |pod| count_if(pod.view.spec.runs_on_windows(), os::count_pod_linux_fields(pod))),
    ),
    (
        "a Windows pod would have a Linux field",
        constrain_pod(OS_KEYS, |pod| count_if(os::declares_os(pod, "windows"), os::count_pod_linux_fields(pod))),
    ),
    (
        "a Windows container would have a Linux field",
        constrain_container(CONTEXT, OS_KEYS, |container| {
            count_if(container.pod.view.spec.runs_on_windows(), os::count_linux_fields(container.json))
        }),
    ),
    (
        "a Windows container would have a Linux field",
        constrain_container(CONTEXT, &["os"], |container| {
            count_if(os::declares_os(container.pod, "windows"), os::count_linux_fields(container.json))
        }),
    ),
    (
        "a Linux pod would have windowsOptions",
        constrain_pod(&["os", "securityContext"], |pod| os::count_windows_options_on_linux(pod, pod.spec)),
    ),
    (
        "a Linux container would have windowsOptions",
        constrain_container(CONTEXT, &["os"], |container| {
            os::count_windows_options_on_linux(container.pod, container.json)
        }),
    ),
    (
        "a Windows pod would select Linux nodes",
        constrain_pod(OS_KEYS, |pod| usize::from(pod.view.spec.runs_on_windows() && pod.view.spec.selects_os("linux"))),
    ),
    (
        "a Linux pod would select Windows nodes",
        constrain_pod(&["os", "nodeSelector"], |pod| {
            usize::from(os::declares_os(pod, "linux") && pod.view.spec.selects_os("windows"))
        }),
    ),
    ("stopSignal needs spec.os", constrain_container(&["lifecycle"], &[], os::count_stop_signals_without_os)),
    (
        "hostProcess needs hostNetwork",
        constrain_container(
            CONTEXT,
            &["securityContext", "hostNetwork"],
            os::count_host_processes_without_host_network,
        ),
    ),
    (
        "all containers must have the same hostProcess",
        constrain_container(CONTEXT, CONTEXT, os::count_host_process_mismatches),
    ),
    // Namespaces, ports and DNS.
    (
        "hostUsers: false excludes host namespaces",
        constrain_pod(
            &["hostUsers", "hostNetwork", "hostPID", "hostIPC"],
            namespaces::count_host_namespaces_in_user_namespace,
        ),
    ),
    (
        "hostUsers: false excludes volumeDevices",
        constrain_container(&["volumeDevices"], &["hostUsers"], namespaces::count_devices_in_user_namespace),
    ),
    (
        "an unmasked procMount needs hostUsers: false",
        constrain_container(CONTEXT, &["hostUsers"], namespaces::count_unmasked_proc_mounts),
    ),
    (
        "hostUsers: false would disable a privileged container",
        constrain_container(&[], &["hostUsers"], namespaces::count_privileged_in_user_namespace),
    ),
    (
        "shareProcessNamespace excludes hostPID",
        constrain_pod(&["shareProcessNamespace", "hostPID"], |pod| {
            count_true(pod.spec, &["shareProcessNamespace", "hostPID"]) / 2
        }),
    ),
    (
        "hostNetwork excludes network sysctls",
        constrain_pod(&["securityContext", "hostNetwork"], |pod| {
            namespaces::count_host_sysctls(pod, "hostNetwork", &["net."])
        }),
    ),
    (
        "hostIPC excludes IPC sysctls",
        constrain_pod(&["securityContext", "hostIPC"], |pod| {
            namespaces::count_host_sysctls(pod, "hostIPC", &["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."])
        }),
    ),
    (
        "with hostNetwork, hostPort must equal containerPort",
        constrain_container(&["ports"], &["hostNetwork"], namespaces::count_remapped_host_network_ports),
    ),
    (
        "a host port would be used twice",
        Constraint {
            pod_keys: &["hostNetwork"],
            container_keys: &["ports"],
            level: Level::Pod(namespaces::count_duplicate_host_ports),
        },
    ),
    (
        "hostnameOverride excludes hostNetwork and setHostnameAsFQDN",
        constrain_pod(
            &["hostnameOverride", "setHostnameAsFQDN", "hostNetwork"],
            namespaces::count_hostname_override_conflicts,
        ),
    ),
    (
        "dnsPolicy None needs a nameserver",
        constrain_pod(&["dnsPolicy", "dnsConfig"], namespaces::count_missing_nameservers),
    ),
    (
        "there would be more than 3 nameservers",
        constrain_pod(&["dnsConfig"], |pod| namespaces::count_dns_entries(pod, "nameservers").saturating_sub(3)),
    ),
    (
        "there would be more than 32 search domains",
        constrain_pod(&["dnsConfig"], |pod| namespaces::count_dns_entries(pod, "searches").saturating_sub(32)),
    ),
    // Scheduling.
    (
        "the pod names its node, which may not meet a further requirement",
        constrain_pod(
            &["nodeSelector", "affinity", "topologySpreadConstraints", "runtimeClassName", "nodeName"],
            scheduling::count_requirements_of_pinned_pod,
        ),
    ),
    (
        "nodeName excludes schedulingGates",
        constrain_pod(&["schedulingGates", "nodeName"], scheduling::count_gates_beside_node_name),
    ),
    (
        "tolerationSeconds needs the effect NoExecute",
        constrain_pod(&["tolerations"], scheduling::count_toleration_seconds_without_eviction),
    ),
    (
        "the operator of a toleration would contradict its key or value",
        constrain_pod(&["tolerations"], scheduling::count_toleration_operator_conflicts),
    ),
    (
        "minDomains needs DoNotSchedule",
        constrain_pod(&["topologySpreadConstraints"], scheduling::count_optional_spreads_with_min_domains),
    ),
    (
        "Exists and DoesNotExist take no values",
        constrain_pod(TERM_KEYS, |pod| scheduling::sum_over_terms(pod, scheduling::count_unexpected_values)),
    ),
    (
        "a label key needs a labelSelector without that key",
        constrain_pod(TERM_KEYS, |pod| scheduling::sum_over_terms(pod, scheduling::count_label_key_conflicts)),
    ),
    (
        "a label key would be listed twice",
        constrain_pod(TERM_KEYS, |pod| scheduling::sum_over_terms(pod, scheduling::count_duplicate_label_keys)),
    ),
    // Only a kubelet creates a mirror pod, and the API server restricts what one may reference.
    (
        "only a kubelet creates a mirror pod",
        constrain_pod(&["annotations"], |pod| {
            usize::from(pod.view.metadata.get_annotations().get_entry("kubernetes.io/config.mirror").is_set())
        }),
    ),
    // Admission plugins have already resolved these in a pod, and reject another value.
    (
        "an admission plugin has already resolved this field",
        constrain_pod(&["priority", "preemptionPolicy", "overhead"], |pod| {
            count_if(pod.kind.is_pod(), count_set(pod.spec, &["priority", "preemptionPolicy", "overhead"]))
        }),
    ),
    (
        "a new pod cannot have ephemeral containers",
        constrain_pod(&["ephemeralContainers"], |pod| pod.spec.get("ephemeralContainers").as_array().len()),
    ),
    (
        "this kind of template cannot have activeDeadlineSeconds",
        constrain_pod(&["activeDeadlineSeconds"], |pod| {
            count_if(!pod.kind.is_pod() && pod.kind.group != "batch", count_set(pod.spec, &["activeDeadlineSeconds"]))
        }),
    ),
    // Users and privileges.
    (
        "runAsNonRoot excludes the root user",
        constrain_container(CONTEXT, CONTEXT, privileges::count_forbidden_root_users),
    ),
    (
        "a privileged container would not run as root",
        constrain_container(CONTEXT, CONTEXT, privileges::count_privileged_non_root_users),
    ),
    (
        "the container has runAsNonRoot: false",
        constrain_container(CONTEXT, CONTEXT, privileges::count_non_root_users_where_root_is_allowed),
    ),
    (
        "the pod runs as root explicitly",
        constrain_container(CONTEXT, &[], privileges::count_overrides_of_pod_level_root),
    ),
    (
        "the container's capabilities need privilege escalation",
        constrain_container(CONTEXT, &[], |container| {
            privileges::count_forbidden_escalation(container, container.view.requires_privilege_escalation())
        }),
    ),
    (
        "a privileged container needs privilege escalation",
        constrain_container(CONTEXT, &[], |container| {
            privileges::count_forbidden_escalation(container, container.get("securityContext.privileged").is_true())
        }),
    ),
    (
        "CAP_SYS_ADMIN needs privilege escalation",
        constrain_container(CONTEXT, &[], privileges::count_forbidden_sys_admin),
    ),
    (
        "a capability that the container has would be dropped",
        constrain_container(CONTEXT, &[], privileges::count_drops_of_requested_capabilities),
    ),
    // Profiles.
    (
        "a seccomp profile needs a type, and a file only for Localhost",
        constrain_pod(CONTEXT, |pod| profiles::count_invalid_profile(pod.spec.get_dotted(SECCOMP))),
    ),
    (
        "an AppArmor profile needs a type, and a file only for Localhost",
        constrain_pod(CONTEXT, |pod| profiles::count_invalid_profile(pod.spec.get_dotted(APP_ARMOR))),
    ),
    (
        "a seccomp profile needs a type, and a file only for Localhost",
        constrain_container(CONTEXT, &[], |container| profiles::count_invalid_profile(container.get(SECCOMP))),
    ),
    (
        "an AppArmor profile needs a type, and a file only for Localhost",
        constrain_container(CONTEXT, &[], |container| profiles::count_invalid_profile(container.get(APP_ARMOR))),
    ),
    (
        "the seccomp profile would contradict its annotation",
        constrain_pod(PROFILE_KEYS, |pod| {
            profiles::count_seccomp_annotation_conflicts(pod, &pod.view.pod_level, pod.spec)
        }),
    ),
    (
        "the seccomp profile would contradict its annotation",
        constrain_container(CONTEXT, &["annotations"], |container| {
            profiles::count_seccomp_annotation_conflicts(container.pod, &container.view.part, container.json)
        }),
    ),
    (
        "the AppArmor profile would contradict its annotation",
        constrain_container(CONTEXT, &["annotations"], |container| {
            profiles::count_app_armor_annotation_conflicts(container, container.get(APP_ARMOR))
        }),
    ),
    (
        "the AppArmor profile would contradict its annotation",
        constrain_container(CONTEXT, PROFILE_KEYS, profiles::count_inherited_app_armor_conflicts),
    ),
    (
        "an AppArmor annotation would name no container",
        constrain_pod(&["annotations"], profiles::count_annotations_for_unknown_containers),
    ),
    // Resources.
    (
        "a request would exceed its limit, or differ from a limit that it must equal",
        constrain_pod(&["resources"], |pod| resources::count_invalid_requests(pod.spec)),
    ),
    (
        "huge pages need CPU or memory",
        constrain_pod(&["resources"], |pod| resources::count_huge_pages_without_cpu_or_memory(pod.spec)),
    ),
    (
        "pod-level resources would be below the containers' requests",
        constrain_pod(&["resources"], resources::count_amounts_below_aggregate),
    ),
    (
        "a pod-level limit would be below a container's limit",
        constrain_pod(&["resources"], resources::count_limits_below_container_limit),
    ),
    (
        "a request would exceed its limit, or differ from a limit that it must equal",
        constrain_container(&["resources"], &[], |container| resources::count_invalid_requests(container.json)),
    ),
    (
        "huge pages need CPU or memory",
        constrain_container(&["resources"], &[], |container| {
            resources::count_huge_pages_without_cpu_or_memory(container.json)
        }),
    ),
    (
        "the pod has pod-level resources",
        constrain_container(&["resources"], &[], resources::count_amounts_beside_pod_level),
    ),
    (
        "a claim would not be in resourceClaims",
        constrain_container(&["resources"], &["resourceClaims"], |container| {
            count_unknown_names(container.get("resources.claims"), container.pod.spec.get("resourceClaims"))
        }),
    ),
    // Container types, restarts, handlers and the environment.
    (
        "this type of container cannot have the field",
        constrain_container(&["*"], &[], |container| {
            count_set(container.json, container.view.get_type().list_forbidden_fields())
        }),
    ),
    (
        "restartPolicy Never needs the resizePolicy NotRequired",
        constrain_container(&["resizePolicy"], &["restartPolicy"], containers::count_resizes_without_restart),
    ),
    (
        "restartPolicyRules needs restartPolicy",
        constrain_container(
            &["restartPolicy", "restartPolicyRules"],
            &[],
            containers::count_restart_rules_without_policy,
        ),
    ),
    (
        "a probe or hook needs exactly one action",
        constrain_container(HANDLER_KEYS, &[], containers::count_invalid_handlers),
    ),
    (
        "a liveness or startup probe needs a successThreshold of 1",
        constrain_container(&["livenessProbe", "startupProbe"], &[], containers::count_invalid_success_thresholds),
    ),
    (
        "a readiness probe cannot have terminationGracePeriodSeconds",
        constrain_container(&["readinessProbe"], &[], |container| {
            count_set(container.get("readinessProbe"), &["terminationGracePeriodSeconds"])
        }),
    ),
    (
        "a sleep would exceed terminationGracePeriodSeconds",
        constrain_container(
            &["lifecycle"],
            &["terminationGracePeriodSeconds"],
            containers::count_sleeps_beyond_grace_period,
        ),
    ),
    (
        "a variable would have several sources",
        constrain_container(&["env"], &[], containers::count_variables_with_several_sources),
    ),
    ("envFrom needs exactly one source", constrain_container(&["envFrom"], &[], containers::count_invalid_env_sources)),
    // Volumes. Each has a name and one source.
    (
        "a volume would have several sources",
        constrain_pod(&["volumes"], |pod| count_items(pod.spec.get("volumes"), |volume| volume.as_object().len() > 2)),
    ),
    (
        "recursiveReadOnly needs readOnly",
        constrain_container(&["volumeMounts"], &[], volumes::count_writable_recursive_mounts),
    ),
    (
        "recursiveReadOnly excludes mountPropagation",
        constrain_container(&["volumeMounts"], &[], volumes::count_propagated_recursive_mounts),
    ),
    (
        "Bidirectional propagation needs a privileged container",
        constrain_container(
            &["volumeMounts", "securityContext"],
            &[],
            volumes::count_unprivileged_bidirectional_mounts,
        ),
    ),
    (
        "subPath excludes subPathExpr, and an ephemeral container can have neither",
        constrain_container(&["volumeMounts"], &[], volumes::count_sub_path_conflicts),
    ),
    (
        "a mount path would be used twice",
        constrain_container(&["volumeMounts", "volumeDevices"], &[], volumes::count_duplicate_paths),
    ),
    (
        "a volume would be both a mount and a device",
        constrain_container(&["volumeMounts", "volumeDevices"], &[], volumes::count_mounted_devices),
    ),
    (
        "a mount would have no volume",
        constrain_container(&["volumeMounts"], &["volumes"], volumes::count_mounts_without_volume),
    ),
    (
        "a device needs a claim",
        constrain_container(&["volumeDevices"], &["volumes"], volumes::count_devices_without_claim),
    ),
    // Unique names.
    (
        "a port name would be used twice",
        constrain_container(&["ports"], &[], |container| {
            count_duplicates(container.get("ports").as_array().iter().map(|port| port.get("name")))
        }),
    ),
    (
        "a container name would be used twice",
        constrain_pod(&[], |pod| count_duplicates(pod.iter_containers().map(|container| container.get("name")))),
    ),
];
