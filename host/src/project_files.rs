//! Reads repository files and user-supplied YAML.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

/// Reads one YAML or JSON document, in UTF-8 or UTF-16.
pub fn read_yaml(path: impl AsRef<Path>) -> Result<Value> {
    let path = path.as_ref();
    let read = || anyhow::Ok(serde_saphyr::from_reader(File::open(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Like `read_yaml`, for a file with any number of documents.
pub fn read_yaml_documents(path: impl AsRef<Path>) -> Result<Vec<Value>> {
    let path = path.as_ref();
    let read = || anyhow::Ok(serde_saphyr::read(&mut File::open(path)?).collect::<Result<_, _>>()?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Resolves `path` against the repository root.
pub fn resolve_project_path(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("").join(path)
}

/// Lists the files in a repository `directory`, sorted by name.
pub fn list_files(directory: &str) -> Result<Vec<PathBuf>> {
    let mut files =
        fs::read_dir(resolve_project_path(directory))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.is_file());
    files.sort();
    Ok(files)
}
