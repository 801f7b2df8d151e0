use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;

pub struct CommandOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).expect(&self.stderr)
    }
}

/// Runs the command in the repository root, with an empty environment so that it finds no kubeconfig.
pub fn run_cli(arguments: &[&str], input: impl AsRef<[u8]>) -> CommandOutput {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).and_then(|()| stdin.rewind()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lifecycle-guard"));
    let output = command
        .env_clear()
        .current_dir(lifecycle_guard_host::resolve_project_path(""))
        .args(arguments)
        .stdin(stdin)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    CommandOutput { exit_code: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

pub fn run_check(settings: &Value, flags: &[&str], input: impl AsRef<[u8]>) -> CommandOutput {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, settings.to_string()).unwrap();
    run_cli(&[&["check", "--settings", file.path().to_str().unwrap()], flags].concat(), input)
}

pub fn format_list(objects: &[Value]) -> String {
    format!("{:#}", serde_json::json!({"apiVersion": "v1", "kind": "List", "items": objects}))
}
