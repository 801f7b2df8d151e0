//! Describes a cause, and selects the next command to run.

use serde::Serialize;

use super::candidate::{Candidate, JOB_TRACKING_FINALIZER, ObjectReference};
use super::cause::Cause;
use super::commands::CommandBuilder;
use super::dependents::CRD_CLEANUP_FINALIZER;
use super::protection::is_protection_finalizer;

/// The number of objects that a message names.
const MAX_NAMED_OBJECTS: usize = 5;

#[derive(Serialize)]
pub struct Remediation {
    pub cause: &'static str,
    /// The finalizer, webhook, policy, CRD, node or user.
    #[serde(rename = "culprit")]
    pub blocker: String,
    pub message: String,
    /// Quoted for a POSIX shell.
    pub next: String,
    /// False if the cause is another object in the report.
    #[serde(skip)]
    pub is_root_cause: bool,
}

impl Remediation {
    pub fn from_cause(cause: &Cause, candidate: &Candidate, commands: CommandBuilder) -> Self {
        let (object, namespace) = (candidate.to_reference(), candidate.get_namespace());
        let build_describe_command = |object| commands.build_object_command("describe", object, &[]);
        let build_edit_command =
            |resource: &str, name: &str| commands.build_kubectl_command(&["edit", &format!("{resource}/{name}")]);
        let is_root_cause = cause.get_blockers().is_empty();
        let build = |cause, blocker: &str, message: &str, next| Remediation {
            cause,
            blocker: blocker.to_owned(),
            message: get_first_line(message),
            next,
            is_root_cause,
        };
        match cause {
            Cause::Finalizer { name, is_dry_run_accepted, may_be_in_use } => {
                let (explanation, next) = explain_finalizer(name, *may_be_in_use, candidate, commands);
                let note = if *is_dry_run_accepted { ", and admission accepts its removal" } else { "" };
                build("finalizer", name, &format!("the finalizer {name} blocks deletion{note}: {explanation}"), next)
            }
            Cause::Dependents { finalizer, blockers } => {
                let message = format!("the finalizer {finalizer} waits for {}", format_objects(blockers));
                build("dependents", finalizer, &message, build_describe_command(blockers.first().unwrap_or(&object)))
            }
            Cause::InUse { users, .. } => {
                let user = users.first().unwrap_or(&object);
                let message = format!("it is in use by {}, so its finalizers must stay", format_objects(users));
                build("in-use", &user.to_string(), &message, build_describe_command(user))
            }
            Cause::NotCollected => {
                let message = "admission accepts its cleanup, but the garbage collector, namespace controller or CRD finalizer has not processed it";
                build("not-collected", "", message, commands.build_controller_manager_command())
            }
            Cause::GracePeriod => {
                build("grace-period", "", "its termination grace period has not ended", build_describe_command(&object))
            }
            Cause::WebhookDenies { webhook, message } => {
                build("webhook-denies", &webhook.name, message, commands.build_edit_command(webhook, namespace))
            }
            Cause::PolicyDenies { resource, policy, message } => {
                build("policy-denies", policy, message, build_edit_command(resource, policy))
            }
            Cause::WebhookUnreachable { webhook, message } => {
                build("webhook-unreachable", &webhook.name, message, commands.build_backend_command(webhook, namespace))
            }
            Cause::InvalidWebhookPatch { webhooks, message } => {
                let names = webhooks.iter().map(|webhook| &*webhook.name).collect::<Vec<_>>().join(" or ");
                let next = webhooks.first().map(|webhook| commands.build_edit_command(webhook, namespace));
                let message = format!("a patch by the webhook {names} makes the cleanup fail: {message}");
                build("webhook-breaks", &names, &message, next.unwrap_or_default())
            }
            Cause::InvalidPolicyPatch { policies, message } => {
                let names = policies.join(" or ");
                let next = policies.first().map(|policy| build_edit_command("mutatingadmissionpolicy", policy));
                let message =
                    format!("a patch by the MutatingAdmissionPolicy {names} makes the cleanup fail: {message}");
                build("policy-breaks", &names, &message, next.unwrap_or_default())
            }
            Cause::CrdValidation { crd, rule, message } => {
                let source = rule.as_ref().map_or("the schema".to_owned(), |rule| format!("the CEL rule {rule:?}"));
                let message = format!("{source} of its CRD rejects the cleanup: {message}");
                build("crd-validation", crd, &message, build_edit_command("crd", crd))
            }
            Cause::ConversionWebhook { crd, message } => {
                build("conversion-webhook", crd, message, commands.build_conversion_command(crd))
            }
            Cause::Unknown(message) => build(
                "unknown",
                "",
                &format!("the diagnosis is incomplete: {message}"),
                build_describe_command(&object),
            ),
            Cause::NodeNotReady(node) => {
                let taint = "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute";
                let message = format!(
                    "its node {node} is not Ready; only if the machine is shut down, add this taint to delete its pods, and remove it before the node restarts"
                );
                build("node-lost", node, &message, commands.build_kubectl_command(&["taint", "node", node, taint]))
            }
            Cause::NodeNotFound(node) => {
                let next = commands.build_object_command("delete", &object, &["--force", "--grace-period=0"]);
                build("node-gone", node, &format!("its node {node} no longer exists"), next)
            }
            Cause::KubeletUnresponsive(node) => {
                let message = format!("the kubelet on {node} has not finished stopping it");
                build("kubelet", node, &message, build_describe_command(&object))
            }
            Cause::NamespaceCondition { name, message } => {
                let next = match &**name {
                    "NamespaceDeletionDiscoveryFailure" => commands.build_kubectl_command(&["get", "apiservices"]),
                    _ => commands.build_object_command("get", &object, &["-o", "yaml"]),
                };
                build("namespace", name, message, next)
            }
            Cause::NamespaceNotFound(name) => {
                let message = format!("its namespace {name} no longer exists, so no finalizer can be removed");
                build("namespace-gone", name, &message, commands.build_kubectl_command(&["create", "namespace", name]))
            }
            Cause::NeverDeleted => {
                let message = "nothing blocks deletion; it may have been created with its deletionTimestamp";
                build("never-deleted", "", message, commands.build_object_command("delete", &object, &[]))
            }
        }
    }
}

fn explain_finalizer(
    name: &str,
    may_be_in_use: bool,
    candidate: &Candidate,
    commands: CommandBuilder,
) -> (&'static str, String) {
    match name {
        "foregroundDeletion" | "orphan" => (
            "the scan found no dependent, and the garbage collector has not removed it",
            commands.build_controller_manager_command(),
        ),
        CRD_CLEANUP_FINALIZER => (
            "the scan found no object of this kind, and the API server has not removed it",
            commands.build_kubectl_command(&["get", candidate.get_name(), "--all-namespaces"]),
        ),
        JOB_TRACKING_FINALIZER => (
            "the Job controller has not counted it; is kube-controller-manager healthy?",
            commands.build_removal_command(candidate, name),
        ),
        // The removal of any finalizer brings a protected object closer to deletion.
        _ if may_be_in_use || candidate.get_finalizers().iter().any(|name| is_protection_finalizer(name)) => (
            "the object is protected and may be in use, so keep the finalizer and check its controller",
            commands.build_object_command("describe", &candidate.to_reference(), &[]),
        ),
        _ => (
            "check its controller; remove the finalizer only if that controller is permanently uninstalled",
            commands.build_removal_command(candidate, name),
        ),
    }
}

fn format_objects(objects: &[ObjectReference]) -> String {
    let names = objects.iter().take(MAX_NAMED_OBJECTS).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match objects.len().saturating_sub(MAX_NAMED_OBJECTS) {
        0 => names,
        omitted_count => format!("{names} and {omitted_count} more"),
    }
}

/// The API server follows some errors with a diff of the whole object.
fn get_first_line(message: &str) -> String {
    message.lines().next().unwrap_or_default().chars().take(600).collect()
}
