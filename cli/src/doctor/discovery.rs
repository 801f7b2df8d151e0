//! Discovers the resources that can be listed and deleted.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use kube::api::ApiResource;
use kube::{Client, Error};

use super::CONCURRENCY;
use super::scan::ScanError;
use crate::connection::format_api_error;

pub struct ServedResource {
    pub preferred: ApiResource,
    pub other_versions: Vec<ApiResource>,
    pub is_namespaced: bool,
}

#[derive(Default)]
pub struct Discovery {
    /// By group and plural name.
    pub resources: BTreeMap<(String, String), ServedResource>,
    pub errors: BTreeSet<ScanError>,
}

impl Discovery {
    /// kube's own discovery stops at the first unavailable group.
    pub async fn fetch(client: &Client) -> Result<Self, Error> {
        let mut discovery = Discovery::default();
        discovery.add_resources(client.list_core_api_resources("v1").await?);
        // That group serves the core group's events a second time.
        let groups = client.list_api_groups().await?.groups.into_iter().filter(|group| group.name != "events.k8s.io");
        let versions = groups.flat_map(|group| group.versions).map(|version| version.group_version);
        let fetch_resources = async |version: String| (client.list_api_group_resources(&version).await, version);
        let mut responses = stream::iter(versions).map(fetch_resources).buffered(CONCURRENCY);
        while let Some((response, resource)) = responses.next().await {
            match response {
                Ok(list) => discovery.add_resources(list),
                Err(error) => {
                    discovery.errors.insert(ScanError { resource, message: format_api_error(&error), next: None });
                }
            }
        }
        Ok(discovery)
    }

    fn add_resources(&mut self, APIResourceList { group_version, resources }: APIResourceList) {
        let (group, version) = group_version.split_once('/').unwrap_or(("", &group_version));
        for entry in resources {
            if !["list", "delete"].iter().all(|verb| entry.verbs.iter().any(|served| served == verb)) {
                continue;
            }
            let resource = ApiResource {
                group: group.to_owned(),
                version: version.to_owned(),
                api_version: group_version.clone(),
                kind: entry.kind,
                plural: entry.name.clone(),
            };
            self.resources
                .entry((group.to_owned(), entry.name))
                .and_modify(|served| served.other_versions.push(resource.clone()))
                .or_insert(ServedResource {
                    preferred: resource,
                    other_versions: Vec::new(),
                    is_namespaced: entry.namespaced,
                });
        }
    }

    pub fn find_resource(&self, group: &str, plural: &str) -> Option<&ApiResource> {
        self.resources.get(&(group.to_owned(), plural.to_owned())).map(|served| &served.preferred)
    }
}
