//! `test`: runs a team's test cases for its own settings.

mod comparison;
mod suite;

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use lifecycle_guard_fake_cluster::FakeCluster;
use lifecycle_guard_preview::{
    Document, DocumentReader, Evaluator, FieldError, Inventory, LineLocator, Namespaces, Options, Policy,
    deserialize_value,
};
use serde::Serialize;

use crate::ExitStatus;
use crate::files::{InputError, format_file_name, list_files, read_text};
use crate::output::{self, ERROR_STYLE, Format, HEADING_STYLE, PLAIN_STYLE, SUCCESS_STYLE, TextWriter};
use suite::Suite;

/// Run test cases for your own settings
///
/// Each file is a suite: `settings`, and `tests` that give an object with the expected outcome, violations and patch.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  lifecycle-guard test library/

Exit code: 0 every test passes, 1 a test fails, 2 a suite is invalid.")]
pub struct Args {
    /// Suite files, or directories of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Default, Serialize)]
struct TestReport {
    tests: Vec<TestResult>,
    errors: Vec<InputError>,
}

#[derive(Serialize)]
struct TestResult {
    file: String,
    line: usize,
    name: String,
    /// Empty if the test passes.
    mismatches: Vec<String>,
}

pub fn run_command(args: &Args) -> Result<ExitStatus> {
    let mut report = TestReport::default();
    let reader = DocumentReader::default();
    for file in list_files(&args.paths, |_| true) {
        if let Err(error) = file.and_then(|file| report.run_file(&file.path, &reader)) {
            report.errors.push(error);
        }
    }
    ensure!(!report.tests.is_empty() || !report.errors.is_empty(), "the input holds no test");
    let failure_count = report.tests.iter().filter(|test| !test.mismatches.is_empty()).count();
    output::print_report(args.output, &report, |writer| report.write_text(writer, failure_count))?;
    report.errors.iter().for_each(InputError::print);
    Ok(match failure_count {
        _ if !report.errors.is_empty() => ExitStatus::InvalidInput,
        0 => ExitStatus::Success,
        _ => ExitStatus::ProblemsFound,
    })
}

impl TestReport {
    fn run_file(&mut self, file: &Path, reader: &DocumentReader) -> Result<(), InputError> {
        let text = read_text(file).map_err(|error| InputError::new(file, None, error))?;
        let locator = LineLocator::new(&text);
        reader.read_documents(&text).into_iter().try_for_each(|document| {
            let document = document.map_err(|error| InputError::new(file, Some(error.line), error.message))?;
            self.run_suite(file, &document, &locator)
        })
    }

    fn run_suite(&mut self, file: &Path, document: &Document, locator: &LineLocator) -> Result<(), InputError> {
        let lines = locator.locate_object(document.position);
        let locate = |error: FieldError| InputError::new(file, Some(lines.find_line(&error.path)), error);
        let value = document.parse_value().map_err(|error| InputError::new(file, Some(error.line), error.message))?;
        let suite: Suite = deserialize_value(&value).map_err(locate)?;
        let policies = [Policy::from_settings(suite.settings).map_err(|error| locate(error.prepend_path("settings")))?];
        let mut cluster = FakeCluster { objects: suite.cluster, images: suite.images, ..FakeCluster::default() };
        let options =
            Options { default_namespace: Namespaces::default().default, keeps_details: true, ..Options::default() };
        let inventory = Inventory::default();

        for (index, test) in suite.tests.iter().enumerate() {
            let path = format!("tests[{index}]");
            let options = Options { is_maintainer: test.is_maintainer, ..options.clone() };
            let mut evaluator = Evaluator::new(&policies, &inventory, Some(&mut cluster), &options);
            match test.build_submission().and_then(|submission| evaluator.evaluate_submission(submission)) {
                Ok(result) => self.tests.push(TestResult {
                    file: format_file_name(file),
                    line: lines.find_line(&path),
                    name: test.name.clone(),
                    mismatches: comparison::list_mismatches(&test.expect, &result),
                }),
                Err(error) => {
                    let key = if error.is_in_old_object { "oldObject" } else { "object" };
                    self.errors.push(locate(
                        FieldError::new(error.path, error.message).prepend_path(&format!("{path}.{key}")),
                    ));
                }
            }
        }
        Ok(())
    }

    fn write_text(&self, writer: &mut TextWriter, failure_count: usize) -> io::Result<()> {
        for TestResult { file, line, name, mismatches } in self.tests.iter().filter(|test| !test.mismatches.is_empty())
        {
            writer.write_line(HEADING_STYLE, format_args!("{file}:{line}: failed: {name}"))?;
            for mismatch in mismatches {
                let style = match mismatch.chars().next() {
                    Some('-') => ERROR_STYLE,
                    Some('+') => SUCCESS_STYLE,
                    _ => PLAIN_STYLE,
                };
                writer.write_line(style, format_args!("  {mismatch}"))?;
            }
            writer.write_blank_line()?;
        }
        let style = if failure_count == 0 && self.errors.is_empty() { SUCCESS_STYLE } else { ERROR_STYLE };
        let suffix = if self.errors.is_empty() { String::new() } else { format!(", {} invalid", self.errors.len()) };
        writer.write_line(
            style,
            format_args!("{} passed, {failure_count} failed{suffix}", self.tests.len() - failure_count),
        )
    }
}
