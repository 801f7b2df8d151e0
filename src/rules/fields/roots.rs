//! The values that an entry runs on: the object, the pod or each container, and the items of `forEach`.

use super::evaluator::EntryEvaluator;
use crate::json::{Json, PathMatch, PathNode, PathPattern, PathSegment, PatternSegment};
use crate::kubernetes::views::{ContainerType, ContainerView, Parsed, Toleration};
use crate::kubernetes::{FieldPath, PathScope};
use crate::rules::RuleInput;
use crate::settings::fields::{Each, FieldRule};

/// Where the paths of one run of an entry start.
#[derive(Clone, Copy)]
pub struct Root<'r> {
    /// The start of a path with `$`: the object, the pod or the template.
    pub base: &'r PathNode<'r>,
    /// The start of any other path.
    pub node: &'r PathNode<'r>,
    pub container: Option<&'r ContainerView<'r>>,
}

impl Root<'_> {
    pub fn get_start(&self, path: Option<&PathPattern>) -> &PathNode<'_> {
        if path.is_some_and(|path| path.is_absolute) { self.base } else { self.node }
    }

    pub fn get_container_name(&self) -> Option<&str> {
        self.container.map(|container| container.part.name)
    }

    /// Calls `visit` with each match of `path`, or with the root itself if there is no path.
    pub fn visit_matches(
        &self,
        input: &RuleInput,
        path: Option<&PathPattern>,
        visit: &mut dyn FnMut(&PathNode, PathMatch),
    ) {
        let segments = path.map_or(&[][..], |path| &path.segments);
        self.get_start(path).visit_matches(segments, self.get_container_name(), &mut |node, path_match| {
            if !is_in_system_toleration(input, node) {
                visit(node, path_match);
            }
        });
    }

    /// The field that contains every match of `path`. `None` if one of its parents has another type.
    pub fn build_common_path(&self, input: &RuleInput, path: Option<&PathPattern>) -> Option<FieldPath> {
        let prefix = path.and_then(|path| path.segments.split(|segment| !segment.is_key()).next()).unwrap_or_default();
        let mut common_path = None;
        self.get_start(path).visit_matches(prefix, self.get_container_name(), &mut |node, path_match| {
            if let PathMatch::Value = path_match {
                common_path = Some(FieldPath::from_segments(input.kind, &node.list_segments()));
            }
        });
        common_path
    }

    /// Whether `path` starts in an unset field that the API server rejects on this type of container.
    pub fn is_forbidden_on_container(&self, entry: &FieldRule, path: Option<&PathPattern>) -> bool {
        let relative_path = path.filter(|path| !path.is_absolute && entry.for_each.is_none());
        let forbidden_keys = self.container.map(ContainerView::get_type).map(ContainerType::list_forbidden_fields);
        matches!((relative_path.and_then(|path| path.segments.first()), forbidden_keys),
            (Some(PatternSegment::Key(key)), Some(keys)) if keys.contains(&&**key) && self.node.value.get(key).is_empty())
    }
}

impl EntryEvaluator<'_, '_> {
    /// Calls `visit` with each root for which `when` and `unless` let the entry apply.
    pub fn visit_applicable_roots(&mut self, visit: &mut dyn FnMut(&mut Self, Root)) {
        let (entry, input) = (self.entry, self.input);
        let base_path = entry.each.and(input.kind.get_pod_template_path()).unwrap_or_default();
        visit_node_at_path(&PathNode::from_root(input.get_untyped_object()), base_path, &mut |base| {
            if entry.each != Some(Each::Container) {
                return self.visit_items(Root { base, node: base, container: None }, visit);
            }
            let spec = base.build_child("spec".into(), base.value.get("spec"));
            for container in input.get_pod().into_iter().flat_map(|pod| &pod.containers) {
                let PathScope::Container(list, index) = container.part.scope else { continue };
                if entry.container_types.is_empty() || entry.container_types.contains(&container.get_type()) {
                    let list = spec.build_child(list.get_key().into(), spec.value.get(list.get_key()));
                    let node =
                        list.build_child(PathSegment::Index(index), list.value.get_child(&PathSegment::Index(index)));
                    self.visit_items(Root { base, node: &node, container: Some(container) }, visit);
                }
            }
        });
    }

    fn visit_items(&mut self, root: Root, visit: &mut dyn FnMut(&mut Self, Root)) {
        let list_path = self.entry.for_each.as_ref();
        root.visit_matches(self.input, list_path, &mut |node, path_match| {
            let root = Root { node, ..root };
            if self.accept_match(list_path, node, path_match) && self.evaluate_conditions(root) {
                visit(self, root);
            }
        });
    }
}

fn visit_node_at_path(node: &PathNode, dotted_path: &str, visit: &mut dyn FnMut(&PathNode)) {
    if dotted_path.is_empty() {
        return visit(node);
    }
    let (key, rest) = dotted_path.split_once('.').unwrap_or((dotted_path, ""));
    visit_node_at_path(&node.build_child(key.into(), node.value.get(key)), rest, visit);
}

/// Whether `node` is in a toleration that the API server or `tolerationSeconds` wrote.
pub fn is_in_system_toleration(input: &RuleInput, node: &PathNode) -> bool {
    // Finds the first three nodes of the path.
    let (mut current, mut item, mut list) = (node, None, None);
    while let Some(parent) = current.parent.filter(|parent| parent.parent.is_some()) {
        (item, list, current) = (list, Some(current), parent);
    }
    item.zip(list).is_some_and(|(item, list): (&PathNode, &PathNode)| {
        list.segment.is_key("tolerations")
            && current.segment.is_key("spec")
            && matches!(item.segment, PathSegment::Index(_))
            && is_system_toleration(input, item.value)
    })
}

fn is_system_toleration(input: &RuleInput, item: &Json) -> bool {
    // The system's tolerations have four members. The bound keeps the copy cheap for every match inside the item.
    let is_candidate = input.kind.is_pod() && !matches!(item, Json::Object(members) if members.len() > 8);
    is_candidate
        && Parsed::<Toleration>::from_json(item.clone()).is_some_and(|toleration| {
            input.is_injected_toleration(toleration.get_view()) || input.is_configured_toleration(toleration.get_view())
        })
}
