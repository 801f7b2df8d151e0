//! `doctor`: what is stuck in Terminating, and why. It only reads and dry-runs.

mod admission;
mod candidate;
mod cause;
mod commands;
mod crd;
mod dependents;
mod diagnose;
mod discovery;
mod dry_run;
mod protection;
mod remediation;
mod report;
mod scan;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use k8s_openapi::jiff::Timestamp;

use crate::ExitStatus;
use crate::connection::{connect_client, format_api_error};
use crate::output::{self, Format};
use candidate::Candidate;
use commands::CommandBuilder;
use dependents::{DependentIndex, list_dependencies};
use diagnose::Diagnoser;
use discovery::Discovery;
use dry_run::DryRunner;
use protection::UserFinder;
use report::{DoctorReport, StuckObject};
use scan::Scanner;

/// Requests in flight.
const CONCURRENCY: usize = 8;

/// Find what is stuck in Terminating, with the cause and the next command to run
///
/// It lists metadata and makes dry runs. It never changes the cluster.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lifecycle-guard doctor
  lifecycle-guard doctor -n payments --older-than 30s
  lifecycle-guard doctor --context staging --output json

Exit code: 0 nothing is stuck, 1 something is, 2 bad usage, no cluster, or an incomplete scan that found nothing.")]
pub struct Args {
    /// Scan only this namespace and its objects [default: the whole cluster]
    #[arg(short, long)]
    namespace: Option<String>,
    /// How far past its deadline an object must be
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = humantime::parse_duration)]
    older_than: Duration,
    /// The kubeconfig context [default: the current one]
    #[arg(long)]
    context: Option<String>,
    /// [default: $KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

pub fn run_command(args: &Args) -> Result<ExitStatus> {
    let report =
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(diagnose_cluster(args))?;
    output::print_report(args.output, &report, |writer| report.write_text(writer))?;
    Ok(match (report.stuck.is_empty(), report.errors.is_empty()) {
        (false, _) => ExitStatus::ProblemsFound,
        (true, false) => ExitStatus::InvalidInput,
        (true, true) => ExitStatus::Success,
    })
}

async fn diagnose_cluster(args: &Args) -> Result<DoctorReport> {
    let now = Timestamp::now();
    let cutoff_time = now.checked_sub(args.older_than).context("--older-than is too long")?;
    // Before the progress bar starts, because a credential plugin may prompt.
    let client = &connect_client(args.kubeconfig.as_deref(), args.context.as_deref()).await?;
    let progress = &ProgressBar::new(0)
        .with_style(ProgressStyle::with_template("{spinner} {prefix} {bar:20} {pos}/{len} {elapsed} {wide_msg}")?)
        .with_prefix("Discovering")
        .with_finish(ProgressFinish::AndClear);
    progress.enable_steady_tick(Duration::from_millis(200));
    let discovery = &Discovery::fetch(client)
        .await
        .map_err(|error| anyhow!("cannot reach the cluster: {}", format_api_error(&error)))?;

    progress.set_prefix("Listing");
    let commands = CommandBuilder(args);
    let scanner = Scanner { client, discovery, namespace: args.namespace.as_deref(), commands, progress };
    let mut scan = scanner.scan_cluster(&HashSet::new()).await?;
    let dependencies: HashSet<_> = scan.candidates.iter().flat_map(list_dependencies).collect();
    let has_overdue =
        scan.candidates.iter().filter_map(Candidate::get_deadline).any(|deadline| deadline <= cutoff_time);
    // A second pass, so that the first does not keep every object in memory.
    if has_overdue && !dependencies.is_empty() {
        progress.set_prefix("Listing dependents");
        scan = scanner.scan_cluster(&dependencies).await?;
    }

    progress.set_prefix("Diagnosing");
    progress.set_message("");
    let diagnoser = Diagnoser {
        client,
        index: DependentIndex::new(&scan.candidates),
        dry_runner: DryRunner::new(client, discovery),
        user_finder: UserFinder::new(client, discovery, &scan.candidates),
        now,
    };
    let stuck = diagnose_candidates(&diagnoser, &scan.candidates, cutoff_time, commands, progress).await;
    Ok(DoctorReport { scanned: scan.object_count, stuck, errors: scan.errors })
}

/// Diagnoses the objects that were due before `cutoff_time`, and then whatever blocks them, of any age.
async fn diagnose_candidates(
    diagnoser: &Diagnoser<'_>,
    candidates: &[Candidate],
    cutoff_time: Timestamp,
    commands: CommandBuilder<'_>,
    progress: &ProgressBar,
) -> Vec<StuckObject> {
    let (mut stuck, mut diagnosed) = (Vec::<StuckObject>::new(), BTreeSet::new());
    let (mut queue, mut is_first_round) = (Vec::from_iter(candidates), true);
    while !queue.is_empty() {
        progress.set_position(0);
        progress.set_length(queue.len() as u64);
        let diagnose = async |candidate: &Candidate| {
            let due_time = diagnoser.get_due_time(candidate).await;
            if is_first_round && due_time.is_none_or(|time| time > cutoff_time) {
                return None;
            }
            let diagnosis = diagnoser.diagnose_object(candidate).await.ok()?;
            let overdue_seconds = due_time.map_or(0, |time| diagnoser.now.duration_since(time).as_secs());
            Some(StuckObject::new(candidate, diagnosis, overdue_seconds.try_into().unwrap_or(0), commands))
        };
        let results = stream::iter(queue).map(diagnose).buffer_unordered(CONCURRENCY).inspect(|_| progress.inc(1));
        let objects: Vec<_> = results.collect::<Vec<_>>().await.into_iter().flatten().collect();
        diagnosed.extend(objects.iter().map(|object| object.reference.clone()));
        let blockers = objects.iter().flat_map(|object| &object.blocked_by);
        let new_blockers = blockers.filter(|&blocker| diagnosed.insert(blocker.clone()));
        queue = new_blockers.filter_map(|blocker| diagnoser.index.find_candidate(blocker)).collect();
        stuck.extend(objects);
        is_first_round = false;
    }
    stuck.sort_by(|a, b| a.reference.cmp(&b.reference));
    stuck
}
