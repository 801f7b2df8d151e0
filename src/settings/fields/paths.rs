//! The paths that a `fields` entry reads, resolved against its `each` and `forEach`.

use super::{Check, Each, FieldRule};
use crate::json::{PathPattern, PatternSegment};
use crate::kubernetes::Kind;
use crate::settings::{Section, Settings};

/// The paths that one `fields` entry has in the settings.
#[derive(Debug)]
pub struct FieldRulePaths<'s> {
    pub name: &'s str,
    /// The path of the entry in the settings.
    pub location: String,
    /// `Pod` for an `each` entry. `"*"` adds no kind.
    pub kinds: Vec<Kind<'static>>,
    pub is_for_every_kind: bool,
    pub paths: Vec<EntryPath<'s>>,
}

#[derive(Debug)]
pub struct EntryPath<'s> {
    /// Relative to the entry.
    pub location: String,
    /// Where `pattern` starts, from the root of the object. A container is an item of `spec.containers`.
    pub base: Vec<PatternSegment>,
    pub pattern: &'s PathPattern,
    /// Whether `base` is a container of any type.
    pub starts_at_container: bool,
}

impl EntryPath<'_> {
    /// The segments from the root of the object.
    pub fn iter(&self) -> impl Iterator<Item = &PatternSegment> {
        self.base.iter().chain(&self.pattern.segments)
    }
}

impl Settings {
    /// Includes the entries of profiles.
    pub fn list_field_rule_paths(&self) -> Vec<FieldRulePaths<'_>> {
        let mut entries = Vec::new();
        for Section { prefix, fields, .. } in self.iter_sections() {
            entries.extend(fields.iter().enumerate().map(|(index, entry)| FieldRulePaths {
                name: &entry.name,
                location: format!("{prefix}fields[{index}]"),
                kinds: entry.iter_named_kinds().collect(),
                is_for_every_kind: entry.kinds.iter().any(|pattern| pattern.0.is_none()),
                paths: entry.list_paths(),
            }));
        }
        entries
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
        self.reads_field(&["spec", "replicas"])
    }

    /// Whether a Scale has every field that the entry reads.
    pub fn reads_only_scale_fields(&self) -> bool {
        !self.reads_any_path(&|path| {
            !path.iter_segments().all(PatternSegment::is_key)
                || !matches!(&*path.format_keys(), "spec.replicas" | "metadata.name" | "metadata.namespace")
        })
    }

    /// Whether an entry with `kinds` reads the field `keys`, or one of its parents.
    pub fn reads_field(&self, keys: &[&str]) -> bool {
        self.each.is_none() && self.reads_any_path(&|path| path.contains_field(keys))
    }

    pub fn sets_label(&self) -> bool {
        self.set.is_some() && self.resolve_path(self.check.path.as_ref()).selects_metadata(&["labels"])
    }

    pub fn iter_named_kinds(&self) -> impl Iterator<Item = Kind<'static>> {
        let kinds = self.kinds.iter().filter_map(|pattern| pattern.0.clone());
        kinds.chain(self.each.map(|_| Kind::new("", "Pod")))
    }

    /// Every check, nested ones included, with the prefix of its keys in the entry, such as `when[0].`.
    pub(super) fn list_checks(&self) -> Vec<(String, &Check)> {
        let mut checks = [list_items("when", &self.when), list_items("unless", &self.unless)].concat();
        checks.extend(list_nested_checks("", &self.check));
        checks
    }

    fn list_paths(&self) -> Vec<EntryPath<'_>> {
        let mut paths = Vec::from_iter(self.for_each.iter().map(|path| self.locate_path("forEach".into(), None, path)));
        let parent = self.for_each.as_ref();
        for (prefix, check) in self.list_checks() {
            paths.extend(check.path.iter().map(|path| self.locate_path(format!("{prefix}path"), parent, path)));
            for (key, path) in check.list_operand_paths() {
                paths.extend(path.map(|path| self.locate_path(format!("{prefix}{key}.path"), parent, path)));
            }
        }
        paths
    }

    fn locate_path<'e>(&self, location: String, parent: Option<&PathPattern>, path: &'e PathPattern) -> EntryPath<'e> {
        use PatternSegment::{Key, Wildcard};
        let parent = parent.filter(|_| !path.is_absolute);
        let is_in_container = self.resolve_path(Some(path)).starts_at_container;
        let mut base =
            if is_in_container { vec![Key("spec".into()), Key("containers".into()), Wildcard] } else { vec![] };
        base.extend(parent.into_iter().flat_map(|parent| parent.segments.clone()));
        EntryPath { location, base, pattern: path, starts_at_container: is_in_container && parent.is_none() }
    }
}

fn list_items<'c>(location: &str, checks: &'c [Check]) -> Vec<(String, &'c Check)> {
    checks.iter().zip(0..).flat_map(|(check, i)| list_nested_checks(&format!("{location}[{i}]."), check)).collect()
}

fn list_nested_checks<'c>(prefix: &str, check: &'c Check) -> Vec<(String, &'c Check)> {
    let mut checks = vec![(prefix.to_owned(), check)];
    checks.extend(check.keys.as_deref().map(|keys| (format!("{prefix}keys."), keys)));
    checks.extend(list_items(&format!("{prefix}anyOf"), &check.any_of));
    checks.extend(list_items(&format!("{prefix}allOf"), &check.all_of));
    checks
}
