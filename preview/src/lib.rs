//! Predicts what admission does with manifests. The command line and the playground share it, so it builds for wasm32.
//!
//! [`DocumentReader`] splits text into objects, [`parse_policies`] reads the settings, and [`Evaluator`] builds the
//! requests that the API server and its controllers would send, and passes them to the policy.

mod admission;
mod documents;
mod error;
mod evaluator;
mod exemption_target;
mod inventory;
mod locate;
mod lookups;
mod object;
mod path;
mod pod_context;
mod policy;
mod request;
mod result;
mod schema;
mod server_defaults;
mod workloads;

pub use documents::{Document, DocumentError, DocumentReader, ParsedDocument, Position};
pub use error::{FieldError, deserialize_value};
pub use evaluator::{Evaluator, Options};
pub use exemption_target::{ExemptionTarget, Sender};
pub use inventory::Inventory;
pub use locate::{LineLocator, ObjectLines};
pub use object::{ObjectKey, ObjectType, is_helm_preamble, resembles_manifest};
pub use path::join_paths;
pub use pod_context::PodContext;
pub use policy::{LabelSelector, Namespaces, Policy, WebhookRule, parse_policies, sort_policies};
pub use request::{ApiOperation, CURRENT_USER, Submission, UserInfo, build_request};
pub use result::{EditView, ObjectResult, Outcome, RequestDetails, ViolationView, WorkloadName};
