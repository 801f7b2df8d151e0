//! The type of an object, and the location of its pod template.

use std::borrow::Cow;
use std::fmt;

/// A kind in an API group. It is displayed as `Kind.group`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind<'a> {
    pub group: Cow<'a, str>,
    pub name: Cow<'a, str>,
}

impl<'a> Kind<'a> {
    pub const fn new(group: &'a str, name: &'a str) -> Self {
        Kind { group: Cow::Borrowed(group), name: Cow::Borrowed(name) }
    }

    pub(crate) fn from_api_version(api_version: &'a str, name: &'a str) -> Self {
        Kind::new(api_version.split_once('/').map_or("", |(group, _)| group), name)
    }

    /// The built-in kind of a resource that has a `scale` subresource.
    pub(crate) fn from_scalable_resource(group: &str, resource: &str) -> Option<Self> {
        match (group, resource) {
            ("", "replicationcontrollers") => Some(Kind::new("", "ReplicationController")),
            ("apps", "deployments") => Some(Kind::new("apps", "Deployment")),
            ("apps", "replicasets") => Some(Kind::new("apps", "ReplicaSet")),
            ("apps", "statefulsets") => Some(Kind::new("apps", "StatefulSet")),
            _ => None,
        }
    }

    /// The dotted path of the pod template. It is empty for a Pod, and `None` for a kind without pods.
    pub fn get_pod_template_path(&self) -> Option<&'static str> {
        match (&*self.group, &*self.name) {
            ("", "Pod") => Some(""),
            ("", "ReplicationController")
            | ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
            | ("batch", "Job") => Some("spec.template"),
            ("batch", "CronJob") => Some("spec.jobTemplate.spec.template"),
            _ => None,
        }
    }

    pub fn is(&self, group: &str, name: &str) -> bool {
        self.group == group && self.name == name
    }

    pub fn is_core(&self, name: &str) -> bool {
        self.is("", name)
    }

    pub fn is_pod(&self) -> bool {
        self.is_core("Pod")
    }

    /// Whether a controller creates this kind from a template, and later compares the two.
    pub(crate) fn is_created_from_template(&self) -> bool {
        self.is("apps", "ReplicaSet") || self.is("batch", "Job")
    }
}

impl fmt::Display for Kind<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let separator = if self.group.is_empty() { "" } else { "." };
        write!(f, "{}{separator}{}", self.name, self.group)
    }
}
