//! The model's API server, which asserts safety on each admitted write, and its controllers, which assert liveness.

use super::super::NEW_TIMESTAMP;
use super::oracle::{assert_no_new_privilege, assert_no_superseded_violation};
use crate::prelude::*;

#[derive(Default)]
pub struct Store {
    pub objects: Vec<Value>,
    pub denial_count: u32,
    pub ratcheted_update_count: u32,
    /// Null until the policy is enabled.
    settings: Value,
    next_id: u32,
}

pub fn get_uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap()
}

pub fn get_owner_uid(object: &Value) -> Option<&str> {
    object["metadata"]["ownerReferences"][0]["uid"].as_str()
}

pub fn is_terminating(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

pub fn is_revision(object: &Value) -> bool {
    object["spec"]["selector"]["matchLabels"]["pod-template-hash"].is_string()
}

fn has_current_template(revision: &Value, deployment: &Value) -> bool {
    get_template(revision).without("/metadata/labels/pod-template-hash") == *get_template(deployment)
}

impl Store {
    pub fn new(workloads: &[Value], settings: Value) -> Self {
        let mut store = Store::default();
        for workload in workloads {
            let name = store.generate_name();
            store.create_object(&workload.with("/metadata/name", name), None).unwrap();
        }
        store.run_controllers();
        Store { settings, ..store }
    }

    pub fn generate_name(&mut self) -> String {
        self.next_id += 1;
        format!("n{}", self.next_id)
    }

    fn find_owner(&self, object: &Value) -> Option<&Value> {
        self.objects.iter().find(|stored| Some(get_uid(stored)) == get_owner_uid(object))
    }

    pub fn list_dependents(&self, owner: &Value) -> Vec<Value> {
        self.objects.iter().filter(|stored| get_owner_uid(stored) == Some(get_uid(owner))).cloned().collect()
    }

    /// `controller` is the kind whose controller sends `request`, or `None` for a user. Returns the denial message.
    fn admit_request(&mut self, request: Value, controller: Option<&str>) -> Result<(), String> {
        let request = controller.into_iter().fold(request, set_controller_user);
        let (response, _) =
            validate_with_cluster(FakeCluster::from_objects(self.objects.clone()), &request, &self.settings);
        if !response.accepted {
            assert_eq!(response.code, Some(403), "{}", response.message);
            self.denial_count += 1;
            return Err(response.message);
        }
        let is_template_update = request["operation"] == "UPDATE"
            && request["subResource"].is_null()
            && get_template(&request["object"]) != get_template(&request["oldObject"]);
        self.ratcheted_update_count +=
            u32::from(is_template_update && !response.get_annotation("tolerated").is_empty());
        Ok(())
    }

    pub fn create_object(&mut self, object: &Value, controller: Option<&str>) -> Result<(), String> {
        let is_enforced = !self.settings.is_null();
        if is_enforced {
            self.admit_request(build_create_request(object), controller)?;
            // A user inherits privileges only for a Job of a CronJob.
            let may_inherit = |owner: &&Value| {
                !is_terminating(owner)
                    && (controller.is_some() || (get_kind(object), get_kind(owner)) == ("Job", "CronJob"))
            };
            assert_no_new_privilege(object, self.find_owner(object).filter(may_inherit));
        }
        if get_kind(object) != "Pod" {
            let stored = add_server_fields(object, if is_enforced { NEW_TIMESTAMP } else { OLD_TIMESTAMP });
            let uid = self.generate_name();
            self.objects.push(stored.with("/metadata/uid", uid));
        }
        Ok(())
    }

    /// Validates `request`, and then replaces the stored state of `object`.
    pub fn send_update(&mut self, request: Value, object: &Value, controller: Option<&str>) -> Result<(), String> {
        self.admit_request(request, controller)?;
        let old_object = self.overwrite_object(object);
        assert_no_new_privilege(object, Some(&old_object));
        if is_revision(object) && old_object["spec"]["replicas"] == 0 && object["spec"]["replicas"] != 0 {
            assert_no_superseded_violation(object, self.find_owner(object));
        }
        Ok(())
    }

    pub fn update_object(&mut self, object: &Value, controller: Option<&str>) -> Result<(), String> {
        let old_object = self.objects.iter().find(|stored| get_uid(stored) == get_uid(object)).unwrap();
        self.send_update(build_update_request(old_object, object), object, controller)
    }

    /// Stores `object` without admission, and returns its previous state.
    pub fn overwrite_object(&mut self, object: &Value) -> Value {
        let stored = self.objects.iter_mut().find(|stored| get_uid(stored) == get_uid(object)).unwrap();
        std::mem::replace(stored, object.clone())
    }

    /// Deletes `object`, and orphans its dependents as the garbage collector does.
    pub fn delete_object(&mut self, object: &Value) {
        for dependent in self.list_dependents(object) {
            self.update_object(&dependent.without("/metadata/ownerReferences"), None).expect("cleanup must pass");
        }
        self.objects.retain(|stored| get_uid(stored) != get_uid(object));
    }

    /// Scales every revision of `deployment` but the current one to 0.
    pub fn finish_rollout(&mut self, deployment: &Value) {
        for revision in self.list_dependents(deployment).iter().filter(|old| !has_current_template(old, deployment)) {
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
                let result = self.create_object(&build_owned_pod(&workload), Some(kind));
                assert!(result.is_ok() || !self.is_entitled_to_pods(&workload), "{result:?} for a pod of {workload}");
            }
        }
    }
}
