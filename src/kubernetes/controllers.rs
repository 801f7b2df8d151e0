//! The built-in workload controllers: which kinds they create, and under which user name.

use super::Kind;
use crate::text::get_prefix;

/// The user name of every controller if the controller manager runs without `--use-service-account-credentials`.
const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";

pub struct WorkloadController {
    /// The kind that the controller reconciles.
    pub kind: Kind<'static>,
    pub api_version: &'static str,
    /// The kind that it creates from the template.
    pub created_kind: Kind<'static>,
    pub username: &'static str,
}

macro_rules! controller {
    ($api_version:literal, $group:literal, $kind:literal => $created_group:literal, $created:literal, $name:literal) => {
        WorkloadController {
            kind: Kind::new($group, $kind),
            api_version: $api_version,
            created_kind: Kind::new($created_group, $created),
            username: concat!("system:serviceaccount:kube-system:", $name),
        }
    };
}

pub static WORKLOAD_CONTROLLERS: [WorkloadController; 7] = [
    controller!("apps/v1", "apps", "ReplicaSet" => "", "Pod", "replicaset-controller"),
    controller!("apps/v1", "apps", "StatefulSet" => "", "Pod", "statefulset-controller"),
    controller!("apps/v1", "apps", "DaemonSet" => "", "Pod", "daemon-set-controller"),
    controller!("batch/v1", "batch", "Job" => "", "Pod", "job-controller"),
    controller!("v1", "", "ReplicationController" => "", "Pod", "replication-controller"),
    controller!("apps/v1", "apps", "Deployment" => "apps", "ReplicaSet", "deployment-controller"),
    controller!("batch/v1", "batch", "CronJob" => "batch", "Job", "cronjob-controller"),
];

impl WorkloadController {
    /// The controller that reconciles `kind`.
    pub fn find(kind: &Kind) -> Option<&'static Self> {
        WORKLOAD_CONTROLLERS.iter().find(|controller| controller.kind == *kind)
    }

    /// The controller of an owner reference, if it creates objects of `owned_kind`.
    pub fn find_for_owner(api_version: &str, owner_kind: &str, owned_kind: &Kind) -> Option<&'static Self> {
        Self::find(&Kind::from_api_version(api_version, owner_kind))
            .filter(|controller| controller.created_kind == *owned_kind)
    }

    /// The controller that creates the pods of this controller's workloads.
    pub fn get_pod_controller(&'static self) -> &'static Self {
        Self::find(&self.created_kind).unwrap_or(self)
    }

    /// A name of the form that the controller gives to what it creates for the workload `owner_name`.
    pub fn format_created_name(&self, owner_name: &str) -> String {
        match &*self.kind.name {
            "Deployment" => format!("{owner_name}-xxxxxxxxxx"),
            "CronJob" => format!("{owner_name}-30000000"),
            "StatefulSet" => format!("{owner_name}-0"),
            _ => format_generated_name(&format!("{owner_name}-")),
        }
    }

    pub fn has_username(&self, username: &str) -> bool {
        username == self.username || username == CONTROLLER_MANAGER
    }
}

/// A name of the form that the API server generates from `metadata.generateName`.
pub fn format_generated_name(prefix: &str) -> String {
    [get_prefix(prefix, 58), "xxxxx"].concat()
}
