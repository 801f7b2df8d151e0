//! Writes the playground's JavaScript bindings. As a library, the generator always matches the wasm-bindgen version.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use lifecycle_guard_host::resolve_project_path;
use wasm_bindgen_cli_support::Bindgen;

#[derive(clap::Args)]
pub struct Args {
    module: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    let output_directory = resolve_project_path("playground/pkg");
    let mut bindgen = Bindgen::new();
    bindgen.input_path(&args.module).web(true)?.typescript(true).omit_default_module_path(true);
    bindgen.remove_name_section(true).out_name("policy").generate(&output_directory)?;
    // The page imports the module as bytes. Under the original name TypeScript would resolve its exports instead.
    Ok(fs::rename(output_directory.join("policy_bg.wasm"), output_directory.join("policy.wasm"))?)
}
