//! Decides which proposed edits may be written in each phase.

use crate::json::Json;
use crate::kubernetes::metadata::{Metadata, diff_metadata_list, is_controller_owned};
use crate::kubernetes::views::View;
use crate::kubernetes::{FieldPath, Kind, PathScope};
use crate::model::{EditKind, Phase};

pub enum WritePolicy<'o> {
    ReadOnly,
    /// A new object takes every edit.
    Create {
        is_controller_owned: bool,
    },
    /// Only the sorted ephemeral containers that the request adds.
    NewContainers(&'o [PathScope]),
    /// An update of the main resource. It also gets back the writes that it undoes.
    Update {
        phase: Phase,
        old_object: &'o Json<'o>,
        removes_finalizer: bool,
    },
    /// A copy of an updated object takes the edits of a new one, which shows what the update undoes.
    Rewrite {
        is_controller_owned: bool,
    },
}

impl<'o> WritePolicy<'o> {
    /// `old_object` is null unless the request is an update.
    pub fn new(kind: &Kind, phase: Phase, object: &Json, old_object: &'o Json<'o>) -> Self {
        let stored_object = if old_object.is_set() { old_object } else { object };
        match phase {
            _ if kind.is_pod() && View::<Metadata>::from_object(stored_object).is_mirror_pod() => WritePolicy::ReadOnly,
            Phase::Stored | Phase::Unknown => WritePolicy::ReadOnly,
            Phase::New => WritePolicy::Create { is_controller_owned: is_controller_owned(kind, object) },
            Phase::Live | Phase::Scheduled | Phase::Terminating => {
                let removes_finalizer = diff_metadata_list(old_object, object, "finalizers").next().is_some();
                WritePolicy::Update { phase, old_object, removes_finalizer }
            }
        }
    }

    pub fn allows_edit(&self, edit_kind: EditKind, path: &FieldPath) -> bool {
        match self {
            WritePolicy::ReadOnly => false,
            WritePolicy::Create { is_controller_owned } | WritePolicy::Rewrite { is_controller_owned } => {
                match edit_kind {
                    EditKind::PodSpec | EditKind::AppendToleration => true,
                    EditKind::MutableDefault | EditKind::AddFinalizer => matches!(self, WritePolicy::Create { .. }),
                    EditKind::UserDefault | EditKind::UserOverride => !is_controller_owned,
                    EditKind::DropNewFinalizers => false,
                }
            }
            WritePolicy::NewContainers(scopes) => scopes.binary_search(&path.scope).is_ok(),
            WritePolicy::Update { phase, old_object, removes_finalizer } => match edit_kind {
                EditKind::AppendToleration => *phase == Phase::Live,
                EditKind::MutableDefault => *phase == Phase::Live && old_object.get_path(path.iter_segments()).is_set(),
                EditKind::AddFinalizer => *phase == Phase::Live && !removes_finalizer,
                // The API server would reject the whole update for a new finalizer.
                EditKind::DropNewFinalizers => *phase == Phase::Terminating,
                EditKind::PodSpec | EditKind::UserDefault | EditKind::UserOverride => false,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::EditKind::*;
    use super::*;
    use crate::json::Schema;

    const EDIT_KINDS: [EditKind; 7] =
        [PodSpec, AppendToleration, MutableDefault, UserDefault, UserOverride, AddFinalizer, DropNewFinalizers];

    fn parse_object(text: &str) -> Json<'_> {
        Json::parse_text(text, Schema::DEEP).unwrap()
    }

    #[test]
    fn allows_edit_kinds_by_phase() {
        const MIRROR: &str = r#"{"metadata":{"annotations":{"kubernetes.io/config.mirror":"a"}}}"#;
        let path = FieldPath::new(PathScope::Object, "field");
        for (phase, old_object, expected) in [
            (Phase::New, "{}", &EDIT_KINDS[..6]),
            (Phase::Live, "{}", &[AppendToleration, AddFinalizer]),
            (Phase::Live, r#"{"field":1}"#, &[AppendToleration, MutableDefault, AddFinalizer]),
            (Phase::Live, r#"{"metadata":{"finalizers":["a"]}}"#, &[AppendToleration]),
            (Phase::Live, MIRROR, &[]),
            (Phase::Scheduled, "{}", &[]),
            (Phase::Terminating, "{}", &[DropNewFinalizers]),
            (Phase::Stored, "{}", &[]),
            (Phase::Unknown, "{}", &[]),
        ] {
            let stored = parse_object(old_object);
            let policy = WritePolicy::new(&Kind::new("", "Pod"), phase, &parse_object("{}"), &stored);
            let allowed: Vec<_> = EDIT_KINDS.into_iter().filter(|kind| policy.allows_edit(*kind, &path)).collect();
            assert_eq!(allowed, expected, "{phase:?} {old_object}");
        }
    }
}
