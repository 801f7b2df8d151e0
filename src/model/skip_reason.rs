//! The reasons for accepting a request without running a rule.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkipReason {
    Cleanup,
    ScaleDown,
    MetadataOnly,
    Operation,
    Subresource,
    ExemptNamespace,
    Exemption,
    ControllerOwned,
    NoRule,
}

impl SkipReason {
    /// The value of the `reason` audit annotation.
    pub fn get_id(self) -> &'static str {
        match self {
            SkipReason::Cleanup => "cleanup",
            SkipReason::ScaleDown => "scale-down",
            SkipReason::MetadataOnly => "metadata-only",
            SkipReason::Operation => "operation",
            SkipReason::Subresource => "subresource",
            SkipReason::ExemptNamespace => "exempt-namespace",
            SkipReason::Exemption => "exemption",
            SkipReason::ControllerOwned => "controller-owned",
            SkipReason::NoRule => "no-rule",
        }
    }

    pub fn get_description(self) -> &'static str {
        match self {
            SkipReason::Cleanup => "the update only removes finalizers or owners, or changes nothing",
            SkipReason::ScaleDown => "the update only lowers spec.replicas",
            SkipReason::MetadataOnly => "the update only changes metadata",
            SkipReason::Operation => "no rule validates this DELETE or CONNECT",
            SkipReason::Subresource => "this subresource does not contain the object",
            SkipReason::ExemptNamespace => "the namespace is in exemptNamespaces",
            SkipReason::Exemption => "an exemption covers every rule",
            SkipReason::ControllerOwned => "a controller copied this template from a validated workload",
            SkipReason::NoRule => "no rule applies to this kind",
        }
    }
}
