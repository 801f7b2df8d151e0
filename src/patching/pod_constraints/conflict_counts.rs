//! Counts the conflicts under the constraints that a set of writes can affect.

use super::input::ConstraintInput;
use super::table::{CONSTRAINTS, Level};
use crate::json::{Json, PathSegment, split_dotted_path};
use crate::kubernetes::views::Pod;
use crate::kubernetes::{ContainerList, FieldPath, Kind, PathScope};

/// The rows of the table, and the containers, that have to be counted.
#[derive(Default)]
pub struct ConstraintSelection {
    row_indexes: Vec<usize>,
    /// Sorted. It contains a scope other than a container if a write affects every container.
    scopes: Vec<PathScope>,
}

impl ConstraintSelection {
    pub fn from_paths<'p>(kind: &Kind, paths: impl Iterator<Item = &'p FieldPath>) -> Self {
        let mut selection = ConstraintSelection::default();
        let Some(template_path) = kind.get_pod_template_path() else { return selection };
        let (template_length, mut previous_field) = (split_dotted_path(template_path).count(), None);
        let mut row_flags = [false; CONSTRAINTS.len()];
        for path in paths.filter(|path| path.scope != PathScope::Object || kind.is_pod()) {
            // Skips the path of the container, or of the pod's `spec` or `metadata`.
            let is_container = matches!(path.scope, PathScope::Container(..));
            let mut segments = path.iter_segments().skip(template_length + if is_container { 3 } else { 1 });
            let key = match segments.next() {
                Some(PathSegment::Key(key)) if !ContainerList::ALL.iter().any(|list| list.get_key() == key) => {
                    Some(key)
                }
                _ => None,
            };
            // Only the annotations of Kubernetes itself have constraints.
            if key.as_deref() == Some("annotations")
                && matches!(segments.next(), Some(PathSegment::Key(key)) if !key.contains("kubernetes.io/"))
            {
                continue;
            }
            let field = (is_container, key);
            if previous_field.as_ref() != Some(&field) {
                for ((_, constraint), is_selected) in CONSTRAINTS.iter().zip(&mut row_flags) {
                    *is_selected |= constraint.reads_key(is_container, field.1.as_deref());
                }
                previous_field = Some(field);
            }
            if let Err(index) = selection.scopes.binary_search(&path.scope) {
                selection.scopes.insert(index, path.scope);
            }
        }
        selection.row_indexes.extend(row_flags.iter().zip(0..).filter_map(|(flag, index)| flag.then_some(index)));
        selection
    }

    pub fn is_empty(&self) -> bool {
        self.row_indexes.is_empty()
    }

    /// The pod's `spec` must be fully parsed.
    pub fn count_conflicts(&self, kind: &Kind, object: &Json) -> ConflictCounts {
        let mut counts = Vec::new();
        let pod = (!self.is_empty()).then(|| Pod::from_object_without_containers(kind, object)).flatten();
        let Some((pod, template_path)) = pod.zip(kind.get_pod_template_path()) else { return ConflictCounts(counts) };
        let containers = self.scopes.iter().map(|scope| pod.get_container(*scope)).collect::<Option<Vec<_>>>();
        let containers = containers.or_else(|| Some(Pod::from_object(kind, object)?.containers)).unwrap_or_default();
        let input = ConstraintInput::new(kind, &pod, object.get_dotted(template_path));
        let mut add_count = |key, count| counts.extend((count > 0).then_some((key, count)));
        for (index, (_, constraint)) in
            self.row_indexes.iter().filter_map(|index| Some((*index, CONSTRAINTS.get(*index)?)))
        {
            match constraint.level {
                Level::Pod(count) => add_count((index, PathScope::Pod), count(&input)),
                Level::Container(count) => {
                    for container in &containers {
                        add_count((index, container.part.scope), count(&input.with_container(container)));
                    }
                }
            }
        }
        ConflictCounts(counts)
    }
}

/// The index of a row of the table, and the container in which it counts.
type ConflictKey = (usize, PathScope);

/// The nonzero counts, sorted by key. Each container has its own, so that one cannot mask another.
pub struct ConflictCounts(Vec<(ConflictKey, usize)>);

impl ConflictCounts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The description of a conflict whose count has risen.
    pub fn find_additional_conflict(&self, ConflictCounts(previous): &ConflictCounts) -> Option<&'static str> {
        let ((row_index, _), _) = self.0.iter().find(|(key, count)| {
            let index = previous.binary_search_by_key(key, |(key, _)| *key).ok();
            index.and_then(|index| previous.get(index)).is_none_or(|(_, previous_count)| count > previous_count)
        })?;
        CONSTRAINTS.get(*row_index).map(|(description, _)| *description)
    }
}
