//! What a policy resource must provide for its settings to be enforced: webhook rules, grants and match conditions.

mod collection;

use crate::kubernetes::Kind;
use crate::model::ControlId;

/// Each list can repeat an entry, if several settings need it.
#[derive(Debug, Default)]
pub struct Requirements {
    pub resources: Vec<ResourceRequirement>,
    pub lookups: Vec<LookupRequirement>,
    pub scale_down_readers: Vec<ScaleDownReader>,
    /// The policy needs the host capability `kubernetes/can_i`.
    pub reviews_access: bool,
}

#[derive(Debug)]
pub struct ResourceRequirement {
    /// The path of the setting that needs the requests. Empty if every rule does.
    pub location: String,
    pub kind: Kind<'static>,
    pub requests: RequiredRequests,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequiredRequests {
    /// CREATE and UPDATE.
    Writes(Necessity),
    /// DELETE.
    Deletions,
    /// UPDATE of this subresource, if the policy receives the kind.
    Subresource(&'static str),
}

/// What follows if a policy does not receive the writes of a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Necessity {
    /// A pod rule covers fewer kinds, which can be intended.
    Optional,
    /// A setting for this kind has no effect.
    Named,
    /// As `Named`, for a setting that only patches.
    NamedForMutation,
    /// `existingWorkloads` ratchets the pods of a template that was never validated.
    Trusted,
}

#[derive(Debug, Default)]
pub struct LookupRequirement {
    /// Set if only the requests for this kind cause the lookup.
    pub request_kind: Option<Kind<'static>>,
    pub api_version: String,
    pub kind: String,
    /// `namespace` and `name` are set if every lookup has the same one.
    pub namespace: Option<String>,
    pub name: Option<String>,
    /// Whether it needs `list` and `watch` in addition to `get`.
    pub is_list: bool,
}

/// `not-scale-down` must not list `kind`, because `control_id` reads a field that the condition lets change.
#[derive(Debug)]
pub struct ScaleDownReader {
    pub kind: Kind<'static>,
    pub control_id: ControlId,
}
