//! The report. Its text form shows each root cause once, with the objects that wait for it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;
use std::{fmt, io};

use serde::Serialize;

use super::candidate::{Candidate, ObjectReference};
use super::cause::Cause;
use super::commands::CommandBuilder;
use super::diagnose::Diagnosis;
use super::remediation::Remediation;
use super::scan::ScanError;
use crate::output::{ERROR_STYLE, HEADING_STYLE, SUCCESS_STYLE, TextWriter, WARNING_STYLE};

#[derive(Serialize)]
pub struct DoctorReport {
    pub scanned: usize,
    pub stuck: Vec<StuckObject>,
    /// The resources that could not be listed.
    #[serde(rename = "problems")]
    pub errors: BTreeSet<ScanError>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StuckObject {
    #[serde(flatten)]
    pub reference: ObjectReference,
    /// `terminating`, `finished` for a Job's pod, or `live` for an object that only blocks another.
    state: &'static str,
    overdue_seconds: u64,
    finalizers: Vec<String>,
    causes: Vec<Remediation>,
    pub blocked_by: BTreeSet<ObjectReference>,
}

impl StuckObject {
    pub fn new(candidate: &Candidate, diagnosis: Diagnosis, overdue_seconds: u64, commands: CommandBuilder) -> Self {
        StuckObject {
            reference: candidate.to_reference(),
            state: match candidate.get_deadline() {
                Some(_) => "terminating",
                None if candidate.is_finished_job_pod => "finished",
                None => "live",
            },
            overdue_seconds,
            finalizers: [candidate.get_finalizers(), &diagnosis.spec_finalizers].concat(),
            causes: diagnosis.causes.iter().map(|cause| Remediation::from_cause(cause, candidate, commands)).collect(),
            blocked_by: diagnosis.causes.iter().flat_map(Cause::get_blockers).cloned().collect(),
        }
    }
}

impl fmt::Display for StuckObject {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.reference, self.state)?;
        if self.overdue_seconds > 0 {
            write!(formatter, ", {} overdue", humantime::format_duration(Duration::from_secs(self.overdue_seconds)))?;
        }
        if !self.finalizers.is_empty() {
            write!(formatter, "; finalizers: {}", self.finalizers.join(", "))?;
        }
        Ok(())
    }
}

/// The objects that have one cause and culprit.
type CauseGroup<'r> = Vec<(&'r StuckObject, &'r Remediation)>;

/// For each object, those that wait for it.
type WaiterIndex<'r> = BTreeMap<&'r ObjectReference, Vec<&'r StuckObject>>;

impl DoctorReport {
    pub fn write_text(&self, writer: &mut TextWriter) -> io::Result<()> {
        let mut waiters = WaiterIndex::new();
        for object in &self.stuck {
            object.blocked_by.iter().for_each(|blocker| waiters.entry(blocker).or_default().push(object));
        }
        let mut written = BTreeSet::new();
        for group in self.group_causes(|_, remediation| remediation.is_root_cause) {
            written.extend(write_group(writer, &group, &waiters)?);
        }
        // These are in an ownership cycle, or their blockers were deleted during the scan.
        for group in self.group_causes(|object, _| !written.contains(&object.reference)) {
            write_group(writer, &group, &waiters)?;
        }
        for error in &self.errors {
            writer.write_line(WARNING_STYLE, format_args!("Not scanned: {}: {}", error.resource, error.message))?;
            error.next.iter().try_for_each(|next| writer.write_item(SUCCESS_STYLE, "next", next))?;
        }
        let (stuck_count, scanned) = (self.stuck.len(), self.scanned);
        match (stuck_count, self.errors.is_empty()) {
            (0, true) => writer.write_line(SUCCESS_STYLE, format_args!("0 of {scanned} objects stuck")),
            (0, false) => writer.write_line(
                ERROR_STYLE,
                format_args!("The scan is incomplete: it read {scanned} objects, and any of the others may be stuck"),
            ),
            (_, is_complete) => {
                let suffix = if is_complete { "" } else { "; the scan is incomplete" };
                writer.write_line(ERROR_STYLE, format_args!("{stuck_count} of {scanned} objects stuck{suffix}"))
            }
        }
    }

    fn group_causes(&self, is_included: impl Fn(&StuckObject, &Remediation) -> bool) -> Vec<CauseGroup<'_>> {
        let mut groups = BTreeMap::<_, CauseGroup>::new();
        for object in &self.stuck {
            for remediation in object.causes.iter().filter(|remediation| is_included(object, remediation)) {
                groups.entry((remediation.cause, &remediation.blocker)).or_default().push((object, remediation));
            }
        }
        groups.into_values().collect()
    }
}

/// Writes a message or command once if the whole group shares it. Returns the objects written.
fn write_group<'r>(
    writer: &mut TextWriter,
    group: &CauseGroup<'r>,
    waiters: &WaiterIndex<'r>,
) -> io::Result<BTreeSet<&'r ObjectReference>> {
    let Some((_, first)) = group.first() else { return Ok(BTreeSet::new()) };
    let is_message_shared = group.iter().all(|(_, remediation)| remediation.message == first.message);
    let is_command_shared = group.iter().all(|(_, remediation)| remediation.next == first.next);
    let write_remediation = |writer: &mut TextWriter, remediation: &Remediation, is_heading: bool| {
        if is_message_shared == is_heading {
            writer.write_item(ERROR_STYLE, "cause", &remediation.message)?;
        }
        if is_command_shared == is_heading {
            writer.write_item(SUCCESS_STYLE, "next", &remediation.next)?;
        }
        io::Result::Ok(())
    };
    writer.write_line(HEADING_STYLE, format!("{} {}", first.cause, first.blocker).trim_end())?;
    write_remediation(writer, first, true)?;
    for (object, remediation) in group {
        writer.write_item(HEADING_STYLE, "object", object)?;
        write_remediation(writer, remediation, false)?;
    }

    let mut queue: VecDeque<_> = group.iter().map(|(object, _)| &object.reference).collect();
    let mut written: BTreeSet<_> = queue.iter().copied().collect();
    while let Some(blocker) = queue.pop_front() {
        for waiter in waiters.get(blocker).into_iter().flatten().filter(|waiter| written.insert(&waiter.reference)) {
            writer.write_item(WARNING_STYLE, "blocks", waiter)?;
            queue.push_back(&waiter.reference);
        }
    }
    writer.write_blank_line()?;
    Ok(written)
}
