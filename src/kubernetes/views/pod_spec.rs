//! The pod-level fields that rules read.

use super::container::{Container, SecurityContext};
use super::{Bool, Integer, Lazy, List, Map, Text, View};
use crate::kubernetes::ContainerList;
use crate::kubernetes::metadata::Metadata;

define_view!(
    /// A Pod, or the pod template of a workload.
    PodTemplate {
        get_metadata: "metadata" => Metadata,
        get_spec: "spec" => PodSpec,
    }
);

define_view!(PodSpec {
    get_affinity: "affinity" => Lazy<Affinity>,
    get_containers: "containers" => List<Container>,
    get_ephemeral_containers: "ephemeralContainers" => List<Container>,
    get_host_ipc: "hostIPC" => Bool,
    get_host_network: "hostNetwork" => Bool,
    get_host_pid: "hostPID" => Bool,
    get_host_users: "hostUsers" => Bool,
    get_init_containers: "initContainers" => List<Container>,
    get_node_name: "nodeName" => Text,
    get_node_selector: "nodeSelector" => Map,
    get_os: "os" => Named,
    get_security_context: "securityContext" => SecurityContext,
    get_tolerations: "tolerations" => Lazy<List<Toleration>>,
    get_volumes: "volumes" => List<Volume>,
});

define_view!(Named {
    get_name: "name" => Text,
});

define_view!(Toleration {
    get_effect: "effect" => Text,
    get_key: "key" => Text,
    get_seconds: "tolerationSeconds" => Integer,
});

define_view!(Volume {
    get_host_path: "hostPath" => HostPathVolume,
    get_image: "image" => ImageVolume,
    get_name: "name" => Text,
});

define_view!(HostPathVolume {
    get_path: "path" => Text,
});

define_view!(ImageVolume {
    get_pull_policy: "pullPolicy" => Text,
    get_reference: "reference" => Text,
});

define_view!(Affinity {
    get_node_affinity: "nodeAffinity" => NodeAffinity,
});

define_view!(NodeAffinity {
    get_required: "requiredDuringSchedulingIgnoredDuringExecution" => NodeSelector,
});

define_view!(NodeSelector {
    get_terms: "nodeSelectorTerms" => List<NodeSelectorTerm>,
});

define_view!(NodeSelectorTerm {
    get_match_expressions: "matchExpressions" => List<NodeRequirement>,
    get_match_fields: "matchFields" => List<NodeRequirement>,
});

define_view!(NodeRequirement {
    get_key: "key" => Text,
    get_operator: "operator" => Text,
    get_values: "values" => List<Text>,
});

const OS_LABELS: [&str; 2] = ["kubernetes.io/os", "beta.kubernetes.io/os"];
/// Only Windows nodes have this label.
const WINDOWS_BUILD_LABEL: &str = "node.kubernetes.io/windows-build";

impl<'j> View<'j, PodSpec> {
    pub fn get_container_list(self, list: ContainerList) -> View<'j, List<Container>> {
        match list {
            ContainerList::Init => self.get_init_containers(),
            ContainerList::Regular => self.get_containers(),
            ContainerList::Ephemeral => self.get_ephemeral_containers(),
        }
    }

    /// Each host namespace field with its key.
    pub fn list_host_namespaces(self) -> [(&'static str, View<'j, Bool>); 3] {
        [("hostIPC", self.get_host_ipc()), ("hostNetwork", self.get_host_network()), ("hostPID", self.get_host_pid())]
    }

    /// The operating system that the API server validates the pod for. Empty if `os` is unset.
    pub fn get_declared_os(self) -> &'j str {
        self.get_os().get_name().as_str()
    }

    pub fn has_user_namespace(self) -> bool {
        self.get_host_users().as_bool() == Some(false)
    }

    /// Whether the pod can run only on Windows: by `os`, node selector, required node affinity or `hostProcess`.
    pub fn runs_on_windows(self) -> bool {
        if !self.get_declared_os().is_empty() {
            return self.get_declared_os() == "windows";
        }
        // The API server requires `hostProcess` on all containers or on none.
        let first_context = self.get_containers().iter().next().map(|container| container.get_security_context());
        let mut contexts = first_context.into_iter().chain([self.get_security_context()]);
        contexts.any(|context| context.get_windows_options().get_host_process().is_true())
            || self.selects_os("windows")
            || self.get_node_selector().get_entry(WINDOWS_BUILD_LABEL).is_set()
            || self.requires_in_every_term(|term| term.get_match_expressions().iter().any(requires_windows))
    }

    pub fn selects_os(self, os: &str) -> bool {
        OS_LABELS.iter().any(|label| self.get_node_selector().get_entry(label).to_plain_string() == os)
    }

    /// Whether the pod names its node, directly or through the node affinity that a DaemonSet adds.
    pub fn is_pinned_to_node(self) -> bool {
        let names_node = |requirement: View<NodeRequirement>| requirement.get_operator().as_str() == "In";
        !self.get_node_name().as_str().is_empty()
            || self.requires_in_every_term(|term| term.get_match_fields().iter().any(names_node))
    }

    /// A node must match any one term of the required node affinity.
    fn requires_in_every_term(self, predicate: impl Fn(View<NodeSelectorTerm>) -> bool) -> bool {
        let affinity = self.get_affinity().parse();
        let terms = affinity.get_view().get_node_affinity().get_required().get_terms();
        !terms.is_empty() && terms.iter().all(predicate)
    }
}

fn requires_windows(requirement: View<NodeRequirement>) -> bool {
    let (key, operator) = (requirement.get_key().as_str(), requirement.get_operator().as_str());
    let mut values = requirement.get_values().iter().map(|value| value.as_str());
    match operator {
        "In" | "Exists" if key == WINDOWS_BUILD_LABEL => true,
        "In" => OS_LABELS.contains(&key) && values.len() > 0 && values.all(|os| os == "windows"),
        "NotIn" => OS_LABELS.contains(&key) && values.any(|os| os == "linux"),
        _ => false,
    }
}
