//! Accepts every request without parsing it, which measures the host's overhead.

#[unsafe(no_mangle)]
pub extern "C" fn wapc_init() {
    wapc_guest::register_function("validate", |_| Ok(br#"{"accepted":true}"#.to_vec()));
    // Required for annotation and for loading by policy-server.
    wapc_guest::register_function("validate_settings", |_| Ok(br#"{"valid":true}"#.to_vec()));
    wapc_guest::register_function("protocol_version", |_| Ok(br#""v1""#.to_vec()));
}
