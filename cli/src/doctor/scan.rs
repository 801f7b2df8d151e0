//! Lists the metadata of every kind, and keeps the terminating objects and those that they wait for.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use kube::api::{ApiResource, DynamicObject, ListParams, ObjectMeta, PartialObjectMeta};
use kube::{Client, Error};
use serde::Serialize;

use super::CONCURRENCY;
use super::candidate::{Candidate, JOB_TRACKING_FINALIZER, format_resource_name, is_core};
use super::commands::CommandBuilder;
use super::crd::find_conversion_kind;
use super::dependents::{Dependency, list_memberships};
use super::discovery::{Discovery, ServedResource};
use crate::connection::{build_api, format_api_error, list_pages};

const FINISHED_POD_SELECTOR: &str = "status.phase!=Pending,status.phase!=Running,status.phase!=Unknown";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ScanError {
    pub resource: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Default)]
pub struct Scan {
    pub object_count: usize,
    pub candidates: Vec<Candidate>,
    pub errors: BTreeSet<ScanError>,
}

pub struct Scanner<'s> {
    pub client: &'s Client,
    pub discovery: &'s Discovery,
    pub namespace: Option<&'s str>,
    pub commands: CommandBuilder<'s>,
    pub progress: &'s ProgressBar,
}

impl Scanner<'_> {
    /// Keeps terminating objects, finished Job pods, and the members of `dependencies`.
    pub async fn scan_cluster(&self, dependencies: &HashSet<Dependency>) -> Result<Scan> {
        let is_in_scope = |served: &&ServedResource| {
            served.is_namespaced || self.namespace.is_none() || is_core(&served.preferred, "Namespace")
        };
        let resources: Vec<_> = self.discovery.resources.values().filter(is_in_scope).collect();
        self.progress.set_position(0);
        self.progress.set_length(resources.len() as u64);

        let mut scan = Scan { errors: self.discovery.errors.clone(), ..Scan::default() };
        let mut parts = stream::iter(resources)
            .map(|served| self.scan_resource(served, dependencies))
            .buffer_unordered(CONCURRENCY);
        while let Some(part) = parts.next().await {
            self.progress.inc(1);
            match part {
                Ok((object_count, candidates)) => {
                    scan.object_count += object_count;
                    scan.candidates.extend(candidates);
                }
                Err(error) => _ = scan.errors.insert(error),
            }
        }
        match (scan.object_count, scan.errors.first(), self.namespace) {
            (0, Some(error), _) => bail!("nothing could be listed: {}", error.message),
            (0, None, Some(namespace)) => bail!("namespace {namespace} does not exist"),
            _ => Ok(scan),
        }
    }

    async fn scan_resource(
        &self,
        served: &ServedResource,
        dependencies: &HashSet<Dependency>,
    ) -> Result<(usize, Vec<Candidate>), ScanError> {
        let message = match self.scan_version(&served.preferred, served.is_namespaced, dependencies).await {
            Ok(part) => return Ok(part),
            Err(error) => format_api_error(&error),
        };
        let resource = format_resource_name(&served.preferred);
        if find_conversion_kind(&message).is_none() {
            return Err(ScanError { resource, message, next: None });
        }
        // The version in which the objects are stored needs no conversion.
        for version in &served.other_versions {
            if let Ok((object_count, mut candidates)) =
                self.scan_version(version, served.is_namespaced, dependencies).await
            {
                candidates.iter_mut().for_each(|candidate| candidate.conversion_error = Some(message.clone()));
                return Ok((object_count, candidates));
            }
        }
        Err(ScanError { next: Some(self.commands.build_conversion_command(&resource)), resource, message })
    }

    async fn scan_version(
        &self,
        resource: &ApiResource,
        is_namespaced: bool,
        dependencies: &HashSet<Dependency>,
    ) -> Result<(usize, Vec<Candidate>), Error> {
        let api = build_api(self.client, resource, self.namespace.filter(|_| is_namespaced));
        let fetch_page = async |params: &ListParams| {
            self.progress.set_message(format_resource_name(resource));
            api.list_metadata(params).await
        };
        let is_pod = is_core(resource, "Pod");
        let is_tracked = |metadata: &ObjectMeta| {
            is_pod
                && metadata.deletion_timestamp.is_none()
                && metadata.finalizers.iter().flatten().any(|name| name == JOB_TRACKING_FINALIZER)
        };
        let is_dependent = |metadata: &ObjectMeta| {
            !dependencies.is_empty()
                && list_memberships(resource, metadata).iter().any(|key| dependencies.contains(key))
        };
        let keep_candidate = |PartialObjectMeta::<DynamicObject> { metadata, .. }| {
            (metadata.deletion_timestamp.is_some() || is_tracked(&metadata) || is_dependent(&metadata)).then(|| {
                Candidate {
                    resource: resource.clone(),
                    metadata: ObjectMeta { managed_fields: None, annotations: None, ..metadata },
                    is_finished_job_pod: false,
                    conversion_error: None,
                }
            })
        };
        let field_selector = self.namespace.filter(|_| !is_namespaced).map(|name| format!("metadata.name={name}"));
        let params = ListParams { field_selector, ..ListParams::default() };
        let (object_count, mut candidates) = list_pages(params, &fetch_page, keep_candidate).await?;

        if candidates.iter().any(|candidate| is_tracked(&candidate.metadata)) {
            let params = ListParams::default().fields(FINISHED_POD_SELECTOR);
            let (_, uids) = list_pages(params, &fetch_page, |pod| Some(pod.metadata.uid)).await?;
            let finished_uids = HashSet::<_>::from_iter(uids);
            for pod in &mut candidates {
                pod.is_finished_job_pod = is_tracked(&pod.metadata) && finished_uids.contains(&pod.metadata.uid);
            }
        }
        Ok((object_count, candidates))
    }
}
