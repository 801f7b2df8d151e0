//! Resolves lookups from the Lookups editor, and logs them.

use lifecycle_guard::{LookupProvider, LookupQuery, LookupResult};
use lifecycle_guard_fake_cluster::FakeCluster;
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping with objects, images or unavailable")]
pub struct LookupsDocument {
    objects: Vec<Value>,
    images: Vec<String>,
    unavailable: bool,
}

pub struct LoggedCluster {
    cluster: FakeCluster,
    /// Each query with its result.
    pub query_log: Vec<String>,
}

impl From<LookupsDocument> for LoggedCluster {
    fn from(LookupsDocument { objects, images, unavailable }: LookupsDocument) -> Self {
        let injected_error = unavailable.then(|| "the lookups are set to unavailable".to_owned());
        LoggedCluster {
            cluster: FakeCluster { objects, images, injected_error, ..FakeCluster::default() },
            query_log: Vec::new(),
        }
    }
}

impl LookupProvider for LoggedCluster {
    fn execute_query(&mut self, query: &LookupQuery) -> LookupResult {
        let result = self.cluster.execute_query(query);
        let status = match result {
            LookupResult::Found(_) => "found",
            LookupResult::NotFound => "not found",
            LookupResult::Unavailable(_) => "unavailable",
        };
        let entry = match query {
            LookupQuery::Object(query) => format!("{} {}: {status}", query.kind, query.name),
            LookupQuery::Image(image) => format!("{image}: {status}"),
            LookupQuery::Pods => format!("all pods: {status}"),
            LookupQuery::PolicyAccess { user, .. } => format!("access review of {user}: {status}"),
        };
        if !self.query_log.contains(&entry) {
            self.query_log.push(entry);
        }
        result
    }
}
