//! Collects the edits that rules propose, and writes those that the phase, the exemptions and the pod allow.

use std::collections::BTreeSet;

use super::WritePolicy;
use super::pod_constraints::{ConstrainedWriter, OTHER_VOLUME_TYPE, WRONG_TYPE};
use crate::exemptions::ObjectExemptions;
use crate::json::Json;
use crate::kubernetes::{FieldPath, Kind};
use crate::model::{Action, AppliedEdit, ControlId, EditKind, OmittedEdit, ProposedEdit, Violation};

/// More than fit in an audit annotation.
const MAX_OMITTED_EDITS: usize = 64;

/// What a patch did, and what it did not.
#[derive(Default)]
pub struct PatchRecord {
    pub applied_edits: Vec<AppliedEdit>,
    pub omitted_edits: Vec<OmittedEdit>,
    /// For the requesting user, about an edit that removes something or was undone.
    pub warnings: Vec<String>,
    /// The edits that never converged.
    pub violations: Vec<Violation>,
}

pub struct PatchBuilder<'b, 'a> {
    write_policy: &'b WritePolicy<'b>,
    pub exemptions: &'b ObjectExemptions<'b>,
    pending_edits: Vec<ProposedEdit<'a>>,
    writer: ConstrainedWriter,
    pub record: PatchRecord,
}

impl<'b, 'a> PatchBuilder<'b, 'a> {
    pub fn new(write_policy: &'b WritePolicy<'b>, exemptions: &'b ObjectExemptions<'b>) -> Self {
        let (writer, record) = Default::default();
        PatchBuilder { write_policy, exemptions, pending_edits: Vec::new(), writer, record }
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self.write_policy, WritePolicy::ReadOnly)
    }

    pub fn allows_edit(&self, control_id: &ControlId, kind: EditKind, path: &FieldPath) -> bool {
        self.write_policy.allows_edit(kind, path) && !self.exemptions.is_exempt(control_id, path.scope)
    }

    pub fn set_value(&mut self, control_id: &ControlId, kind: EditKind, path: FieldPath, value: Json<'a>) {
        self.propose_edit(control_id, kind, path, value, false);
    }

    pub fn append_item(&mut self, control_id: &ControlId, kind: EditKind, path: FieldPath, item: Json<'a>) {
        self.propose_edit(control_id, kind, path, item, true);
    }

    pub fn propose_edit(
        &mut self,
        control_id: &ControlId,
        kind: EditKind,
        path: FieldPath,
        value: Json<'a>,
        is_append: bool,
    ) {
        if self.allows_edit(control_id, kind, &path) {
            let control_id = control_id.clone();
            self.pending_edits.push(ProposedEdit { control_id, kind, path, value, is_append, omission_cause: None });
        } else if matches!(self.write_policy, WritePolicy::Create { is_controller_owned: true }) {
            self.omit_edit(control_id, path, "its controller compares it with the owner's template");
        }
    }

    /// Records that a new object or container does not get a user-configured write.
    pub fn omit_edit(&mut self, control_id: &ControlId, path: FieldPath, cause: &'static str) {
        let is_new = matches!(self.write_policy, WritePolicy::Create { .. } | WritePolicy::NewContainers(_));
        if is_new
            && self.record.omitted_edits.len() < MAX_OMITTED_EDITS
            && !self.exemptions.is_exempt(control_id, path.scope)
        {
            self.record.omitted_edits.push(OmittedEdit { control_id: control_id.clone(), path, cause: cause.into() });
        }
    }

    /// Writes the edits that were proposed since the last call, and returns whether any was written.
    pub fn apply_edits(&mut self, object_kind: &Kind, object: &mut Json<'a>) -> bool {
        let (previous_count, mut edits) = (self.record.applied_edits.len(), std::mem::take(&mut self.pending_edits));

        for group in edits.chunk_by_mut(|a, b| a.is_user_configured() && b.is_user_configured()) {
            match group {
                [edit] if !edit.is_user_configured() => {
                    let value = std::mem::take(&mut edit.value);
                    let is_written = object.write_at_path(edit.path.iter_owned_segments(), value, edit.is_append);
                    edit.omission_cause = (!is_written).then_some(WRONG_TYPE);
                }
                group => self.writer.write_edits(object_kind, object, group),
            }
        }
        for ProposedEdit { control_id, path, is_append, omission_cause, .. } in edits {
            match omission_cause {
                None => self.record.applied_edits.push(AppliedEdit { control_id, path, is_append }),
                Some(OTHER_VOLUME_TYPE) => {}
                Some(cause) => self.omit_edit(&control_id, path, cause),
            }
        }
        self.record.applied_edits.len() > previous_count
    }

    /// Keeps one edit per rule and path, so that rules that overwrite each other take no memory per round.
    pub fn remove_repeated_edits(&mut self) {
        let mut seen = BTreeSet::new();
        self.record.applied_edits.retain(|edit| seen.insert((edit.control_id.clone(), edit.path.clone())));
    }

    /// Adds a violation for each edit from `first_index` on, which the last permitted round wrote.
    pub fn report_unconverged_edits(&mut self, first_index: usize) {
        const REMEDIATION: &str = "correct the settings so that no entry undoes the write of another";
        for AppliedEdit { control_id, path, .. } in self.record.applied_edits.iter().skip(first_index).cloned() {
            let value = Some("rewritten in every round".to_owned());
            self.record.violations.push(Violation::new(control_id, Action::Deny, path, value, REMEDIATION.into()));
        }
    }
}
