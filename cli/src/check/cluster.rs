//! `--cluster`: reads objects and installed policies from a live cluster, and resolves lookups there.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressIterator;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, PostParams, TypeMeta};
use kube::discovery::{Scope, oneshot};
use kube::{Client, Error};
use lifecycle_guard::{LookupProvider, LookupQuery, LookupResult, ObjectQuery, RequiredRequests, WORKLOAD_CONTROLLERS};
use lifecycle_guard_preview::{CURRENT_USER, DocumentReader, Namespaces, ObjectType, Policy};
use serde_json::json;
use tokio::runtime::Runtime;

use super::create_progress_bar;
use super::input::{Input, Origin, Source};
use crate::connection::{build_api, connect_client, format_api_error, list_pages};
use crate::files::InputError;

pub const SOURCE_NAME: &str = "<cluster>";

pub struct ClusterReader {
    runtime: Runtime,
    client: Client,
    /// By group and kind. `None` if the cluster does not serve the kind.
    resources: HashMap<(String, String), Option<(ApiResource, Scope)>>,
    /// By URL path.
    objects: HashMap<String, Result<Option<Vec<u8>>, String>>,
    /// The status of each access review, by user and groups.
    access_reviews: HashMap<(String, Vec<String>), Result<Vec<u8>, String>>,
}

impl ClusterReader {
    pub fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let client = runtime.block_on(connect_client(kubeconfig, context))?;
        runtime.block_on(client.apiserver_version()).map_err(convert_error).context("cannot reach the cluster")?;
        Ok(ClusterReader {
            runtime,
            client,
            resources: HashMap::new(),
            objects: HashMap::new(),
            access_reviews: HashMap::new(),
        })
    }

    /// Returns the installed policies whose module is lifecycle-guard, other than gates.
    pub fn fetch_policies(&mut self, namespaces: &Namespaces) -> Result<Vec<Policy>> {
        let mut policies = Vec::new();
        for kind in ["ClusterAdmissionPolicy", "AdmissionPolicy"] {
            let list =
                self.fetch_list("policies.kubewarden.io", kind, None).with_context(|| format!("cannot list {kind}"))?;
            for document in DocumentReader::default().read_documents(&list) {
                let resource = document?.parse_value()?;
                if resource["spec"]["module"].as_str().is_some_and(|module| module.contains("lifecycle-guard")) {
                    let name = &resource["metadata"]["name"];
                    policies
                        .push(Policy::from_resource(&resource, namespaces).with_context(|| format!("{kind} {name}"))?);
                }
            }
        }
        policies.retain(|policy| !policy.settings.is_gate());
        ensure!(!policies.is_empty(), "the cluster has no policy whose module is lifecycle-guard; give --settings");
        Ok(policies)
    }

    /// Lists pods, workloads, ServiceAccounts, Namespaces and every kind that the settings name.
    pub fn list_objects(&mut self, policies: &[Policy], namespace: Option<&str>) -> Input {
        let mut kinds = BTreeSet::from([("", "Namespace"), ("", "Pod"), ("", "ServiceAccount")]);
        kinds.extend(WORKLOAD_CONTROLLERS.iter().map(|controller| (&*controller.kind.group, &*controller.kind.name)));
        let required = Vec::from_iter(policies.iter().flat_map(|policy| policy.settings.list_requirements().resources));
        let written = required.iter().filter(|resource| matches!(resource.requests, RequiredRequests::Writes(_)));
        kinds.extend(written.map(|resource| (&*resource.kind.group, &*resource.kind.name)));
        let mut input = Input::default();
        let build_error = |message| InputError::new(Path::new(SOURCE_NAME), None, message);
        if let Some(name) = namespace
            && let Ok(None) = self.get_object(&ObjectType::new("v1", "Namespace"), None, name)
        {
            input.errors.push(build_error(format!("namespace {name} does not exist")));
        }
        for (group, kind) in kinds.iter().progress_with(create_progress_bar("Listing", kinds.len())) {
            match self.fetch_list(group, kind, namespace) {
                Ok(text) => input.sources.push(Source { name: SOURCE_NAME.to_owned(), text, origin: Origin::Cluster }),
                Err(error) => input.errors.push(build_error(format!("cannot list {kind}: {error:#}"))),
            }
        }
        input
    }

    fn find_resource(&mut self, group: &str, kind: &str) -> Result<Option<(ApiResource, Scope)>> {
        let key = (group.to_owned(), kind.to_owned());
        if !self.resources.contains_key(&key) {
            let resource = match self.runtime.block_on(oneshot::group(&self.client, group)) {
                Ok(group) => group
                    .versions()
                    .flat_map(|version| group.versioned_resources(version))
                    .find(|(resource, _)| resource.kind == kind),
                Err(Error::Discovery(_)) => None,
                Err(error) => return Err(convert_error(error)),
            };
            self.resources.insert(key.clone(), resource.map(|(resource, capabilities)| (resource, capabilities.scope)));
        }
        Ok(self.resources[&key].clone())
    }

    /// Returns the objects as the JSON text of one List. With a `namespace`, a cluster-scoped kind has none.
    pub fn fetch_list(&mut self, group: &str, kind: &str, namespace: Option<&str>) -> Result<String> {
        let resource = self.find_resource(group, kind)?;
        let mut items = Vec::new();
        if let Some((resource, _)) = resource.filter(|(_, scope)| namespace.is_none() || *scope == Scope::Namespaced) {
            let api = build_api(&self.client, &resource, namespace);
            let serialize = |mut object: DynamicObject| {
                object.types = Some(TypeMeta { api_version: resource.api_version.clone(), kind: kind.to_owned() });
                object.metadata.managed_fields = None;
                serde_json::to_string(&object).ok()
            };
            let listing = list_pages(ListParams::default(), async |params| api.list(params).await, serialize);
            (_, items) = self.runtime.block_on(listing).map_err(convert_error)?;
        }
        Ok(format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{}]}}"#, items.join(",")))
    }

    fn get_object(
        &mut self,
        object_type: &ObjectType,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<Vec<u8>>, String> {
        let resource =
            self.find_resource(&object_type.group, &object_type.kind).map_err(|error| format!("{error:#}"))?;
        let (resource, scope) = resource.ok_or_else(|| format!("the cluster does not serve {}", object_type.kind))?;
        let resource = ApiResource {
            version: object_type.version.clone(),
            api_version: object_type.format_api_version(),
            ..resource
        };
        let api = build_api(&self.client, &resource, namespace.filter(|_| scope == Scope::Namespaced));
        let url_path = format!("{}/{name}", api.resource_url());
        if !self.objects.contains_key(&url_path) {
            let object = self.runtime.block_on(api.get_opt(name)).map_err(|error| format_api_error(&error));
            self.objects.insert(
                url_path.clone(),
                object.map(|object| object.and_then(|object| serde_json::to_vec(&object).ok())),
            );
        }
        self.objects[&url_path].clone()
    }

    /// Reviews the access to update ClusterAdmissionPolicies. `user` is [`CURRENT_USER`] for a manifest, and the
    /// sender for an AdmissionReview.
    fn review_policy_access(&mut self, user: &str, groups: &[String]) -> Result<Vec<u8>, String> {
        let create_review = || {
            let attributes =
                json!({"group": "policies.kubewarden.io", "resource": "clusteradmissionpolicies", "verb": "update"});
            let (kind, spec) = match user {
                CURRENT_USER => ("SelfSubjectAccessReview", json!({"resourceAttributes": attributes})),
                _ => ("SubjectAccessReview", json!({"resourceAttributes": attributes, "user": user, "groups": groups})),
            };
            let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("authorization.k8s.io", "v1", kind));
            let review = DynamicObject { metadata: Default::default(), ..DynamicObject::new("", &resource) };
            let (api, review) = (build_api(&self.client, &resource, None), review.data(json!({"spec": spec})));
            let response = self.runtime.block_on(api.create(&PostParams::default(), &review));
            Ok(response.map_err(|error| format_api_error(&error))?.data["status"].to_string().into_bytes())
        };
        self.access_reviews.entry((user.to_owned(), groups.to_vec())).or_insert_with(create_review).clone()
    }
}

fn convert_error(error: Error) -> anyhow::Error {
    anyhow!(format_api_error(&error))
}

impl LookupProvider for ClusterReader {
    fn execute_query(&mut self, query: &LookupQuery) -> LookupResult {
        if let LookupQuery::PolicyAccess { user, groups } = query {
            return self.review_policy_access(user, groups).map_or_else(LookupResult::Unavailable, LookupResult::Found);
        }
        let LookupQuery::Object(ObjectQuery { api_version, kind, namespace, name, .. }) = query else {
            return LookupResult::Unavailable("check looks up only single objects in a cluster".to_owned());
        };
        // The values come from the input, and must not change the URL that is requested.
        let is_unsafe = |part: &str| matches!(part, "" | "." | "..") || part.contains(['/', '%', '?', '#']);
        if is_unsafe(name) || namespace.as_deref().is_some_and(is_unsafe) {
            return LookupResult::NotFound;
        }
        match self.get_object(&ObjectType::new(api_version, kind), namespace.as_deref(), name) {
            Ok(Some(json)) => LookupResult::Found(json),
            Ok(None) => LookupResult::NotFound,
            Err(cause) => LookupResult::Unavailable(cause),
        }
    }
}
