//! Decides whether a changed violation is no worse than a stored one.
//!
//! A list item without a name, such as the rule of a Role, is its content. It keeps a violation only if the edit
//! fixes other violations or shortens a list. An empty list usually matches everything, so it is not shorter.

use std::collections::{BTreeMap, BTreeSet};

use crate::json::{Json, PathSegment};
use crate::kubernetes::list_item::find_item_name;
use crate::model::Violation;
use crate::rules::ValidatedObject;
use crate::text::matches_glob;

/// Removing an item of these lists matches more.
const NEGATED_LISTS: [&str; 3] = ["except", "matchExpressions", "matchFields"];
/// Any item can correspond to any other, so the comparisons are limited. Past the limit, a violation is new.
const BASE_STEP_COUNT: usize = 200_000;
const STEPS_PER_VIOLATION: usize = 16;
const MAX_DEPTH: usize = 64;

type Path = Vec<PathSegment<'static>>;

/// One version of the object.
struct Version<'v> {
    object: &'v Json<'v>,
    violations: &'v [Violation],
    /// Filled on first use.
    violations_by_path: BTreeMap<Path, Vec<&'v Violation>>,
    /// The value that is being compared.
    path: Path,
}

impl<'v> Version<'v> {
    fn index_violations(&mut self) {
        if self.violations_by_path.is_empty() {
            for violation in self.violations.iter().filter(|violation| !violation.is_unresolved) {
                self.violations_by_path
                    .entry(violation.path.iter_owned_segments().collect())
                    .or_default()
                    .push(violation);
            }
        }
    }

    fn get_violations(&self) -> &[&'v Violation] {
        self.violations_by_path.get(&self.path).map_or(&[], Vec::as_slice)
    }

    fn has_violation_at_or_below(&self) -> bool {
        self.violations_by_path.range(self.path.clone()..).next().is_some_and(|(path, _)| path.starts_with(&self.path))
    }
}

pub struct NarrowingComparison<'v> {
    current: Version<'v>,
    stored: Version<'v>,
    /// By the paths of a current and a stored item, which can contain many violations.
    item_results: BTreeMap<(Path, Path), bool>,
    remaining_steps: usize,
}

impl<'v> NarrowingComparison<'v> {
    pub fn new(current: &'v ValidatedObject, stored: &'v ValidatedObject) -> Self {
        let build_version =
            |object, violations| Version { object, violations, violations_by_path: BTreeMap::new(), path: Vec::new() };
        NarrowingComparison {
            current: build_version(&*current.object, &current.violations),
            stored: build_version(&*stored.object, &stored.violations),
            item_results: BTreeMap::new(),
            remaining_steps: BASE_STEP_COUNT + STEPS_PER_VIOLATION * current.violations.len(),
        }
    }

    /// The position in `stored_indexes` of the first violation that `violation` does not exceed. Their paths must
    /// differ only in unnamed items.
    pub fn find_wider_violation(
        &mut self,
        violation: &Violation,
        stored_indexes: impl Iterator<Item = usize>,
    ) -> Option<usize> {
        let stored_violations = self.stored.violations;
        for (position, stored) in stored_indexes.filter_map(|index| stored_violations.get(index)).enumerate() {
            if !self.spend_steps(1) {
                return None;
            }
            if (violation.get_excess().is_none() || is_reduced_excess(violation, stored))
                && self.are_items_narrowed(violation, stored)
            {
                return Some(position);
            }
        }
        None
    }

    fn spend_steps(&mut self, count: usize) -> bool {
        self.remaining_steps = self.remaining_steps.saturating_sub(count);
        self.remaining_steps > 0
    }

    /// Compares each unnamed item on the path of `violation` with that on the path of `stored_violation`.
    fn are_items_narrowed(&mut self, violation: &Violation, stored_violation: &Violation) -> bool {
        let (mut value, mut stored) = (self.current.object, self.stored.object);
        (self.current.path, self.stored.path) = (Vec::new(), Vec::new());
        violation.path.iter_owned_segments().zip(stored_violation.path.iter_owned_segments()).all(
            |(segment, stored_segment)| {
                (value, stored) = (value.get_child(&segment), stored.get_child(&stored_segment));
                let is_unnamed =
                    matches!(segment, PathSegment::Index(_)) && find_item_name(self.get_last_key(), value).is_none();
                self.current.path.push(segment);
                self.stored.path.push(stored_segment);
                if !is_unnamed {
                    return true;
                }
                let paths = (self.current.path.clone(), self.stored.path.clone());
                self.item_results.get(&paths).copied().unwrap_or_else(|| {
                    self.current.index_violations();
                    self.stored.index_violations();
                    let is_narrowed = self.is_narrowed(value, stored);
                    self.item_results.insert(paths, is_narrowed);
                    is_narrowed
                })
            },
        )
    }

    fn get_last_key(&self) -> &str {
        if let Some(PathSegment::Key(key)) = self.current.path.last() { key } else { "" }
    }

    fn is_narrowed(&mut self, value: &Json, stored: &Json) -> bool {
        if self.current.path.len() > MAX_DEPTH || !self.spend_steps(1 + value.as_raw().map_or(0, str::len) / 64) {
            return false;
        }
        if value.is_equal(stored) || self.is_fixed_or_reduced() {
            return true;
        }
        match (&*value.to_shallow_parsed(), &*stored.to_shallow_parsed()) {
            (value @ (Json::Object(_) | Json::Null), stored @ (Json::Object(_) | Json::Null)) => {
                // An empty selector differs from an absent one, so only a fix may add or remove an object.
                let is_comparable = value.is_set() == stored.is_set() || self.stored.has_violation_at_or_below();
                let removed = stored.as_object().iter().filter(|(key, _)| !value.get(key).is_set());
                is_comparable
                    && value.as_object().iter().chain(removed).all(|(key, _)| {
                        let segment = PathSegment::from(&**key).into_owned();
                        self.is_child_narrowed([segment.clone(), segment], value, stored)
                    })
            }
            (value @ Json::Array(items), stored @ Json::Array(_)) => {
                !items.is_empty()
                    && !NEGATED_LISTS.contains(&self.get_last_key())
                    && self.is_list_narrowed(value, stored)
            }
            _ => false,
        }
    }

    fn is_child_narrowed(
        &mut self,
        [segment, stored_segment]: [PathSegment<'static>; 2],
        parent: &Json,
        stored_parent: &Json,
    ) -> bool {
        let (value, stored) = (parent.get_child(&segment), stored_parent.get_child(&stored_segment));
        self.current.path.push(segment);
        self.stored.path.push(stored_segment);
        let is_narrowed = self.is_narrowed(value, stored);
        self.current.path.pop();
        self.stored.path.pop();
        is_narrowed
    }

    /// Whether the stored value is a violation, and the current one is none or is nearer to its bound.
    fn is_fixed_or_reduced(&self) -> bool {
        let (violations, stored_violations) = (self.current.get_violations(), self.stored.get_violations());
        let is_reduced =
            |violation: &&Violation| stored_violations.iter().any(|stored| is_reduced_excess(violation, stored));
        !stored_violations.is_empty()
            && (!self.current.has_violation_at_or_below()
                || (!violations.is_empty() && violations.iter().all(is_reduced)))
    }

    /// Each added item must replace a removed one. A removed wildcard can be replaced by every value that it matched.
    fn is_list_narrowed(&mut self, list: &Json, stored_list: &Json) -> bool {
        if !self.spend_steps(list.as_array().len() + stored_list.as_array().len()) {
            return false;
        }
        let mut removed_indexes = list_distinct_indexes(stored_list, list);
        list_distinct_indexes(list, stored_list).into_iter().all(|index| {
            let mut candidates = removed_indexes.iter().copied().enumerate();
            let Some((position, stored_index)) = candidates.find(|(_, stored_index)| {
                self.is_child_narrowed([index, *stored_index].map(PathSegment::Index), list, stored_list)
            }) else {
                return false;
            };
            let [item, replaced] =
                [list.get_child(&PathSegment::Index(index)), stored_list.get_child(&PathSegment::Index(stored_index))];
            if !matches_glob(&replaced.to_plain_string(), &item.to_plain_string()) {
                removed_indexes.remove(position);
            }
            true
        })
    }
}

fn is_reduced_excess(violation: &Violation, stored: &Violation) -> bool {
    let excesses = violation.get_excess().zip(stored.get_excess());
    violation.control_id == stored.control_id && excesses.is_some_and(|(excess, stored)| excess.is_within(&stored))
}

/// The indexes of the items of `list` that `other_list` lacks.
fn list_distinct_indexes(list: &Json, other_list: &Json) -> Vec<usize> {
    let format_item = |item: &Json| item.to_deep_parsed().to_json_string();
    let mut other_items = BTreeSet::new();
    other_items.extend(other_list.as_array().iter().map(format_item));
    let items = list.as_array().iter().enumerate();
    items.filter(|(_, item)| !other_items.contains(&format_item(item))).map(|(index, _)| index).collect()
}
