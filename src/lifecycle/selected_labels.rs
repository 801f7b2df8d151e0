//! Keeps the labels by which a workload selects its pods. Its controller would replace a pod without them forever.

use super::Evaluation;
use super::owner::{OwnerReference, StoredWorkload};
use crate::json::{Json, PathSegment, split_dotted_path};
use crate::kubernetes::conflicts_with_selector;
use crate::model::{AppliedEdit, LookupCache, OmittedEdit, Phase};
use crate::patching::PatchRecord;
use crate::text::Quoted;

const LABELS_PATH: &str = "metadata.labels";

/// The labels of a new pod before mutation.
pub struct SentLabels<'a>(Json<'a>);

impl<'a> SentLabels<'a> {
    pub fn from_new_pod(evaluation: &Evaluation, object: &Json<'a>) -> Option<Self> {
        (evaluation.target.kind.is_pod() && evaluation.phase == Phase::New)
            .then(|| SentLabels(object.get_dotted(LABELS_PATH).clone()))
    }

    /// Restores each label that `patch` changed against the selector of the pod's owner.
    pub fn restore_selected(
        &self,
        evaluation: &Evaluation,
        pod: &mut Json<'a>,
        patch: &mut PatchRecord,
        lookups: &mut LookupCache,
    ) {
        let (Evaluation { target, rules, .. }, SentLabels(sent_labels)) = (evaluation, self);
        // The labels stay raw unless a rule reads them.
        let labels @ Json::Object(_) = pod.get_dotted(LABELS_PATH) else { return };
        let Json::Object(mut changed_labels) = sent_labels.to_shallow_parsed().into_owned() else { return };
        changed_labels.retain(|(key, value)| !labels.get(key).is_equal(value));
        let reference = OwnerReference::find(&target.kind, pod).filter(|_| !changed_labels.is_empty());
        // Any user can claim an owner.
        let Some(reference) = reference.filter(|_| rules.pod_controller.is_some()) else { return };
        let owner_kind = &reference.controller.kind;
        let cause = match StoredWorkload::fetch(reference.controller, &target.namespace, &reference.name, lookups) {
            Ok(None) => return,
            Ok(Some(owner)) => {
                let owner = owner.parse();
                changed_labels.retain(|(key, _)| {
                    let path: Vec<_> = split_dotted_path("spec.template").chain(iter_label_path(key)).collect();
                    conflicts_with_selector(owner_kind, &owner, &path, labels.get(key))
                });
                format!("the {} selects its pods by", owner_kind.name)
            }
            Err(cause) => format!("{cause}, and it may select its pods by"),
        };
        for (key, value) in changed_labels {
            let cause = format!("{cause} {}", Quoted(&key));
            patch.warnings.push(format!("{cause}, so that label is kept"));
            for AppliedEdit { control_id, path, .. } in
                patch.applied_edits.iter().filter(|edit| writes_label(edit, &key)).cloned()
            {
                patch.omitted_edits.push(OmittedEdit { control_id, path, cause: cause.clone().into() });
            }
            patch.applied_edits.retain(|edit| !edit.path.iter_segments().eq(iter_label_path(&key)));
            pod.set_path(split_dotted_path(LABELS_PATH).chain([PathSegment::Key(key)]), value);
        }
        if pod.get_dotted(LABELS_PATH).is_equal(sent_labels) {
            patch.applied_edits.retain(|edit| !edit.path.iter_segments().eq(split_dotted_path(LABELS_PATH)));
        }
    }
}

fn iter_label_path(key: &str) -> impl Iterator<Item = PathSegment<'_>> {
    split_dotted_path(LABELS_PATH).chain([key.into()])
}

/// Whether `edit` wrote the label `key`, or one of its parents.
fn writes_label(edit: &AppliedEdit, key: &str) -> bool {
    edit.path.iter_segments().zip(iter_label_path(key)).all(|(a, b)| a == b)
}
