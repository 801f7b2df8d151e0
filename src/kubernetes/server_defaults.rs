//! The fields that the API server sets or omits when it decodes a built-in kind, before any webhook runs.

use super::Kind;
use crate::json::Json;

/// Optional booleans and integers that are not pointers in Go, so `false` and `0` are omitted.
pub const OMITTED_WHEN_ZERO: [&str; 11] = [
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostPort",
    "minReadySeconds",
    "nodePort",
    "paused",
    "readOnly",
    "stdin",
    "stdinOnce",
    "tty",
];

// Each path consists of keys, without list indexes.
const CONTAINER_DEFAULTS: &str = "imagePullPolicy terminationMessagePath terminationMessagePolicy ports.protocol \
    env.valueFrom.fieldRef.apiVersion env.valueFrom.resourceFieldRef.divisor";
const PROBE_DEFAULTS: &str =
    "timeoutSeconds periodSeconds successThreshold failureThreshold httpGet.path httpGet.scheme";
const POD_SPEC_DEFAULTS: &str = "dnsPolicy restartPolicy schedulerName terminationGracePeriodSeconds \
    volumes.configMap.defaultMode volumes.secret.defaultMode volumes.projected.defaultMode \
    volumes.downwardAPI.defaultMode volumes.hostPath.type volumes.image.pullPolicy";
const KIND_DEFAULTS: [(&str, &str); 14] = [
    ("Pod", "spec.enableServiceLinks spec.serviceAccount spec.serviceAccountName"),
    ("ReplicationController", "spec.replicas"),
    ("ReplicaSet", "spec.replicas"),
    (
        "Deployment",
        "spec.replicas spec.revisionHistoryLimit spec.progressDeadlineSeconds spec.strategy spec.strategy.type \
        spec.strategy.rollingUpdate.maxSurge spec.strategy.rollingUpdate.maxUnavailable",
    ),
    (
        "StatefulSet",
        "spec.replicas spec.revisionHistoryLimit spec.podManagementPolicy spec.updateStrategy spec.updateStrategy.type \
        spec.volumeClaimTemplates.spec.volumeMode",
    ),
    (
        "DaemonSet",
        "spec.revisionHistoryLimit spec.updateStrategy spec.updateStrategy.type \
        spec.updateStrategy.rollingUpdate.maxSurge spec.updateStrategy.rollingUpdate.maxUnavailable",
    ),
    ("Job", "spec.backoffLimit spec.completionMode spec.parallelism spec.podReplacementPolicy spec.suspend"),
    ("CronJob", "spec.concurrencyPolicy spec.suspend spec.successfulJobsHistoryLimit spec.failedJobsHistoryLimit"),
    ("Service", "spec.type spec.sessionAffinity spec.ports.protocol spec.ports.targetPort"),
    ("PersistentVolumeClaim", "spec.volumeMode"),
    ("Secret", "type"),
    ("HorizontalPodAutoscaler", "spec.minReplicas"),
    ("NetworkPolicy", "spec.policyTypes spec.ingress.ports.protocol spec.egress.ports.protocol"),
    ("StorageClass", "reclaimPolicy volumeBindingMode"),
];

/// Whether the API server sets the field wherever its parent exists. `path` has keys joined by dots, and no index.
pub fn has_server_default(kind: &Kind, path: &str) -> bool {
    let is_listed = |paths: &str, path: Option<&str>| paths.split(' ').any(|listed| Some(listed) == path);
    let template_path = kind.get_pod_template_path().and_then(|template| path.strip_prefix(template));
    let spec_path = template_path.and_then(|rest| rest.trim_start_matches('.').strip_prefix("spec."));
    let container_path = strip_first_key(spec_path, &["containers", "initContainers", "ephemeralContainers"]);
    let probe_path = strip_first_key(container_path, &["livenessProbe", "readinessProbe", "startupProbe"]);
    is_listed(POD_SPEC_DEFAULTS, spec_path)
        || is_listed(CONTAINER_DEFAULTS, container_path)
        || is_listed(PROBE_DEFAULTS, probe_path)
        || KIND_DEFAULTS
            .iter()
            .any(|(name, paths)| *name == kind.name && is_listed(paths, Some(path)) && kind.is_built_in())
}

fn strip_first_key<'p>(path: Option<&'p str>, keys: &[&str]) -> Option<&'p str> {
    path?.split_once('.').filter(|(key, _)| keys.contains(key)).map(|(_, rest)| rest)
}

/// Whether the API server sets a field of this name in some built-in type.
pub fn is_defaulted_key(key: &str) -> bool {
    let lists = [CONTAINER_DEFAULTS, PROBE_DEFAULTS, POD_SPEC_DEFAULTS]
        .into_iter()
        .chain(KIND_DEFAULTS.map(|(_, paths)| paths));
    is_always_present(key) || lists.flat_map(|paths| paths.split(' ')).any(|path| path.rsplit('.').next() == Some(key))
}

/// Whether `value` means the same as leaving the field `key` of a pod unset. The API server does not write these.
pub fn is_implicit_default(key: &str, value: &str) -> bool {
    matches!(
        (key, value),
        ("allowPrivilegeEscalation" | "enableServiceLinks" | "hostUsers", "true")
            | (
                "hostProcess"
                    | "optional"
                    | "privileged"
                    | "readOnlyRootFilesystem"
                    | "runAsNonRoot"
                    | "setHostnameAsFQDN"
                    | "shareProcessNamespace",
                "false"
            )
            | ("fsGroupChangePolicy", "Always")
            | ("mountPropagation", "None")
            | ("procMount", "Default")
            | ("recursiveReadOnly", "Disabled")
            | ("serviceAccount" | "serviceAccountName", "default")
            | ("supplementalGroupsPolicy", "Merge")
    )
}

/// Whether the API server sends `{}` for an unset field of this name.
pub fn is_always_present(key: &str) -> bool {
    matches!(key, "resources" | "securityContext")
}

/// Whether the API server omits the parsed `value` of the field `key`.
pub fn is_omitted(key: &str, value: &Json) -> bool {
    value.is_empty()
        || (OMITTED_WHEN_ZERO.contains(&key) && (value.as_bool() == Some(false) || value.as_i64() == Some(0)))
}
