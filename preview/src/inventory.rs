//! An index of the objects in the input, for lookups and for the baseline.

use std::collections::HashMap;

use lifecycle_guard::find_controller_owner;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::documents::Document;
use crate::object::{ObjectKey, get_string};

#[derive(Default)]
pub struct Inventory<'d> {
    objects: HashMap<ObjectKey, IndexedObject<'d>>,
}

pub(crate) struct IndexedObject<'d> {
    json: &'d str,
    /// The kind and name of the object's controller.
    pub controller: Option<(String, String)>,
}

/// The identifying fields. Deserializing only these skips the rest of a large object.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    api_version: String,
    kind: String,
    metadata: HeaderMetadata,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct HeaderMetadata {
    name: String,
    namespace: Option<String>,
    uid: Option<String>,
    owner_references: Option<Value>,
}

impl<'d> Inventory<'d> {
    /// Of several documents for one object the last counts, as with `kubectl apply`.
    pub fn new<'t: 'd>(documents: impl IntoIterator<Item = &'d Document<'t>>, default_namespace: &str) -> Self {
        let entries = Vec::from_iter(documents).into_par_iter().filter_map(|document| {
            let header = json!(serde_json::from_str::<Header>(&document.json).ok()?);
            let controller =
                find_controller_owner(&header).map(|owner| (get_string(&owner["kind"]), get_string(&owner["name"])));
            Some((
                ObjectKey::from_object(&header, default_namespace)?,
                IndexedObject { json: &document.json, controller },
            ))
        });
        Inventory { objects: entries.collect() }
    }

    pub(crate) fn find_entry(&self, key: &ObjectKey) -> Option<&IndexedObject<'d>> {
        let find_cluster_scoped = || self.objects.get(&ObjectKey { namespace: None, ..key.clone() });
        self.objects.get(key).or_else(find_cluster_scoped)
    }

    pub fn find_json(&self, key: &ObjectKey) -> Option<&'d str> {
        Some(self.find_entry(key)?.json)
    }

    pub fn find_object(&self, key: &ObjectKey) -> Option<Value> {
        serde_json::from_str(self.find_json(key)?).ok()
    }
}
