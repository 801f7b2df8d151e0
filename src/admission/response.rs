//! Converts a decision to Kubewarden's validation response, within the API server's length limits.
//!
//! The SDK's response type holds the patched object as a `Value`, which would parse all of it.

use std::borrow::Cow;

use super::{Decision, Patch};
use crate::json::{Json, ParseError, ParseErrorKind};
use crate::model::{Disposition, Violation};
use crate::text::{format_lines_with_limit, join_with_limit, truncate_with_ellipsis};

const MAX_MESSAGE_BYTES: usize = 4000;
const MAX_ANNOTATION_BYTES: usize = 1000;
/// The API server truncates each warning to 256 characters, and drops what exceeds 4,096 in total.
const MAX_WARNING_BYTES: usize = 256;
const MAX_TOTAL_WARNING_BYTES: usize = 4000;

pub struct ValidationResponse<'a> {
    /// The HTTP status code and the message.
    denial: Option<(u16, String)>,
    warnings: Vec<String>,
    audit_annotations: Vec<(&'static str, Cow<'static, str>)>,
    patch: Option<Patch<'a>>,
}

impl<'a> ValidationResponse<'a> {
    pub fn from_decision(decision: Decision<'a>) -> Self {
        let message = match &decision {
            Decision::Skipped(_) | Decision::Exempt(_) | Decision::Accepted { .. } => None,
            Decision::Gated => Some("the lifecycle gate passes only cleanup and what gate.pass adds".to_owned()),
            Decision::Denied { .. } => Some(format_denial_message(&decision)),
        };
        ValidationResponse {
            denial: message.map(|message| (403, message)),
            warnings: format_warnings(&decision),
            audit_annotations: build_audit_annotations(&decision),
            patch: if let Decision::Accepted { patch, .. } = decision { patch } else { None },
        }
    }

    pub fn from_parse_error(error: &ParseError) -> Self {
        ValidationResponse {
            denial: Some((
                if error.get_kind() == ParseErrorKind::Internal { 500 } else { 400 },
                truncate_with_ellipsis(format!("malformed request: {error}"), MAX_MESSAGE_BYTES),
            )),
            warnings: Vec::new(),
            audit_annotations: vec![("outcome", "malformed".into())],
            patch: None,
        }
    }

    /// `object_bytes` is at least the size of the object before the patch.
    pub fn serialize(self, object_bytes: usize) -> Vec<u8> {
        // Growing the buffer would copy the object, and keep the pages of the first copy in use.
        let patch_bytes =
            self.patch.as_ref().map_or(0, |patch| object_bytes + 64 * patch.edits.len() + MAX_ANNOTATION_BYTES);
        let mut output = Vec::with_capacity(256 + patch_bytes);
        let annotations = self.audit_annotations.into_iter().map(|(key, value)| (key, Json::String(value)));
        let mut members = vec![
            ("accepted", Json::Bool(self.denial.is_none())),
            ("audit_annotations", Json::from_members(annotations)),
        ];
        if let Some((code, message)) = self.denial {
            members.extend([("code", Json::Integer(code.into())), ("message", Json::String(message.into()))]);
        }
        members.extend(self.patch.map(|patch| ("mutated_object", patch.object)));
        if !self.warnings.is_empty() {
            members.push((
                "warnings",
                Json::Array(self.warnings.into_iter().map(|text| Json::String(text.into())).collect()),
            ));
        }
        let response = Json::from_members(members);
        response.write_json(&mut output);
        output
    }
}

fn filter_violations<'d>(
    decision: &'d Decision,
    disposition: Disposition,
) -> impl Iterator<Item = &'d Violation> + Clone {
    decision.list_violations().iter().filter(move |violation| violation.disposition == disposition)
}

fn format_denial_message(decision: &Decision) -> String {
    let denied = filter_violations(decision, Disposition::Denied);
    let count = denied.clone().count();
    let list = join_with_limit(denied, "\n- ", MAX_MESSAGE_BYTES);
    let message = if count == 1 { list } else { format!("{count} violations:\n- {list}") };
    match decision.get_context().and_then(|context| context.help_text.clone()).filter(|text| !text.is_empty()) {
        Some(help_text) => format!("{message}\n{}", truncate_with_ellipsis(help_text, MAX_ANNOTATION_BYTES)),
        None => message,
    }
}

fn format_warnings(decision: &Decision) -> Vec<String> {
    let warnings = decision.get_warnings().iter().map(|warning| warning as &dyn ToString);
    let violations = filter_violations(decision, Disposition::Warned).map(|violation| violation as &dyn ToString);
    format_lines_with_limit(warnings.chain(violations), MAX_TOTAL_WARNING_BYTES, |line| {
        truncate_with_ellipsis(line.to_string(), MAX_WARNING_BYTES)
    })
}

fn build_audit_annotations(decision: &Decision) -> Vec<(&'static str, Cow<'static, str>)> {
    let mut annotations = vec![("outcome", decision.get_outcome().into())];
    annotations.extend(decision.get_skip_reason().map(|reason| ("reason", reason.get_id().into())));
    if let Some(context) = decision.get_context() {
        let mut add_values = |key, values: &mut dyn Iterator<Item = String>| {
            let text = join_with_limit(values, "; ", MAX_ANNOTATION_BYTES);
            annotations.extend((!text.is_empty()).then(|| (key, text.into())));
        };
        add_values("exemptions", &mut context.exemptions.iter().map(ToString::to_string));
        add_values("omitted", &mut context.omitted_edits.iter().map(ToString::to_string));
        add_values("profile", &mut context.profile.iter().cloned());
        add_values("owner", &mut context.owner.iter().cloned());
        add_values("containers", &mut context.containers.iter().cloned());
    }
    annotations.extend(decision.get_phase().map(|phase| ("phase", phase.get_id().into())));

    let mut add_list = |key, entries: &mut dyn Iterator<Item = (_, _)>| {
        let lines =
            format_lines_with_limit(entries, MAX_ANNOTATION_BYTES, |(control_id, path)| format!("{control_id} {path}"));
        annotations.extend((!lines.is_empty()).then(|| (key, lines.join("; ").into())));
    };
    let edits = decision.get_patch().into_iter().flat_map(|patch| &patch.edits);
    add_list("wrote", &mut edits.map(|edit| (&edit.control_id, &edit.path)));
    for disposition in [Disposition::Denied, Disposition::Warned, Disposition::Ratcheted, Disposition::Exempt] {
        let violations = filter_violations(decision, disposition);
        add_list(disposition.get_id(), &mut violations.map(|violation| (&violation.control_id, &violation.path)));
    }
    let overdue = decision.list_violations().iter().filter(|violation| violation.is_overdue);
    add_list("overdue", &mut overdue.map(|violation| (&violation.control_id, &violation.path)));
    annotations
}
