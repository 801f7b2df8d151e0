//! Fixtures, strategies, assertions and a real control plane, shared by tests and benchmarks.

pub mod assertions;
pub mod cluster;
pub mod fixtures;
pub mod strategies;
