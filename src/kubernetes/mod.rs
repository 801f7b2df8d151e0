//! Kubernetes types and facts. This layer contains no policy.

mod built_in_kinds;
pub mod controller_fields;
mod controllers;
mod field_path;
mod image;
mod image_pattern;
mod kind;
pub mod list_item;
pub mod metadata;
mod quantity;
mod request;
mod selector;
pub mod server_defaults;
mod template_defaults;
pub mod toleration;
pub mod views;

pub use controllers::{WORKLOAD_CONTROLLERS, WorkloadController, format_generated_name};
pub use field_path::{ContainerList, FieldPath, PathScope};
pub use image::ImageReference;
pub use image_pattern::ImagePattern;
pub use kind::Kind;
pub use quantity::{Quantity, canonicalize_quantity};
pub use request::{Operation, Request, RequestTarget, UserInfo};
pub use selector::conflicts_with_selector;
pub use server_defaults::has_server_default;
pub use template_defaults::{PodNames, apply_pod_server_defaults, build_job_from_cron_job};
