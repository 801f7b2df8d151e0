//! The report for a terminal: grouped by rule and workload, or with `--verbose` object by object.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use anstyle::Style;
use lifecycle_guard_preview::{EditView, Outcome, WorkloadName};

use crate::check::summary::{Counts, Summary};
use crate::check::{CheckReport, CheckedObject};
use crate::files::format_location;
use crate::output::{ERROR_STYLE, HEADING_STYLE, PLAIN_STYLE, SUCCESS_STYLE, TextWriter, WARNING_STYLE};

/// Rows of one list, without `--verbose`.
const MAX_ROWS: usize = 20;
/// Workloads listed for one rule that denies none of them.
const MAX_ADMITTED_ROWS: usize = 5;

pub fn write_report(
    writer: &mut TextWriter,
    report: &CheckReport,
    summary: &Summary,
    is_verbose: bool,
) -> io::Result<()> {
    let max_rows = if is_verbose { usize::MAX } else { MAX_ROWS };
    if is_verbose {
        let mut objects = report.objects.iter().filter(|object| object.result.outcome < Outcome::Passed);
        objects.try_for_each(|object| write_object(writer, object))?;
    } else {
        write_groups(writer, &report.objects)?;
    }
    // The policy warns of each ratcheted pod, and those are listed already.
    let warnings = report
        .objects
        .iter()
        .filter(|object| !object.result.is_running || object.result.outcome != Outcome::Ratcheted)
        .flat_map(|object| {
            object.result.warnings.iter().map(|warning| format!("{}: {warning}", object.result.workload))
        });
    write_list(writer, WARNING_STYLE, "Warnings", BTreeSet::from_iter(warnings), max_rows)?;
    let omitted_edits = report.objects.iter().flat_map(|object| {
        let edits = object.result.omitted_edits.iter();
        edits.map(|edit| format!("{}: {}: {}", object.result.workload, edit.rule, describe_edit(edit)))
    });
    write_list(writer, WARNING_STYLE, "Omitted writes", BTreeSet::from_iter(omitted_edits), max_rows)?;
    let unknown_inputs = BTreeSet::from_iter(report.objects.iter().flat_map(|object| &object.result.unknown_inputs));
    let title = "Unknown, and not in the input; the results above may depend on them";
    write_list(writer, WARNING_STYLE, title, unknown_inputs, max_rows)?;

    write_table(writer, "By rule", list_rows(&summary.by_rule), usize::MAX)?;
    write_table(writer, "By exemption", list_rows(&summary.by_exemption), max_rows)?;
    let namespaces =
        summary.by_namespace.iter().filter(|(_, counts)| counts.keys().any(|outcome| *outcome < Outcome::Passed));
    let mut namespaces: Vec<_> =
        namespaces.map(|(name, counts)| (if name.is_empty() { "(cluster)" } else { *name }, counts)).collect();
    namespaces.sort_by_key(|(_, counts)| counts.keys().next());
    write_table(writer, "By namespace", namespaces, max_rows)?;
    write_table(writer, "Not validated", list_rows(&summary.skipped), max_rows)?;
    if is_verbose {
        write_list(writer, HEADING_STYLE, "Files without manifests", report.skipped_files.iter(), max_rows)?;
    }
    let stale_exemptions = report.stale_exemptions.iter().map(|entry| format!("{}: {}", entry.name, entry.message));
    write_list(writer, WARNING_STYLE, "Exemptions to review", stale_exemptions, max_rows)?;
    for (name, exemption) in &summary.expiring {
        let title = format!("Expiring: exemption {name} covers these until {}", exemption.expires);
        write_list(writer, WARNING_STYLE, &title, &exemption.workloads, max_rows)?;
    }
    let title = "Overdue: the exemption of these has expired, so a template change other than a restart must fix them";
    write_list(writer, WARNING_STYLE, title, &summary.overdue, max_rows)?;
    write_workloads(writer, summary, max_rows)?;
    write_total(writer, report, summary)
}

fn get_style(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Denied => ERROR_STYLE,
        Outcome::NotChecked | Outcome::Warned | Outcome::Ratcheted => WARNING_STYLE,
        Outcome::Defaulted | Outcome::Passed | Outcome::Skipped => SUCCESS_STYLE,
    }
}

fn describe_edit(edit: &EditView) -> String {
    let origin = edit.created_kind.as_ref().map(|kind| format!(" (in each {kind} that it creates)"));
    let cause = edit.cause.as_ref().map(|cause| format!(": {cause}"));
    format!("{}{}{}", edit.path, origin.unwrap_or_default(), cause.unwrap_or_default())
}

/// Lists the outcome, rule and description of each violation and edit.
fn list_entries<'o>(object: &'o CheckedObject) -> impl Iterator<Item = (Outcome, &'o str, String)> {
    let violations = object.result.violations.iter().filter(|violation| violation.get_outcome() != Outcome::Passed);
    let violations =
        violations.map(|violation| (violation.get_outcome(), &*violation.rule, violation.format_description()));
    violations.chain(object.result.edits.iter().map(|edit| (Outcome::Defaulted, &*edit.rule, describe_edit(edit))))
}

fn write_object(writer: &mut TextWriter, object: &CheckedObject) -> io::Result<()> {
    writer.write_line(
        HEADING_STYLE,
        format_args!("{}: {}", format_location(object.file, object.line), object.result.name),
    )?;
    for (outcome, rule, description) in list_entries(object) {
        writer.write_item(get_style(outcome), outcome.get_label(), format_args!("{rule}: {description}"))?;
    }
    writer.write_blank_line()
}

/// The objects of one workload that have an entry for one rule.
struct WorkloadGroup<'o> {
    /// The workload itself if it is among them, and otherwise the first.
    example: &'o CheckedObject<'o>,
    descriptions: Vec<String>,
    object_count: usize,
}

fn write_groups(writer: &mut TextWriter, objects: &[CheckedObject]) -> io::Result<()> {
    let mut groups = BTreeMap::<_, BTreeMap<&WorkloadName, WorkloadGroup>>::new();
    for object in objects {
        let mut by_rule = BTreeMap::<_, Vec<_>>::new();
        for (outcome, rule, description) in list_entries(object) {
            by_rule.entry((outcome, rule)).or_default().push(description);
        }
        for (key, descriptions) in by_rule {
            let workloads = groups.entry(key).or_default();
            let group = workloads.entry(&object.result.workload).or_insert(WorkloadGroup {
                example: object,
                descriptions: Vec::new(),
                object_count: 0,
            });
            group.object_count += 1;
            if group.descriptions.is_empty() || object.result.name == object.result.workload {
                (group.example, group.descriptions) = (object, descriptions);
            }
        }
    }
    for ((outcome, rule), workloads) in groups {
        let rows = workloads.into_iter().map(|(workload, WorkloadGroup { example, descriptions, object_count })| {
            let location = example.line.map(|line| format!("{}:{line}: ", example.file)).unwrap_or_default();
            let objects = if object_count > 1 { format!(" ({object_count} objects)") } else { String::new() };
            let others =
                if descriptions.len() > 1 { format!(" (and {} more)", descriptions.len() - 1) } else { String::new() };
            format!("{location}{workload}{objects}: {}{others}", descriptions[0])
        });
        let max_rows = if outcome == Outcome::Denied { MAX_ROWS } else { MAX_ADMITTED_ROWS };
        write_list(writer, get_style(outcome), &format!("{}: {rule}", outcome.get_label()), rows, max_rows)?;
    }
    Ok(())
}

fn write_list<Row: std::fmt::Display>(
    writer: &mut TextWriter,
    style: Style,
    title: &str,
    rows: impl IntoIterator<Item = Row, IntoIter: ExactSizeIterator>,
    max_rows: usize,
) -> io::Result<()> {
    let rows = rows.into_iter();
    let row_count = rows.len();
    if row_count == 0 {
        return Ok(());
    }
    writer.write_line(style, title)?;
    rows.take(max_rows).try_for_each(|row| writer.write_line(PLAIN_STYLE, format_args!("  {row}")))?;
    if row_count > max_rows {
        writer.write_line(PLAIN_STYLE, format_args!("  and {} more; --verbose lists them", row_count - max_rows))?;
    }
    writer.write_blank_line()
}

fn format_counts(counts: &Counts) -> String {
    counts.iter().map(|(outcome, count)| format!("{count} {}", outcome.get_label())).collect::<Vec<_>>().join(", ")
}

fn list_rows(table: &BTreeMap<impl AsRef<str>, Counts>) -> Vec<(&str, &Counts)> {
    table.iter().map(|(name, counts)| (name.as_ref(), counts)).collect()
}

fn write_table(writer: &mut TextWriter, title: &str, rows: Vec<(&str, &Counts)>, max_rows: usize) -> io::Result<()> {
    let width = rows.iter().take(max_rows).map(|(name, _)| name.len().min(63)).max().unwrap_or_default();
    let rows = rows.into_iter().map(|(name, counts)| format!("{name:<width$}  {}", format_counts(counts)));
    write_list(writer, HEADING_STYLE, title, rows, max_rows)
}

fn write_workloads(writer: &mut TextWriter, summary: &Summary, max_rows: usize) -> io::Result<()> {
    let Summary { compliant, ratcheted, not_checked, at_risk, .. } = summary;
    if [compliant, ratcheted, not_checked, at_risk].iter().all(|workloads| workloads.is_empty()) {
        return Ok(());
    }
    write_list(writer, WARNING_STYLE, "Ratcheted: these violate a rule, and keep running", ratcheted, max_rows)?;
    let title = "Will break: the next pod of these would be denied. Fix them, or run again with --suggest-exemptions";
    write_list(writer, ERROR_STYLE, title, at_risk, max_rows)?;
    let suffix = if not_checked.is_empty() { String::new() } else { format!(", {} not checked", not_checked.len()) };
    let (compliant, ratcheted, at_risk) = (compliant.len(), ratcheted.len(), at_risk.len());
    writer.write_line(
        HEADING_STYLE,
        format_args!("Running workloads: {compliant} compliant, {ratcheted} ratcheted, {at_risk} will break{suffix}"),
    )
}

fn write_total(writer: &mut TextWriter, report: &CheckReport, summary: &Summary) -> io::Result<()> {
    let format_count = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let worst = summary.total.keys().next();
    let mut line = format_count(report.objects.len(), "object");
    match worst {
        Some(worst) if report.objects.len() == 1 => line += &format!(": {}", worst.get_label()),
        Some(_) => line += &format!(": {}", format_counts(&summary.total)),
        None => {}
    }
    if !report.skipped_files.is_empty() {
        line += &format!("; skipped {} without manifests", format_count(report.skipped_files.len(), "file"));
    }
    if !report.errors.is_empty() {
        line += &format!("; incomplete, with {}", format_count(report.errors.len(), "error"));
    }
    let style =
        if report.errors.is_empty() { worst.map_or(PLAIN_STYLE, |worst| get_style(*worst)) } else { ERROR_STYLE };
    writer.write_line(style, line)
}
