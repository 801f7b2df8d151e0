//! The model's API server, which asserts safety on each admitted write.

use super::super::{ADMIN, NEW_TIMESTAMP, build_cluster, set_user};
use super::oracle::{assert_no_new_privilege, assert_no_new_violation};
use crate::prelude::*;

#[derive(Default)]
pub struct Store {
    pub objects: Vec<Value>,
    pub controller_revisions: Vec<Value>,
    /// Whether the user who sends the next requests is a maintainer, or else an editor.
    pub is_maintainer: bool,
    pub denial_count: u32,
    pub ratcheted_update_count: u32,
    /// Null until the policy is enabled.
    pub settings: Value,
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

pub fn get_partition(stateful_set: &Value) -> u64 {
    stateful_set["spec"]["updateStrategy"]["rollingUpdate"]["partition"].as_u64().unwrap_or(0)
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

    pub fn find_owner(&self, object: &Value) -> Option<&Value> {
        self.objects.iter().find(|stored| Some(get_uid(stored)) == get_owner_uid(object))
    }

    pub fn list_dependents(&self, owner: &Value) -> Vec<Value> {
        self.objects.iter().filter(|stored| get_owner_uid(stored) == Some(get_uid(owner))).cloned().collect()
    }

    /// `controller` is the kind whose controller sends `request`, or `None` for a user. Returns the denial message.
    fn admit_request(&mut self, request: Value, controller: Option<&str>) -> Result<(), String> {
        let request = controller
            .into_iter()
            .fold(if self.is_maintainer { set_user(&request, ADMIN) } else { request }, set_controller_user);
        let cluster = build_cluster(&Vec::from_iter(self.objects.iter().chain(&self.controller_revisions)));
        let (response, _) = validate_with_cluster(cluster, &request, &self.settings);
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
            let revision = self.find_older_revision(object, &object["metadata"]["labels"]["controller-revision-hash"]);
            let source = self.find_owner(object).filter(may_inherit).map(|owner| revision.as_ref().unwrap_or(owner));
            assert_no_new_violation(object, source);
            assert_no_new_privilege(object, source);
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
        let is_maintainer = self.is_maintainer && controller.is_none();
        let assert_permitted = |object: &Value, source: Option<&Value>| {
            assert_no_new_violation(object, source);
            if !is_maintainer {
                assert_no_new_privilege(object, source);
            }
        };
        assert_permitted(object, Some(&old_object));
        let [count, old_count] = [object, &old_object].map(|object| object["spec"]["replicas"].as_u64());
        let raises_revision =
            is_revision(object) && count > old_count && (old_count == Some(0) || controller.is_none());
        let resumes_job = old_object["spec"]["suspend"] == true
            && object["spec"]["suspend"] != true
            && get_owner_uid(object).is_some();
        if raises_revision || resumes_job {
            assert_permitted(object, self.find_owner(object));
        }
        if get_partition(object) > get_partition(&old_object) && !is_maintainer {
            let revision = self.find_older_revision(object, &object["status"]["currentRevision"]);
            revision.iter().for_each(|revision| assert_no_new_privilege(revision, Some(&old_object)));
        }
        Ok(())
    }

    /// A StatefulSet with the template of the ControllerRevision `name`, and with the metadata of `object`.
    pub fn find_older_revision(&self, object: &Value, name: &Value) -> Option<Value> {
        let revision = self.controller_revisions.iter().find(|revision| revision["metadata"]["name"] == *name)?;
        Some(
            json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": object["metadata"], "spec": revision["data"]["spec"]}),
        )
    }

    /// Updates a pod that is not scheduled. The store does not keep pods.
    pub fn update_pod(&mut self, old_pod: &Value, pod: &Value) -> Result<(), String> {
        self.admit_request(build_update_request(old_pod, pod), None)?;
        assert_no_new_violation(pod, Some(old_pod));
        if !self.is_maintainer {
            assert_no_new_privilege(pod, Some(old_pod));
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
}
