//! The kinds that the API server stores itself, and corrections for near misses of them.

use super::Kind;

macro_rules! list_kinds {
    ($($group:literal $module:ident :: $version:ident { $($kind:ident)+ })+) => {
        &[$(($group, &[$(stringify!($kind)),+])),+]
    };
}

/// Each API group with its kinds. The core group is closed to new kinds; the others can gain some.
const BUILT_IN_KINDS: &[(&str, &[&str])] = include!("built_in_kind_table.rs");

const CLUSTER_SCOPED_KINDS: &str = "APIService CSIDriver CSINode CertificateSigningRequest ClusterRole ClusterRoleBinding \
    ClusterTrustBundle CustomResourceDefinition DeviceClass DeviceTaintRule FlowSchema IPAddress IngressClass \
    MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume \
    PriorityClass PriorityLevelConfiguration ResourceSlice RuntimeClass ServiceCIDR StorageClass StorageVersionMigration \
    ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment \
    VolumeAttributesClass";

const MAX_EDIT_DISTANCE: usize = 2;

impl Kind<'_> {
    /// Whether the API server decodes this group into typed structs, which normalizes the encoding of values.
    pub fn is_in_built_in_group(&self) -> bool {
        BUILT_IN_KINDS.iter().any(|(group, _)| *group == self.group)
    }

    pub fn is_built_in(&self) -> bool {
        BUILT_IN_KINDS.iter().any(|(group, names)| *group == self.group && names.contains(&&*self.name))
    }

    /// False for a custom kind, whose scope is unknown.
    pub fn is_namespaced_built_in(&self) -> bool {
        self.is_built_in() && !CLUSTER_SCOPED_KINDS.split(' ').any(|name| name == self.name)
    }

    /// The built-in kind that this kind most likely misspells. `None` for a built-in or a plausible custom kind.
    pub fn find_built_in_correction(&self) -> Option<Kind<'static>> {
        if self.is_built_in() {
            return None;
        }
        let (name, group) = (self.name.to_ascii_lowercase(), self.group.to_ascii_lowercase());
        // The group of a CustomResourceDefinition contains a dot.
        let cannot_be_custom = !group.contains('.') || self.is_in_built_in_group();
        let mut best = (usize::MAX, None);
        for (built_in_group, names) in BUILT_IN_KINDS {
            let is_near_group = is_near_group(&group, built_in_group);
            for built_in_name in names.iter().filter(|_| is_near_group || cannot_be_custom) {
                let distance = compute_name_distance(&name, &built_in_name.to_ascii_lowercase());
                let rank = distance.map(|distance| 2 * distance + usize::from(!is_near_group));
                if let Some(rank) = rank.filter(|rank| *rank < best.0) {
                    best = (rank, Some(Kind::new(built_in_group, built_in_name)));
                }
            }
        }
        best.1
    }
}

/// `None` if the names are too different. A plural counts as equal.
fn compute_name_distance(name: &str, built_in_name: &str) -> Option<usize> {
    let is_plural = matches!(name.strip_prefix(built_in_name), Some("s" | "es"))
        || name.strip_suffix("ies").is_some_and(|stem| built_in_name.strip_suffix('y') == Some(stem));
    let max_distance = if built_in_name.len() <= 5 { 1 } else { MAX_EDIT_DISTANCE };
    if is_plural { Some(0) } else { compute_edit_distance(name, built_in_name, max_distance) }
}

fn is_near_group(group: &str, built_in_group: &str) -> bool {
    let built_in_group = if built_in_group.is_empty() { "core" } else { built_in_group };
    let is_truncated = built_in_group.strip_prefix(group).is_some_and(|rest| rest.starts_with('.'));
    let is_extended = group.strip_suffix(".k8s.io") == Some(built_in_group);
    // Kubernetes subprojects use `x-k8s.io` for custom resources.
    let is_misspelled =
        !group.ends_with(".x-k8s.io") && compute_edit_distance(group, built_in_group, MAX_EDIT_DISTANCE).is_some();
    is_truncated || is_extended || is_misspelled
}

fn compute_edit_distance(a: &str, b: &str, max_distance: usize) -> Option<usize> {
    // Settings are validated on every request, so the length check skips most quadratic comparisons.
    let is_comparable = a.len().abs_diff(b.len()) <= max_distance && a.bytes().next() == b.bytes().next();
    is_comparable.then(|| strsim::osa_distance(a, b)).filter(|distance| *distance <= max_distance)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_correction(text: &str) -> Option<String> {
        let (name, group) = text.split_once('.').unwrap_or((text, ""));
        Kind::new(group, name).find_built_in_correction().map(|kind| kind.to_string())
    }

    #[test]
    fn corrects_near_misses() {
        for (text, expected) in [
            ("Pod.core", "Pod"),
            ("pods", "Pod"),
            ("Pod.v1", "Pod"),
            ("Service.apps", "Service"),
            ("DaemonSet", "DaemonSet.apps"),
            ("daemonset.apps", "DaemonSet.apps"),
            ("Deployment.app", "Deployment.apps"),
            ("Deploymnet.apps", "Deployment.apps"),
            ("Deployment.apps.k8s.io", "Deployment.apps"),
            ("CronJob.apps", "CronJob.batch"),
            ("Ingress.extensions", "Ingress.networking.k8s.io"),
            ("Ingress.networking.k8s.oi", "Ingress.networking.k8s.io"),
            ("networkpolicies.networking.k8s.io", "NetworkPolicy.networking.k8s.io"),
            ("Role.rbac.authorization", "Role.rbac.authorization.k8s.io"),
        ] {
            assert_eq!(find_correction(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn accepts_built_in_and_custom_kinds() {
        for kind in BUILT_IN_KINDS.iter().flat_map(|(group, names)| names.iter().map(|name| Kind::new(group, name))) {
            assert_eq!(kind.find_built_in_correction(), None, "{kind}");
        }
        for text in [
            "Service.serving.knative.dev",
            "postgresql.acid.zalan.do",
            "NetworkPolicy.networking.gke.io",
            "StatefulSet.apps.kruise.io",
            "Job.batch.volcano.sh",
            "Gateway.gateway.networking.k8s.io",
            "VolumeSnapshot.snapshot.storage.k8s.io",
            "Workload.scheduling.k8s.io",
        ] {
            assert_eq!(find_correction(text), None, "{text}");
        }
    }
}
