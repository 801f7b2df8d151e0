//! The guarantees, implemented once for all rules: what is skipped, what may be written, what is ratcheted.

mod changed_containers;
mod cleanup;
mod effective_object;
mod existing_workloads;
mod gate;
mod item_narrowing;
mod item_paths;
mod patch_builder;
mod phase;
mod pod_constraints;
mod ratcheting;
mod reencoding;
mod restoration;
mod selected_labels;
mod violation_matching;
mod write_policy;

pub use cleanup::{diff_metadata_list, is_cleanup};
pub use effective_object::{build_effective_object, fetch_scaled_workload, replace_ephemeral_containers};
pub use existing_workloads::{TemplateValidator, WorkloadRatchet, is_sent_by_owner_controller, needs_revision_check};
pub use gate::{evaluate_gate, find_replica_change};
pub use patch_builder::PatchBuilder;
pub use phase::Phase;
pub use ratcheting::{
    RatchetBaseline, TemplateChange, assign_dispositions, is_suspended_job_placement, is_template_changed,
};
pub use reencoding::restore_stored_encoding;
pub use restoration::restore_stored_writes;
pub use selected_labels::{LABELS_PATH, restore_selected_labels};
pub use violation_matching::{ValidatedObject, ViolationMatches, match_violations};
pub use write_policy::WritePolicy;

use crate::json::Json;
use crate::kubernetes::Kind;
use crate::kubernetes::metadata::Metadata;
use crate::kubernetes::views::View;

/// Whether `object` is a ReplicaSet or Job with a controller owner. The controller compares it with its own
/// template, so a patch would make it create replacements in a loop.
pub fn is_controller_owned(kind: &Kind, object: &Json) -> bool {
    kind.is_created_from_template() && View::<Metadata>::from_object(object).find_controller_owner().is_some()
}
