//! Omits a user-configured write that the API server would reject, or that contradicts the pod.
//!
//! The writes of a rule are applied, and undone if they raise the conflict count of any constraint in the table. So
//! each constraint is stated once, whichever of its fields is written, and for a written object as for a scalar.

mod annotation_size;
mod conflict_counts;
mod counting;
mod input;
mod table;

mod containers;
mod namespaces;
mod os;
mod privileges;
mod profiles;
mod resources;
mod scheduling;
mod volumes;

use annotation_size::AnnotationBudget;
use conflict_counts::ConstraintSelection;

use crate::json::{Json, PathSegment, Schema, split_dotted_path};
use crate::kubernetes::{FieldPath, Kind, PathScope, views};
use crate::model::ProposedEdit;

/// The objects that a write may create on its path. Any other parent is one of several alternatives, such as
/// a volume type or a probe handler, and would be added beside the one that the pod has.
const CREATABLE_PARENTS: [&str; 22] = [
    "affinity",
    "annotations",
    "appArmorProfile",
    "capabilities",
    "cgroupOptions",
    "dnsConfig",
    "labels",
    "lifecycle",
    "limits",
    "metadata",
    "nodeAffinity",
    "nodeSelector",
    "os",
    "podAffinity",
    "podAntiAffinity",
    "requests",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "resources",
    "seLinuxOptions",
    "seccompProfile",
    "securityContext",
    "windowsOptions",
];

pub const WRONG_TYPE: &str = "the value or a parent has the wrong type";
/// A write to one type of volume does not apply to the others, so this cause is not reported.
pub const OTHER_VOLUME_TYPE: &str = "the volume has another type";

/// Writes the user-configured edits of one object.
#[derive(Default)]
pub struct ConstrainedWriter {
    annotation_budget: AnnotationBudget,
    is_spec_parsed: bool,
}

/// What restores the object after one write.
enum Undo<'a> {
    RemoveLastItem,
    /// Restores the first value on the path that was replaced or created.
    Restore {
        path_length: usize,
        previous: Json<'a>,
    },
}

impl ConstrainedWriter {
    /// Sets `omission_cause` of each edit. Counting once for all of `edits` keeps many writes to one list linear.
    pub fn write_edits<'a>(&mut self, kind: &Kind, object: &mut Json<'a>, edits: &mut [ProposedEdit<'a>]) {
        let selection = ConstraintSelection::from_paths(kind, edits.iter().map(|edit| &edit.path));
        if !selection.is_empty() && !self.parse_spec(kind, object) {
            return edits.iter_mut().for_each(|edit| edit.omission_cause = Some("the pod spec has a duplicate key"));
        }
        let counts = selection.count_conflicts(kind, object);
        let undo_log: Vec<_> = edits.iter().map(|edit| self.write_edit(kind, object, edit)).collect();
        let new_counts = selection.count_conflicts(kind, object);
        // Among several edits, one that removes a conflict could mask one that adds a conflict.
        let conflict = new_counts.find_additional_conflict(&counts);
        if new_counts.is_empty() || (edits.len() == 1 && conflict.is_none()) {
            return edits.iter_mut().zip(undo_log).for_each(|(edit, undo)| edit.omission_cause = undo.err());
        }
        for (edit, undo) in edits.iter_mut().zip(undo_log).rev() {
            undo.into_iter().for_each(|undo| undo_write(object, &edit.path, undo));
            edit.omission_cause = conflict;
        }
        self.annotation_budget = AnnotationBudget::default();
        // Bisects, to omit only the edits that conflict.
        if edits.len() > 1 {
            let (first_half, second_half) = edits.split_at_mut(edits.len() / 2);
            self.write_edits(kind, object, first_half);
            self.write_edits(kind, object, second_half);
        }
    }

    /// Parses the whole pod spec, for untyped access. It stays so, because every written value is parsed too.
    fn parse_spec(&mut self, kind: &Kind, object: &mut Json) -> bool {
        if !self.is_spec_parsed {
            let mut path = split_dotted_path(kind.get_pod_template_path().unwrap_or_default()).chain(["spec".into()]);
            let spec = path.try_fold(object, |value, segment| value.get_child_mut(&segment));
            self.is_spec_parsed = spec.is_none_or(|spec| spec.parse_fields(Schema::DEEP).is_ok());
        }
        self.is_spec_parsed
    }

    /// The error is the cause if the edit is omitted regardless of the constraints.
    fn write_edit<'a>(
        &mut self,
        kind: &Kind,
        object: &mut Json<'a>,
        edit: &ProposedEdit<'a>,
    ) -> Result<Undo<'a>, &'static str> {
        let segments: Vec<_> = edit.path.iter_segments().collect();
        let existing_length = count_existing_segments(object, &segments);
        let created_parents = segments.get(existing_length..segments.len().saturating_sub(1)).unwrap_or_default();
        let is_creatable = |segment: &PathSegment| CREATABLE_PARENTS.iter().any(|key| segment.is_key(key));
        if edit.path.scope != PathScope::Object && !created_parents.iter().all(is_creatable) {
            let is_volume_source = matches!(segments.get(..existing_length), Some([.., list, PathSegment::Index(_)]) if list.is_key("volumes"));
            return Err(if is_volume_source {
                OTHER_VOLUME_TYPE
            } else {
                "its parent is unset, and would be incomplete or a second alternative"
            });
        }
        let item_segment = edit.is_append.then_some(&PathSegment::Index(0));
        let schema = segments.iter().chain(item_segment).fold(views::get_schema(kind), Schema::get_child_schema);
        let mut value = edit.value.clone();
        value.parse_fields(schema).and_then(|()| value.parse_fields(Schema::DEEP)).or(Err(WRONG_TYPE))?;
        if !self.annotation_budget.reserve_space(object, &segments, &value) {
            return Err("the annotations would exceed 256 KiB");
        }
        let path_length = segments.len().min(existing_length + 1);
        let undo = if edit.is_append && existing_length == segments.len() {
            Undo::RemoveLastItem
        } else {
            Undo::Restore { path_length, previous: object.get_path(segments.into_iter().take(path_length)).clone() }
        };
        object.write_at_path(edit.path.iter_owned_segments(), value, edit.is_append).then_some(undo).ok_or(WRONG_TYPE)
    }
}

fn count_existing_segments(mut object: &Json, segments: &[PathSegment]) -> usize {
    let is_existing = |segment: &&PathSegment| {
        object = object.get_child(segment);
        object.is_set()
    };
    segments.iter().take_while(is_existing).count()
}

fn undo_write<'a>(object: &mut Json<'a>, path: &FieldPath, undo: Undo<'a>) {
    let mut segments: Vec<_> = path.iter_segments().collect();
    if let Undo::Restore { path_length, .. } = undo {
        segments.truncate(path_length);
    }
    let Some(last_segment) = segments.pop() else { return };
    let Some(parent) = segments.iter().try_fold(object, Json::get_child_mut) else { return };
    if let (Undo::Restore { previous: Json::Null, .. }, PathSegment::Key(key)) = (&undo, &last_segment) {
        return parent.remove_member(key);
    }
    match (undo, parent.get_child_mut(&last_segment)) {
        (Undo::Restore { previous, .. }, Some(value)) => *value = previous,
        (Undo::RemoveLastItem, Some(Json::Array(items))) => drop(items.pop()),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{EditKind, RuleId};

    fn build_edit(path: FieldPath, value: &str, is_append: bool) -> ProposedEdit<'_> {
        let (control_id, kind) = (RuleId("fields").without_control(), EditKind::UserOverride);
        ProposedEdit { control_id, kind, path, value: Json::Raw(value), is_append, omission_cause: None }
    }

    /// Writes `value` at the pod's `spec.<key>`, and checks that an omitted write leaves the pod unchanged.
    fn is_written(spec: &str, key: &'static str, value: &str) -> bool {
        let (kind, text) = (Kind::new("", "Pod"), format!(r#"{{"spec":{spec}}}"#));
        let mut pod = Json::parse_text(&text, views::get_schema(&kind)).unwrap();
        let path = FieldPath::from_segments(&kind, &["spec".into(), key.into()]);
        let mut edits = [build_edit(path, value, false)];
        ConstrainedWriter::default().write_edits(&kind, &mut pod, &mut edits);
        let is_written = edits[0].omission_cause.is_none();
        assert_eq!(pod.to_json_string() == text, !is_written);
        is_written
    }

    #[test]
    fn omits_write_that_replaces_one_conflict_with_another() {
        let spec = r#"{"dnsPolicy":"None"}"#;
        assert!(is_written(spec, "dnsConfig", r#"{"nameservers":["a","b","c"]}"#));
        assert!(!is_written(spec, "dnsConfig", r#"{"nameservers":["a","b","c","d"]}"#));

        // The API server accepts the first conflict, and rejects the second.
        let spec = r#"{"nodeSelector":{"kubernetes.io/os":"windows"},"securityContext":{"fsGroup":1}}"#;
        assert!(!is_written(spec, "os", r#"{"name":"windows"}"#));
    }

    #[test]
    fn omits_only_conflicting_edits_of_one_rule() {
        let kind = Kind::new("", "Pod");
        let (valid, invalid) = (r#"{"key":"a"}"#, r#"{"operator":"Exists","value":"a"}"#);
        for valid_mask in 0..32 {
            let items: Vec<_> =
                (0..5).map(|index| if valid_mask >> index & 1 == 1 { valid } else { invalid }).collect();
            let mut pod = Json::parse_text(r#"{"spec":{}}"#, views::get_schema(&kind)).unwrap();
            let path = FieldPath::from_segments(&kind, &["spec".into(), "tolerations".into()]);
            let mut edits: Vec<_> = items.iter().map(|item| build_edit(path.clone(), item, true)).collect();
            ConstrainedWriter::default().write_edits(&kind, &mut pod, &mut edits);

            assert!(
                edits.iter().zip(&items).all(|(edit, item)| edit.omission_cause.is_none() == (*item == valid)),
                "{items:?}"
            );
            let written = items.into_iter().filter(|item| *item == valid).collect::<Vec<_>>().join(",");
            let member = if written.is_empty() { written } else { format!(r#""tolerations":[{written}]"#) };
            assert_eq!(pod.to_json_string(), format!(r#"{{"spec":{{{member}}}}}"#));
        }
    }

    #[test]
    fn omits_conflicting_edit_beside_one_that_removes_conflict() {
        let (kind, text) = (Kind::new("", "Pod"), r#"{"spec":{"tolerations":[{},{"key":"a","value":"b"}]}}"#);
        let mut pod = Json::parse_text(text, Schema::DEEP).unwrap();
        let mut edits = [0, 1].map(|index| {
            let segments = ["spec".into(), "tolerations".into(), PathSegment::Index(index), "operator".into()];
            build_edit(FieldPath::from_segments(&kind, &segments), r#""Exists""#, false)
        });
        ConstrainedWriter::default().write_edits(&kind, &mut pod, &mut edits);
        assert_eq!(edits.map(|edit| edit.omission_cause.is_none()), [true, false]);
    }

    #[test]
    fn omits_write_of_another_type() {
        assert!(is_written("{}", "hostPID", "false"));
        assert!(!is_written("{}", "hostPID", r#""false""#));
    }

    #[test]
    fn omits_write_that_moves_conflict_to_another_container() {
        let spec = r#"{"containers":[{"volumeMounts":[{"name":"a"}]},{"volumeMounts":[{"name":"b"}]}],"volumes":[{"name":"a"}]}"#;
        assert!(is_written(spec, "volumes", r#"[{"name":"a"},{"name":"b"}]"#));
        assert!(!is_written(spec, "volumes", r#"[{"name":"b"}]"#));
    }
}
