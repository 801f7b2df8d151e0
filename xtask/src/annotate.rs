//! Appends metadata.yml to the module as the custom section that Kubewarden reads.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use lifecycle_guard_host::{read_yaml, resolve_project_path};
use wasm_encoder::{CustomSection, Section};

#[derive(clap::Args)]
pub struct Args {
    module: PathBuf,
    output: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let mut metadata = read_yaml(resolve_project_path("metadata.yml"))?;
    metadata["protocolVersion"] = crate::interpreter::load_module(&args.module)?.get_protocol_version()?;
    metadata["annotations"]["io.kubewarden.policy.usage"] =
        fs::read_to_string(resolve_project_path("docs/settings.md"))?.into();

    let mut module = fs::read(&args.module)?;
    let data = serde_json::to_vec(&metadata)?;
    CustomSection { name: "io.kubewarden.metadata".into(), data: data.into() }.append_to(&mut module);
    Ok(fs::write(&args.output, module)?)
}
