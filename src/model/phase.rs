//! The lifecycle phase of an object. Only `oldObject` determines it, because the requesting user writes `object`.

use crate::json::Json;
use crate::kubernetes::metadata::Metadata;
use crate::kubernetes::views::{self, Pod, View};
use crate::kubernetes::{Kind, Operation, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// A CREATE, regardless of the fields that it claims.
    New,
    /// A stored object that an audit scan replays.
    Stored,
    /// An UPDATE without `oldObject`.
    Unknown,
    /// Stored and not terminating. For a pod, not scheduled either.
    Live,
    /// A pod that has a node.
    Scheduled,
    Terminating,
}

impl Phase {
    /// The objects of `operation` must be parsed with the schema of `kind`. A CONNECT has no phase.
    pub(crate) fn from_operation(kind: &Kind, operation: &Operation) -> Option<Self> {
        match operation {
            Operation::Create(_) => Some(Phase::New),
            Operation::Audit(_) => Some(Phase::Stored),
            Operation::UpdateWithoutOldObject(_) => Some(Phase::Unknown),
            Operation::Update { old_object, .. } | Operation::Delete { old_object } => {
                Some(Phase::from_stored_object(kind, old_object))
            }
            Operation::Connect => None,
        }
    }

    fn from_stored_object(kind: &Kind, object: &Json) -> Self {
        let pod = kind.is_pod().then(|| Pod::from_object_without_containers(kind, object)).flatten();
        if View::<Metadata>::from_object(object).is_terminating() {
            Phase::Terminating
        } else if pod.is_some_and(|pod| !pod.spec.get_node_name().as_str().is_empty()) {
            Phase::Scheduled
        } else {
            Phase::Live
        }
    }

    /// The value of the `phase` audit annotation.
    pub fn get_id(self) -> &'static str {
        match self {
            Phase::New => "new",
            Phase::Stored => "stored",
            Phase::Unknown => "unknown",
            Phase::Live => "live",
            Phase::Scheduled => "scheduled",
            Phase::Terminating => "terminating",
        }
    }
}

impl Request<'_> {
    /// Computes the phase, which the decision for a skipped request does not contain.
    pub fn into_phase(mut self) -> Option<Phase> {
        let schema = views::get_schema(&self.target.kind);
        self.operation.parse_objects(&|object| object.parse_fields(schema)).ok()?;
        Phase::from_operation(&self.target.kind, &self.operation)
    }
}
