//! The operators on one value: `oneOf`, `noneOf`, `matches`, `notMatches`, `min` and `max`.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::evaluator::EntryEvaluator;

use super::roots::Root;
use crate::json::{Json, PathPattern};
use crate::kubernetes::Quantity;
use crate::model::Excess;
use crate::settings::fields::{Bound, Check, MatchBudget, MatchError, RegexPattern, ValueSet};
use crate::text::compute_digest;

/// What a `{path}` operand reaches.
#[derive(Default)]
pub struct OperandValues {
    values: BTreeSet<String>,
    /// The least and the greatest value. `None` if one is not a quantity.
    range: Option<(Quantity, Quantity)>,
    /// Empty for a list, so that adding an item for one value does not make the violations of the others new.
    fingerprint: String,
}

pub type Operand = Rc<OperandValues>;
/// In the order of `Check::list_operand_paths`.
pub type Operands = [Option<Operand>; 4];

/// The first operator that a value does not satisfy.
pub enum Failure<'c> {
    OneOf(&'c ValueSet),
    NoneOf(&'c ValueSet),
    Pattern { pattern: &'c RegexPattern, must_match: bool },
    Error(MatchError),
    Bound { bound: &'c Bound, is_upper_bound: bool, excess: Option<Excess> },
}

impl EntryEvaluator<'_, '_> {
    pub fn resolve_operands(&mut self, check: &Check, root: Root) -> Operands {
        let mut operands = Operands::default();
        for (position, (operand, (key, path))) in operands.iter_mut().zip(&check.list_operand_paths()).enumerate() {
            if let Some(path) = path {
                *operand =
                    Some(self.resolve_operand((check.index, position), path, matches!(*key, "min" | "max"), root));
            }
        }
        operands
    }

    fn resolve_operand(
        &mut self,
        cache_key: (usize, usize),
        path: &PathPattern,
        is_bound: bool,
        root: Root,
    ) -> Operand {
        if let Some(operand) = self.operands.get(&cache_key) {
            return Rc::clone(operand);
        }
        let (mut operand, mut is_list) = (OperandValues::default(), !path.is_single_field());
        root.visit_matches(self.input, Some(path), &mut |node, path_match| {
            if self.accept_match(Some(path), node, path_match) {
                let values = match node.value {
                    Json::Array(items) if !is_bound => items,
                    value => std::slice::from_ref(value),
                };
                is_list |= matches!(node.value, Json::Array(_));
                operand.values.extend(values.iter().filter_map(Json::to_reported_value));
            }
        });
        if is_bound {
            let mut amounts = operand.values.iter().map(|text| Quantity::parse(text));
            let first = amounts.next().flatten();
            operand.range = first.and_then(|first| {
                amounts.try_fold((first, first), |(least, greatest), amount| {
                    Some((least.min(amount?), greatest.max(amount?)))
                })
            });
        }
        if is_bound || !is_list {
            operand.fingerprint = compute_digest(
                &operand.values.iter().map(String::as_str).flat_map(|text| [text, ","]).collect::<String>(),
            );
        }
        let operand = Rc::new(operand);
        if path.is_root_independent() {
            self.operands.insert(cache_key, Rc::clone(&operand));
        }
        operand
    }
}

pub fn find_failure<'c>(
    check: &'c Check,
    operands: &Operands,
    text: &str,
    budget: &MatchBudget,
) -> Option<Failure<'c>> {
    let [one_of, none_of, min, max] = operands;
    let is_member = |set: &ValueSet, operand: &Option<Operand>| {
        set.match_globs(text).unwrap_or_else(|| operand.as_ref().is_some_and(|operand| operand.values.contains(text)))
    };
    let check_pattern = |pattern: &'c Option<Box<RegexPattern>>, must_match| {
        let pattern = pattern.as_deref()?;
        match pattern.match_text(text, budget) {
            Ok(is_match) => (is_match != must_match).then_some(Failure::Pattern { pattern, must_match }),
            Err(error) => Some(Failure::Error(error)),
        }
    };
    (check.one_of.as_ref().filter(|set| !is_member(set, one_of)).map(Failure::OneOf))
        .or_else(|| check.none_of.as_ref().filter(|set| is_member(set, none_of)).map(Failure::NoneOf))
        .or_else(|| check_pattern(&check.matches, true))
        .or_else(|| check_pattern(&check.not_matches, false))
        .or_else(|| check_bound(check.min.as_deref()?, min.as_deref(), false, text))
        .or_else(|| check_bound(check.max.as_deref()?, max.as_deref(), true, text))
}

fn check_bound<'c>(
    bound: &'c Bound,
    operand: Option<&OperandValues>,
    is_upper_bound: bool,
    text: &str,
) -> Option<Failure<'c>> {
    let limit = match operand {
        None => Some(bound.amount),
        Some(operand) if operand.values.is_empty() => return None,
        Some(operand) => {
            let strictest = operand.range.map(|(least, greatest)| if is_upper_bound { least } else { greatest });
            strictest.and_then(|amount| amount.checked_mul(bound.amount))
        }
    };
    let excess = Quantity::parse(text).zip(limit).map(|(value, bound)| Excess { value, bound, is_upper_bound });
    let holds =
        excess.is_some_and(|Excess { value, bound, .. }| if is_upper_bound { value <= bound } else { value >= bound });
    (!holds).then_some(Failure::Bound { bound, is_upper_bound, excess })
}

impl Failure<'_> {
    pub fn get_excess(&self) -> Option<Excess> {
        if let Failure::Bound { excess, .. } = self { *excess } else { None }
    }

    /// Identifies the `{path}` operand of the failed operator. An excess has its bound instead.
    pub fn get_fingerprint<'o>(&self, [one_of, _, min, max]: &'o Operands) -> &'o str {
        let operand = match self {
            Failure::OneOf(_) => one_of,
            Failure::Bound { excess: None, is_upper_bound: true, .. } => max,
            Failure::Bound { excess: None, is_upper_bound: false, .. } => min,
            Failure::Bound { .. } | Failure::NoneOf(_) | Failure::Pattern { .. } | Failure::Error(_) => &None,
        };
        operand.as_ref().map_or("", |operand| &operand.fingerprint)
    }
}
