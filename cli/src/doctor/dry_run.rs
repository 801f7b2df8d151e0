//! Makes dry runs of the requests that would complete a deletion, and attributes their errors.

use k8s_openapi::api::core::v1::Namespace;
use kube::api::{Api, DeleteParams, Patch, PatchParams};
use kube::{Client, Error};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::admission::AdmissionConfiguration;
use super::candidate::{Candidate, format_resource_name};
use super::cause::Cause;
use super::crd::{find_conversion_kind, find_failed_rule};
use super::discovery::Discovery;
use crate::connection::{build_api, format_api_error};

/// The object was deleted during the diagnosis.
pub struct ObjectNotFound;

/// The causes of a rejection. It is empty if the request is accepted.
pub type DryRunResult = Result<Vec<Cause>, ObjectNotFound>;

pub struct DryRunner<'s> {
    client: &'s Client,
    discovery: &'s Discovery,
    admission: OnceCell<AdmissionConfiguration>,
}

impl<'s> DryRunner<'s> {
    pub fn new(client: &'s Client, discovery: &'s Discovery) -> Self {
        DryRunner { client, discovery, admission: OnceCell::new() }
    }

    pub async fn remove_finalizers(&self, candidate: &Candidate, removed: &[String]) -> DryRunResult {
        let remaining: Vec<_> = candidate.get_finalizers().iter().filter(|name| !removed.contains(name)).collect();
        self.patch_metadata(candidate, json!({"finalizers": remaining}), removed).await
    }

    pub async fn remove_owner_references(&self, candidate: &Candidate) -> DryRunResult {
        self.patch_metadata(candidate, json!({"ownerReferences": null}), &[]).await
    }

    async fn patch_metadata(
        &self,
        candidate: &Candidate,
        metadata: Value,
        removed_finalizers: &[String],
    ) -> DryRunResult {
        let (params, patch) = (PatchParams::default().dry_run(), Patch::Merge(json!({"metadata": metadata})));
        match candidate.build_api(self.client).patch_metadata(candidate.get_name(), &params, &patch).await {
            Ok(patched)
                if patched.metadata.finalizers.iter().flatten().any(|name| removed_finalizers.contains(name)) =>
            {
                Ok(self.attribute_invalid_update(candidate, "the finalizer is added again".to_owned(), None).await)
            }
            Ok(_) => Ok(Vec::new()),
            Err(error) => self.classify_api_error(candidate, &error).await,
        }
    }

    pub async fn delete_object(&self, candidate: &Candidate) -> DryRunResult {
        // Grace period 0, as in the kubelet's final DELETE. With the stored one the request skips validation.
        let params = DeleteParams::default().grace_period(0).dry_run();
        match candidate.build_api(self.client).delete(candidate.get_name(), &params).await {
            Ok(_) => Ok(Vec::new()),
            Err(error) => self.classify_api_error(candidate, &error).await,
        }
    }

    /// The API server names a webhook or a policy only in the error message.
    async fn classify_api_error(&self, candidate: &Candidate, error: &Error) -> DryRunResult {
        let message = format_api_error(error);
        let extract_name =
            |before: &str, after: &str| Some(message.split_once(before)?.1.split_once(after)?.0.to_owned());
        let code = if let Error::Api(status) = error { status.code } else { 0 };
        let missing_namespace =
            candidate.get_namespace().filter(|name| message == format!("namespaces \"{name}\" not found"));
        let cause = if let Some(name) = extract_name("admission webhook \"", "\" denied the request") {
            Cause::WebhookDenies { webhook: self.get_admission().await.find_webhook(&name), message }
        } else if let Some(name) = extract_name("failed calling webhook \"", "\"") {
            Cause::WebhookUnreachable { webhook: self.get_admission().await.find_webhook(&name), message }
        } else if let Some(policy) = extract_name("ValidatingAdmissionPolicy '", "'") {
            Cause::PolicyDenies { resource: "validatingadmissionpolicy", policy, message }
        } else if let Some(policy) = extract_name("policy '", "' with binding") {
            Cause::PolicyDenies { resource: "mutatingadmissionpolicy", policy, message }
        } else if let Some(cause) = self.classify_conversion_error(&message) {
            cause
        } else if let Some(namespace) = missing_namespace {
            Cause::NamespaceNotFound(namespace.to_owned())
        } else if code == 404 && message.ends_with(&format!("{:?} not found", candidate.get_name())) {
            return Err(ObjectNotFound);
        } else if code == 422 {
            return Ok(self.attribute_invalid_update(candidate, message, self.get_crd(candidate).await).await);
        } else if message.contains("jsonpatch") || message.contains("operation does not apply") {
            return Ok(self.attribute_invalid_update(candidate, message, None).await);
        } else {
            Cause::Unknown(message)
        };
        Ok(vec![cause])
    }

    pub fn classify_conversion_error(&self, message: &str) -> Option<Cause> {
        let (group, kind) = find_conversion_kind(message)?;
        let mut resources = self.discovery.resources.values().map(|served| &served.preferred);
        let resource = resources.find(|resource| resource.group == group && resource.kind == kind)?;
        Some(Cause::ConversionWebhook { crd: format_resource_name(resource), message: message.to_owned() })
    }

    /// Attributes an invalid update to a rule of `crd`, or else to the mutators that match `candidate`.
    async fn attribute_invalid_update(&self, candidate: &Candidate, message: String, crd: Option<Value>) -> Vec<Cause> {
        let namespace = match candidate.get_namespace() {
            Some(name) => Api::<Namespace>::all(self.client.clone()).get_metadata(name).await.ok(),
            None => None,
        };
        let labels = namespace.and_then(|namespace| namespace.metadata.labels);
        let (webhooks, policies) = self.get_admission().await.list_matching_mutators(candidate, labels.as_ref());
        let has_mutator = !webhooks.is_empty() || !policies.is_empty();
        if let Some(crd) = crd {
            let rule = find_failed_rule(&crd, &candidate.resource.version, &message);
            if !has_mutator || rule.as_ref().is_some_and(|rule| rule.can_reject_cleanup) {
                let crd = format_resource_name(&candidate.resource);
                return vec![Cause::CrdValidation { crd, rule: rule.map(|rule| rule.expression), message }];
            }
        }
        let mut causes = Vec::new();
        causes.extend((!policies.is_empty()).then(|| Cause::InvalidPolicyPatch { policies, message: message.clone() }));
        causes
            .extend((!webhooks.is_empty()).then(|| Cause::InvalidWebhookPatch { webhooks, message: message.clone() }));
        causes.extend((!has_mutator).then_some(Cause::Unknown(message)));
        causes
    }

    /// Returns `None` for a built-in kind, or if the CRD cannot be read.
    async fn get_crd(&self, candidate: &Candidate) -> Option<Value> {
        let resource = self.discovery.find_resource("apiextensions.k8s.io", "customresourcedefinitions")?;
        let crd = build_api(self.client, resource, None).get(&format_resource_name(&candidate.resource)).await;
        crd.ok().map(|crd| crd.data)
    }

    async fn get_admission(&self) -> &AdmissionConfiguration {
        self.admission.get_or_init(|| AdmissionConfiguration::fetch(self.client, self.discovery)).await
    }
}
