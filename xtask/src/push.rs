//! Publishes the annotated module with `oras`, with the same media types as `kwctl push`.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use lifecycle_guard_host::{read_yaml, resolve_project_path};

#[derive(clap::Args)]
pub struct Args {
    /// Such as registry.example.com/policies/lifecycle-guard:v0.1.0
    #[arg(long, env = "IMAGE")]
    image: String,
    /// Further flags for `oras push`
    #[arg(last = true)]
    oras_flags: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let staging_directory = tempfile::tempdir()?;
    fs::write(staging_directory.path().join("config.json"), "{}")?;
    fs::copy(resolve_project_path("annotated-policy.wasm"), staging_directory.path().join("policy.wasm"))?;

    let mut oras = Command::new("oras");
    oras.current_dir(&staging_directory).args(["push", "--config=config.json:application/vnd.wasm.config.v1+json"]);
    let metadata = read_yaml(resolve_project_path("metadata.yml"))?;
    for (key, value) in metadata["annotations"].as_object().context("metadata.yml has no annotations")? {
        oras.arg(format!("--annotation={key}={}", value.as_str().with_context(|| format!("{key} is not a string"))?));
    }
    let image = args.image.trim_start_matches("registry://");
    oras.args(&args.oras_flags).args(["--", image, "policy.wasm:application/vnd.wasm.content.layer.v1+wasm"]);
    ensure!(oras.status().context("cannot run oras")?.success(), "oras could not push {image}");
    Ok(())
}
