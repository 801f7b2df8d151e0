//! `check`: what the policy would do with manifests, or with the objects that a cluster has today.

mod cluster;
mod config_maps;
mod evaluation;
mod exemption_usage;
mod input;
mod report;
mod stale_exemptions;
mod suggest;
mod summary;

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use lifecycle_guard_preview::{
    DocumentReader, Inventory, LineLocator, Namespaces, ObjectResult, Options, Outcome, Policy, Position,
    parse_policies, sort_policies,
};
use serde::Serialize;

use crate::ExitStatus;
use crate::files::{InputError, format_file_name, read_text};
use crate::output;
use cluster::ClusterReader;
use config_maps::load_config_maps;
use evaluation::EvaluationContext;
use input::{Documents, Input, Source};
use report::ReportFormat;
use stale_exemptions::{StaleExemption, list_stale_delegated_exemptions, list_stale_exemptions};
use suggest::SuggestionArgs;

/// Show what the policy would deny, warn of and default
///
/// A manifest is evaluated as a new object, with the pods that it creates. An object from a cluster is evaluated by
/// whether its next pod would be admitted.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lifecycle-guard check manifests/ --settings deploy/recommended.yaml
  lifecycle-guard check manifests/ --baseline ../main/manifests/ --output sarif
  helm template my-chart | lifecycle-guard check
  lifecycle-guard check --cluster --settings deploy/recommended.yaml --suggest-exemptions

Exit code: 0 nothing is denied, 1 something is, 2 invalid or incomplete input.")]
pub struct Args {
    /// YAML or JSON files, directories of them, or - for standard input: manifests, lists and AdmissionReviews
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Settings, or policy resources that hold them; repeatable [default: the installed policy with --cluster, else {}]
    #[arg(short, long, value_name = "FILE")]
    settings: Vec<PathBuf>,
    /// The namespace of manifests that name none; for a cluster scan, the only one to list
    #[arg(short, long)]
    namespace: Option<String>,
    /// The earlier version of the manifests; an object that is in it is validated as an update
    #[arg(long, value_name = "PATH")]
    baseline: Vec<PathBuf>,
    /// Send each update as one of existingWorkloads.maintainers [default: the current user's access with --cluster]
    #[arg(long)]
    as_maintainer: bool,
    /// A file or directory to leave out of a directory; repeatable
    #[arg(long, value_name = "PATH")]
    exclude: Vec<PathBuf>,
    /// Accept fields that the schema of a built-in kind does not have
    #[arg(long)]
    ignore_unknown_fields: bool,
    /// The namespace that Kubewarden runs in, and excludes from policy resources
    #[arg(long, value_name = "NAME", default_value = "kubewarden")]
    kubewarden_namespace: String,
    /// List every object and violation, without grouping
    #[arg(short, long)]
    verbose: bool,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: ReportFormat,
    #[command(flatten)]
    suggestions: SuggestionArgs,
    /// Use a live cluster for lookups, and check its objects if no PATH is given
    #[arg(long, help_heading = "Cluster")]
    cluster: bool,
    /// The kubeconfig context [default: the current one]
    #[arg(long, requires = "cluster", help_heading = "Cluster")]
    context: Option<String>,
    /// [default: $KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, value_name = "FILE", requires = "cluster", help_heading = "Cluster")]
    kubeconfig: Option<PathBuf>,
}

#[derive(Serialize)]
struct CheckedObject<'s> {
    file: &'s str,
    /// `None` for an object of a live cluster.
    line: Option<usize>,
    #[serde(flatten)]
    result: ObjectResult,
    #[serde(skip)]
    source_index: usize,
    #[serde(skip)]
    position: Position,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct CheckReport<'s> {
    objects: Vec<CheckedObject<'s>>,
    errors: Vec<InputError>,
    skipped_files: Vec<&'s str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stale_exemptions: Vec<StaleExemption>,
    #[serde(skip)]
    sources: &'s [Source],
}

pub fn run_command(args: &Args) -> Result<ExitStatus> {
    let is_cluster_scan = args.cluster && args.paths.is_empty();
    ensure!(
        !args.paths.is_empty() || args.cluster || !stdin().is_terminal(),
        "give a file, a directory or --cluster, or pipe manifests in"
    );
    let namespaces = Namespaces {
        default: args.namespace.clone().unwrap_or_else(|| Namespaces::default().default),
        kubewarden: args.kubewarden_namespace.clone(),
    };
    let mut cluster = args
        .cluster
        .then(|| ClusterReader::connect(args.kubeconfig.as_deref(), args.context.as_deref()))
        .transpose()?;
    let policies = load_policies(args, &namespaces, cluster.as_mut())?;
    let config_map_namespace =
        (args.output == ReportFormat::Configmap).then(|| args.suggestions.select_config_map_namespace(&policies)).transpose()?;

    let input = match &mut cluster {
        Some(cluster) if is_cluster_scan => cluster.list_objects(&policies, args.namespace.as_deref()),
        _ if args.paths.is_empty() => Input::load(&["-".into()], &[]),
        _ => Input::load(&args.paths, &args.exclude),
    };
    let reader = DocumentReader::default();
    let mut documents = Documents::parse(&input.sources, &reader);
    let mut report = CheckReport { errors: input.errors, sources: &input.sources, ..CheckReport::default() };
    report.errors.append(&mut documents.errors);
    report.skipped_files.append(&mut documents.skipped_files);
    ensure!(
        documents.has_content || !report.errors.is_empty() || !input.unrendered.is_empty(),
        "the input holds no object"
    );

    let baseline_input = Input::load(&args.baseline, &args.exclude);
    let baseline_documents = Documents::parse(&baseline_input.sources, &reader);
    // An object that the baseline lacks is validated as new, so an invalid document there cannot hide a violation.
    for error in &baseline_documents.errors {
        output::print_warning(&format!("baseline {}: {}", error.file, error.message));
    }
    report.errors.extend(baseline_input.errors);
    let baseline = Inventory::new(baseline_documents.iter_documents(), &namespaces.default);

    let inventory = Inventory::new(documents.iter_documents(), &namespaces.default);
    let options = Options {
        default_namespace: namespaces.default,
        ignores_unknown_fields: args.ignore_unknown_fields,
        is_maintainer: args.as_maintainer,
        finds_exemption_target: args.suggestions.suggest_exemptions,
        ..Options::default()
    };
    let context = EvaluationContext { inventory, cluster: cluster.map(Mutex::new), options };
    context.evaluate_documents(&documents, &policies, &baseline, &mut report);
    let is_full_scan = is_cluster_scan && args.namespace.is_none();
    let config_maps = load_config_maps(&context, &policies, &documents, is_full_scan, &mut report);
    if is_cluster_scan {
        let is_complete = is_full_scan && report.errors.is_empty();
        let documents = is_complete.then(|| Vec::from_iter(documents.iter_documents()));
        report.stale_exemptions = list_stale_exemptions(&context, &policies, documents.as_deref())?;
    }
    // An update that ratcheting admits does not read the ConfigMap.
    let checked_objects = (args.baseline.is_empty() && report.errors.is_empty()).then_some(&*report.objects);
    report.stale_exemptions.extend(list_stale_delegated_exemptions(&config_maps, checked_objects, is_full_scan));

    let status = match report.objects.iter().any(|object| object.result.outcome == Outcome::Denied) {
        _ if !report.errors.is_empty() => ExitStatus::InvalidInput,
        true => ExitStatus::ProblemsFound,
        false if !input.unrendered.is_empty() => ExitStatus::InvalidInput,
        false => ExitStatus::Success,
    };
    report.errors.extend(input.unrendered);
    if let Some(namespace) = config_map_namespace {
        suggest::print_config_maps(&report.objects, &policies, &args.suggestions, namespace, &config_maps)?;
    } else if args.suggestions.suggest_exemptions {
        suggest::print_settings(&report.objects, &policies, &args.suggestions, args.output)?;
    } else {
        report::print_results(&report, args.output, args.verbose)?;
    }
    report.errors.iter().for_each(InputError::print);
    Ok(status)
}

fn load_policies(args: &Args, namespaces: &Namespaces, cluster: Option<&mut ClusterReader>) -> Result<Vec<Policy>> {
    let mut policies = match cluster {
        _ if !args.settings.is_empty() => Vec::new(),
        Some(cluster) => cluster.fetch_policies(namespaces)?,
        None => vec![Policy::default()],
    };
    for file in &args.settings {
        let parse_file = || {
            let parsed = parse_policies(&read_text(file)?, namespaces)?;
            if parsed.is_empty() {
                bail!("the file holds no settings; for the defaults, write {{}} or leave --settings out");
            }
            ensure!(
                !parsed.iter().any(|policy| policy.settings.is_gate()),
                "mode: gate runs no rule, so there is nothing to check"
            );
            Ok(parsed)
        };
        policies.extend(parse_file().with_context(|| format_file_name(file))?);
    }
    sort_policies(&mut policies);
    policies.iter().flat_map(|policy| &policy.warnings).for_each(|warning| output::print_warning(warning));
    Ok(policies)
}

fn create_progress_bar(message: &'static str, length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}").expect("a valid template");
    ProgressBar::new(length as u64)
        .with_style(style)
        .with_message(message)
        .with_finish(indicatif::ProgressFinish::AndClear)
}

impl<'s> CheckReport<'s> {
    fn create_locators(&self) -> Vec<LineLocator<'s>> {
        self.sources.iter().map(|source| LineLocator::new(&source.text)).collect()
    }
}
