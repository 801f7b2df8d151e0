//! Queries to the cluster and to registries, which the host executes.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use crate::json::{Json, Schema};

/// The limit on distinct lookups per request. Each one counts against the host's timeout of one to two seconds.
pub const MAX_LOOKUPS: usize = 32;

pub const UNPARSABLE_RESPONSE: &str = "the host's response cannot be parsed";

/// The name of an object that does not exist, in a lookup that only tests access.
pub const ACCESS_PROBE_NAME: &str = "lifecycle-guard-access-probe";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LookupQuery {
    Object(ObjectQuery),
    /// Whether a registry has this normalized reference.
    Image(String),
    /// Every pod, with its metadata, `spec.nodeName` and `status.phase`, as `{"items": [...]}`.
    Pods,
    /// Whether this user may update ClusterAdmissionPolicies, as `{"allowed": true}`.
    PolicyAccess {
        user: String,
        groups: Vec<String>,
    },
}

/// The payload of Kubewarden's `get_resource`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct ObjectQuery {
    pub api_version: String,
    pub kind: String,
    /// Ignored for a cluster-scoped kind.
    pub namespace: Option<String>,
    pub name: String,
    /// The top-level fields that are read. Metadata is always included.
    pub field_masks: &'static [&'static str],
    /// Whether a result that is a few seconds old is unacceptable.
    pub disable_cache: bool,
}

impl ObjectQuery {
    /// Queries the metadata of an object. `namespace` is empty for a cluster-scoped kind.
    pub(crate) fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        ObjectQuery {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespace: (!namespace.is_empty()).then(|| namespace.to_owned()),
            name: name.to_owned(),
            field_masks: &["metadata"],
            disable_cache: false,
        }
    }

    /// The host inserts the name into a URL without escaping it.
    fn has_valid_name(&self) -> bool {
        !matches!(&*self.name, "" | "." | "..")
            && self.name.len() <= 253
            && self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:@+".contains(&byte))
    }
}

#[derive(Debug)]
pub enum LookupResult {
    /// The object or list, as JSON.
    Found(Vec<u8>),
    NotFound,
    /// The cause of the failure.
    Unavailable(String),
}

pub trait LookupProvider {
    fn execute_query(&mut self, query: &LookupQuery) -> LookupResult;

    /// Seconds since the Unix epoch. Without a time, every exemption with `expires` counts as expired.
    fn get_current_time(&mut self) -> Option<i64> {
        super::clock::read_system_time()
    }
}

/// The provider for callers without a cluster or a registry.
pub struct Offline;

impl LookupProvider for Offline {
    fn execute_query(&mut self, _: &LookupQuery) -> LookupResult {
        LookupResult::Unavailable("no lookups are made offline".to_owned())
    }
}

#[derive(Clone)]
pub enum CachedResult {
    Found(Rc<FoundObject>),
    NotFound,
    Unavailable(Rc<str>),
}

pub struct FoundObject {
    bytes: Vec<u8>,
    data_keys: OnceCell<Option<BTreeSet<String>>>,
}

impl FoundObject {
    /// Empty, and so not valid JSON, if the response is not UTF-8.
    pub fn as_str(&self) -> &str {
        simdutf8::basic::from_utf8(&self.bytes).unwrap_or_default()
    }

    /// The keys of `data`, or `None` if the response cannot be parsed.
    pub fn get_data_keys(&self) -> Option<&BTreeSet<String>> {
        let parse_keys = || {
            let object = Json::parse_text(self.as_str(), Schema::Object(&[("data", Schema::SHALLOW_OBJECT)])).ok()?;
            let mut keys = BTreeSet::new();
            keys.extend(object.get("data").as_object().iter().map(|(key, _)| key.clone().into_owned()));
            Some(keys)
        };
        self.data_keys.get_or_init(parse_keys).as_ref()
    }
}

/// The lookups of one request. Each query is executed at most once, and at most [`MAX_LOOKUPS`] are executed.
pub struct LookupCache<'l> {
    provider: &'l mut dyn LookupProvider,
    results: Vec<(LookupQuery, CachedResult)>,
    current_time: Option<Option<i64>>,
}

impl<'l> LookupCache<'l> {
    pub fn new(provider: &'l mut dyn LookupProvider) -> Self {
        LookupCache { provider, results: Vec::new(), current_time: None }
    }

    pub fn get_current_time(&mut self) -> Option<i64> {
        *self.current_time.get_or_insert_with(|| self.provider.get_current_time())
    }

    pub fn get_or_fetch(&mut self, query: LookupQuery) -> CachedResult {
        if let Some((_, result)) = self.results.iter().find(|(cached_query, _)| *cached_query == query) {
            return result.clone();
        }
        if matches!(&query, LookupQuery::Object(query) if !query.has_valid_name()) {
            return CachedResult::NotFound;
        }
        if self.results.len() == MAX_LOOKUPS {
            return CachedResult::Unavailable(format!("one request may need at most {MAX_LOOKUPS} lookups").into());
        }
        let result = match self.provider.execute_query(&query) {
            LookupResult::Found(bytes) => {
                CachedResult::Found(Rc::new(FoundObject { bytes, data_keys: OnceCell::new() }))
            }
            LookupResult::NotFound => CachedResult::NotFound,
            LookupResult::Unavailable(cause) => CachedResult::Unavailable(cause.into()),
        };
        self.results.push((query, result.clone()));
        result
    }
}
