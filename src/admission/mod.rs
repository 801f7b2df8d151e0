//! The evaluation pipeline and Kubewarden's protocol.

mod context;
mod decision;

mod handlers;
#[cfg(all(feature = "wapc", target_arch = "wasm32"))]
mod heap;
#[cfg(any(feature = "wapc", test))]
mod host_error;

mod pipeline;
mod redaction;

mod response;
mod stages;
#[cfg(feature = "wapc")]
mod wapc;

pub use context::DecisionContext;
pub use decision::{Decision, Patch};
pub use handlers::{mutate, validate, validate_settings};
pub use pipeline::{apply_defaults, decide};
