//! Tests of `check` and `test` that need no cluster.

#[path = "../common/mod.rs"]
mod common;
mod config_maps;
mod existing_workloads;
mod helpers;
mod input;
mod policies;
mod prediction;
mod reports;
mod rule_tests;
mod suggestions;
