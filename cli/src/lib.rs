//! `lifecycle-guard`: preview a rollout of the policy, and find what is stuck in Terminating.

mod check;
mod connection;
mod doctor;
mod files;
mod output;
mod rule_tests;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// `check` allocates a JSON tree for each object, for which the system allocator is slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Preview a rollout of the lifecycle-guard policy, and find what is stuck in Terminating
#[derive(Parser)]
#[command(name = "lifecycle-guard", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Test(rule_tests::Args),
    Doctor(doctor::Args),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(lifecycle-guard completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// The exit code.
#[derive(Clone, Copy)]
enum ExitStatus {
    Success = 0,
    ProblemsFound = 1,
    InvalidInput = 2,
}

/// Parses the process arguments and runs the subcommand.
pub fn run_cli() -> ExitCode {
    let status = match Cli::parse().command {
        Command::Check(args) => check::run_command(&args),
        Command::Test(args) => rule_tests::run_command(&args),
        Command::Doctor(args) => doctor::run_command(&args),
        Command::Completions { shell } => print_completions(shell),
    };
    let status = status.unwrap_or_else(|error| {
        output::print_error(&format!("{error:#}"));
        ExitStatus::InvalidInput
    });
    ExitCode::from(status as u8)
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<ExitStatus> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "lifecycle-guard", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitStatus::Success)
}
