//! A real control plane on loopback, without a kubelet, and webhooks to run behind it.

mod api;
mod control_plane;
mod process;
mod proxy;
mod registry;
mod running_policy;
mod webhook;

pub use api::{Api, ApiError, ApiResponse, ApiResult, assert_api_denied};
pub use control_plane::Cluster;
pub use process::{build_kubewarden_command, wait_until};
pub use proxy::LookupProxy;
pub use registry::Registry;
pub use running_policy::{RunningPolicy, build_admission_response};
pub use webhook::{Webhook, build_allow_response, build_deny_response};
