//! Decides which proposed edits may be written in each phase.

use std::collections::BTreeSet;

use super::{Phase, diff_metadata_list, is_controller_owned};
use crate::json::{Json, PathSegment};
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
    /// An update of a live object that is not a scheduled pod.
    Live {
        old_object: &'o Json<'o>,
        is_controller_owned: bool,
        removes_finalizer: bool,
    },
    /// The API server would reject the whole update for a new finalizer.
    Terminating,
}

impl<'o> WritePolicy<'o> {
    /// `old_object` is null unless the request is an update.
    pub fn new(target: &RequestTarget, phase: Phase, object: &Json, old_object: &'o Json<'o>) -> Self {
        let is_controller_owned = is_controller_owned(&target.kind, object);
        let is_mirror_pod = |pod: &Json| View::<Metadata>::from_object(pod).is_mirror_pod();
        if target.kind.is_pod() && is_mirror_pod(if old_object.is_set() { old_object } else { object }) {
            return WritePolicy::ReadOnly;
        }
        match phase {
            Phase::Stored | Phase::Unknown => WritePolicy::ReadOnly,
            Phase::Live | Phase::Scheduled | Phase::Terminating if target.is_ephemeral_containers() => {
                WritePolicy::NewContainers(list_new_ephemeral_containers(&target.kind, object, old_object))
            }
            Phase::New | Phase::Live | Phase::Terminating if !target.subresource.is_empty() => WritePolicy::ReadOnly,
            Phase::New => WritePolicy::Create { is_controller_owned },
            Phase::Live => {
                let removes_finalizer = diff_metadata_list(old_object, object, "finalizers").next().is_some();
                WritePolicy::Live { old_object, is_controller_owned, removes_finalizer }
            }
            Phase::Scheduled => WritePolicy::ReadOnly,
            Phase::Terminating => WritePolicy::Terminating,
        }
    }

    pub fn allows_edit(&self, edit_kind: EditKind, path: &FieldPath) -> bool {
        match self {
            WritePolicy::ReadOnly => false,
            WritePolicy::Create { is_controller_owned } => match edit_kind {
                EditKind::PodSpec | EditKind::AppendToleration | EditKind::MutableDefault | EditKind::AddFinalizer => {
                    true
                }
                EditKind::UserDefault | EditKind::UserOverride => !is_controller_owned,
                EditKind::DropNewFinalizers => false,
            },
            WritePolicy::NewContainers(scopes) => scopes.binary_search(&path.scope).is_ok(),
            WritePolicy::Live { old_object, is_controller_owned, removes_finalizer } => match edit_kind {
                EditKind::AppendToleration => true,
                EditKind::MutableDefault => old_object.get_path(path.iter_segments()).is_set(),
                EditKind::UserDefault => !is_controller_owned,
                EditKind::AddFinalizer => !removes_finalizer,
                EditKind::PodSpec | EditKind::UserOverride | EditKind::DropNewFinalizers => false,
            },
            WritePolicy::Terminating => edit_kind == EditKind::DropNewFinalizers,
        }
    }

    /// An update may only restore the stored value of a user's field, which is valid even if the field is immutable.
    pub fn allows_user_value(&self, value: &Json, path: &FieldPath, object: &Json) -> bool {
        match self {
            WritePolicy::Live { old_object, .. } => is_stored_value(value, path, object, old_object),
            WritePolicy::Create { .. } | WritePolicy::NewContainers(_) => true,
            WritePolicy::ReadOnly | WritePolicy::Terminating => false,
        }
    }
}

/// Whether `old_object` has `value` at `path`, in the same list items and not only at the same indexes.
fn is_stored_value(value: &Json, path: &FieldPath, mut object: &Json, mut old_object: &Json) -> bool {
    let mut is_list_item = false;
    for segment in path.iter_segments() {
        let is_same_item = || match (object, old_object) {
            (Json::Object(_), Json::Object(_)) if old_object.get("name").is_set() => {
                object.get("name").is_equal(old_object.get("name"))
            }
            (Json::Object(_), Json::Object(_)) => object.is_equal_ignoring(old_object, &|key| segment.is_key(key)),
            _ => false,
        };
        if is_list_item && !is_same_item() {
            return false;
        }
        is_list_item = matches!(segment, PathSegment::Index(_));
        (object, old_object) = (object.get_child(&segment), old_object.get_child(&segment));
    }
    old_object.is_equal(value)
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
            (Phase::Live, "", "{}", &[AppendToleration, UserDefault, AddFinalizer]),
            (Phase::Live, "", r#"{"field":1}"#, &[AppendToleration, MutableDefault, UserDefault, AddFinalizer]),
            (Phase::Live, "", r#"{"metadata":{"finalizers":["a"]}}"#, &[AppendToleration, UserDefault]),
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

    #[test]
    fn restores_only_stored_value_of_same_item() {
        let path = FieldPath::new(PathScope::Object, "items").with_index(0).with_key("size");
        let stored = parse_object(r#"{"items":[{"name":"a","size":1}]}"#);
        for (object, value, expected) in [
            (r#"{"items":[{"name":"a"}]}"#, "1", true),
            (r#"{"items":[{"name":"a"}]}"#, "2", false),
            (r#"{"items":[{"name":"b"}]}"#, "1", false),
        ] {
            assert_eq!(
                is_stored_value(&parse_object(value), &path, &parse_object(object), &stored),
                expected,
                "{object} {value}"
            );
        }
    }
}
