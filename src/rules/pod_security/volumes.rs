//! Baseline forbids `hostPath` volumes. Restricted permits only the types that cannot reach a host.

use super::{Pod, Version, ViolationCollector};

const RESTRICTED_VOLUME_TYPES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

pub fn check_host_path(pod: &Pod, _: Version, collector: &mut ViolationCollector) {
    for volume in pod.iter_volumes() {
        let source = volume.fields.get_host_path();
        if source.is_set() {
            let remediation = "use another type of volume than hostPath";
            collector.add_violation(
                volume.build_path("hostPath.path"),
                source.get_path().to_reported_value(),
                remediation,
            );
        }
    }
}

/// The API server defaults a volume without a type to `emptyDir`.
pub fn check_volume_types(pod: &Pod, _: Version, collector: &mut ViolationCollector) {
    for volume in pod.iter_volumes() {
        for key in volume.fields.iter_set_keys() {
            if !matches!(key, "name" | "hostPath") && !RESTRICTED_VOLUME_TYPES.contains(&key) {
                let remediation = "mount this type through a persistentVolumeClaim or csi";
                let violation = collector.add_violation(volume.build_path(""), Some(key.to_owned()), remediation);
                // Another server or disk is another violation.
                violation.set_identity(volume.fields.compute_digest());
            }
        }
    }
}
