//! The causes that can block the deletion of an object.

use super::admission::Webhook;
use super::candidate::ObjectReference;

pub enum Cause {
    /// The finalizer's controller has not removed it.
    Finalizer {
        name: String,
        /// Admission accepted a dry run of the removal.
        is_dry_run_accepted: bool,
        /// The object is in use, or its users could not be read.
        may_be_in_use: bool,
    },
    /// The finalizer, or the namespace controller, waits for other objects.
    Dependents {
        finalizer: String,
        blockers: Vec<ObjectReference>,
    },
    /// `is_user_terminating`: every user is terminating, so the root cause is what blocks the users.
    InUse {
        users: Vec<ObjectReference>,
        is_user_terminating: bool,
    },
    /// The object is not terminating, though its owner, namespace or CRD waits for it.
    NotCollected,
    /// The pod's deadline has not passed yet.
    GracePeriod,
    WebhookDenies {
        webhook: Webhook,
        message: String,
    },
    PolicyDenies {
        /// `validatingadmissionpolicy` or `mutatingadmissionpolicy`.
        resource: &'static str,
        policy: String,
        message: String,
    },
    WebhookUnreachable {
        webhook: Webhook,
        message: String,
    },
    /// The API server does not say whose patch it rejects, so this lists each mutating webhook that matches.
    InvalidWebhookPatch {
        webhooks: Vec<Webhook>,
        message: String,
    },
    /// Likewise for MutatingAdmissionPolicies.
    InvalidPolicyPatch {
        policies: Vec<String>,
        message: String,
    },
    /// The schema of the CRD rejects the update. `rule` is the CEL expression, if one was identified.
    CrdValidation {
        crd: String,
        rule: Option<String>,
        message: String,
    },
    ConversionWebhook {
        crd: String,
        message: String,
    },
    /// A read or a dry run failed for an unrelated reason, such as a missing permission.
    Unknown(String),
    NodeNotReady(String),
    NodeNotFound(String),
    KubeletUnresponsive(String),
    /// A condition that the namespace controller reports.
    NamespaceCondition {
        name: String,
        message: String,
    },
    /// The namespace was force-deleted, and the API server rejects updates in a namespace that does not exist.
    NamespaceNotFound(String),
    /// An object can be created with a `deletionTimestamp`, and then nothing ever deletes it.
    NeverDeleted,
}

impl Cause {
    /// The objects that must be deleted or updated first. It is empty for a root cause.
    pub fn get_blockers(&self) -> &[ObjectReference] {
        match self {
            Cause::Dependents { blockers, .. } | Cause::InUse { users: blockers, is_user_terminating: true } => {
                blockers
            }
            _ => &[],
        }
    }
}
