//! The guarantees, implemented once for all rules: what is skipped, what is validated, and what is ratcheted.

mod age;
mod classification;
mod cleanup;
mod created_job;
mod effective_object;
mod evaluation;
mod exemption_inputs;
mod gate;
mod owner;
mod ratchet;
mod reencoding;
mod scope;
mod selected_labels;

pub use classification::{Classification, EvaluationMode, EvaluationPlan, classify_request};
pub use effective_object::{EffectiveObject, WritableParts};
pub use evaluation::Evaluation;
pub use gate::REPLICA_ANNOTATIONS;
pub use ratchet::{RatchetedViolations, ratchet_violations, warn_about_denied_pods};
pub use reencoding::adds_violation;
pub use selected_labels::SentLabels;
