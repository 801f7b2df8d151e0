//! Decodes the request with the SDK and accepts it: the least that a conventional policy does.

use kubewarden_policy_sdk::accept_request;
use kubewarden_policy_sdk::request::ValidationRequest;

#[derive(Default, serde::Deserialize)]
struct NoSettings {}

#[unsafe(no_mangle)]
pub extern "C" fn wapc_init() {
    wapc_guest::register_function("validate", |payload| {
        let request = ValidationRequest::<NoSettings>::new(payload)?;
        drop(std::hint::black_box(request.extract_pod_spec_from_object()));
        accept_request()
    });
}
