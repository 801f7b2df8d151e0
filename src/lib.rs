//! A Kubewarden policy that hardens and validates what is new, breaks nothing that exists, and has no bypass.
//!
//! [`validate`], [`mutate`] and [`validate_settings`] implement Kubewarden's JSON protocol. [`decide`] returns
//! the same decision as data.
//!
//! ```
//! use lifecycle_guard::{Decision, Offline, Request, Settings, decide};
//!
//! let settings = Settings::parse("{}")?;
//! let request = Request::parse(
//!     r#"{"operation": "CREATE", "kind": {"kind": "Pod"}, "object": {"spec": {"hostPID": true}}}"#,
//! )?;
//! let decision = decide(request, &settings, &mut Offline)?;
//!
//! assert!(matches!(decision, Decision::Denied { .. }));
//! assert_eq!(decision.list_violations()[0].path.to_string(), "spec.hostPID");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing, clippy::string_slice)
)]

// The layers, lowest first. Each imports only from those before it; tests/layers.rs enforces that.
pub mod text;

mod json;

mod kubernetes;

mod model;

mod settings;

mod exemptions;

mod patching;

mod rules;

mod lifecycle;

mod admission;

mod requirements;

pub use admission::{Decision, DecisionContext, Patch, apply_defaults, decide, mutate, validate, validate_settings};
pub use exemptions::UsedExemption;
pub use json::limits::MAX_PAYLOAD_BYTES;
pub use json::{ParseError, ParseErrorKind, PathPattern, PathSegment, PatternSegment, Selector};
pub use kubernetes::metadata::{find_controller_owner, is_mirror_pod};
pub use kubernetes::server_defaults::OMITTED_WHEN_ZERO;
pub use kubernetes::toleration::build_default_tolerations;
pub use kubernetes::{
    FieldPath, ImageReference, Kind, Quantity, Request, WORKLOAD_CONTROLLERS, WorkloadController,
    canonicalize_quantity, format_generated_name,
};
pub use model::{
    AppliedEdit, ControlId, Disposition, LookupProvider, LookupQuery, LookupResult, MAX_LOOKUPS, ObjectQuery, Offline,
    OmittedEdit, Phase, RuleId, SkipReason, Violation,
};
pub use requirements::{
    LookupRequirement, Necessity, RequiredRequests, Requirements, ResourceRequirement, ScaleDownReader,
};
pub use settings::fields::{EntryPath, FieldRulePaths};
pub use settings::pod_security::controls as pod_security_controls;
pub use settings::{EXPIRY_WARNING_SECONDS, Settings, SettingsError, Time, extract_settings};
