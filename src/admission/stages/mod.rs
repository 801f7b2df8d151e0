//! The stages of an evaluation, in the order of `pipeline.rs`. Each runs once.

pub mod lookup;
pub mod mutate;
pub mod ratchet;
pub mod report;
pub mod validate;
