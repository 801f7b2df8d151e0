//! An object that the scan kept for diagnosis.

use std::fmt;

use k8s_openapi::jiff::Timestamp;
use kube::Client;
use kube::api::{Api, ApiResource, DynamicObject, ObjectMeta};
use serde::Serialize;

use crate::connection::build_api;
use crate::output::format_qualified_name;

pub const JOB_TRACKING_FINALIZER: &str = "batch.kubernetes.io/job-tracking";

pub struct Candidate {
    pub resource: ApiResource,
    pub metadata: ObjectMeta,
    /// A finished pod that is not terminating and still has the Job controller's finalizer.
    pub is_finished_job_pod: bool,
    /// Why the preferred version of its kind could not be listed.
    pub conversion_error: Option<String>,
}

impl Candidate {
    pub fn get_name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn get_namespace(&self) -> Option<&str> {
        self.metadata.namespace.as_deref()
    }

    pub fn get_finalizers(&self) -> &[String] {
        self.metadata.finalizers.as_deref().unwrap_or_default()
    }

    pub fn get_deadline(&self) -> Option<Timestamp> {
        self.metadata.deletion_timestamp.as_ref().map(|time| time.0)
    }

    pub fn is_core(&self, kind: &str) -> bool {
        is_core(&self.resource, kind)
    }

    pub fn build_api(&self, client: &Client) -> Api<DynamicObject> {
        build_api(client, &self.resource, self.get_namespace())
    }

    pub fn to_reference(&self) -> ObjectReference {
        ObjectReference::new(&self.resource, self.get_namespace(), self.get_name())
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectReference {
    pub namespace: Option<String>,
    pub kind: String,
    pub name: String,
    pub api_version: String,
    #[serde(skip)]
    pub resource_name: String,
}

impl ObjectReference {
    pub fn new(resource: &ApiResource, namespace: Option<&str>, name: &str) -> Self {
        ObjectReference {
            namespace: namespace.map(str::to_owned),
            kind: resource.kind.clone(),
            name: name.to_owned(),
            api_version: resource.api_version.clone(),
            resource_name: format_resource_name(resource),
        }
    }
}

impl fmt::Display for ObjectReference {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.kind, format_qualified_name(self.namespace.as_deref(), &self.name))
    }
}

pub fn is_core(resource: &ApiResource, kind: &str) -> bool {
    resource.group.is_empty() && resource.kind == kind
}

/// The name that kubectl accepts, such as `deployments.apps`. For a custom resource it is the name of its CRD.
pub fn format_resource_name(resource: &ApiResource) -> String {
    format!("{}.{}", resource.plural, resource.group).trim_end_matches('.').to_owned()
}
