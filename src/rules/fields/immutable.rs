//! The `immutable` operator.

use std::collections::BTreeMap;

use super::evaluator::EntryEvaluator;
use super::roots::Root;
use crate::json::{Json, PathNode, PathSegment};
use crate::kubernetes::PathScope;
use crate::kubernetes::views::{ContainerView, Pod};

impl EntryEvaluator<'_, '_> {
    /// Whether an update sets, changes or removes the field at `node`. A new container has no stored fields.
    pub fn is_changed(&mut self, node: &PathNode, root: Root) -> bool {
        let mut stored = self.input.get_untyped_old_object();
        if !stored.is_set() {
            return false;
        }
        let old_container_index = match root.container {
            Some(container) => self.find_old_container_index(container),
            None => Some(0),
        };
        let Some(old_container_index) = old_container_index else { return false };
        for segment in node.list_segments() {
            stored = match (segment, stored) {
                // The path of an `immutable` check has no index except that of the container.
                (PathSegment::Index(_), Json::Array(_)) => stored.get_child(&PathSegment::Index(old_container_index)),
                (PathSegment::Key(key), Json::Object(_) | Json::Null) => stored.get(&key),
                _ => return true,
            };
        }
        !stored.is_equal(node.value) && !stored.to_deep_parsed().is_equal(&node.value.to_deep_parsed())
    }

    /// The index of the stored container that has the same name, in the same list.
    fn find_old_container_index(&mut self, container: &ContainerView) -> Option<usize> {
        fn build_entry(container: &ContainerView) -> Option<(String, usize)> {
            let PathScope::Container(list, index) = container.part.scope else { return None };
            Some(([list.get_key(), "/", container.part.name].concat(), index))
        }
        let input = self.input;
        let indexes = self.old_container_indexes.get_or_insert_with(|| {
            let (mut indexes, old_pod) =
                (BTreeMap::new(), Pod::from_object(input.kind, input.get_untyped_old_object()));
            indexes.extend(old_pod.iter().flat_map(|pod| &pod.containers).filter_map(build_entry));
            indexes
        });
        indexes.get(&build_entry(container)?.0).copied()
    }
}
