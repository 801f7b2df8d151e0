//! A blocking wrapper of `kube` that takes JSON values and returns `Warning` headers.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use kube::api::{ApiResource, DynamicObject, GetParams, ListParams, PostParams};
use kube::client::Body;
use kube::core::{GroupVersion, Request};
use kube::discovery::{Scope, pinned_kind};
use kube::{Client, Config, Resource};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use super::wait_until;
use crate::assertions::assert_reports_violation;
use crate::fixtures::objects::{JsonEdit, build_cluster_scoped_object, build_object};
use crate::fixtures::workloads::get_name;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

type DiscoveryCache = HashMap<kube::core::GroupVersionKind, (ApiResource, Scope)>;

#[derive(Clone)]
pub struct Api {
    pub url: String,
    config: Config,
    client: Client,
    discovery_cache: Arc<Mutex<DiscoveryCache>>,
}

#[derive(Debug)]
pub struct ApiResponse {
    pub object: Value,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct ApiError {
    /// The HTTP status code, or 0 if there was no response.
    pub code: u16,
    pub message: String,
}

pub type ApiResult = Result<ApiResponse, ApiError>;

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => ApiError { code: status.code, message: status.message },
            other => ApiError { code: 0, message: other.to_string() },
        }
    }
}

/// Asserts a denial whose message reports `violation`, given as `rule/control path`.
#[track_caller]
pub fn assert_api_denied(result: ApiResult, violation: &str) {
    let error = result.expect_err("expected a denial");
    assert_eq!(error.code, 403, "{error:?}");
    assert_reports_violation(&error.message, violation);
}

impl Api {
    pub(super) fn new(url: &str, certificate_der: &[u8], token: &str) -> Self {
        let mut config = Config::new(url.parse().unwrap());
        config.root_cert = Some(vec![certificate_der.to_vec()]);
        config.default_retry = false;
        config.auth_info.token = Some(token.into());
        Api::from_config(url, config)
    }

    fn from_config(url: &str, config: Config) -> Self {
        let _runtime_guard = RUNTIME.enter();
        let client = Client::try_from(config.clone()).unwrap();
        Api { url: url.to_owned(), config, client, discovery_cache: Arc::default() }
    }

    /// Returns a client that acts as `username` in `groups`. RBAC applies unless `groups` has `system:masters`.
    pub fn impersonate_user(&self, username: &str, groups: &[&str]) -> Api {
        let mut config = self.config.clone();
        config.auth_info.impersonate = Some(username.to_owned());
        config.auth_info.impersonate_groups = Some(groups.iter().map(|&group| group.to_owned()).collect());
        Api::from_config(&self.url, config)
    }

    /// Returns a client with the same credentials for the server at `url`.
    pub(super) fn with_url(&self, url: &str) -> Api {
        let mut config = self.config.clone();
        config.cluster_url = url.parse().unwrap();
        Api::from_config(url, config)
    }

    /// Sends `body` to `path`. PATCH uses a JSON merge patch.
    pub fn send_request(&self, method: &str, path: &str, body: &Value) -> ApiResult {
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = http::Request::builder().method(method).uri(path).header("Content-Type", content_type);
        self.execute_request(request.body(if body.is_null() { Vec::new() } else { body.to_string().into() }).unwrap())
    }

    /// Uses `Client::send`, because `kube::Api` discards `Warning` headers.
    fn execute_request(&self, request: http::Request<Vec<u8>>) -> ApiResult {
        RUNTIME.block_on(async {
            let (head, body) = self.client.send(request.map(Body::from)).await?.into_parts();
            let object: Value = serde_json::from_slice(&body.collect_bytes().await?).unwrap_or_default();
            if !head.status.is_success() {
                let message = object["message"].as_str().unwrap_or_default().to_owned();
                return Err(ApiError { code: head.status.as_u16(), message });
            }
            let warnings = head.headers.get_all("Warning").iter().map(|text| text.to_str().unwrap().to_owned());
            Ok(ApiResponse { object, warnings: warnings.collect() })
        })
    }

    /// Resolves the collection of `object` through discovery. A cluster-scoped kind ignores the namespace.
    fn resolve_collection(&self, object: &Value) -> Result<Request, ApiError> {
        let group_version: GroupVersion = object["apiVersion"].as_str().unwrap().parse().unwrap();
        let kind = group_version.with_kind(object["kind"].as_str().unwrap());
        let mut cache = self.discovery_cache.lock().unwrap();
        if !cache.contains_key(&kind) {
            let (resource, capabilities) = RUNTIME.block_on(pinned_kind(&self.client, &kind))?;
            cache.insert(kind.clone(), (resource, capabilities.scope));
        }
        let (resource, scope) = &cache[&kind];
        let namespace = object["metadata"]["namespace"].as_str().filter(|_| *scope == Scope::Namespaced);
        Ok(Request::new(DynamicObject::url_path(resource, namespace)))
    }

    fn resolve_object_path(&self, object: &Value) -> Result<String, ApiError> {
        Ok(format!("{}/{}", self.resolve_collection(object)?.url_path, get_name(object)))
    }

    fn post_object(&self, object: &Value, dry_run: bool) -> ApiResult {
        let params = PostParams { dry_run, ..PostParams::default() };
        self.execute_request(self.resolve_collection(object)?.create(&params, object.to_string().into()).unwrap())
    }

    pub fn try_create(&self, object: &Value) -> ApiResult {
        self.post_object(object, false)
    }

    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        self.try_create(object).unwrap().object
    }

    pub fn create_dry_run(&self, object: &Value) -> ApiResult {
        self.post_object(object, true)
    }

    /// Returns the stored state of `object`, or `None` if it does not exist.
    pub fn try_get(&self, object: &Value) -> Result<Option<Value>, ApiError> {
        let request = self.resolve_collection(object)?.get(get_name(object), &GetParams::default()).unwrap();
        match self.execute_request(request) {
            Err(ApiError { code: 404, .. }) => Ok(None),
            result => Ok(Some(result?.object)),
        }
    }

    #[track_caller]
    pub fn get(&self, object: &Value) -> Option<Value> {
        self.try_get(object).unwrap()
    }

    /// Lists the objects that have the kind and namespace of `prototype` and match `label_selector`.
    pub fn list(&self, prototype: &Value, label_selector: &str) -> Result<Vec<Value>, ApiError> {
        let request = self.resolve_collection(prototype)?.list(&ListParams::default().labels(label_selector)).unwrap();
        let list = self.execute_request(request)?.object;
        let with_type = |item: &Value| {
            item.with("/apiVersion", prototype["apiVersion"].clone()).with("/kind", prototype["kind"].clone())
        };
        Ok(list["items"].as_array().into_iter().flatten().map(with_type).collect())
    }

    /// `suffix` is empty, a subresource such as `/status`, or a query.
    pub fn patch(&self, object: &Value, suffix: &str, patch: Value) -> ApiResult {
        self.send_request("PATCH", &(self.resolve_object_path(object)? + suffix), &patch)
    }

    /// Sends `object` with PUT.
    pub fn replace(&self, object: &Value) -> ApiResult {
        self.send_request("PUT", &self.resolve_object_path(object)?, object)
    }

    pub fn remove_finalizers(&self, object: &Value) -> ApiResult {
        self.patch(object, "", json!({"metadata": {"finalizers": null}}))
    }

    /// Deletes without a grace period, because there is no kubelet to end it.
    pub fn delete(&self, object: &Value, propagation: &str) -> ApiResult {
        let options = json!({"propagationPolicy": propagation, "gracePeriodSeconds": 0});
        self.send_request("DELETE", &self.resolve_object_path(object)?, &options)
    }

    /// Creates a namespace with its default ServiceAccount, which pods require.
    pub fn create_namespace(&self, name: &str, labels: Value) -> Value {
        let namespace = build_cluster_scoped_object("v1", "Namespace", name).with("/metadata/labels", labels);
        let namespace = self.create(&namespace);
        // A running controller manager may create it first.
        _ = self.try_create(&build_object("v1", "ServiceAccount", "default").with("/metadata/namespace", name));
        namespace
    }

    pub fn create_node(&self, name: &str, ready_status: &str) -> Value {
        let conditions = json!([{"type": "Ready", "status": ready_status}]);
        self.create(&build_cluster_scoped_object("v1", "Node", name).with("/status/conditions", conditions))
    }

    /// Defines the kind of `prototype` as a schemaless, namespaced custom resource.
    pub fn create_crd(&self, prototype: &Value) {
        let (group, version) = prototype["apiVersion"].as_str().unwrap().split_once('/').unwrap();
        let kind = prototype["kind"].as_str().unwrap();
        let plural = ApiResource::from_gvk(&GroupVersion::gv(group, version).with_kind(kind)).plural;
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let spec = json!({
            "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        });
        let name = format!("{plural}.{group}");
        let definition = build_cluster_scoped_object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &name);
        self.create(
            &definition.with("/spec", spec).with_annotation("api-approved.kubernetes.io", "unapproved, for tests"),
        );
        wait_until("the new kind is served", || self.list(prototype, "").is_ok());
    }
}
