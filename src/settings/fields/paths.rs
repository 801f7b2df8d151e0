//! The paths that a `fields` entry reads, resolved against its `each` and `forEach`.

use super::{Each, FieldRule};
use crate::json::{PathPattern, PatternSegment};
use crate::kubernetes::Kind;
use crate::settings::Settings;

/// The fields that one `fields` entry reads or writes.
#[derive(Debug)]
pub struct FieldRulePaths<'s> {
    pub name: &'s str,
    /// `Pod` for an `each` entry. `"*"` adds no kind.
    pub kinds: Vec<Kind<'static>>,
    /// The distinct paths from the root of the object. A container is an item of `spec.containers`.
    pub paths: Vec<Vec<PatternSegment>>,
}

impl Settings {
    pub fn list_field_rule_paths(&self) -> Vec<FieldRulePaths<'_>> {
        self.fields.0.iter().flat_map(|rules| &rules.0).map(FieldRule::list_absolute_paths).collect()
    }
}

/// A path from the object or the pod, or from the container.
pub(super) struct ResolvedPath<'e> {
    pub starts_at_container: bool,
    parts: [&'e [PatternSegment]; 2],
}

impl<'e> ResolvedPath<'e> {
    pub fn iter_segments(&self) -> impl DoubleEndedIterator<Item = &'e PatternSegment> + use<'e> {
        self.parts.into_iter().flatten()
    }

    fn get_segment(&self, index: usize) -> Option<&'e PatternSegment> {
        let [prefix, rest] = self.parts;
        prefix.get(index).or_else(|| rest.get(index - prefix.len()))
    }

    /// Whether the path can reach the top-level member `key` of the object or the pod.
    pub fn starts_with_key(&self, key: &str) -> bool {
        !self.starts_at_container && self.get_segment(0).is_some_and(|first| first.matches_key(key))
    }

    /// Whether the path can reach one of `keys` in `metadata`.
    pub fn selects_metadata(&self, keys: &[&str]) -> bool {
        self.starts_with_key("metadata")
            && self.get_segment(1).is_none_or(|second| keys.iter().any(|key| second.matches_key(key)))
    }

    /// Whether the path can end at the field `keys` of the object or the pod, or at one of its parents.
    pub fn contains_field(&self, keys: &[&str]) -> bool {
        let mut keys = keys.iter();
        !self.starts_at_container
            && self.iter_segments().all(|segment| keys.next().is_some_and(|key| segment.matches_key(key)))
    }

    /// The keys joined by dots, without `[*]` and selectors. A container is `spec.containers`.
    pub fn format_keys(&self) -> String {
        let keys = self.iter_segments().filter_map(|segment| match segment {
            PatternSegment::Key(key) | PatternSegment::KeyTemplate(key) => Some(&**key),
            PatternSegment::Wildcard | PatternSegment::Selector(_) => None,
        });
        self.starts_at_container.then_some("spec.containers").into_iter().chain(keys).collect::<Vec<_>>().join(".")
    }
}

impl FieldRule {
    /// `path` is `None` for the `forEach` item.
    pub(super) fn resolve_path<'e>(&'e self, path: Option<&'e PathPattern>) -> ResolvedPath<'e> {
        let prefix = self.for_each.as_ref().filter(|_| !path.is_some_and(|path| path.is_absolute));
        let is_absolute = prefix.or(path).is_some_and(|first| first.is_absolute);
        ResolvedPath {
            starts_at_container: self.each == Some(Each::Container) && !is_absolute,
            parts: [prefix, path].map(|part| part.map_or(&[][..], |part| &part.segments)),
        }
    }

    /// Calls `visit` with the path of each condition, check and operand. `None` is the `forEach` item.
    pub fn visit_paths<'e>(&'e self, visit: &mut dyn FnMut(Option<&'e PathPattern>)) {
        for checks in [&self.when, &self.unless, std::slice::from_ref(&self.check)] {
            checks.iter().for_each(|check| check.visit_paths(&mut |path, _| visit(path)));
        }
    }

    /// Whether `predicate` holds for the `forEach` item, or for the path of a condition, a check or an operand.
    fn reads_any_path(&self, predicate: &dyn Fn(&ResolvedPath) -> bool) -> bool {
        let mut is_read = self.for_each.is_some() && predicate(&self.resolve_path(None));
        self.visit_paths(&mut |path| is_read |= predicate(&self.resolve_path(path)));
        is_read
    }

    /// Whether a change of `spec.replicas` can change the result of the entry.
    pub fn reads_replicas(&self) -> bool {
        self.each.is_none() && self.reads_any_path(&|path| path.contains_field(&["spec", "replicas"]))
    }

    /// Whether a Scale has every field that the entry reads.
    pub fn reads_only_scale_fields(&self) -> bool {
        !self.reads_any_path(&|path| {
            !path.iter_segments().all(PatternSegment::is_key)
                || !matches!(&*path.format_keys(), "spec.replicas" | "metadata.name" | "metadata.namespace")
        })
    }

    fn list_absolute_paths(&self) -> FieldRulePaths<'_> {
        let container_path = ["spec", "containers"].map(|key| PatternSegment::Key(key.to_owned()));
        let mut paths = Vec::new();
        let mut add_path = |path| {
            let resolved = self.resolve_path(path);
            let prefix =
                container_path.iter().chain([&PatternSegment::Wildcard]).filter(|_| resolved.starts_at_container);
            let segments: Vec<_> = prefix.chain(resolved.iter_segments()).cloned().collect();
            if !paths.contains(&segments) {
                paths.push(segments);
            }
        };
        if self.for_each.is_some() {
            add_path(None);
        }
        self.visit_paths(&mut add_path);
        let kinds = self.kinds.iter().filter_map(|pattern| pattern.0.clone());
        FieldRulePaths {
            name: &self.name,
            kinds: kinds.chain(self.each.map(|_| Kind::new("", "Pod"))).collect(),
            paths,
        }
    }
}
