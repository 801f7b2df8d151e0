//! The `kinds` and `names` that exempt an object, its replacements and what built-in controllers create from it.

use lifecycle_guard::text::Glob;
use lifecycle_guard::{WorkloadController, find_controller_owner, format_generated_name};
use serde_json::Value;

use crate::inventory::Inventory;
use crate::object::{ObjectKey, ObjectType, get_string};
use crate::workloads::find_top_level_owner;

/// Who creates an object.
#[derive(Clone, Copy, PartialEq)]
pub enum Sender {
    User,
    BuiltInController,
    /// A controller other than those of the built-in workloads.
    Operator,
}

pub struct ExemptionTarget {
    /// As `Kind.group`.
    pub kind: String,
    /// A glob. `None` if the object has no name, or a name with `*` or `?`.
    pub name: Option<String>,
    /// The sender of the object, which differs from the target if that is its workload.
    pub sender: Sender,
    /// Whether the target is a built-in workload.
    pub is_workload: bool,
}

impl ExemptionTarget {
    /// As in the policy, only the owner references of built-in workloads are followed.
    pub(crate) fn from_object(object_type: &ObjectType, object: &Value, inventory: &Inventory) -> Self {
        let (kind, metadata) = (object_type.to_kind(), &object["metadata"]);
        let reference = find_controller_owner(object).unwrap_or_default();
        let [api_version, owner_kind, owner_name] = ["apiVersion", "kind", "name"].map(|key| get_string(&reference[key]));
        if let Some(controller) = WorkloadController::find_for_owner(&api_version, &owner_kind, &kind) {
            let owner_type = ObjectType::new(&api_version, &owner_kind);
            let key = ObjectKey::new(owner_type.clone(), metadata["namespace"].as_str(), &owner_name);
            let target = match inventory.find_object(&key) {
                Some(owner) => Self::from_object(&owner_type, &owner, inventory),
                None => {
                    let owner = find_top_level_owner(object, inventory).unwrap_or_default();
                    // A Deployment and a CronJob are in the group of what they create.
                    let kind = format!("{}.{}", owner.kind, controller.kind.group).trim_end_matches('.').to_owned();
                    ExemptionTarget { kind, name: format_glob(&owner.name, ""), sender: Sender::User, is_workload: true }
                }
            };
            return ExemptionTarget { sender: Sender::BuiltInController, ..target };
        }
        let (name, owner_prefix) = (get_string(&metadata["name"]), format!("{owner_name}-"));
        let generated_name = metadata["generateName"].as_str().filter(|prefix| !prefix.is_empty()).map(format_generated_name);
        let generated_prefix = generated_name.as_deref().and_then(|name| name.strip_suffix("xxxxx"));
        let is_per_revision = kind.is_pod() || kind.is("apps", "ReplicaSet") || kind.is("batch", "Job");
        let name = match generated_prefix {
            Some(prefix) if name.is_empty() || name.starts_with(prefix) => format_glob(prefix, "*"),
            _ if is_per_revision && name.starts_with(&owner_prefix) => format_glob(&owner_prefix, "*"),
            _ => format_glob(&name, ""),
        };
        let sender = if owner_name.is_empty() { Sender::User } else { Sender::Operator };
        ExemptionTarget { kind: kind.to_string(), name, sender, is_workload: WorkloadController::find(&kind).is_some() }
    }
}

fn format_glob(literal: &str, suffix: &str) -> Option<String> {
    (!literal.is_empty() && !Glob::from(literal).has_wildcard()).then(|| format!("{literal}{suffix}"))
}
