//! The evaluation pipeline and Kubewarden's protocol.

mod baseline;
mod context;
mod decision;
mod evaluation;
mod handlers;
#[cfg(all(feature = "wapc", target_arch = "wasm32"))]
mod heap;
#[cfg(any(feature = "wapc", test))]
mod host_error;
mod namespace_scope;
mod pipeline;
mod redaction;
mod reencoded_cleanup;
mod response;
mod rule_set;
mod skip;
mod template_validator;
#[cfg(feature = "wapc")]
mod wapc;

pub use context::DecisionContext;
pub use decision::{Decision, Patch};
pub use handlers::{mutate, validate, validate_settings};
pub use pipeline::{apply_defaults, decide};
