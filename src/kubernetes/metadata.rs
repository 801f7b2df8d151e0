//! Facts about `metadata`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::Value;

use super::Kind;
use super::views::{Bool, List, Map, Opaque, Parsed, Text, View, define_view};
use crate::json::Json;

/// Fields that the API server writes or restores, regardless of the request.
pub const SERVER_MANAGED_FIELDS: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

pub const LAST_APPLIED_ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The lists from which cleanup removes entries.
pub const CLEANUP_FIELDS: [&str; 2] = ["finalizers", "ownerReferences"];

define_view!(Metadata {
    get_annotations: "annotations" => Map,
    get_creation_timestamp: "creationTimestamp" => Opaque,
    get_deletion_timestamp: "deletionTimestamp" => Text,
    get_finalizers: "finalizers" => List<Text>,
    get_managed_fields: "managedFields" => List<Opaque>,
    get_name: "name" => Text,
    get_namespace: "namespace" => Text,
    get_owner_references: "ownerReferences" => List<OwnerReference>,
    get_uid: "uid" => Opaque,
});

define_view!(OwnerReference {
    get_api_version: "apiVersion" => Opaque,
    get_controller: "controller" => Bool,
    get_kind: "kind" => Text,
    get_name: "name" => Opaque,
    get_uid: "uid" => Opaque,
});

define_view!(AnyObject {
    get_metadata: "metadata" => Metadata,
});

impl<'j> View<'j, Metadata> {
    /// The metadata of a request's object, which is always parsed.
    pub fn from_object(object: &'j Json<'j>) -> Self {
        View::<AnyObject>::new(object).get_metadata()
    }

    pub fn is_terminating(self) -> bool {
        self.get_deletion_timestamp().is_set()
    }

    /// In Unix seconds.
    pub fn get_creation_time(self) -> Option<i64> {
        self.get_creation_timestamp().to_plain_string().parse::<jiff::Timestamp>().ok().map(jiff::Timestamp::as_second)
    }

    /// Whether the object is a kubelet's copy of a static pod.
    pub fn is_mirror_pod(self) -> bool {
        self.get_annotations().get_entry("kubernetes.io/config.mirror").is_set()
    }

    pub fn find_controller_owner(self) -> Option<View<'j, OwnerReference>> {
        self.get_owner_references().iter().find(|owner| owner.get_controller().is_true())
    }
}

/// The entries of the metadata list `key` that `object` has and `other` lacks.
pub fn diff_metadata_list<'j>(object: &'j Json, other: &'j Json, key: &str) -> impl Iterator<Item = Cow<'j, str>> {
    let [entries, other_entries] =
        [object.get("metadata").get(key).as_array(), other.get("metadata").get(key).as_array()];
    // Entries usually keep their order, and then no set is needed.
    let mut remaining = other_entries.iter();
    let is_subsequence = entries.iter().all(|entry| remaining.any(|other_entry| other_entry.is_equal(entry)));
    let candidates = if is_subsequence { &[] } else { entries };
    let mut known_entries = BTreeSet::new();
    if !candidates.is_empty() {
        known_entries.extend(other_entries.iter().map(Json::to_plain_string));
    }
    candidates.iter().map(Json::to_plain_string).filter(move |entry| !known_entries.contains(entry))
}

/// Whether `object` is a ReplicaSet or Job with a controller owner. The controller compares it with its own
/// template, so a patch would make it create replacements in a loop.
pub fn is_controller_owned(kind: &Kind, object: &Json) -> bool {
    kind.is_created_from_template() && View::<Metadata>::from_object(object).find_controller_owner().is_some()
}

fn read_metadata<R>(object: &Value, read: impl FnOnce(View<Metadata>) -> R) -> R {
    let text = object.get("metadata").map(Value::to_string).unwrap_or_default();
    read(Parsed::<Metadata>::from_text(&text).unwrap_or_default().get_view())
}

/// Whether `pod` is a kubelet's copy of a static pod.
pub fn is_mirror_pod(pod: &Value) -> bool {
    read_metadata(pod, |metadata| metadata.is_mirror_pod())
}

/// The owner reference of the controller of `object`.
pub fn find_controller_owner(object: &Value) -> Option<Value> {
    read_metadata(object, |metadata| serde_json::from_str(&metadata.find_controller_owner()?.to_reported_value()?).ok())
}
