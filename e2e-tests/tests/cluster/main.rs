//! The built module behind a real API server. `make e2e-tests` runs these.

mod chart;
mod conformance;
mod crds;
mod default_conflicts;
mod existing_workloads;
mod kubewarden;
mod match_conditions;
mod public_cases;
mod registry;
mod rollout;
mod scale_down;
mod second_apply;
mod tenants;

mod prelude {
    pub use lifecycle_guard_e2e::cluster::*;
    pub use lifecycle_guard_e2e::fixtures::objects::*;
    pub use lifecycle_guard_e2e::fixtures::requests::load_recorded_request;
    pub use lifecycle_guard_e2e::fixtures::workloads::*;
    pub use serde_json::{Value, json};

    pub fn build_label_patch() -> Value {
        json!({"metadata": {"labels": {"touched": "yes"}}})
    }

    pub fn build_debug_patch(container: Value) -> Value {
        json!({"spec": {"ephemeralContainers": [container]}})
    }
}
