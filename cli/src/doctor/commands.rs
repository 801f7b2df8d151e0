//! Builds the commands that the report suggests, quoted for a POSIX shell.

use serde_json::json;

use super::Args;
use super::admission::Webhook;
use super::candidate::{Candidate, ObjectReference};

#[derive(Clone, Copy)]
pub struct CommandBuilder<'s>(pub &'s Args);

impl CommandBuilder<'_> {
    /// Appends the `--kubeconfig` and `--context` of this invocation.
    fn build_command(self, arguments: &[&str], namespace: Option<&str>) -> String {
        let kubeconfig = self.0.kubeconfig.as_ref().map(|file| file.to_string_lossy());
        let flags =
            [("-n", namespace), ("--kubeconfig", kubeconfig.as_deref()), ("--context", self.0.context.as_deref())];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
        let words = ["kubectl"].into_iter().chain(arguments.iter().copied()).chain(flags);
        shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
    }

    pub fn build_kubectl_command(self, arguments: &[&str]) -> String {
        self.build_command(arguments, None)
    }

    pub fn build_object_command(self, verb: &str, object: &ObjectReference, flags: &[&str]) -> String {
        // The resource prefix prevents the name from being parsed as a flag.
        let name = format!("{}/{}", object.resource_name, object.name);
        self.build_command(&[&[verb, &name], flags].concat(), object.namespace.as_deref())
    }

    pub fn build_controller_manager_command(self) -> String {
        self.build_command(&["logs", "-l", "component=kube-controller-manager"], Some("kube-system"))
    }

    pub fn build_conversion_command(self, crd: &str) -> String {
        self.build_kubectl_command(&[
            "get",
            &format!("crd/{crd}"),
            "-o",
            "jsonpath={.spec.conversion.webhook.clientConfig}",
        ])
    }

    /// Removes this one finalizer, and fails if the list has changed since.
    pub fn build_removal_command(self, candidate: &Candidate, finalizer: &str) -> String {
        let index = candidate.get_finalizers().iter().position(|name| name == finalizer).unwrap_or_default();
        let path = format!("/metadata/finalizers/{index}");
        let patch = json!([{"op": "test", "path": path, "value": finalizer}, {"op": "remove", "path": path}]);
        self.build_object_command("patch", &candidate.to_reference(), &["--type", "json", "-p", &patch.to_string()])
    }

    /// `namespace` is that of the rejected object.
    pub fn build_edit_command(self, webhook: &Webhook, namespace: Option<&str>) -> String {
        // Kubewarden's controller would undo an edit of the webhook itself.
        match (parse_kubewarden_policy(&webhook.name, namespace), &webhook.configuration) {
            (Some((policy, namespace)), _) => self.build_command(&["edit", &policy], namespace),
            (None, Some(configuration)) => self.build_kubectl_command(&["edit", configuration]),
            (None, None) => {
                self.build_kubectl_command(&["get", "mutatingwebhookconfigurations,validatingwebhookconfigurations"])
            }
        }
    }

    pub fn build_backend_command(self, webhook: &Webhook, namespace: Option<&str>) -> String {
        let Some(service) = &webhook.client_config.service else { return self.build_edit_command(webhook, namespace) };
        let selector = format!("kubernetes.io/service-name={}", service.name);
        self.build_command(&["get", "endpointslices", "-l", &selector], Some(&service.namespace))
    }
}

/// Returns the policy behind a Kubewarden webhook, as `resource/name`, and its namespace.
fn parse_kubewarden_policy<'n>(webhook: &str, namespace: Option<&'n str>) -> Option<(String, Option<&'n str>)> {
    let id = webhook.strip_suffix(".kubewarden.admission")?;
    let scope = namespace.unwrap_or_default();
    // The first prefix of each pair is used from Kubewarden 1.37.2.
    let formats = [
        ("clusteradmissionpolicygroup", None, ["kw.capg.".to_owned(), "clusterwide-group-".to_owned()]),
        ("clusteradmissionpolicy", None, ["kw.cap.".to_owned(), "clusterwide-".to_owned()]),
        ("admissionpolicygroup", namespace, [format!("kw.apg.{scope}."), format!("namespaced-group-{scope}-")]),
        ("admissionpolicy", namespace, [format!("kw.ap.{scope}."), format!("namespaced-{scope}-")]),
    ];
    formats.into_iter().find_map(|(resource, namespace, prefixes)| {
        let name = prefixes.iter().find_map(|prefix| id.strip_prefix(prefix))?;
        Some((format!("{resource}/{name}"), namespace))
    })
}
