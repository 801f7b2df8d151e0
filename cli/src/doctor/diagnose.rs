//! Finds the causes that block the deletion of one object.

use k8s_openapi::api::core::v1::{Namespace, Node, Pod};
use k8s_openapi::jiff::Timestamp;
use kube::api::Api;
use kube::{Client, Error};

use super::candidate::{Candidate, JOB_TRACKING_FINALIZER};
use super::cause::Cause;
use super::dependents::{Dependency, DependentIndex};
use super::dry_run::{DryRunResult, DryRunner, ObjectNotFound};
use super::protection::UserFinder;
use crate::connection::format_api_error;

/// The namespace conditions that only summarize the remaining objects.
const CONTENT_CONDITIONS: [&str; 3] =
    ["NamespaceContentRemaining", "NamespaceFinalizersRemaining", "NamespaceDeletionContentFailure"];

pub struct Diagnoser<'s> {
    pub client: &'s Client,
    pub index: DependentIndex<'s>,
    pub dry_runner: DryRunner<'s>,
    pub user_finder: UserFinder<'s>,
    pub now: Timestamp,
}

#[derive(Default)]
pub struct Diagnosis {
    pub causes: Vec<Cause>,
    /// The `spec.finalizers` of a namespace.
    pub spec_finalizers: Vec<String>,
}

impl Diagnoser<'_> {
    pub async fn diagnose_object(&self, candidate: &Candidate) -> Result<Diagnosis, ObjectNotFound> {
        let mut diagnosis = Diagnosis::default();
        let conversion_error = candidate.conversion_error.as_deref().unwrap_or_default();
        let conversion_cause = self.dry_runner.classify_conversion_error(conversion_error);
        match candidate.get_deadline() {
            Some(deadline) if deadline > self.now => diagnosis.causes.push(Cause::GracePeriod),
            // Controllers use the preferred version, so they cannot read the object.
            _ if conversion_cause.is_some() => diagnosis.causes.extend(conversion_cause),
            Some(_) => diagnosis = self.diagnose_terminating(candidate).await?,
            None if candidate.is_finished_job_pod => {
                diagnosis.causes = self.diagnose_finalizers(candidate, &[JOB_TRACKING_FINALIZER.to_owned()]).await?;
            }
            None => diagnosis.causes = self.diagnose_live_dependent(candidate).await?,
        }
        Ok(diagnosis)
    }

    async fn diagnose_terminating(&self, candidate: &Candidate) -> Result<Diagnosis, ObjectNotFound> {
        let mut diagnosis = if candidate.is_core("Namespace") {
            self.diagnose_namespace(candidate).await?
        } else {
            Diagnosis::default()
        };
        if candidate.is_core("Pod") {
            diagnosis.causes.extend(self.diagnose_node(candidate).await?);
        }
        if !candidate.get_finalizers().is_empty() {
            diagnosis.causes.extend(self.diagnose_finalizers(candidate, candidate.get_finalizers()).await?);
        }
        if diagnosis.causes.is_empty() {
            diagnosis.causes = self.dry_runner.delete_object(candidate).await?;
        }
        if diagnosis.causes.is_empty() {
            diagnosis.causes.push(Cause::NeverDeleted);
        }
        Ok(diagnosis)
    }

    async fn diagnose_live_dependent(&self, candidate: &Candidate) -> DryRunResult {
        let causes = if self.index.is_being_orphaned(candidate) {
            self.dry_runner.remove_owner_references(candidate).await?
        } else {
            self.dry_runner.delete_object(candidate).await?
        };
        Ok(if causes.is_empty() { vec![Cause::NotCollected] } else { causes })
    }

    /// Returns what `finalizers` wait for and what rejects their removal or, if nothing does, the finalizers.
    async fn diagnose_finalizers(&self, candidate: &Candidate, finalizers: &[String]) -> DryRunResult {
        let rejections = self.dry_runner.remove_finalizers(candidate, finalizers).await?;
        let is_rejected = rejections.iter().any(|cause| !matches!(cause, Cause::Unknown(_)));
        let usage = self.diagnose_usage(candidate).await;
        let is_in_use = matches!(usage, Some(Cause::InUse { .. }));
        let mut causes = Vec::new();
        for name in finalizers.iter().cloned() {
            let dependency = Dependency::from_finalizer(candidate, &name);
            let blockers = dependency.map(|dependency| self.index.list_blockers(&dependency)).unwrap_or_default();
            if !blockers.is_empty() {
                causes.push(Cause::Dependents { finalizer: name, blockers });
            } else if !is_rejected && !is_in_use {
                causes.push(Cause::Finalizer {
                    name,
                    is_dry_run_accepted: rejections.is_empty(),
                    may_be_in_use: usage.is_some(),
                });
            }
        }
        Ok(causes.into_iter().chain(usage).chain(rejections).collect())
    }

    async fn diagnose_usage(&self, candidate: &Candidate) -> Option<Cause> {
        let users = match self.user_finder.list_users(candidate).await {
            Ok(users) => Some(users).filter(|users| !users.is_empty())?,
            Err(message) => return Some(Cause::Unknown(format!("its users cannot be read: {message}"))),
        };
        let is_user_terminating =
            users.iter().all(|user| self.index.find_candidate(user).and_then(Candidate::get_deadline).is_some());
        Some(Cause::InUse { users, is_user_terminating })
    }

    async fn get_pod(&self, candidate: &Candidate) -> Result<Option<Pod>, Error> {
        let api = Api::namespaced(self.client.clone(), candidate.get_namespace().unwrap_or_default());
        api.get_opt(candidate.get_name()).await
    }

    /// The deletion deadline, or the time at which a Job's pod finished.
    pub async fn get_due_time(&self, candidate: &Candidate) -> Option<Timestamp> {
        if !candidate.is_finished_job_pod {
            return candidate.get_deadline();
        }
        // If the pod cannot be read, fall back to its listed metadata.
        let build_fallback = |_| Some(Pod { metadata: candidate.metadata.clone(), ..Pod::default() });
        get_finish_time(&self.get_pod(candidate).await.unwrap_or_else(build_fallback)?)
    }

    /// Until its grace period is set to zero, a pod waits for its kubelet to delete it.
    async fn diagnose_node(&self, candidate: &Candidate) -> DryRunResult {
        if candidate.metadata.deletion_grace_period_seconds.is_none_or(|seconds| seconds == 0) {
            return Ok(Vec::new());
        }
        let name = match self.get_pod(candidate).await {
            Ok(pod) => pod.ok_or(ObjectNotFound)?.spec.and_then(|spec| spec.node_name),
            Err(error) => return Ok(vec![Cause::Unknown(format_api_error(&error))]),
        };
        let Some(name) = name else { return Ok(Vec::new()) };
        let node_cause = match Api::<Node>::all(self.client.clone()).get_opt(&name).await {
            Ok(Some(node)) if !is_ready(&node) => Cause::NodeNotReady(name),
            Ok(Some(_)) => Cause::KubeletUnresponsive(name),
            Ok(None) => Cause::NodeNotFound(name),
            Err(error) => Cause::Unknown(format!("it waits for its node {name}, but {}", format_api_error(&error))),
        };
        let mut causes = self.dry_runner.delete_object(candidate).await?;
        causes.retain(|cause| !matches!(cause, Cause::Unknown(_)));
        if causes.is_empty() || !matches!(node_cause, Cause::KubeletUnresponsive(_) | Cause::Unknown(_)) {
            causes.push(node_cause);
        }
        Ok(causes)
    }

    /// The conditions can all be False while pods remain, so the scan supplies the remaining objects.
    async fn diagnose_namespace(&self, candidate: &Candidate) -> Result<Diagnosis, ObjectNotFound> {
        let blockers = self.index.list_blockers(&Dependency::Namespace(candidate.get_name().to_owned()));
        let has_blockers = !blockers.is_empty();
        let mut causes =
            Vec::from_iter(has_blockers.then(|| Cause::Dependents { finalizer: "kubernetes".to_owned(), blockers }));
        let namespace = match Api::<Namespace>::all(self.client.clone()).get_opt(candidate.get_name()).await {
            Ok(namespace) => namespace.ok_or(ObjectNotFound)?,
            Err(error) => {
                causes.push(Cause::Unknown(format_api_error(&error)));
                Namespace::default()
            }
        };
        let conditions = namespace.status.and_then(|status| status.conditions).into_iter().flatten();
        for condition in conditions.filter(|condition| condition.status == "True") {
            let (name, message) = (condition.type_, condition.message.unwrap_or_default());
            if let Some(cause) = self.dry_runner.classify_conversion_error(&message) {
                causes.push(cause);
            } else if !has_blockers || !CONTENT_CONDITIONS.contains(&&*name) {
                causes.push(Cause::NamespaceCondition { name, message });
            }
        }
        let spec_finalizers = namespace.spec.and_then(|spec| spec.finalizers).unwrap_or_default();
        if causes.is_empty() && !spec_finalizers.is_empty() {
            let message = format!(
                "it waits for {} in spec.finalizers, and no controller has reported on it",
                spec_finalizers.join(", ")
            );
            causes.push(Cause::NamespaceCondition { name: String::new(), message });
        }
        Ok(Diagnosis { causes, spec_finalizers })
    }
}

fn is_ready(node: &Node) -> bool {
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// The latest of the creation, status update and container termination times.
fn get_finish_time(pod: &Pod) -> Option<Timestamp> {
    let writes =
        pod.metadata.managed_fields.iter().flatten().filter(|entry| entry.subresource.as_deref() == Some("status"));
    let statuses = pod.status.iter().flat_map(|status| status.container_statuses.iter().flatten());
    let ends = statuses.filter_map(|status| status.state.as_ref()?.terminated.as_ref()?.finished_at.as_ref());
    let times = writes.filter_map(|entry| entry.time.as_ref()).chain(ends).chain(&pod.metadata.creation_timestamp);
    times.map(|time| time.0).max()
}
