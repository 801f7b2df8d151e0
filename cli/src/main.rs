fn main() -> std::process::ExitCode {
    lifecycle_guard_cli::run_cli()
}
