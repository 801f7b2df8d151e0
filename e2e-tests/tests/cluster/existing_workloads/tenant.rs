//! A namespace, a user with the `edit` role in it, and a substitute for the kubelet.

use std::cell::Cell;
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lifecycle_guard_e2e::assertions::assert_reports_violation;

use crate::prelude::*;

/// A pod with this image never becomes ready.
pub const CRASHING_IMAGE: &str = "registry.example.com/crashing:1";

pub const NEW_IMAGE: &str = "registry.example.com/app:2";

/// Dropping the sender reports that the setup is done. The lock is held until the policy is active, then by each case.
type PolicyGate<'a> = (Sender<()>, &'a Mutex<()>);

pub struct Tenant<'a> {
    pub cluster: &'a Cluster,
    pub editor: Api,
    namespace: &'static str,
    policy_gate: Cell<Option<PolicyGate<'a>>>,
    turn_guard: Cell<Option<MutexGuard<'a, ()>>>,
}

impl<'a> Tenant<'a> {
    pub fn create(cluster: &'a Cluster, namespace: &'static str) -> Self {
        cluster.create_namespace(namespace, json!({}));
        let editor = cluster.impersonate_user("editor", &[]);
        let tenant = Tenant { cluster, editor, namespace, policy_gate: Cell::new(None), turn_guard: Cell::new(None) };
        let binding = build_object("rbac.authorization.k8s.io/v1", "RoleBinding", "editor")
            .with("/roleRef", json!({"kind": "ClusterRole", "name": "edit"}))
            .with("/subjects/-", json!({"kind": "User", "name": "editor"}));
        cluster.create(&tenant.set_namespace(&binding));
        let probe = tenant.set_namespace(&build_object("v1", "ConfigMap", "probe"));
        wait_until("the edit role is aggregated and bound", || tenant.editor.create_dry_run(&probe).is_ok());
        tenant
    }

    pub fn with_policy_gate(self, gate: PolicyGate<'a>) -> Self {
        self.policy_gate.set(Some(gate));
        self
    }

    /// Ends the setup. Objects created before this call predate the policy.
    pub fn wait_for_policy(&self) {
        let (setup_sender, policy_lock) = self.policy_gate.take().unwrap();
        drop(setup_sender);
        // A failed case poisons the lock, and the other cases still run.
        self.turn_guard.set(Some(policy_lock.lock().unwrap_or_else(PoisonError::into_inner)));
    }

    pub fn set_namespace(&self, object: &Value) -> Value {
        object.with("/metadata/namespace", self.namespace)
    }

    /// Builds a workload of `build_node_agent_pod`.
    pub fn build_violator(&self, kind: &str, name: &str) -> Value {
        build_workload(kind, &self.set_namespace(&build_node_agent_pod().with("/metadata/name", name)))
    }

    pub fn build_compliant_workload(&self, kind: &str, name: &str) -> Value {
        build_workload(kind, &self.set_namespace(&build_pod().with("/metadata/name", name)))
    }

    /// Creates `workload` and waits until its pods run. A CronJob has none yet.
    #[track_caller]
    pub fn start_workload(&self, workload: &Value) -> Value {
        let stored = self.editor.create(workload);
        if get_kind(workload) != "CronJob" {
            self.wait_for_pods(&stored, |_| true);
        }
        stored
    }

    /// Starts a violator that is named after its `kind`.
    #[track_caller]
    pub fn start_violator(&self, kind: &str) -> Value {
        self.start_workload(&self.build_violator(kind, &kind.to_lowercase()))
    }

    /// Replaces the stored `workload` with the result of `edit`, as `kubectl edit` does.
    pub fn edit_workload(&self, workload: &Value, edit: impl Fn(&Value) -> Value) -> ApiResult {
        edit_object(&self.editor, workload, edit)
    }

    /// Like `edit_workload`, as a cluster administrator, who is a maintainer by default.
    pub fn edit_as_administrator(&self, workload: &Value, edit: impl Fn(&Value) -> Value) -> ApiResult {
        edit_object(self.cluster, workload, edit)
    }

    pub fn edit_template(&self, workload: &Value, pointer: &str, value: Value) -> ApiResult {
        self.edit_workload(workload, |stored| set_template_field(stored, pointer, value.clone()))
    }

    pub fn restart_workload(&self, workload: &Value) -> ApiResult {
        self.edit_workload(workload, |stored| restart_workload(stored, "2027-01-01T00:00:00Z"))
    }

    pub fn scale_workload(&self, workload: &Value, replica_count: u64) -> ApiResult {
        self.editor.patch(workload, "/scale", json!({"spec": {"replicas": replica_count}}))
    }

    /// Makes the controller start a missed run at once, instead of at the next scheduled time.
    pub fn trigger_cron_job(&self, cron_job: &Value) {
        self.cluster.patch(cron_job, "/status", json!({"status": {"lastScheduleTime": OLD_TIMESTAMP}})).unwrap();
    }

    fn list_labeled_objects(&self, api_version: &str, kind: &str, workload: &Value) -> Vec<Value> {
        let selector = format!("app={}", get_template(workload)["metadata"]["labels"]["app"].as_str().unwrap());
        self.cluster.list(&self.set_namespace(&build_object(api_version, kind, "")), &selector).unwrap()
    }

    pub fn list_revisions(&self, deployment: &Value) -> Vec<Value> {
        self.list_labeled_objects("apps/v1", "ReplicaSet", deployment)
    }

    pub fn list_pods(&self, workload: &Value) -> Vec<Value> {
        let pods = self.list_labeled_objects("v1", "Pod", workload);
        pods.into_iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()).collect()
    }

    /// Deletes all pods of `workload`, as a node drain does, and returns them.
    pub fn delete_pods(&self, workload: &Value) -> Vec<Value> {
        let pods = self.list_pods(workload);
        for pod in &pods {
            self.editor.delete(pod, "Background").unwrap();
        }
        pods
    }

    /// Marks the pods of `workload` for which `can_start` holds as ready. Returns those that were ready before.
    pub fn sync_pod_statuses(&self, workload: &Value, can_start: impl Fn(&Value) -> bool) -> Vec<Value> {
        let pods = self.list_pods(workload).into_iter();
        let (running, pending): (Vec<_>, Vec<_>) = pods.partition(|pod| pod["status"]["phase"] == "Running");
        let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": OLD_TIMESTAMP});
        for pod in pending.iter().filter(|pod| can_start(pod)) {
            // The controller may have deleted the pod since the list.
            _ = self.cluster.patch(pod, "/status", json!({"status": {"phase": "Running", "conditions": [ready]}}));
        }
        running
    }

    /// Waits until `workload` has its desired number of running pods, and `is_expected` holds for each.
    #[track_caller]
    pub fn wait_for_pods(&self, workload: &Value, is_expected: impl Fn(&Value) -> bool) -> Vec<Value> {
        let pod_count = self.cluster.get(workload).unwrap()["spec"]["replicas"].as_u64().unwrap_or(1);
        let mut pods = Vec::new();
        wait_until(&format!("{} has {pod_count} expected running pods", get_name(workload)), || {
            pods = self.sync_pod_statuses(workload, |pod| pod["spec"]["containers"][0]["image"] != CRASHING_IMAGE);
            pods.len() as u64 == pod_count && pods.iter().all(&is_expected)
        });
        pods
    }

    #[track_caller]
    pub fn wait_for_status(&self, workload: &Value, is_expected: impl Fn(&Value) -> bool) {
        wait_until(&format!("{} has the expected status", get_name(workload)), || {
            is_expected(&self.cluster.get(workload).unwrap()["status"])
        });
    }

    /// Deletes the pods of `workload`, and waits until privileged replacements run.
    #[track_caller]
    pub fn assert_replaces_pods(&self, workload: &Value) -> Vec<Value> {
        let deleted_pods = self.delete_pods(workload);
        let is_deleted = |pod: &Value| deleted_pods.iter().any(|old| old["metadata"]["uid"] == pod["metadata"]["uid"]);
        self.wait_for_pods(workload, |pod| is_privileged(pod) && !is_deleted(pod))
    }

    /// Deletes the pods of `workload`, and asserts that its controller is denied `violation`. Returns the message.
    #[track_caller]
    pub fn assert_replacement_denied(&self, workload: &Value, violation: &str) -> String {
        self.delete_pods(workload);
        let mut denial = None;
        wait_until(&format!("{} has a FailedCreate event", get_name(workload)), || {
            let events = self.cluster.list(&self.set_namespace(&build_object("v1", "Event", "")), "").unwrap();
            denial = events.into_iter().find(|event| {
                event["involvedObject"]["name"].as_str().unwrap().starts_with(get_name(workload))
                    && event["message"].as_str().unwrap().contains("denied the request")
            });
            denial.is_some()
        });
        let message = denial.unwrap()["message"].as_str().unwrap().to_owned();
        assert_reports_violation(&message, violation);
        assert_eq!(self.list_pods(workload), [Value::Null; 0]);
        message
    }

    /// Registers a mutating webhook for this namespace. The API server calls webhooks in the order of `name`.
    pub fn start_webhook(&self, name: &str, build_patch: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Webhook {
        let webhook = Webhook::start(self.cluster, move |_, request| build_allow_response(&build_patch(request)));
        let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": self.namespace}});
        let registration = load_manifest("recommended").with("/metadata/name", name);
        self.cluster.register_webhook(&registration.with("/spec/namespaceSelector", selector), webhook.port);
        webhook
    }

    /// Appends a privileged container to every new pod in this namespace.
    pub fn start_sidecar_injector(&self, name: &str) -> Webhook {
        let sidecar = build_container("sidecar").with("/securityContext/privileged", true);
        self.start_pod_mutator(name, json!([{"op": "add", "path": "/spec/containers/-", "value": sidecar}]))
    }

    /// Applies the JSON `patch` to every new pod in this namespace.
    pub fn start_pod_mutator(&self, name: &str, patch: Value) -> Webhook {
        self.start_webhook(name, move |request| {
            let is_new_pod = request["kind"]["kind"] == "Pod" && request["operation"] == "CREATE";
            if is_new_pod { patch.clone() } else { json!([]) }
        })
    }

    /// Returns the first value of the policy's audit annotation `key` for a pod in this namespace.
    #[track_caller]
    pub fn wait_for_audit_annotation(&self, key: &str) -> String {
        let (suffix, mut value) = (format!(".kubewarden.admission/{key}"), None);
        wait_until(&format!("the audit log has the annotation {key}"), || {
            let log = std::fs::read_to_string(self.cluster.get_directory().join("audit.log")).unwrap();
            let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            value = events.filter(|event| event["objectRef"]["namespace"] == self.namespace).find_map(|event| {
                let (_, value) = event["annotations"].as_object()?.iter().find(|(name, _)| name.ends_with(&suffix))?;
                value.as_str().map(str::to_owned)
            });
            value.is_some()
        });
        value.unwrap()
    }
}

/// Retries on a conflict.
fn edit_object(api: &Api, object: &Value, edit: impl Fn(&Value) -> Value) -> ApiResult {
    loop {
        match api.replace(&edit(&api.get(object).unwrap())) {
            Err(ApiError { code: 409, .. }) => {}
            result => return result,
        }
    }
}

pub fn has_defaults(pod: &Value) -> bool {
    pod["spec"]["securityContext"]["seccompProfile"]["type"] == "RuntimeDefault"
}

pub fn has_new_image(pod: &Value) -> bool {
    pod["spec"]["containers"][0]["image"] == NEW_IMAGE
}

pub fn is_privileged(object: &Value) -> bool {
    get_template(object)["spec"]["containers"][0]["securityContext"]["privileged"] == true
}

pub fn is_restarted(pod: &Value) -> bool {
    pod["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"].is_string()
}

/// Removes both violations of `build_node_agent_pod`.
pub fn fix_violations(workload: &Value) -> Value {
    let unprivileged = set_template_field(workload, "/spec/containers/0/securityContext", json!({}));
    set_template_field(&unprivileged, "/spec/volumes/0", json!({"name": "logs", "emptyDir": {}}))
}
