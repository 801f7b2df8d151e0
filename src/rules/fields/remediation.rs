//! Generates remedies for a reader who cannot see the settings. They quote no field, which can hold Secret data.

use super::operands::Failure;
use crate::settings::fields::{Bound, Check, MatchError, RegexPattern, ValueGlob, ValueSet};
use crate::text::join_setting_values;

pub struct RemediationWriter {
    /// The values are the keys of a map.
    pub is_key_list: bool,
    pub earlier_violation_count: usize,
}

impl RemediationWriter {
    /// For a field that `required` finds unset. It states the other operators too, to save a second denial.
    pub fn format_required(&self, check: &Check) -> String {
        let phrases = [
            check.one_of.as_ref().map(|set| self.describe_one_of(set)),
            check.matches.as_deref().map(|pattern| self.describe_pattern(pattern, true)),
            check.min.as_deref().map(|bound| describe_bound(bound, false)),
            check.max.as_deref().map(|bound| describe_bound(bound, true)),
        ];
        match phrases.into_iter().flatten().collect::<Vec<_>>().join(" and ") {
            _ if self.is_key_list => "add a key".to_owned(),
            phrase if phrase.is_empty() => "set it".to_owned(),
            phrase => format!("set it to {phrase}"),
        }
    }

    pub fn format_failure(&self, failure: &Failure) -> String {
        let phrase = match failure {
            Failure::Error(MatchError::InvalidPattern) => {
                return "correct the regular expression in the settings".to_owned();
            }
            Failure::Error(MatchError::OverBudget) => {
                return "shorten it; the values of this object exceed the limit for regular expressions".to_owned();
            }
            Failure::NoneOf(_) | Failure::Pattern { must_match: false, .. } if self.is_key_list => {
                return "remove this key".to_owned();
            }
            Failure::NoneOf(set) if set.match_globs("") == Some(true) && set.match_globs("\0") == Some(true) => {
                return "remove it".to_owned();
            }
            Failure::OneOf(set) => self.describe_one_of(set),
            Failure::NoneOf(ValueSet::Path { path }) => format!("a value that is not in {path}"),
            Failure::NoneOf(ValueSet::Globs(globs)) if has_wildcard(globs) => {
                format!("a value that does not match {}", self.join_globs(globs))
            }
            Failure::NoneOf(ValueSet::Globs(globs)) => format!("a value other than {}", self.join_globs(globs)),
            Failure::Pattern { pattern, must_match } => self.describe_pattern(pattern, *must_match),
            Failure::Bound { bound, is_upper_bound, excess: Some(_) } => describe_bound(bound, *is_upper_bound),
            Failure::Bound { bound, is_upper_bound, excess: None } => {
                format!("a number or a quantity of {}", describe_bound(bound, *is_upper_bound))
            }
        };
        let is_single_value =
            matches!(failure, Failure::OneOf(ValueSet::Globs(globs)) if globs.len() == 1 && !has_wildcard(globs));
        match (self.is_key_list, is_single_value) {
            (true, _) => format!("remove this key, or use {phrase}"),
            (false, true) => format!("set it to {phrase}"),
            (false, false) => format!("use {phrase}"),
        }
    }

    fn describe_one_of(&self, set: &ValueSet) -> String {
        match set {
            ValueSet::Path { path } => format!("a value of {path}"),
            ValueSet::Globs(globs) if has_wildcard(globs) => format!("a value that matches {}", self.join_globs(globs)),
            ValueSet::Globs(globs) if globs.len() == 1 => self.join_globs(globs),
            ValueSet::Globs(globs) => format!("one of {}", self.join_globs(globs)),
        }
    }

    fn describe_pattern(&self, pattern: &RegexPattern, must_match: bool) -> String {
        let source = join_setting_values(std::iter::once(&pattern.source), self.earlier_violation_count);
        format!(
            "a value that {} the regular expression {source}",
            if must_match { "matches" } else { "does not match" }
        )
    }

    fn join_globs(&self, globs: &[ValueGlob]) -> String {
        let texts = globs.iter().map(|glob| if glob.0.0.is_empty() { "\"\"" } else { &glob.0.0 });
        join_setting_values(texts, self.earlier_violation_count)
    }
}

fn has_wildcard(globs: &[ValueGlob]) -> bool {
    globs.iter().any(|glob| glob.0.has_wildcard())
}

fn describe_bound(Bound { text, path, .. }: &Bound, is_upper_bound: bool) -> String {
    let relation = if is_upper_bound { "at most" } else { "at least" };
    match path {
        None => format!("{relation} {text}"),
        Some(path) if text == "1" => format!("{relation} the value of {path}"),
        Some(path) => format!("{relation} {text} times the value of {path}"),
    }
}
