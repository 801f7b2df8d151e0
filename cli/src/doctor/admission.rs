//! The cluster's webhooks and mutating policies, used to identify the one that causes an error.

use std::collections::BTreeMap;

use k8s_openapi::api::admissionregistration::v1::{MatchCondition, RuleWithOperations, WebhookClientConfig};
use kube::api::{DynamicObject, ListParams};
use kube::{Client, ResourceExt};
use lifecycle_guard_preview::{LabelSelector, WebhookRule};
use serde::Deserialize;
use serde_json::json;

use super::candidate::Candidate;
use super::discovery::Discovery;
use crate::connection::build_api;

/// The condition in deploy/match-conditions.yaml. A webhook that has it is not called for a removal.
const NOT_CLEANUP: &str = "not-cleanup";

type Labels = BTreeMap<String, String>;

/// The criteria of a webhook, of a policy's `matchConstraints`, or of a binding's `matchResources`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MatchCriteria {
    #[serde(alias = "resourceRules")]
    rules: Vec<RuleWithOperations>,
    namespace_selector: LabelSelector,
    object_selector: LabelSelector,
    match_conditions: Vec<MatchCondition>,
}

impl MatchCriteria {
    fn matches_rules(&self, candidate: &Candidate) -> bool {
        let resource = &candidate.resource;
        // `RuleWithOperations` has dropped the keys that `WebhookRule` rejects, such as `resourceNames`.
        let mut rules = self.rules.iter().filter_map(|rule| WebhookRule::deserialize(json!(rule)).ok());
        rules.any(|rule| rule.matches("UPDATE", &resource.group, Some(&resource.plural), ""))
    }

    fn matches_labels(&self, candidate: &Candidate, namespace_labels: Option<&Labels>) -> bool {
        self.object_selector
            .matches_labels(|key| Some(candidate.metadata.labels.as_ref().and_then(|labels| labels.get(key).cloned())))
            && self.namespace_selector.matches_labels(|key| Some(namespace_labels?.get(key).cloned()))
    }

    fn matches_cleanup(&self, candidate: &Candidate, namespace_labels: Option<&Labels>) -> bool {
        self.matches_rules(candidate)
            && self.matches_labels(candidate, namespace_labels)
            && !self.match_conditions.iter().any(|condition| condition.name == NOT_CLEANUP)
    }
}

/// A mutating or a validating webhook.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Webhook {
    pub name: String,
    pub client_config: WebhookClientConfig,
    #[serde(flatten)]
    criteria: MatchCriteria,
    /// As `resource/name`, if it could be read.
    #[serde(skip)]
    pub configuration: Option<String>,
}

struct MutatingPolicy {
    name: String,
    constraints: MatchCriteria,
    bindings: Vec<MatchCriteria>,
}

pub struct AdmissionConfiguration {
    mutating_webhooks: Vec<Webhook>,
    validating_webhooks: Vec<Webhook>,
    mutating_policies: Vec<MutatingPolicy>,
}

impl AdmissionConfiguration {
    /// Without permission to list them, the remediation is less specific.
    pub async fn fetch(client: &Client, discovery: &Discovery) -> Self {
        let list_objects = async |plural: &str| match discovery.find_resource("admissionregistration.k8s.io", plural) {
            Some(resource) => {
                build_api(client, resource, None).list(&ListParams::default()).await.into_iter().flatten().collect()
            }
            None => Vec::<DynamicObject>::new(),
        };
        let list_webhooks = async |plural: &str| {
            let webhooks = list_objects(plural).await.into_iter().flat_map(|object| {
                let configuration = Some(format!("{plural}/{}", object.name_any()));
                let webhooks = Vec::<Webhook>::deserialize(&object.data["webhooks"]).unwrap_or_default();
                webhooks.into_iter().map(move |webhook| Webhook { configuration: configuration.clone(), ..webhook })
            });
            webhooks.collect()
        };
        let parse_criteria =
            |object: &DynamicObject, key| MatchCriteria::deserialize(&object.data["spec"][key]).unwrap_or_default();
        let bindings = list_objects("mutatingadmissionpolicybindings").await;
        let policies = list_objects("mutatingadmissionpolicies").await.into_iter().map(|policy| {
            let name = policy.name_any();
            let bindings = bindings.iter().filter(|binding| binding.data["spec"]["policyName"] == name);
            let bindings = bindings.map(|binding| parse_criteria(binding, "matchResources")).collect();
            MutatingPolicy { name, constraints: parse_criteria(&policy, "matchConstraints"), bindings }
        });
        AdmissionConfiguration {
            mutating_policies: policies.collect(),
            mutating_webhooks: list_webhooks("mutatingwebhookconfigurations").await,
            validating_webhooks: list_webhooks("validatingwebhookconfigurations").await,
        }
    }

    pub fn find_webhook(&self, name: &str) -> Webhook {
        let known = self.mutating_webhooks.iter().chain(&self.validating_webhooks).find(|webhook| webhook.name == name);
        known.cloned().unwrap_or_else(|| Webhook { name: name.to_owned(), ..Webhook::default() })
    }

    /// Returns the webhooks and the names of the policies that can patch a finalizer removal on `candidate`.
    /// `namespace_labels` is `None` for a cluster-scoped object, or if they could not be read.
    pub fn list_matching_mutators(
        &self,
        candidate: &Candidate,
        namespace_labels: Option<&Labels>,
    ) -> (Vec<Webhook>, Vec<String>) {
        let webhooks = self
            .mutating_webhooks
            .iter()
            .filter(|webhook| webhook.criteria.matches_cleanup(candidate, namespace_labels));
        let matches_binding = |binding: &MatchCriteria| {
            (binding.rules.is_empty() || binding.matches_rules(candidate))
                && binding.matches_labels(candidate, namespace_labels)
        };
        let policies = self.mutating_policies.iter().filter(|policy| {
            policy.constraints.matches_cleanup(candidate, namespace_labels)
                && policy.bindings.iter().any(matches_binding)
        });
        (webhooks.cloned().collect(), policies.map(|policy| policy.name.clone()).collect())
    }
}
