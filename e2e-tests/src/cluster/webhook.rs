//! An HTTPS webhook for tests, and its registration as Kubewarden's controller would make it.

use std::net::TcpListener;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path};
use axum::routing::post;
use axum::{Json, Router};
use axum_server::tls_rustls::RustlsConfig;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use super::process::find_free_port;
use super::{Cluster, wait_until};
use crate::fixtures::objects::{JsonEdit, build_cluster_scoped_object, build_object};
use crate::fixtures::workloads::get_name;

/// Serves `/validate/<name>` until it is dropped.
pub struct Webhook {
    pub port: u16,
    _runtime: Runtime,
}

impl Webhook {
    /// `respond` maps the name in the URL and the admission request to the admission response.
    pub fn start(cluster: &Cluster, respond: impl Fn(&str, &Value) -> Value + Send + Sync + 'static) -> Self {
        let respond = Arc::new(respond);
        let handler = move |Path(name): Path<String>, Json(review): Json<Value>| async move {
            let uid = review["request"]["uid"].clone();
            let response = tokio::task::spawn_blocking(move || respond(&name, &review["request"])).await.unwrap();
            Json(
                json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response.with("/uid", uid)}),
            )
        };
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let file = |name| cluster.get_directory().join(name);
        let tls = runtime.block_on(RustlsConfig::from_pem_file(file("tls.crt"), file("tls.key"))).unwrap();
        let port = find_free_port();
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        listener.set_nonblocking(true).unwrap();
        // Connections inherit it. Without it each response waits 40 ms for an acknowledgement.
        socket2::SockRef::from(&listener).set_tcp_nodelay(true).unwrap();
        let app = Router::new().route("/validate/{name}", post(handler)).layer(DefaultBodyLimit::disable());
        runtime.spawn(async { axum_server::from_tcp_rustls(listener, tls)?.serve(app.into_make_service()).await });
        Webhook { port, _runtime: runtime }
    }
}

/// `patch` is a JSON patch.
pub fn build_allow_response(patch: &Value) -> Value {
    match patch.as_array().map(Vec::as_slice) {
        None | Some([]) => json!({"allowed": true}),
        Some(_) => {
            json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())})
        }
    }
}

pub fn build_deny_response(code: u16, message: &str) -> Value {
    json!({"allowed": false, "status": {"code": code, "message": message}})
}

impl Cluster {
    /// Registers a webhook on `port` for the Kubewarden resource `policy`, and waits until it is active.
    pub fn register_webhook(&self, policy: &Value, port: u16) -> Value {
        let (name, spec) = (policy["metadata"]["name"].as_str().unwrap(), &policy["spec"]);
        let webhook = |name: &str, path: &str| {
            json!({
                "name": name, "sideEffects": "None", "admissionReviewVersions": ["v1"],
                "clientConfig": {"url": format!("https://127.0.0.1:{port}{path}"), "caBundle": BASE64_STANDARD.encode(&self.certificate)},
            })
        };
        let namespace = policy["metadata"]["namespace"].as_str();
        let scope = namespace.map_or("clusterwide".to_owned(), |namespace| format!("namespaced-{namespace}"));
        let mut policy_webhook = webhook(&format!("{scope}-{name}.kubewarden.admission"), &format!("/validate/{name}"));
        for key in ["rules", "failurePolicy", "namespaceSelector", "objectSelector", "matchConditions"] {
            policy_webhook[key] = spec[key].clone();
        }
        // The canary always fails, which shows when the API server has loaded the configuration.
        let canary = webhook("canary.example.com", "/missing").with("/objectSelector/matchLabels/canary", name).with(
            "/rules/-",
            json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}),
        );

        let configuration =
            self.create(&build_configuration(policy).with("/webhooks", json!([policy_webhook, canary])));
        wait_until("the webhook is active", || self.is_webhook_active(policy));
        configuration
    }

    /// Deletes the registration of `policy`, and waits until the API server no longer calls it.
    pub fn unregister_webhook(&self, policy: &Value) {
        self.delete(&build_configuration(policy), "Background").unwrap();
        wait_until("the webhook is inactive", || !self.is_webhook_active(policy));
    }

    fn is_webhook_active(&self, policy: &Value) -> bool {
        let probe = build_object("v1", "ConfigMap", "canary").with("/metadata/labels/canary", get_name(policy));
        self.create_dry_run(&probe).is_err()
    }
}

fn build_configuration(policy: &Value) -> Value {
    let is_mutating = policy["spec"]["mutating"] == true;
    let kind = if is_mutating { "MutatingWebhookConfiguration" } else { "ValidatingWebhookConfiguration" };
    build_cluster_scoped_object("admissionregistration.k8s.io/v1", kind, get_name(policy))
}
