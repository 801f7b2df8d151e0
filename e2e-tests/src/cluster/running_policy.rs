//! The built module behind the API server: in policy-server if `KUBEWARDEN_BIN` is set, else in the embedded host.

use std::fs;
use std::net::TcpStream;
use std::process::Command;
use std::sync::Arc;

use lifecycle_guard_host::{Capabilities, HostCall, Response, RestrictedCapabilities, read_yaml, resolve_project_path};
use serde_json::{Map, Value, json};

use super::api::Api;
use super::process::{Server, build_kubewarden_command, find_free_port};
use super::{Cluster, LookupProxy, Registry, Webhook, build_allow_response, build_deny_response};
use crate::assertions::POLICY;
use crate::fixtures::objects::{JsonEdit, build_cluster_scoped_object, build_object, load_documents, load_policy_rbac};

pub(super) const POLICY_SERVER_USER: &str = "system:serviceaccount:kubewarden:policy-server";

/// Serves policies until dropped. The webhook registrations remain.
pub struct RunningPolicy {
    _webhook: Option<Webhook>,
    policy_server: Option<Server>,
}

impl RunningPolicy {
    /// Returns the process ID of policy-server, or `None` for the embedded host.
    pub fn get_process_id(&self) -> Option<u32> {
        self.policy_server.as_ref().map(Server::get_process_id)
    }
}

impl Cluster {
    /// Serves and registers Kubewarden resources without their `matchConditions`, so that cleanup
    /// requests reach the module.
    pub fn serve_policies(&self, policies: &[Value]) -> RunningPolicy {
        let policies: Vec<_> = policies.iter().map(|policy| policy.without("/spec/matchConditions")).collect();
        self.serve_policies_unmodified(&policies, None)
    }

    /// Applies deploy/lookups.yaml and the RBAC that is shipped with each policy.
    /// Image lookups go only to `registry`. policy-server also pulls modules from it.
    pub fn serve_policies_unmodified(&self, policies: &[Value], registry: Option<&Registry>) -> RunningPolicy {
        self.start_policies(policies, registry, &self.url)
    }

    /// Like `serve_policies_unmodified`, with every Kubernetes lookup sent through `proxy`.
    pub fn serve_policies_through_proxy(&self, policies: &[Value], proxy: &LookupProxy) -> RunningPolicy {
        self.start_policies(policies, None, &proxy.url)
    }

    fn start_policies(&self, policies: &[Value], registry: Option<&Registry>, api_url: &str) -> RunningPolicy {
        let mut roles = load_documents(&resolve_project_path("deploy/lookups.yaml"));
        roles.extend(policies.iter().flat_map(|policy| load_policy_rbac(&policy["metadata"]["name"])));
        for role in roles.iter().filter(|role| self.get(role).is_none()) {
            self.create(role);
        }
        let registry = registry.map(|registry| registry.host.clone());
        let (port, running_policy) = match build_kubewarden_command("policy-server", self.get_directory()) {
            Some(command) => self.start_policy_server(command, policies, registry, api_url),
            None => self.start_embedded_host(policies.to_vec(), registry, api_url),
        };
        policies.iter().for_each(|policy| drop(self.register_webhook(policy, port)));
        running_policy
    }

    fn start_embedded_host(
        &self,
        policies: Vec<Value>,
        registry: Option<String>,
        api_url: &str,
    ) -> (u16, RunningPolicy) {
        for policy in &policies {
            assert_eq!(POLICY.validate_settings(&policy["spec"]["settings"]).unwrap(), None);
        }
        let lookups =
            ClusterCapabilities { api: self.impersonate_user(POLICY_SERVER_USER, &[]).with_url(api_url), registry };
        let webhook = Webhook::start(self, move |name, request| {
            let spec = &policies.iter().find(|policy| policy["metadata"]["name"] == name).unwrap()["spec"];
            let lookups = RestrictedCapabilities::new(lookups.clone(), &spec["contextAwareResources"]);
            let response = POLICY.validate(request, &spec["settings"], Arc::new(lookups)).unwrap();
            build_admission_response(response, spec["mutating"] == true)
        });
        (webhook.port, RunningPolicy { _webhook: Some(webhook), policy_server: None })
    }

    fn start_policy_server(
        &self,
        mut command: Command,
        policies: &[Value],
        registry: Option<String>,
        api_url: &str,
    ) -> (u16, RunningPolicy) {
        let entry = |policy: &Value| {
            (
                policy["metadata"]["name"].as_str().unwrap().to_owned(),
                build_policies_yml_entry(&policy["spec"], &registry),
            )
        };
        let write = |name, yaml: Value| fs::write(self.get_directory().join(name), yaml.to_string()).unwrap();
        write("policies.yml", Value::Object(policies.iter().map(entry).collect()));
        write("sources.yml", json!({"insecure_sources": Vec::from_iter(registry)}));

        let port = find_free_port();
        command.env("KUBECONFIG", self.write_kubeconfig_for_url("policy-server", api_url));
        command.args([format!("--port={port}"), format!("--readiness-probe-port={}", find_free_port())]).args([
            "--addr=127.0.0.1",
            "--cert-file=tls.crt",
            "--key-file=tls.key",
            "--sources-path=sources.yml",
            // Naming a file, even a missing one, suppresses the download of Sigstore's trust root.
            "--sigstore-trust-config=none.json",
        ]);
        let server =
            Server::start(&mut command, self.get_directory(), || TcpStream::connect(("127.0.0.1", port)).is_ok());
        (port, RunningPolicy { _webhook: None, policy_server: Some(server) })
    }
}

/// Converts the module's `response` to an AdmissionResponse, as policy-server does.
pub fn build_admission_response(response: Response, may_mutate: bool) -> Value {
    let decision = match response.code {
        Some(code) if !response.accepted => build_deny_response(code, &response.message),
        _ if !may_mutate && !response.patch.is_empty() => build_deny_response(500, "the policy may not mutate"),
        _ => build_allow_response(&json!(response.patch)),
    };
    decision.with("/warnings", response.warnings).with("/auditAnnotations", json!(response.annotations))
}

/// Converts a policy or group spec. Any module that is neither a file nor in `registry` is replaced with the built one.
fn build_policies_yml_entry(spec: &Value, registry: &Option<String>) -> Value {
    if let Some(members) = spec["policies"].as_object() {
        let members: Map<_, _> = members
            .iter()
            .map(|(name, member)| {
                (
                    name.clone(),
                    build_policies_yml_entry(member, registry).without("/allowedToMutate").without("/policyMode"),
                )
            })
            .collect();
        return json!({"policies": members, "expression": spec["expression"], "message": spec["message"]});
    }
    let is_local = |module: &&str| {
        module.starts_with("file://")
            || registry.as_ref().is_some_and(|host| module.starts_with(&format!("registry://{host}/")))
    };
    let built = format!("file://{}", resolve_project_path("annotated-policy.wasm").display());
    json!({
        "module": spec["module"].as_str().filter(is_local).unwrap_or(&built),
        "settings": spec["settings"],
        "policyMode": spec.get("mode").unwrap_or(&json!("protect")),
        "allowedToMutate": spec["mutating"] == true,
        "contextAwareResources": spec.get("contextAwareResources").unwrap_or(&json!([])),
        "hostCapabilities": read_yaml(resolve_project_path("metadata.yml")).unwrap()["hostCapabilities"],
    })
}

#[derive(Clone)]
struct ClusterCapabilities {
    api: Api,
    registry: Option<String>,
}

impl Capabilities for ClusterCapabilities {
    fn handle_call(&self, call: &HostCall) -> Result<Option<Value>, String> {
        let result = match call {
            HostCall::GetResource { api_version, kind, namespace, name } => {
                self.api.try_get(&build_object(api_version, kind, name).with("/metadata/namespace", namespace.clone()))
            }
            HostCall::ListResources { api_version, kind } => {
                self.api.list(&build_cluster_scoped_object(api_version, kind, ""), "").map(|items| Some(items.into()))
            }
            HostCall::CanI { user, groups, resource_attributes } => {
                let spec = json!({"user": user, "groups": groups, "resourceAttributes": resource_attributes});
                let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
                self.api
                    .send_request("POST", path, &json!({"spec": spec}))
                    .map(|mut review| Some(review.object["status"].take()))
            }
            HostCall::ManifestDigest(image) => match &self.registry {
                Some(host) if image.starts_with(&format!("{host}/")) => {
                    return Ok(Registry::fetch_manifest(image)?.map(|(digest, _)| digest.into()));
                }
                _ => return Err("image lookups are limited to the test registry".to_owned()),
            },
        };
        result.map_err(|error| error.message)
    }
}
