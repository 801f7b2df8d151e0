//! The limits that Kubewarden's controller puts on policy resources.

use super::Policy;
use super::registration::Registration;
use crate::object::format_json;

/// The controller stores the settings of every policy of a PolicyServer twice, in one ConfigMap of 1 MiB.
const MAX_TOTAL_SETTINGS_BYTES: usize = 450_000;

/// The default of Kubewarden's Helm value `namespacedPoliciesAllowedResources`.
const NAMESPACED_POLICY_RESOURCES: [(&str, &str); 5] = [
    ("", "configmaps persistentvolumeclaims pods replicationcontrollers secrets services"),
    ("apps", "daemonsets deployments replicasets statefulsets"),
    ("autoscaling", "horizontalpodautoscalers"),
    ("batch", "cronjobs jobs"),
    ("policy", "poddisruptionbudgets"),
];

/// Describes the excess, if Kubewarden cannot store the settings of `policies` for one PolicyServer.
pub fn find_size_excess<'p>(policies: impl Iterator<Item = &'p Policy>) -> Option<String> {
    let byte_count: usize = policies.map(|policy| format_json(&policy.raw_settings).len()).sum();
    (byte_count > MAX_TOTAL_SETTINGS_BYTES).then(|| {
        format!(
            "the settings have {byte_count} bytes in total, over the limit of {MAX_TOTAL_SETTINGS_BYTES} for one PolicyServer; \
             Kubewarden could then update none of its policies"
        )
    })
}

/// A warning if Kubewarden's defaults reject an AdmissionPolicy with this `registration`.
pub fn warn_about_namespaced_policy(registration: &Registration) -> Option<String> {
    let is_allowed = |group: &str, resource: &str| {
        NAMESPACED_POLICY_RESOURCES
            .iter()
            .any(|(allowed_group, names)| *allowed_group == group && names.split(' ').any(|name| name == resource))
    };
    let mut resources = registration.rules.iter().flat_map(|rule| rule.iter_parent_resources());
    let (_, resource) =
        resources.find(|(group, resource)| registration.namespace.is_some() && !is_allowed(group, resource))?;
    Some(format!(
        "by default Kubewarden rejects an AdmissionPolicy for {resource}; remove that from spec.rules, or add it to \
         Kubewarden's Helm value namespacedPoliciesAllowedResources"
    ))
}
