//! The operators on one value: `oneOf`, `noneOf`, `matches`, `notMatches`, `min` and `max`.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::evaluator::Evaluator;
use super::fingerprint::compute_digest;
use super::roots::Root;
use crate::json::{Json, PathPattern};
use crate::kubernetes::Quantity;
use crate::model::Excess;
use crate::settings::fields::{Bound, Check, RegexPattern, ValueSet};
use crate::text::{join_with_limit, truncate_with_ellipsis};

const MAX_OPERAND_BYTES: usize = 120;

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
    Pattern {
        pattern: &'c RegexPattern,
        must_match: bool,
    },
    /// `validate_settings` rejects it, so the host has not called that.
    InvalidPattern,
    Bound {
        bound: &'c Bound,
        is_upper_bound: bool,
        excess: Option<Excess>,
    },
}

impl Evaluator<'_, '_> {
    pub fn resolve_operands(&mut self, check: &Check, root: Root) -> Operands {
        let mut operands = Operands::default();
        for (operand, (key, path)) in operands.iter_mut().zip(&check.list_operand_paths()) {
            if let Some(path) = path {
                *operand = Some(self.resolve_operand(path, matches!(*key, "min" | "max"), root));
            }
        }
        operands
    }

    #[inline(never)]
    fn resolve_operand(&mut self, path: &PathPattern, is_bound: bool, root: Root) -> Operand {
        if let Some(operand) = self.operands.get(path) {
            return operand;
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
            operand.fingerprint =
                compute_digest(operand.values.iter().map(String::as_str).flat_map(|text| [text, ","]).collect());
        }
        let operand = Rc::new(operand);
        if path.is_root_independent() {
            self.operands.insert(path, Rc::clone(&operand));
        }
        operand
    }
}

pub fn find_failure<'c>(check: &'c Check, operands: &Operands, text: &str) -> Option<Failure<'c>> {
    let [one_of, none_of, min, max] = operands;
    let is_member = |set: &ValueSet, operand: &Option<Operand>| {
        set.match_globs(text).unwrap_or_else(|| operand.as_ref().is_some_and(|operand| operand.values.contains(text)))
    };
    let check_pattern = |pattern: &'c Option<Box<RegexPattern>>, must_match| {
        let pattern = pattern.as_deref()?;
        match pattern.match_text(text) {
            Some(is_match) => (is_match != must_match).then_some(Failure::Pattern { pattern, must_match }),
            None => Some(Failure::InvalidPattern),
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
    /// Quotes only the settings, because the value of an operand can be Secret data.
    pub fn format_remediation(&self) -> Cow<'static, str> {
        Cow::Owned(match self {
            Failure::OneOf(ValueSet::Globs(globs)) => {
                format!("use one of {}", join_with_limit(globs.iter().map(|glob| &glob.0), ", ", MAX_OPERAND_BYTES))
            }
            Failure::OneOf(ValueSet::Path { path }) => format!("use a value of {path}"),
            Failure::NoneOf(ValueSet::Globs(_)) => return "this value is not permitted".into(),
            Failure::NoneOf(ValueSet::Path { path }) => format!("do not use a value of {path}"),
            Failure::InvalidPattern => return "correct the regular expression in the settings".into(),
            Failure::Pattern { pattern, must_match } => {
                let source = truncate_with_ellipsis(pattern.source.clone(), MAX_OPERAND_BYTES);
                format!("use a value that {} {source}", if *must_match { "matches" } else { "does not match" })
            }
            Failure::Bound { bound: Bound { text, path, .. }, is_upper_bound, excess } => {
                let subject = if excess.is_some() { "" } else { "a number or a quantity of " };
                let relation = if *is_upper_bound { "at most" } else { "at least" };
                match path {
                    None => format!("use {subject}{relation} {text}"),
                    Some(path) if text == "1" => format!("use {subject}{relation} the value of {path}"),
                    Some(path) => format!("use {subject}{relation} {text} times the value of {path}"),
                }
            }
        })
    }

    pub fn get_excess(&self) -> Option<Excess> {
        if let Failure::Bound { excess, .. } = self { *excess } else { None }
    }

    /// Identifies the `{path}` operand of the failed operator.
    pub fn get_fingerprint<'o>(&self, [one_of, _, min, max]: &'o Operands) -> &'o str {
        let operand = match self {
            Failure::OneOf(_) => one_of,
            Failure::Bound { is_upper_bound, .. } => {
                if *is_upper_bound {
                    max
                } else {
                    min
                }
            }
            Failure::NoneOf(_) | Failure::Pattern { .. } | Failure::InvalidPattern => &None,
        };
        operand.as_ref().map_or("", |operand| &operand.fingerprint)
    }
}
