//! Collects the edits of the rules, and writes those that the phase allows and the API server accepts.

mod patch_builder;
mod pod_constraints;
mod restoration;
mod write_policy;

pub use patch_builder::{PatchBuilder, PatchRecord};
pub use restoration::restore_stored_writes;
pub use write_policy::WritePolicy;
