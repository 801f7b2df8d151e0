//! An in-memory cluster and registry, shared by the embedded host and the playground.

use lifecycle_guard::{ImageReference, LookupProvider, LookupQuery, LookupResult};
use serde_json::{Value, json};

#[derive(Clone, Debug, Default)]
pub struct FakeCluster {
    pub objects: Vec<Value>,
    /// Image references in any form. They are normalized for comparison.
    pub images: Vec<String>,
    /// The users and groups that may update ClusterAdmissionPolicies.
    pub policy_admins: Vec<String>,
    /// If set, every lookup fails with this message.
    pub injected_error: Option<String>,
}

impl FakeCluster {
    pub fn from_objects(objects: impl IntoIterator<Item = Value>) -> Self {
        FakeCluster { objects: objects.into_iter().collect(), ..FakeCluster::default() }
    }

    pub fn from_images(images: impl IntoIterator<Item = impl ToString>) -> Self {
        FakeCluster { images: images.into_iter().map(|image| image.to_string()).collect(), ..FakeCluster::default() }
    }

    pub fn from_error(message: &str) -> Self {
        FakeCluster { injected_error: Some(message.to_owned()), ..FakeCluster::default() }
    }

    /// An object without `metadata.namespace` is cluster-scoped and matches any `namespace`.
    pub fn get_object(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<&Value>, String> {
        Ok(self.list_objects(api_version, kind)?.into_iter().find(|object| {
            let metadata = &object["metadata"];
            metadata["name"] == name && metadata["namespace"].as_str().is_none_or(|stored| Some(stored) == namespace)
        }))
    }

    pub fn list_objects(&self, api_version: &str, kind: &str) -> Result<Vec<&Value>, String> {
        self.check_available()?;
        Ok(self.objects.iter().filter(|object| object["apiVersion"] == api_version && object["kind"] == kind).collect())
    }

    /// Returns a placeholder digest if the registry has the normalized `reference`.
    pub fn get_image_digest(&self, reference: &str) -> Result<Option<String>, String> {
        self.check_available()?;
        let mut images = self.images.iter().filter_map(|image| ImageReference::parse(image));
        Ok(images.any(|image| image.to_string() == reference).then(|| format!("sha256:{:064}", 0)))
    }

    /// The status of a SubjectAccessReview for updating ClusterAdmissionPolicies.
    pub fn review_policy_access(&self, user: &str, groups: &[String]) -> Result<Value, String> {
        self.check_available()?;
        Ok(json!({"allowed": self.policy_admins.iter().any(|name| name == user || groups.contains(name))}))
    }

    fn check_available(&self) -> Result<(), String> {
        self.injected_error.clone().map_or(Ok(()), Err)
    }
}

impl LookupProvider for FakeCluster {
    fn execute_query(&mut self, query: &LookupQuery) -> LookupResult {
        let result = match query {
            LookupQuery::Object(query) => self
                .get_object(&query.api_version, &query.kind, query.namespace.as_deref(), &query.name)
                .map(Option::<&Value>::cloned),
            LookupQuery::Image(image) => {
                self.get_image_digest(image).map(|digest| digest.map(|digest| json!({"digest": digest})))
            }
            LookupQuery::Pods => self.list_objects("v1", "Pod").map(|pods| Some(json!({"items": pods}))),
            LookupQuery::PolicyAccess { user, groups } => self.review_policy_access(user, groups).map(Some),
        };
        match result {
            Ok(Some(response)) => LookupResult::Found(response.to_string().into_bytes()),
            Ok(None) => LookupResult::NotFound,
            Err(message) => LookupResult::Unavailable(message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalizes_stored_images() {
        let cluster = FakeCluster::from_images(["nginx"]);
        assert!(cluster.get_image_digest("docker.io/library/nginx:latest").unwrap().is_some());
        assert_eq!(cluster.get_image_digest("docker.io/library/nginx:1"), Ok(None));
    }

    #[test]
    fn matches_api_version_and_namespace() {
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "demo"}});
        let custom = json!({"apiVersion": "example.com/v1", "kind": "Pod", "metadata": {"name": "a"}});
        let cluster = FakeCluster::from_objects([pod.clone(), custom.clone()]);
        assert_eq!(cluster.list_objects("v1", "Pod"), Ok(vec![&pod]));
        assert_eq!(cluster.get_object("v1", "Pod", Some("other"), "a"), Ok(None));
        assert_eq!(cluster.get_object("example.com/v1", "Pod", Some("other"), "a"), Ok(Some(&custom)));
    }
}
