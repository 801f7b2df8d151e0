//! The prediction for one object. Its serialized form is the JSON output of `check`.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use lifecycle_guard::{ControlId, Disposition, FieldPath, Violation};
use serde::Serialize;
use serde_json::Value;

use crate::exemption_target::ExemptionTarget;
use crate::object::{ObjectType, get_string};
use crate::pod_context::{PodContext, PodIndex};
use crate::request::get_subject;

/// Ordered from the most severe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Denied,
    /// The decision depends on a lookup that has no result.
    NotChecked,
    Warned,
    Ratcheted,
    Defaulted,
    Passed,
    #[default]
    Skipped,
}

impl Outcome {
    pub fn get_label(self) -> &'static str {
        match self {
            Outcome::Denied => "denied",
            Outcome::NotChecked => "not checked",
            Outcome::Warned => "warned",
            Outcome::Ratcheted => "ratcheted",
            Outcome::Defaulted => "defaulted",
            Outcome::Passed => "passed",
            Outcome::Skipped => "skipped",
        }
    }
}

#[derive(Clone, Serialize)]
pub struct ViolationView {
    #[serde(rename = "standing")]
    pub disposition: Disposition,
    pub rule: String,
    pub container: Option<String>,
    pub path: String,
    pub value: Option<String>,
    #[serde(rename = "remedy")]
    pub remediation: String,
    #[serde(rename = "unchecked")]
    pub is_unresolved: bool,
    /// An expired exemption matches it, so the next template change must fix it.
    #[serde(rename = "overdue", skip_serializing_if = "std::ops::Not::not")]
    pub is_overdue: bool,
    /// The kind of the object that a controller would create, if the violation is in that object only.
    #[serde(rename = "createdKind", skip_serializing_if = "Option::is_none")]
    pub created_kind: Option<String>,
    /// The library's message after the rule and the path.
    #[serde(skip)]
    message_suffix: String,
    #[serde(skip)]
    pub control_id: ControlId,
    #[serde(skip)]
    pub is_host_access: bool,
    /// Set for a denied or ratcheted violation in a pod or a template.
    #[serde(skip)]
    pub pod: Option<PodContext>,
}

impl ViolationView {
    /// Converts the violations of the object in `request`.
    pub(crate) fn from_violations(violations: &[Violation], request: &Value) -> Vec<Self> {
        let pod = LazyCell::new(|| PodIndex::from_request(request));
        let convert = |violation: &Violation| {
            let (rule, path) = (violation.control_id.to_string(), violation.path.to_string());
            let (message, container) = (violation.to_string(), violation.container.as_deref());
            let needs_context = matches!(violation.disposition, Disposition::Denied | Disposition::Ratcheted);
            let pod = needs_context.then(|| pod.as_ref()).flatten();
            ViolationView {
                disposition: violation.disposition,
                container: container.map(str::to_owned),
                value: violation.value.clone(),
                remediation: violation.remediation.to_string(),
                is_unresolved: violation.is_unresolved,
                is_overdue: violation.is_overdue,
                control_id: violation.control_id.clone(),
                is_host_access: violation.is_host_access,
                created_kind: None,
                message_suffix: message.strip_prefix(&format!("{rule}: {path}")).unwrap_or(&message).to_owned(),
                pod: pod.map(|pod| pod.build_context(violation)),
                rule,
                path,
            }
        };
        violations.iter().map(convert).collect()
    }

    /// Whether it denies the request, possibly only because a lookup failed.
    pub fn is_denial(&self) -> bool {
        self.disposition == Disposition::Denied
    }

    pub fn get_outcome(&self) -> Outcome {
        match self.disposition {
            Disposition::Ratcheted => Outcome::Ratcheted,
            Disposition::Exempt => Outcome::Passed,
            _ if self.is_unresolved => Outcome::NotChecked,
            Disposition::Denied => Outcome::Denied,
            Disposition::Warned => Outcome::Warned,
        }
    }

    /// The message without the rule.
    pub fn format_description(&self) -> String {
        let origin = self.created_kind.as_ref().map(|kind| format!(" (in each {kind} that it creates)"));
        let overdue_note = if self.is_overdue { " (overdue)" } else { "" };
        format!("{}{}{}{overdue_note}", self.path, self.message_suffix, origin.unwrap_or_default())
    }
}

impl std::fmt::Display for ViolationView {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}: {}", self.rule, self.format_description())
    }
}

/// A field that the policy writes, or omits to write.
#[derive(Clone, Serialize)]
pub struct EditView {
    pub rule: String,
    pub path: String,
    /// The kind of the object that is patched, if a controller would create it. `path` is in its template.
    #[serde(rename = "createdKind", skip_serializing_if = "Option::is_none")]
    pub created_kind: Option<String>,
    /// Why the write is omitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl EditView {
    pub(crate) fn new(control_id: &ControlId, path: &FieldPath) -> Self {
        EditView { rule: control_id.to_string(), path: path.to_string(), created_kind: None, cause: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct WorkloadName {
    pub namespace: Option<String>,
    pub kind: String,
    pub name: String,
}

impl std::fmt::Display for WorkloadName {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.namespace.as_ref().filter(|_| self.kind != "Namespace") {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

/// What the object's own request looked like. Kept only if [`Options::keeps_details`](crate::Options) is set.
#[derive(Default)]
pub struct RequestDetails {
    pub phase: Option<&'static str>,
    /// The object as the policy receives it.
    pub object: Value,
    pub patched_object: Option<Value>,
    pub is_gated: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectResult {
    pub api_version: String,
    #[serde(flatten)]
    pub name: WorkloadName,
    pub outcome: Outcome,
    /// Why the object was skipped.
    #[serde(rename = "reason")]
    pub skip_reason: Option<&'static str>,
    #[serde(skip)]
    pub skip_description: Option<&'static str>,
    #[serde(rename = "findings")]
    pub violations: Vec<ViolationView>,
    #[serde(rename = "defaulted")]
    pub edits: Vec<EditView>,
    #[serde(rename = "omitted", skip_serializing_if = "Vec::is_empty")]
    pub omitted_edits: Vec<EditView>,
    /// Warnings of the policy that are not violations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The exemptions that had an effect, by name or else by index.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub exemptions: BTreeSet<String>,
    /// The `expires` of each of those that expires within 14 days.
    #[serde(skip)]
    pub imminent_expiries: BTreeMap<String, String>,
    /// What the prediction needed and the input lacks.
    #[serde(rename = "unknown", skip_serializing_if = "Vec::is_empty")]
    pub unknown_inputs: Vec<String>,
    /// The top-level controller of the object, or the object itself.
    #[serde(skip)]
    pub workload: WorkloadName,
    /// Set only with [`Options::finds_exemption_target`](crate::Options).
    #[serde(skip)]
    pub exemption_target: Option<Box<ExemptionTarget>>,
    /// Whether the object exists in a cluster, and is a pod or creates pods.
    #[serde(skip)]
    pub is_running: bool,
    #[serde(skip)]
    pub details: Option<Box<RequestDetails>>,
}

impl ObjectResult {
    pub(crate) fn from_request(request: &Value) -> Self {
        let (object_type, metadata) = (ObjectType::from_request(request), &get_subject(request)["metadata"]);
        let api_version = object_type.format_api_version();
        let name = WorkloadName {
            namespace: request["namespace"].as_str().map(str::to_owned),
            kind: object_type.kind,
            name: get_string(metadata.get("name").unwrap_or(&metadata["generateName"])),
        };
        ObjectResult { api_version, workload: name.clone(), name, ..Self::default() }
    }
}
