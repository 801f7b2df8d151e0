//! The model's controllers, which assert liveness.

use super::store::{Store, get_partition, is_terminating};
use crate::prelude::*;

fn has_current_template(revision: &Value, deployment: &Value) -> bool {
    get_template(revision).without("/metadata/labels/pod-template-hash") == *get_template(deployment)
}

impl Store {
    /// Stops every revision of `workload` but the current one.
    pub fn finish_rollout(&mut self, workload: &Value) {
        if get_kind(workload) == "StatefulSet" && get_partition(workload) == 0 {
            self.overwrite_object(
                &workload.with("/status/currentRevision", workload["status"]["updateRevision"].clone()),
            );
        }
        let revisions = self.list_dependents(workload).into_iter().filter(|_| get_kind(workload) == "Deployment");
        for revision in revisions.filter(|old| !has_current_template(old, workload)) {
            self.update_object(&revision.with("/spec/replicas", 0), Some("Deployment")).expect("scale-down must pass");
        }
    }

    /// Old revisions keep their replicas, as during a stuck rollout.
    fn sync_deployment(&mut self, deployment: &Value) {
        let replicas = deployment["spec"]["replicas"].clone();
        let revisions = self.list_dependents(deployment);
        if deployment["spec"]["paused"] == true {
            // The controller scales the newest revision whatever its template is, so a denial is legitimate.
            if let Some(newest) = revisions.last() {
                _ = self.update_object(&newest.with("/spec/replicas", replicas), Some("Deployment"));
            }
        } else if let Some(current) = revisions.iter().find(|revision| has_current_template(revision, deployment)) {
            if current["spec"]["replicas"] != replicas {
                let scaled = current.with("/spec/replicas", replicas);
                self.update_object(&scaled, Some("Deployment")).expect("the current revision must scale");
            }
        } else {
            let revision = build_revision(deployment, &self.generate_name());
            self.create_object(&revision, Some("Deployment")).expect("the new revision must be admitted");
        }
    }

    /// Records the template as a ControllerRevision. The older one stays current until the rollout finishes.
    fn sync_stateful_set(&mut self, stateful_set: &Value) {
        let status = &stateful_set["status"];
        let newest = self.find_older_revision(stateful_set, &status["updateRevision"]);
        if newest.is_some_and(|newest| get_template(&newest) == get_template(stateful_set)) {
            return;
        }
        let name = self.generate_name();
        let revision = build_object("apps/v1", "ControllerRevision", &name);
        self.controller_revisions.push(revision.with("/data/spec/template", get_template(stateful_set).clone()));
        let current_name = status["currentRevision"].as_str().unwrap_or(&name);
        self.overwrite_object(
            &stateful_set.with("/status", json!({"currentRevision": current_name, "updateRevision": name})),
        );
    }

    /// Whether `workload` must get its pods. With `createdBefore`, that requires an old, live top-level workload.
    fn is_entitled_to_pods(&self, workload: &Value) -> bool {
        let has_cutoff = self.settings["existingWorkloads"]["createdBefore"].is_string();
        let top_level = self.find_owner(workload).unwrap_or(workload);
        !has_cutoff || (top_level["metadata"]["creationTimestamp"] == OLD_TIMESTAMP && !is_terminating(top_level))
    }

    /// Runs each controller once, after a drain of all pods.
    pub fn run_controllers(&mut self) {
        for workload in self.objects.clone().iter().filter(|workload| !is_terminating(workload)) {
            match get_kind(workload) {
                "Deployment" => self.sync_deployment(workload),
                "StatefulSet" => self.sync_stateful_set(workload),
                "CronJob" => {
                    let history = self.list_dependents(workload);
                    // The history limit is 2.
                    self.objects.retain(|stored| history.len() < 2 || *stored != history[0]);
                    let job = build_job_from_cron_job(workload, &self.generate_name());
                    self.create_object(&job, Some("CronJob")).expect("the scheduled Job must be admitted");
                }
                _ => {}
            }
        }
        for workload in self.objects.clone() {
            let kind = get_kind(&workload);
            if !matches!(kind, "Deployment" | "CronJob")
                && !is_terminating(&workload)
                && workload["spec"]["replicas"] != 0
            {
                let name = &workload["status"]["currentRevision"];
                let older_pod = self.find_older_revision(&workload, name).map(|revision| {
                    build_owned_pod(&revision).with("/metadata/labels/controller-revision-hash", name.clone())
                });
                for pod in older_pod.into_iter().chain([build_owned_pod(&workload)]) {
                    let result = self.create_object(&pod, Some(kind));
                    assert!(
                        result.is_ok() || !self.is_entitled_to_pods(&workload),
                        "{result:?} for a pod of {workload}"
                    );
                }
            }
        }
    }
}
