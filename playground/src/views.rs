//! The types that cross between the page's script and this module.

use lifecycle_guard_preview::{ObjectResult, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tsify::Tsify;

/// Everything that the user can edit. Links store these keys, so they must not change.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub operation: String,
    pub subresource: String,
    pub user: String,
    pub groups: String,
    pub maintainer: bool,
    pub mutate_only: bool,
    pub object: String,
    pub old_object: String,
    pub settings: String,
    #[serde(rename = "world")]
    pub lookups: String,
}

/// An editor, by its key in [`State`].
#[derive(Clone, Copy, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Pane {
    Object,
    OldObject,
    Settings,
    #[serde(rename = "world")]
    Lookups,
}

/// A message about one line of an editor.
#[derive(Serialize, Tsify)]
pub struct Message {
    pub pane: Pane,
    pub line: usize,
    pub text: String,
}

#[derive(Default, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct EvaluationResult {
    pub errors: Vec<Message>,
    pub objects: Vec<ObjectView>,
    pub settings_warnings: Vec<String>,
    pub query_log: Vec<String>,
    /// Set if the first object is an AdmissionReview.
    pub review: Option<ReviewView>,
}

#[derive(Serialize, Tsify)]
pub struct ReviewView {
    operation: String,
    subresource: String,
    user: String,
    groups: String,
}

impl ReviewView {
    pub fn from_request(request: &Value) -> Self {
        let get_string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let groups: Vec<_> = request["userInfo"]["groups"].as_array().into_iter().flatten().map(get_string).collect();
        ReviewView {
            operation: get_string(&request["operation"]),
            subresource: get_string(&request["subResource"]),
            user: get_string(&request["userInfo"]["username"]),
            groups: groups.join(", "),
        }
    }
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct ObjectView {
    title: String,
    #[tsify(type = r#""denied" | "notChecked" | "warned" | "ratcheted" | "defaulted" | "passed" | "skipped""#)]
    outcome: Outcome,
    is_gated: bool,
    /// Whether the object is stored, so that the outcome is that of its next pod.
    is_running: bool,
    phase: Option<&'static str>,
    skip_description: Option<&'static str>,
    violations: Vec<ViolationMessage>,
    warnings: Vec<String>,
    unknown_inputs: Vec<String>,
    /// The defaults of the pods and Jobs that the object creates.
    dependent_edits: Vec<String>,
    /// The object before and after the patch, as JSON.
    patch: Option<(String, String)>,
}

#[derive(Serialize, Tsify)]
pub struct ViolationMessage {
    #[tsify(type = r#"ObjectView["outcome"]"#)]
    outcome: Outcome,
    message: Message,
}

impl ObjectView {
    /// `find_line` takes the path of a violation, and returns its line in `pane`.
    pub fn new(result: ObjectResult, pane: Pane, find_line: impl Fn(&str) -> usize) -> Self {
        let details = result.details.unwrap_or_default();
        let violations = result.violations.iter().map(|violation| ViolationMessage {
            outcome: violation.get_outcome(),
            message: Message { pane, line: find_line(&violation.path), text: violation.to_string() },
        });
        let dependent_edits = result.edits.iter().filter(|edit| edit.created_kind.is_some());
        let patched_object = details.patched_object.filter(|_| !result.edits.is_empty());
        ObjectView {
            title: result.name.to_string(),
            outcome: result.outcome,
            is_gated: details.is_gated,
            is_running: result.is_running,
            phase: details.phase,
            skip_description: result.skip_description,
            violations: violations.collect(),
            warnings: result.warnings,
            unknown_inputs: result.unknown_inputs,
            dependent_edits: dependent_edits.map(|edit| format!("{}: {}", edit.rule, edit.path)).collect(),
            patch: patched_object.map(|patched| (details.object.to_string(), patched.to_string())),
        }
    }
}
