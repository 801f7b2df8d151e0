//! Finalizers that protect an object while it is in use, and the objects that use it.

use std::collections::HashMap;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::api::{Api, ApiResource, ListParams};
use kube::{Client, ResourceExt};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::candidate::{Candidate, ObjectReference};
use super::discovery::Discovery;
use crate::connection::{format_api_error, list_pages};

/// Substrings of the finalizers whose removal loses data, or leaks a volume, an address or a load balancer.
const PROTECTION_MARKERS: [&str; 8] = [
    "protect",
    "in-use",
    "kubernetes.io/pv-controller",
    "external-provisioner.",
    "external-attacher/",
    "networking.k8s.io/service-cidr-finalizer",
    "service.kubernetes.io/load-balancer-cleanup",
    "gateway-exists-finalizer.",
];

pub fn is_protection_finalizer(name: &str) -> bool {
    PROTECTION_MARKERS.iter().any(|marker| name.contains(marker))
}

/// Pod names by claim name.
type ClaimUsers = HashMap<String, Vec<String>>;

pub struct UserFinder<'s> {
    client: &'s Client,
    discovery: &'s Discovery,
    /// By namespace, so that its pods are listed once.
    claim_users: HashMap<&'s str, OnceCell<Result<ClaimUsers, String>>>,
}

impl<'s> UserFinder<'s> {
    pub fn new(client: &'s Client, discovery: &'s Discovery, candidates: &'s [Candidate]) -> Self {
        let namespaces = candidates.iter().filter_map(Candidate::get_namespace);
        UserFinder { client, discovery, claim_users: namespaces.map(|name| (name, OnceCell::new())).collect() }
    }

    /// Returns the objects that use `candidate`, or why they could not be read.
    pub async fn list_users(&self, candidate: &Candidate) -> Result<Vec<ObjectReference>, String> {
        let (namespace, name) = (candidate.get_namespace(), candidate.get_name());
        let get_object = async || {
            candidate
                .build_api(self.client)
                .get(name)
                .await
                .map(|object| object.data)
                .map_err(|error| format_api_error(&error))
        };
        let get_text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match (&*candidate.resource.group, &*candidate.resource.kind) {
            ("", "PersistentVolumeClaim") => self.list_claim_users(namespace.unwrap_or_default(), name).await,
            ("", "PersistentVolume") => {
                let volume = get_object().await?;
                let claim = &volume["spec"]["claimRef"];
                let is_bound =
                    claim.is_object() && !matches!(volume["status"]["phase"].as_str(), Some("Released" | "Failed"));
                let resource = ApiResource::erase::<PersistentVolumeClaim>(&());
                let user = ObjectReference::new(&resource, claim["namespace"].as_str(), &get_text(&claim["name"]));
                Ok(Vec::from_iter(is_bound.then_some(user)))
            }
            ("resource.k8s.io", "ResourceClaim") => {
                let claim = get_object().await?;
                let consumers = claim["status"]["reservedFor"].as_array().into_iter().flatten();
                let users = consumers.filter_map(|user| {
                    let resource =
                        self.discovery.find_resource(&get_text(&user["apiGroup"]), &get_text(&user["resource"]))?;
                    Some(ObjectReference::new(resource, namespace, &get_text(&user["name"])))
                });
                Ok(users.collect())
            }
            ("storage.k8s.io", "VolumeAttributesClass") => {
                let api = Api::<PersistentVolumeClaim>::all(self.client.clone());
                let resource = ApiResource::erase::<PersistentVolumeClaim>(&());
                let keep_user = |claim: PersistentVolumeClaim| {
                    let is_user = claim.spec.as_ref()?.volume_attributes_class_name.as_deref() == Some(name);
                    is_user.then(|| ObjectReference::new(&resource, claim.namespace().as_deref(), &claim.name_any()))
                };
                let listed = list_pages(ListParams::default(), async |params| api.list(params).await, keep_user).await;
                Ok(listed.map_err(|error| format_api_error(&error))?.1)
            }
            _ => Ok(Vec::new()),
        }
    }

    async fn list_claim_users(&self, namespace: &str, claim: &str) -> Result<Vec<ObjectReference>, String> {
        let Some(cell) = self.claim_users.get(namespace) else { return Ok(Vec::new()) };
        let users = cell.get_or_init(|| self.fetch_claim_users(namespace)).await.as_ref().map_err(String::clone)?;
        let (resource, pods) = (ApiResource::erase::<Pod>(&()), users.get(claim).into_iter().flatten());
        Ok(pods.map(|pod| ObjectReference::new(&resource, Some(namespace), pod)).collect())
    }

    async fn fetch_claim_users(&self, namespace: &str) -> Result<ClaimUsers, String> {
        let api = Api::<Pod>::namespaced(self.client.clone(), namespace);
        // The protection controller ignores a pod that is not scheduled.
        let params = ListParams::default().fields("spec.nodeName!=");
        let keep_volumes = |pod: Pod| Some((pod.name_any(), pod.spec?.volumes?));
        let listed = list_pages(params, async |params| api.list(params).await, keep_volumes).await;
        let mut users = ClaimUsers::new();
        for (pod, volumes) in listed.map_err(|error| format_api_error(&error))?.1 {
            for volume in volumes {
                let ephemeral_claim = volume.ephemeral.map(|_| format!("{pod}-{}", volume.name));
                if let Some(claim) = volume.persistent_volume_claim.map(|source| source.claim_name).or(ephemeral_claim)
                {
                    users.entry(claim).or_default().push(pod.clone());
                }
            }
        }
        Ok(users)
    }
}
