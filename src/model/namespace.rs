//! The Namespace of a request. It is read once, and only if a setting needs it.

use std::rc::Rc;

use super::{CachedResult, LookupCache, LookupQuery, ObjectQuery, UNPARSABLE_RESPONSE};
use crate::json::{Json, Schema};
use crate::kubernetes::{Operation, Request};

#[derive(Default)]
pub struct StringMap(Vec<(String, String)>);

impl StringMap {
    pub fn from_json(map: &Json) -> Self {
        let map = map.to_shallow_parsed();
        StringMap(
            map.as_object()
                .iter()
                .map(|(key, value)| (key.to_string(), value.to_plain_string().into_owned()))
                .collect(),
        )
    }
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| &**value)
    }
}

#[derive(Default)]
pub struct NamespaceMetadata {
    pub labels: StringMap,
    pub annotations: StringMap,
}

#[derive(Clone)]
pub struct RequestNamespace {
    /// `None` for a cluster-scoped object, and for a new Namespace, because the requesting user chooses its name.
    pub name: Option<String>,
    metadata: Option<Rc<NamespaceMetadata>>,
}

impl RequestNamespace {
    pub fn new(request: &Request) -> Self {
        let creates_namespace = request.target.kind.is_core("Namespace")
            && matches!(request.operation, Operation::Create(_) | Operation::UpdateWithoutOldObject(_));
        let name = Some(&*request.target.namespace).filter(|name| !name.is_empty() && !creates_namespace);
        RequestNamespace { name: name.map(str::to_owned), metadata: None }
    }

    /// The metadata, if it has been fetched.
    pub fn get_metadata(&self) -> Option<&NamespaceMetadata> {
        self.metadata.as_deref()
    }

    /// Empty if the request has no namespace. The error is the cause of a failed lookup.
    pub fn fetch_metadata(&mut self, lookups: &mut LookupCache) -> Result<Rc<NamespaceMetadata>, Rc<str>> {
        let metadata = match (&self.metadata, &self.name) {
            (Some(metadata), _) => return Ok(Rc::clone(metadata)),
            (None, None) => NamespaceMetadata::default(),
            (None, Some(name)) => {
                match lookups.get_or_fetch(LookupQuery::Object(ObjectQuery::new("v1", "Namespace", "", name))) {
                    CachedResult::Found(object) => parse_metadata(object.as_str()).ok_or(UNPARSABLE_RESPONSE)?,
                    CachedResult::NotFound => return Err("the Namespace does not exist".into()),
                    CachedResult::Unavailable(cause) => return Err(cause),
                }
            }
        };
        Ok(Rc::clone(self.metadata.insert(Rc::new(metadata))))
    }
}

fn parse_metadata(text: &str) -> Option<NamespaceMetadata> {
    const METADATA: Schema =
        Schema::Object(&[("annotations", Schema::SHALLOW_OBJECT), ("labels", Schema::SHALLOW_OBJECT)]);
    let namespace = Json::parse_text(text, Schema::Object(&[("metadata", METADATA)])).ok()?;
    let metadata = Some(namespace.get("metadata")).filter(|metadata| metadata.is_set())?;
    let [labels, annotations] = ["labels", "annotations"].map(|key| StringMap::from_json(metadata.get(key)));
    Some(NamespaceMetadata { labels, annotations })
}
