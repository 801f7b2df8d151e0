//! Tests of the CLI against a real API server. `make e2e-tests` runs them.

mod check;
#[path = "../common/mod.rs"]
mod common;
mod doctor;
