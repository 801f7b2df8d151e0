//! Data shared by the settings, the lifecycle, the rules and the pipeline.

mod clock;
mod edit;
mod identity;
mod lookup;
mod namespace;
mod phase;
mod rule_id;
mod skip_reason;
mod violation;

pub use edit::{AppliedEdit, EditKind, OmittedEdit, ProposedEdit};
pub use identity::ObjectIdentity;
pub use lookup::{
    ACCESS_PROBE_NAME, CachedResult, FoundObject, LookupCache, LookupProvider, LookupQuery, LookupResult, MAX_LOOKUPS,
    ObjectQuery, Offline, UNPARSABLE_RESPONSE,
};
pub use namespace::{NamespaceMetadata, RequestNamespace, StringMap};
pub use phase::Phase;
pub use rule_id::{ControlId, RuleId};
pub use skip_reason::SkipReason;
pub use violation::{Action, Disposition, Excess, Violation, ViolationCollector};
