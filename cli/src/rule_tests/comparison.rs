//! Compares the result of a test case with its expectation.

use std::collections::BTreeSet;

use lifecycle_guard_preview::{ObjectResult, Outcome};
use serde::Serialize;
use similar::TextDiff;

use super::suite::{Expectation, ExpectedViolation, TestOutcome};

/// Returns the lines that explain each mismatch. There are none if the test passes.
pub fn list_mismatches(expectation: &Expectation, result: &ObjectResult) -> Vec<String> {
    let outcome = match result.outcome {
        Outcome::Denied => TestOutcome::Denied,
        Outcome::Skipped => TestOutcome::Skipped,
        _ if result.violations.iter().any(|violation| violation.is_denial()) => TestOutcome::Denied,
        _ if result.edits.is_empty() => TestOutcome::Accepted,
        _ => TestOutcome::Patched,
    };
    let mut lines = format_diff("outcome", &expectation.outcome, &outcome);
    let reported = result.violations.iter().filter(|violation| violation.get_outcome() <= Outcome::Warned);
    if let Some(expected) = &expectation.violations {
        let actual = reported
            .clone()
            .map(|violation| ExpectedViolation { rule: violation.rule.clone(), path: violation.path.clone() });
        lines.extend(format_diff("violations", &BTreeSet::from_iter(expected), &BTreeSet::from_iter(actual)));
    }
    if let (Some(patch), Some(details)) = (&expectation.patch, &result.details) {
        let actual = details.patched_object.as_ref().unwrap_or(&details.object);
        let mut expected = details.object.clone();
        let mismatch = match json_patch::patch(&mut expected, patch) {
            Ok(()) => format_diff("patched object", &expected, actual),
            Err(error) => vec![format!("the expected patch does not apply: {error}")],
        };
        if !mismatch.is_empty() {
            lines.extend(mismatch);
            lines.push(format!("actual patch: {}", json_patch::diff(&details.object, actual)));
        }
    }
    if !lines.is_empty() {
        lines.extend(result.skip_description.map(|description| format!("skipped: {description}")));
        lines.extend(reported.map(|violation| format!("{}: {violation}", violation.get_outcome().get_label())));
    }
    lines
}

fn format_diff(title: &str, expected: &impl Serialize, actual: &impl Serialize) -> Vec<String> {
    let [expected, actual] =
        [serde_saphyr::to_string(expected), serde_saphyr::to_string(actual)].map(Result::unwrap_or_default);
    if expected == actual {
        return Vec::new();
    }
    let diff = TextDiff::from_lines(&expected, &actual).unified_diff().missing_newline_hint(false).to_string();
    let changes = diff.lines().skip(1).map(|line| if line.starts_with("@@") { " ..." } else { line }.to_owned());
    [format!("{title} (- expected, + actual):")].into_iter().chain(changes).collect()
}
