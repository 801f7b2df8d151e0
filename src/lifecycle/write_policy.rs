//! Decides which proposed edits may be written in each phase.

use std::collections::BTreeSet;

use super::{Phase, diff_metadata_list, is_controller_owned};
use crate::json::Json;
use crate::kubernetes::metadata::Metadata;
use crate::kubernetes::views::{Pod, View};
use crate::kubernetes::{ContainerList, FieldPath, Kind, PathScope, RequestTarget};
use crate::model::EditKind;

pub enum WritePolicy<'o> {
    ReadOnly,
    /// A new object takes every edit.
    Create {
        is_controller_owned: bool,
    },
    /// The `ephemeralcontainers` subresource: only the containers that the request adds.
    NewContainers(Vec<PathScope>),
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
    pub fn new(target: &RequestTarget, phase: Phase, object: &Json, old_object: &'o Json<'o>) -> Self {
        let is_mirror_pod = |pod: &Json| View::<Metadata>::from_object(pod).is_mirror_pod();
        if target.kind.is_pod() && is_mirror_pod(if old_object.is_set() { old_object } else { object }) {
            return WritePolicy::ReadOnly;
        }
        match phase {
            Phase::Stored | Phase::Unknown => WritePolicy::ReadOnly,
            Phase::Live | Phase::Scheduled | Phase::Terminating if target.is_ephemeral_containers() => {
                WritePolicy::NewContainers(list_new_ephemeral_containers(&target.kind, object, old_object))
            }
            _ if !target.subresource.is_empty() => WritePolicy::ReadOnly,
            Phase::New => WritePolicy::Create { is_controller_owned: is_controller_owned(&target.kind, object) },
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

/// Compares by name, because a strategic merge patch inserts a new container first.
fn list_new_ephemeral_containers(kind: &Kind, pod: &Json, old_pod: &Json) -> Vec<PathScope> {
    fn iter_names<'j>(kind: &Kind, pod: &'j Json) -> impl Iterator<Item = &'j str> + use<'j> {
        let containers = Pod::from_object_without_containers(kind, pod).map(|pod| pod.spec.get_ephemeral_containers());
        containers.into_iter().flat_map(|list| list.iter()).map(|container| container.get_name().as_str())
    }
    let mut old_names = BTreeSet::new();
    old_names.extend(iter_names(kind, old_pod));
    let added = iter_names(kind, pod).enumerate().filter(|(_, name)| !old_names.contains(name));
    added.map(|(index, _)| PathScope::Container(ContainerList::Ephemeral, index)).collect()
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

    fn build_pod_target(subresource: &str) -> RequestTarget<'_> {
        RequestTarget {
            kind: Kind::new("", "Pod"),
            namespace: "".into(),
            subresource: subresource.into(),
            scaled_kind: None,
        }
    }

    #[test]
    fn allows_edit_kinds_by_phase() {
        const MIRROR: &str = r#"{"metadata":{"annotations":{"kubernetes.io/config.mirror":"a"}}}"#;
        let path = FieldPath::new(PathScope::Object, "field");
        for (phase, subresource, old_object, expected) in [
            (Phase::New, "", "{}", &EDIT_KINDS[..6]),
            (Phase::Live, "", "{}", &[AppendToleration, AddFinalizer]),
            (Phase::Live, "", r#"{"field":1}"#, &[AppendToleration, MutableDefault, AddFinalizer]),
            (Phase::Live, "", r#"{"metadata":{"finalizers":["a"]}}"#, &[AppendToleration]),
            (Phase::Live, "", MIRROR, &[]),
            (Phase::Live, "status", "{}", &[]),
            (Phase::Scheduled, "", "{}", &[]),
            (Phase::Terminating, "", "{}", &[DropNewFinalizers]),
            (Phase::Terminating, "status", "{}", &[]),
            (Phase::Stored, "", "{}", &[]),
            (Phase::Unknown, "", "{}", &[]),
        ] {
            let stored = parse_object(old_object);
            let policy = WritePolicy::new(&build_pod_target(subresource), phase, &parse_object("{}"), &stored);
            let allowed: Vec<_> = EDIT_KINDS.into_iter().filter(|kind| policy.allows_edit(*kind, &path)).collect();
            assert_eq!(allowed, expected, "{phase:?} {subresource} {old_object}");
        }
    }

    #[test]
    fn allows_edits_only_in_added_ephemeral_container() {
        let stored = parse_object(r#"{"spec":{"ephemeralContainers":[{"name":"old"}]}}"#);
        let pod = parse_object(r#"{"spec":{"ephemeralContainers":[{"name":"new"},{"name":"old"}]}}"#);
        let policy = WritePolicy::new(&build_pod_target("ephemeralcontainers"), Phase::Terminating, &pod, &stored);
        let [new, old] = [0, 1].map(|index| PathScope::Container(ContainerList::Ephemeral, index));
        let allowed =
            [new, old, PathScope::Pod].map(|scope| policy.allows_edit(PodSpec, &FieldPath::new(scope, "field")));
        assert_eq!(allowed, [true, false, false]);
    }
}
