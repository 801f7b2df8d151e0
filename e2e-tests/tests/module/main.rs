//! The built module in the embedded host. `make test` builds it first.

mod bad_input;
mod cleanup_and_gate;
mod default_conflicts;
mod defaults;
mod exemptions;
mod existing_workloads;
mod fields;
mod finalizers;
mod library;
mod lookups;
mod manual_examples;
mod memory;
mod node_drain;
mod object_exemptions;
mod packaging;
mod pod_security;
mod properties;
mod ratcheting;
mod recorded;
mod reencoding;
mod regressions;
mod settings;
mod subresources;
mod suites;
mod tenants;

mod prelude {
    pub use lifecycle_guard_e2e::assertions::*;
    pub use lifecycle_guard_e2e::fixtures::objects::*;
    pub use lifecycle_guard_e2e::fixtures::requests::*;
    pub use lifecycle_guard_e2e::fixtures::workloads::*;
    pub use lifecycle_guard_host::{FakeCluster, HostCall};
    pub use serde_json::{Value, json};

    /// Null settings, which select the defaults.
    pub const DEFAULTS: &Value = &Value::Null;

    pub const PRIVILEGED: &str = "podSecurity/privileged spec.containers[0].securityContext.privileged";
    pub const HOST_PID: &str = "podSecurity/hostNamespaces spec.hostPID";
    pub const POD_SECCOMP: &str = "podDefaults/seccompProfile spec.securityContext.seccompProfile";
    pub const NO_ESCALATION: &str =
        "podDefaults/allowPrivilegeEscalation spec.containers[0].securityContext.allowPrivilegeEscalation";
}
