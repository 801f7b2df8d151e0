//! `nodeDrain`: a Ready node is not deleted while pods remain on it, including terminating pods.

use std::rc::Rc;

use super::{Rule, RuleInput, RuleRequirements, RuleTarget};
use crate::kubernetes::views::{Node, Parsed, PodList, View};
use crate::kubernetes::{FieldPath, Kind, PathScope, RequestTarget};
use crate::model::{
    ACCESS_PROBE_NAME, CachedResult, ControlId, Disposition, LookupCache, LookupQuery, ObjectQuery,
    UNPARSABLE_RESPONSE, Violation, ViolationCollector,
};
use crate::settings::RuleSettings;
use crate::settings::node_drain::NodeDrain;
use crate::text::join_with_limit;

impl Rule for NodeDrain {
    fn get_id(&self) -> ControlId {
        Self::ID.without_control()
    }

    fn get_requirements(&self) -> RuleRequirements {
        RuleRequirements { target: RuleTarget::Deletion, ..RuleRequirements::default() }
    }

    fn applies_to(&self, kind: &Kind) -> bool {
        kind.is_core("Node")
    }

    fn validate(&self, input: &RuleInput, violations: &mut Vec<Violation>) {
        // Only deleting a failed node releases its pods.
        let Some(node) = input.get_node().filter(|node| is_in_service(*node)) else { return };
        let mut finalizers = node.get_metadata().get_finalizers().iter();
        if !finalizers.any(|finalizer| self.drain_finalizers.iter().any(|name| name == finalizer.as_str())) {
            let (path, name) = (FieldPath::new(PathScope::Object, "metadata.name"), node.get_metadata().get_name());
            ViolationCollector::new(self.get_id(), self.action, violations)
                .add_pending_lookup(path, name.as_str().to_owned());
        }
    }

    fn resolve_lookup(&self, violation: &mut Violation, _: &RequestTarget, lookups: &mut LookupCache) -> bool {
        match fetch_remaining_pods(violation.value.as_deref().unwrap_or_default(), lookups) {
            Ok(pods) if pods.is_empty() => return false,
            Ok(pods) => {
                let names = join_with_limit(pods.iter(), ", ", 2000);
                violation.mark_confirmed(format!("drain it first; pods remaining: {names}"));
            }
            Err(cause) => {
                violation.mark_lookup_failed(&cause);
                violation.disposition = Disposition::Warned;
            }
        }
        true
    }
}

fn is_in_service(node: View<Node>) -> bool {
    let (mut conditions, mut taints) = (node.get_status().get_conditions().iter(), node.get_spec().get_taints().iter());
    conditions.any(|condition| condition.get_type().as_str() == "Ready" && condition.get_status().as_str() == "True")
        && !taints.any(|taint| taint.get_key().as_str() == "node.kubernetes.io/out-of-service")
}

fn fetch_remaining_pods(node_name: &str, lookups: &mut LookupCache) -> Result<Vec<String>, Rc<str>> {
    // Without RBAC, a list blocks a thread of policy-server forever, whereas a get fails at once.
    // Only a ClusterRoleBinding covers the namespace of the probe.
    let probe =
        ObjectQuery { disable_cache: true, ..ObjectQuery::new("v1", "Pod", ACCESS_PROBE_NAME, ACCESS_PROBE_NAME) };
    if let CachedResult::Unavailable(cause) = lookups.get_or_fetch(LookupQuery::Object(probe)) {
        return Err(format!("nodeDrain needs get, list and watch on pods: {cause}").into());
    }
    match lookups.get_or_fetch(LookupQuery::Pods) {
        CachedResult::Found(list) => {
            list_remaining_pods(list.as_str(), node_name).ok_or_else(|| UNPARSABLE_RESPONSE.into())
        }
        CachedResult::NotFound => Ok(Vec::new()),
        CachedResult::Unavailable(cause) => Err(cause),
    }
}

/// The sorted names of the pods that a drain waits for.
fn list_remaining_pods(pod_list: &str, node_name: &str) -> Option<Vec<String>> {
    let pod_list = Parsed::<PodList>::from_text(pod_list)?;
    let mut names = Vec::new();
    for pod in Some(pod_list.get_view().get_items()).filter(|items| items.is_set())?.iter() {
        let is_finished = matches!(pod.get_status().get_phase().as_str(), "Succeeded" | "Failed");
        if is_finished || pod.get_spec().get_node_name().as_str() != node_name {
            continue;
        }
        let metadata = pod.get_metadata().parse();
        let metadata = metadata.get_view();
        let is_daemon = metadata.find_controller_owner().is_some_and(|owner| owner.get_kind().as_str() == "DaemonSet");
        if !is_daemon && !metadata.is_mirror_pod() {
            let state = if metadata.is_terminating() { " (terminating)" } else { "" };
            names.push([metadata.get_namespace().as_str(), "/", metadata.get_name().as_str(), state].concat());
        }
    }
    names.sort_unstable();
    Some(names)
}

#[cfg(test)]
mod tests {
    use super::list_remaining_pods;

    #[test]
    fn lists_unfinished_pods_of_node_in_order() {
        let pod_list = r#"{"items": [
            {"metadata": {"namespace": "n", "name": "b", "deletionTimestamp": "2027-01-01T00:00:00Z"}, "spec": {"nodeName": "x"}},
            {"metadata": {"namespace": "n", "name": "a"}, "spec": {"nodeName": "x"}},
            {"metadata": {"namespace": "n", "name": "c"}, "spec": {"nodeName": "x"}, "status": {"phase": "Failed"}},
            {"metadata": {"namespace": "n", "name": "d"}, "spec": {"nodeName": "y"}}]}"#;
        assert_eq!(list_remaining_pods(pod_list, "x").unwrap(), ["n/a", "n/b (terminating)"]);
    }

    #[test]
    fn rejects_response_that_is_not_pod_list() {
        for response in ["{}", "[]", r#"{"items": 1}"#, "{"] {
            assert_eq!(list_remaining_pods(response, "x"), None, "{response}");
        }
    }
}
