//! The values schema of the Helm chart, and the manifests in deploy/ that are rendered from the chart.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use lifecycle_guard_host::{read_yaml, resolve_project_path};
use serde_json::{Value, json};

use crate::generate::prepend_generated_header;

/// File name, stage, policy name and heading.
const MANIFESTS: [(&str, &str, &str, &str); 3] = [
    ("recommended", "enforce", "lifecycle-guard", "Hardens new pods and enforces the baseline Pod Security Standard."),
    (
        "validate-twin",
        "enforce",
        "lifecycle-guard-twin",
        "Validates after all mutating webhooks. Keep its settings equal to those of recommended.yaml, with podDefaults written out.",
    ),
    ("trial", "warn", "lifecycle-guard-trial", "Warns where recommended.yaml would deny, and never patches."),
];

const EDITING_NOTE: &str = "\
# The rules, grants and RBAC fit these settings. For others, use the chart, which derives them: see docs/install.md.
# With this skipDefaults time, no workload's pods get podDefaults. The command in docs/rollout.md sets the time.";

#[derive(clap::Args)]
pub struct Args {
    /// Fail if a manifest is stale, and write nothing
    #[arg(long)]
    check: bool,
}

pub fn resolve_chart_path(path: &str) -> PathBuf {
    resolve_project_path("charts/lifecycle-guard").join(path)
}

pub fn run(args: &Args) -> Result<()> {
    for (file_name, stage, policy_name, heading) in MANIFESTS {
        let documents = render_documents(stage, policy_name)?.join("\n---\n");
        let text = prepend_generated_header(&format!("# {heading}\n{EDITING_NOTE}\n{documents}\n"));
        let path = resolve_project_path(format!("deploy/{file_name}.yaml"));
        if args.check {
            ensure!(fs::read_to_string(&path)? == text, "{} is stale: run make generate", path.display());
        } else {
            fs::write(path, text)?;
        }
    }
    Ok(())
}

/// Returns the YAML text of the policy `policy_name` and of its RBAC objects.
fn render_documents(stage: &str, policy_name: &str) -> Result<Vec<String>> {
    let metadata = read_yaml(resolve_project_path("metadata.yml"))?;
    let image = metadata["annotations"]["io.kubewarden.policy.ociUrl"].as_str().context("metadata.yml lacks ociUrl")?;
    let values = json!({
        "module": format!("registry://{image}:v{}", env!("CARGO_PKG_VERSION")),
        "stage": stage,
        "settings": {
            "podSecurity": {"level": "baseline", "version": "latest"},
            // Applied unedited, the manifests must not change the pods of an existing workload.
            "existingWorkloads": {"skipDefaults": "2999-01-01T00:00:00Z"},
            "exemptions": [],
        },
    });
    let mut helm = Command::new("helm");
    helm.args(["template", "lifecycle-guard", "--set-json", &values.to_string()]).arg(resolve_chart_path(""));
    let output = helm.stderr(Stdio::inherit()).output().context("cannot run helm")?;
    ensure!(output.status.success(), "helm template failed");

    let mut documents = Vec::new();
    for text in String::from_utf8(output.stdout)?.split("---\n# Source: ").skip(1) {
        let (_source_path, text) = text.split_once('\n').context("helm printed an empty document")?;
        if serde_saphyr::from_str::<Value>(text)?["metadata"]["name"] == policy_name {
            documents.push(text.trim().to_owned());
        }
    }
    Ok(documents)
}

/// Kubernetes 1.34 does not serve these in the version of the table, so the chart registers every version.
const NEWER_KINDS: [&str; 7] = [
    "ClusterTrustBundle",
    "DeviceTaintRule",
    "LeaseCandidate",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "PodCertificateRequest",
    "StorageVersionMigration",
];

macro_rules! list_kinds {
    ($($group:literal $module:ident :: $version:ident { $($kind:ident)+ })+) => {
        [$($(format_kind_entry($group, stringify!($version), stringify!($kind))),+),+]
    };
}

/// The text of files/kinds.yaml.
pub fn format_kinds_table() -> String {
    let mut entries = include!("../../src/kubernetes/built_in_kind_table.rs");
    entries.sort();
    format!("# The built-in kinds. The `customKinds` value adds to them.\n{}", entries.concat())
}

fn format_kind_entry(group: &str, version: &str, kind: &str) -> String {
    let name = kind.to_lowercase();
    let resource = match name.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if name.ends_with("ss") => format!("{name}es"),
        None if name.ends_with('s') => name,
        None => format!("{name}s"),
    };
    let version = if NEWER_KINDS.contains(&kind) { String::new() } else { format!(", version: {version}") };
    format!("{}: {{resource: {resource}{version}}}\n", lifecycle_guard::Kind::new(group, kind))
}

pub fn build_values_schema(settings_schema: &Value) -> Result<Value> {
    let relocated = settings_schema.to_string().replace(r##""$ref":"#"##, r##""$ref":"#/properties/settings"##);
    let mut settings: Value = serde_json::from_str(&relocated)?;
    let dialect = settings.as_object_mut().and_then(|schema| schema.remove("$schema"));
    // The stage selects the mode.
    let properties = settings["properties"].as_object_mut().context("the settings schema has no properties")?;
    properties.retain(|key, _| key != "mode" && key != "gate");

    let build_object = |properties: Value, required: &[&str]| json!({"type": "object", "additionalProperties": false, "properties": properties, "required": required});
    let name = json!({"type": "string", "pattern": "^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"});
    let strings = json!({"type": "array", "minItems": 1, "items": {"type": "string"}});
    let rule = json!({
        "apiGroups": strings, "apiVersions": strings, "resources": strings, "operations": strings,
        "scope": {"enum": ["Cluster", "Namespaced", "*"]},
    });
    let service_account = build_object(json!({"namespace": name, "name": name}), &["namespace", "name"]);
    let properties = json!({
        "module": {"type": "string", "pattern": "^((registry|https|file)://.+)?$"},
        "stage": {"enum": ["warn", "enforce"]},
        "settings": settings,
        "excludedNamespaces": {"type": "array", "items": name},
        "customKinds": {
            "type": "object",
            "additionalProperties": build_object(json!({"resource": name, "version": name}), &["resource"]),
        },
        "additionalKinds": {"type": "array", "items": {"type": "string"}},
        "additionalRules": {
            "type": "array",
            "items": build_object(rule, &["apiGroups", "apiVersions", "resources", "operations"]),
        },
        "validateAfterMutation": {"type": "boolean"},
        "policyServer": build_object(json!({"name": name, "serviceAccount": service_account}), &["name", "serviceAccount"]),
        // Helm sets it when the chart is a dependency.
        "global": {"type": "object"},
    });
    let mut schema = build_object(
        properties,
        &["module", "stage", "settings", "customKinds", "additionalKinds", "additionalRules", "policyServer"],
    );
    schema["$schema"] = dialect.into();
    Ok(schema)
}
