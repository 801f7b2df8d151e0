//! Prints the module's response to a few recorded requests, or to the user's request.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use json_patch::PatchOperation;
use lifecycle_guard::extract_settings;
use lifecycle_guard::text::Escaped;
use lifecycle_guard_host::{FakeCluster, Response, read_yaml, read_yaml_documents, resolve_project_path};
use serde_json::{Value, json};

#[derive(clap::Args)]
pub struct Args {
    /// An AdmissionReview, or its request, as JSON or YAML
    #[arg(long, env = "REQUEST")]
    request: Option<PathBuf>,
    /// Settings, or a policy resource that holds them
    #[arg(long, env = "SETTINGS")]
    settings: Option<PathBuf>,
}

/// Description, recorded request, and whether to make the pod privileged in both `object` and `oldObject`.
const DEMO_SCENARIOS: [(&str, &str, bool); 7] = [
    ("A new pod is created. It gets safe defaults.", "pod-create-minimal", false),
    (
        "A privileged pod that predates the policy gets a label. Its existing violation is ratcheted.",
        "pod-update-label-scheduled",
        true,
    ),
    ("It is deleted, and its last finalizer is removed. Cleanup always passes.", "pod-finalizer-remove-put", true),
    (
        "The bypass: while it is terminating, someone swaps its image in the patch that removes a finalizer.",
        "pod-terminating-finalizer-remove-and-image-change",
        true,
    ),
    ("Someone debugs a running pod. Only the new container is patched.", "pod-ephemeralcontainers", false),
    ("Someone adds a privileged debug container.", "pod-ephemeralcontainers-second", false),
    (
        "A Deployment is created. Its template is validated but never patched, so nothing rolls out.",
        "deployment-create",
        false,
    ),
];

pub fn run(args: &Args) -> Result<()> {
    let policy = crate::interpreter::load_module(&resolve_project_path("policy.wasm"))?;
    let documents = args.settings.as_ref().map_or(Ok(vec![json!({})]), read_yaml_documents)?;
    let settings = documents.iter().find_map(extract_settings).context("expected settings or a Kubewarden policy")?;
    if let Some(error) = policy.validate_settings(settings)? {
        bail!("invalid settings: {error}");
    }
    let print_review = |review: &Value| {
        print_response(&policy.validate(
            review,
            settings,
            Arc::new(FakeCluster::from_error("the demo has no cluster or registry")),
        )?);
        anyhow::Ok(())
    };
    if let Some(request) = &args.request {
        return print_review(&read_yaml(request)?);
    }

    println!(
        "policy.wasm on requests recorded from a real API server, with the settings {}",
        Escaped(&settings.to_string())
    );
    for (number, (description, name, is_old_violator)) in (1..).zip(DEMO_SCENARIOS) {
        let mut review = read_yaml(resolve_project_path(format!("test_data/reviews/{name}.json")))?;
        for object in ["object", "oldObject"].into_iter().filter(|_| is_old_violator) {
            review["request"][object]["spec"]["containers"][0]["securityContext"] = json!({"privileged": true});
        }
        println!("\n{number}. {description}");
        print_review(&review)?;
    }
    println!("\nTry your own: make demo REQUEST=review.json SETTINGS=settings.yaml");
    Ok(())
}

fn print_response(response: &Response) {
    let print_line =
        |label: &str, text: &str| text.lines().for_each(|text| println!("   {label:<10}{}", Escaped(text)));
    let detail = match response.get_annotation("reason") {
        "" => format!("phase: {}", response.get_annotation("phase")),
        reason => format!("skipped: {reason}"),
    };
    print_line(
        if response.accepted { "ACCEPTED" } else { "DENIED" },
        if response.code == Some(400) { "code 400" } else { &detail },
    );
    print_line("message", &response.message);
    response.warnings.iter().for_each(|warning| print_line("warning", warning));
    for key in ["tolerated", "exempt"] {
        print_line(key, response.get_annotation(key));
    }
    for operation in response.patch.iter() {
        match operation {
            PatchOperation::Add(add) => print_line("patch", &format!("{} = {}", add.path, add.value)),
            PatchOperation::Replace(replace) => print_line("patch", &format!("{} = {}", replace.path, replace.value)),
            other => print_line("patch", &format!("remove {}", other.path())),
        }
    }
}
