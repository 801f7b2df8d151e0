//! Validates the `default`, `set` and `append` of a `fields` entry.

use super::paths::ResolvedPath;
use super::validation::{ValidationResult, reject_if};
use super::{Bound, FieldRule, MatchBudget, WriteOperator};
use crate::json::{Json, PatternSegment};
use crate::kubernetes::{Kind, Quantity, has_server_default, views};

const SELF_DENIAL_MESSAGE: &str = "is a value that this entry itself denies";

impl FieldRule {
    pub(super) fn validate_write(&self) -> ValidationResult {
        let mut writes = self.iter_writes();
        let Some((operator, text)) = writes.next() else { return Ok(()) };
        reject_if(writes.next().is_some(), "", "needs at most one of `default`, `set` and `append`")?;
        let (key, check, mut value) = (operator.get_key(), &self.check, Json::Raw(text));
        value.parse_top_level();
        let ends_in_key = check.path.as_ref().and_then(|path| path.segments.last()).is_some_and(PatternSegment::is_key);
        reject_if(!ends_in_key, key, "needs a path that ends in a key")?;
        reject_if(!value.is_set(), key, "must not be null")?;
        let is_item_list = matches!(&value, Json::Array(items) if !items.is_empty() && items.iter().all(Json::is_set));
        reject_if(operator == WriteOperator::Append && !is_item_list, key, "must be a list of at least one item")?;
        let is_denied = check.forbidden
            || (check.required && value.is_empty())
            || has_matching_item(&value, &|text| self.denies_literal(text));
        reject_if(is_denied, key, SELF_DENIAL_MESSAGE)?;

        let path = self.resolve_path(check.path.as_ref());
        let mut parents = path.iter_segments().rev().skip(1);
        let mut has_parent =
            |keys: &[&str]| matches!(parents.next(), Some(PatternSegment::Key(key)) if keys.contains(&&**key));
        let is_label = has_parent(&["labels", "annotations"]) && has_parent(&["metadata"]);
        reject_if(is_label && !matches!(value, Json::String(_)), key, "must be a string; put it in quotes")?;
        reject_if(!self.has_valid_type(&path, &value), key, "has the wrong type for this field")?;
        let (field, pod) = (path.format_keys(), Kind::new("", "Pod"));
        let pod_cause = match &*field {
            "spec.priorityClassName" | "spec.priority" | "spec.preemptionPolicy" => {
                "comes after the API server has set the priority; use a PriorityClass with globalDefault"
            }
            "spec.automountServiceAccountToken" => {
                "comes after the API server has mounted the token; use serviceAccountToken"
            }
            _ => "",
        };
        reject_if(!pod_cause.is_empty() && self.applies_to_kind(&pod), key, pod_cause)?;
        let mut kinds = self.kinds.iter().map(|pattern| pattern.0.as_ref()).chain(self.each.map(|_| Some(&pod)));
        reject_if(
            operator == WriteOperator::Default
                && kinds.all(|kind| kind.is_some_and(|kind| has_server_default(kind, &field))),
            key,
            "never writes, because the API server sets this field first; use `set`, with `when` to replace only the API server's value",
        )
    }

    pub(super) fn validate_written_patterns(&self) -> ValidationResult {
        let Some((operator, text)) = self.iter_writes().next() else { return Ok(()) };
        let budget = &MatchBudget::default();
        let is_denied = |text: &str| {
            self.check.matches.as_ref().is_some_and(|pattern| pattern.match_text(text, budget) == Ok(false))
                || self.check.not_matches.as_ref().is_some_and(|pattern| pattern.match_text(text, budget) == Ok(true))
        };
        let has_denied_item = has_matching_item(Json::Raw(text).parse_top_level(), &is_denied);
        reject_if(has_denied_item, operator.get_key(), SELF_DENIAL_MESSAGE)
    }

    /// Whether the globs or the literal bounds of the entry deny `text`.
    fn denies_literal(&self, text: &str) -> bool {
        let exceeds = |bound: &Option<Box<Bound>>, ordering| {
            let literal = bound.as_ref().filter(|bound| bound.path.is_none());
            literal.is_some_and(|bound| Quantity::parse(text).is_none_or(|value| value.cmp(&bound.amount) == ordering))
        };
        self.check.one_of.as_ref().is_some_and(|set| set.match_globs(text) == Some(false))
            || self.check.none_of.as_ref().is_some_and(|set| set.match_globs(text) == Some(true))
            || exceeds(&self.check.min, std::cmp::Ordering::Less)
            || exceeds(&self.check.max, std::cmp::Ordering::Greater)
    }

    /// Whether the views accept an object that contains only `value`, at `path`.
    fn has_valid_type(&self, path: &ResolvedPath, value: &Json) -> bool {
        let accepts = |schema| {
            let mut sample = path.iter_segments().rev().fold(value.clone(), |child, segment| match segment {
                PatternSegment::Key(key) | PatternSegment::KeyTemplate(key) => Json::from_members([(&**key, child)]),
                PatternSegment::Wildcard | PatternSegment::Selector(_) => Json::Array(vec![child]),
            });
            sample.parse_fields(schema).is_ok()
        };
        if path.starts_at_container {
            return accepts(views::CONTAINER_SCHEMA);
        }
        let pod = Kind::new("", "Pod");
        let kinds = self.kinds.iter().map(|pattern| pattern.0.as_ref().unwrap_or(&pod));
        kinds.chain(self.each.map(|_| &pod)).all(|kind| accepts(views::get_schema(kind)))
    }
}

/// A value that is not a list is its own only item.
fn has_matching_item(value: &Json, predicate: &dyn Fn(&str) -> bool) -> bool {
    let items = if let Json::Array(items) = value { items } else { std::slice::from_ref(value) };
    items.iter().any(|item| predicate(&item.to_plain_string()))
}
