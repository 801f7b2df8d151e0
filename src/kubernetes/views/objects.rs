//! The top-level view of each kind.

use super::{Bool, Declared, Lazy, List, PodTemplate, Text, View};
use crate::json::{Json, Schema};
use crate::kubernetes::Kind;
use crate::kubernetes::metadata::{AnyObject, Metadata};

/// The schema that every object of `kind` is parsed with, before a rule reads it.
pub fn get_schema(kind: &Kind) -> Schema<'static> {
    const METADATA: (&str, Schema) = ("metadata", Metadata::SCHEMA);
    const WORKLOAD: Schema =
        Schema::Object(&[METADATA, ("spec", Schema::Object(&[("template", PodTemplate::SCHEMA)]))]);
    match kind.get_pod_template_path() {
        Some("") => PodTemplate::SCHEMA,
        Some("spec.template") => WORKLOAD,
        Some(_) => Schema::Object(&[METADATA, ("spec", Schema::Object(&[("jobTemplate", WORKLOAD)]))]),
        None if kind.is_core("ServiceAccount") => ServiceAccount::SCHEMA,
        None if kind.is_core("Node") => Node::SCHEMA,
        None => AnyObject::SCHEMA,
    }
}

define_view!(ServiceAccount {
    get_automount_token: "automountServiceAccountToken" => Bool,
    get_metadata: "metadata" => Metadata,
});

impl<'j> View<'j, ServiceAccount> {
    pub fn from_object(kind: &Kind, object: &'j Json<'j>) -> Option<Self> {
        kind.is_core("ServiceAccount").then(|| View::new(object))
    }
}

define_view!(Node {
    get_metadata: "metadata" => Metadata,
    get_spec: "spec" => NodeSpec,
    get_status: "status" => NodeStatus,
});

impl<'j> View<'j, Node> {
    pub fn from_object(kind: &Kind, object: &'j Json<'j>) -> Option<Self> {
        kind.is_core("Node").then(|| View::new(object))
    }
}

define_view!(NodeSpec {
    get_taints: "taints" => List<Taint>,
});

define_view!(Taint {
    get_key: "key" => Text,
});

define_view!(NodeStatus {
    get_conditions: "conditions" => List<Condition>,
});

define_view!(Condition {
    get_status: "status" => Text,
    get_type: "type" => Text,
});

define_view!(
    /// The result of `LookupQuery::Pods`.
    PodList {
        get_items: "items" => List<ListedPod>,
    }
);

define_view!(
    /// Metadata is most of a pod list, and is needed for few of its pods.
    ListedPod {
        get_metadata: "metadata" => Lazy<Metadata>,
        get_spec: "spec" => ListedPodSpec,
        get_status: "status" => ListedPodStatus,
    }
);

define_view!(ListedPodSpec {
    get_node_name: "nodeName" => Text,
});

define_view!(ListedPodStatus {
    get_phase: "phase" => Text,
});
