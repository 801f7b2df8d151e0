//! Generated files. `make generate` writes them, and a test fails when they are stale.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use lifecycle_guard_host::{list_files, read_yaml, resolve_project_path};
use serde_json::{Value, json};

use crate::chart::resolve_chart_path;

/// In a manifest, everything after this line is generated.
const MATCH_CONDITIONS_MARK: &str =
    "  # From deploy/match-conditions.yaml: cleanup passes even while policy-server is down.\n";

pub fn run() -> Result<()> {
    render_files()?.into_iter().try_for_each(|(path, text)| Ok(fs::write(path, text)?))
}

fn render_files() -> Result<Vec<(PathBuf, String)>> {
    let questions = serde_saphyr::to_string(&crate::questions::build_questions(&build_settings_schema())?)?;
    let mut files = vec![
        (resolve_project_path("settings.schema.json"), format!("{:#}\n", build_settings_schema())),
        (
            resolve_project_path("artifacthub-pkg.yml"),
            prepend_generated_header(&serde_saphyr::to_string(&build_artifact_hub_package(&questions)?)?),
        ),
        (resolve_project_path("questions-ui.yml"), prepend_generated_header(&questions)),
    ];
    let values_schema = crate::chart::build_values_schema(&build_settings_schema())?;
    files.push((resolve_chart_path("values.schema.json"), format!("{values_schema:#}\n")));
    files.push((resolve_chart_path("files/kinds.yaml"), prepend_generated_header(&crate::chart::format_kinds_table())));
    let conditions = fs::read_to_string(resolve_chart_path("files/match-conditions.yaml"))?;
    files.push((resolve_project_path("deploy/match-conditions.yaml"), prepend_generated_header(&conditions)));
    let conditions: String =
        conditions.lines().filter(|line| !line.starts_with('#')).map(|line| format!("  {line}\n")).collect();
    for path in [list_files("deploy")?, list_files("examples")?].concat() {
        if let Some((handwritten, _)) = fs::read_to_string(&path)?.split_once(MATCH_CONDITIONS_MARK) {
            files.push((path, [handwritten, MATCH_CONDITIONS_MARK, &conditions].concat()));
        }
    }
    Ok(files)
}

pub fn prepend_generated_header(yaml: &str) -> String {
    format!("# Written by `make generate`.\n{yaml}")
}

pub fn build_settings_schema() -> Value {
    let settings =
        schemars::generate::SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<lifecycle_guard::Settings>().to_value()
}

/// Derives the fields that `kwctl scaffold artifacthub` takes from metadata.yml.
fn build_artifact_hub_package(questions: &str) -> Result<Value> {
    let metadata = read_yaml(resolve_project_path("metadata.yml"))?;
    let annotation =
        |key: &str| metadata["annotations"][key].as_str().with_context(|| format!("metadata.yml lacks {key}"));
    let policy = |key| annotation(&format!("io.kubewarden.policy.{key}"));
    let image = format!("{}:v{}", policy("ociUrl")?, policy("version")?);
    // `createdAt` is set manually with each version.
    let created_at = read_yaml(resolve_project_path("artifacthub-pkg.yml"))?["createdAt"].take();
    Ok(json!({
        "name": policy("title")?,
        "version": policy("version")?,
        "displayName": annotation("io.artifacthub.displayName")?,
        "description": policy("description")?,
        "createdAt": created_at,
        "license": policy("license")?,
        "keywords": annotation("io.artifacthub.keywords")?.split(',').map(str::trim).collect::<Vec<_>>(),
        "containersImages": [{"name": "policy", "image": image}],
        "install": format!("Pull the policy with `kwctl`:\n\n```console\nkwctl pull {image}\n```\n"),
        "annotations": {
            "kubewarden/mutation": metadata["mutating"].to_string(),
            "kubewarden/resources": annotation("io.artifacthub.resources")?,
            "kubewarden/rules": serde_saphyr::to_string(&metadata["rules"])?,
            "kubewarden/contextAwareResources": serde_saphyr::to_string(&metadata["contextAwareResources"])?,
            "kubewarden/questions-ui": questions,
        },
    }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_committed_files() {
        for (path, text) in super::render_files().unwrap() {
            assert!(std::fs::read_to_string(&path).unwrap() == text, "{} is stale: run make generate", path.display());
        }
    }
}
