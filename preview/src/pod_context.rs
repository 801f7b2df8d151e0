//! What an exemption for a violation in a pod or a template can be narrowed by.

use std::collections::HashMap;
use std::sync::Arc;

use lifecycle_guard::{PathSegment, Violation};
use serde_json::Value;

use crate::object::{ObjectType, get_string, iter_items};
use crate::path::get_value_at;
use crate::request::get_subject;

#[derive(Clone)]
pub struct PodContext {
    /// The image of the violating container, or every image for a pod-level violation.
    pub images: Arc<Vec<String>>,
    /// Whether the violation is in a volume of which every mount is read-only.
    pub is_read_only_volume: bool,
    /// Whether `kubectl debug` created the pod or the container.
    pub is_debugger: bool,
}

/// Built once per request, so that the cost of a context does not depend on the number of containers.
pub struct PodIndex<'r> {
    /// By container name. `None` has every image.
    images: HashMap<Option<&'r str>, Arc<Vec<String>>>,
    is_debug_pod: bool,
}

impl<'r> PodIndex<'r> {
    /// Returns `None` if the object is neither a pod nor a workload.
    pub fn from_request(request: &'r Value) -> Option<Self> {
        let (object_type, object) = (ObjectType::from_request(request), get_subject(request));
        let spec =
            &get_value_at(object, &PathSegment::parse_path(object_type.to_kind().get_pod_template_path()?))["spec"];
        let containers =
            ["initContainers", "containers", "ephemeralContainers"].iter().flat_map(|key| iter_items(&spec[key]));
        let mut images = HashMap::<_, Arc<Vec<_>>>::new();
        for container in containers {
            for key in [None].into_iter().chain(container["name"].as_str().map(Some)) {
                Arc::make_mut(images.entry(key).or_default()).push(get_string(&container["image"]));
            }
        }
        let is_bare_pod = object_type.to_kind().is_pod() && object["metadata"]["ownerReferences"].is_null();
        let is_debug_pod = object["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "kubectl-debug"
            || (is_bare_pod && images.keys().flatten().any(|name| name.starts_with("debugger")));
        Some(PodIndex { images, is_debug_pod })
    }

    pub fn build_context(&self, violation: &Violation) -> PodContext {
        PodContext {
            images: self.images.get(&violation.container.as_deref()).cloned().unwrap_or_default(),
            is_read_only_volume: violation.is_in_read_only_volume,
            is_debugger: self.is_debug_pod || violation.path.to_string().starts_with("spec.ephemeralContainers"),
        }
    }
}
