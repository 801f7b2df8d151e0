//! Writes the edits that the phase allows.

use crate::exemptions::ObjectExemptions;
use crate::json::{Json, ParseError};
use crate::kubernetes::metadata::is_controller_owned;
use crate::lifecycle::{EffectiveObject, Evaluation, SentLabels, WritableParts, adds_violation};
use crate::model::{AppliedEdit, LookupCache, Phase};
use crate::patching::{PatchBuilder, PatchRecord, WritePolicy, restore_stored_writes};
use crate::settings::Mode;

pub struct MutatedObject<'e, 'a> {
    pub effective: EffectiveObject<'a>,
    pub exemptions: ObjectExemptions<'e>,
    pub record: PatchRecord,
    /// The response needs a patch even without an edit, to restore the stored encoding.
    pub restores_encoding: bool,
}

pub fn write_defaults<'e, 'a>(
    evaluation: &'e Evaluation<'a>,
    mut effective: EffectiveObject<'a>,
    lookups: &mut LookupCache,
) -> Result<MutatedObject<'e, 'a>, ParseError> {
    let Evaluation { target, rules, old_object, .. } = evaluation;
    let object = &mut effective.object;
    let exemptions = evaluation.exemptions.match_object(&target.kind, object);
    let write_policy =
        match (WritePolicy::new(&target.kind, evaluation.phase, object, old_object), &effective.writable_parts) {
            _ if evaluation.settings.mode == Mode::Validate => WritePolicy::ReadOnly,
            (WritePolicy::ReadOnly, _) | (_, WritableParts::None) => WritePolicy::ReadOnly,
            (_, WritableParts::NewContainers { scopes, .. }) => WritePolicy::NewContainers(scopes),
            (write_policy, WritableParts::All) => write_policy,
        };
    let restores_encoding = matches!(write_policy, WritePolicy::Update { phase: Phase::Live, .. })
        && effective.reencoded_object.take().is_some_and(|sent| adds_violation(rules, &sent, object, old_object));
    let sent_labels = SentLabels::from_new_pod(evaluation, object);
    let mut patch = PatchBuilder::new(&write_policy, &exemptions);
    if let WritePolicy::Update { .. } = write_policy {
        patch.record.applied_edits = restore_writes(evaluation, object, &exemptions)?;
    }
    if !patch.is_read_only() {
        rules.mutate_object(object, old_object, &mut patch)?;
    }
    let mut record = patch.record;
    if let Some(unknown_age) = &evaluation.unknown_age {
        record.warnings.push(unknown_age.warning.clone());
        record.omitted_edits.extend(unknown_age.omitted_edits.iter().cloned());
    }
    if let Some(labels) = sent_labels.filter(|_| !record.applied_edits.is_empty()) {
        labels.restore_selected(evaluation, object, &mut record, lookups);
    }
    Ok(MutatedObject { effective, exemptions, record, restores_encoding })
}

/// Writes again what an update undoes, if the stored object has it from the rules.
fn restore_writes<'a>(
    evaluation: &Evaluation<'a>,
    object: &mut Json<'a>,
    exemptions: &ObjectExemptions,
) -> Result<Vec<AppliedEdit>, ParseError> {
    let Evaluation { target, rules, old_object, .. } = evaluation;
    let write_policy = WritePolicy::Rewrite { is_controller_owned: is_controller_owned(&target.kind, object) };
    let (mut rewritten, mut patch) = (object.clone(), PatchBuilder::new(&write_policy, exemptions));
    rules.mutate_object(&mut rewritten, &Json::Null, &mut patch)?;
    let edits = restore_stored_writes(&target.kind, object, [&rewritten, old_object], patch.record.applied_edits);
    if !edits.is_empty() {
        rules.parse_object(object)?;
    }
    Ok(edits)
}
