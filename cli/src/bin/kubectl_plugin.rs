//! The same command under the file name that kubectl runs for `kubectl lifecycle-guard`.

fn main() -> std::process::ExitCode {
    lifecycle_guard_cli::run_cli()
}
