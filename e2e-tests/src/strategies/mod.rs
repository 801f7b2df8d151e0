//! `proptest` strategies for pods, updates and settings, and seeded runners for them.

mod pods;
mod reencodings;
mod settings;
mod updates;

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use serde_json::Value;

pub use pods::{generate_pod, generate_pod_or_deployment, generate_stored_object};
pub use reencodings::{Reencoding, generate_reencoded_spec};
pub use settings::{generate_settings, generate_strict_settings};
pub use updates::{Update, generate_debug_update, generate_request, generate_update};

fn build_seeded_runner(case_count: u32) -> TestRunner {
    let config = ProptestConfig { cases: case_count, failure_persistence: None, ..ProptestConfig::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::XorShift))
}

/// Returns the same `count` values of `strategy` on every run, for tests that process them as one batch.
pub fn sample_values<S: Strategy>(strategy: S, count: u32) -> Vec<S::Value> {
    let mut runner = build_seeded_runner(count);
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// Runs `property` on `case_count` seeded cases, and shrinks a case that panics.
///
/// `property` returns whether its case was non-trivial. At least a tenth must be. Returns their count.
#[track_caller]
pub fn check_property<S: Strategy>(case_count: u32, strategy: S, property: impl Fn(S::Value) -> bool) -> u32 {
    let nontrivial_count = Cell::new(0);
    let result = build_seeded_runner(case_count).run(&strategy, |case| {
        let is_nontrivial = property(case);
        nontrivial_count.update(|count| count + u32::from(is_nontrivial));
        Ok(())
    });
    if let Err(error) = result {
        panic!("{error}");
    }
    let nontrivial_count = nontrivial_count.get();
    assert!(nontrivial_count >= case_count / 10, "only {nontrivial_count} of {case_count} cases were non-trivial");
    nontrivial_count
}

/// Generates an object that has each key of `choices` with `probability`, set to one of the key's listed values.
pub fn generate_fields(probability: f64, choices: Value) -> BoxedStrategy<Value> {
    let generate_entry = |(key, values): (&String, &Value)| {
        let key = key.clone();
        let entry = select(values.as_array().unwrap().clone()).prop_map(move |value| (key.clone(), value));
        proptest::option::weighted(probability, entry)
    };
    let entries: Vec<_> = choices.as_object().unwrap().iter().map(generate_entry).collect();
    entries.prop_map(|entries| entries.into_iter().flatten().collect()).boxed()
}

fn merge_objects(mut base: Value, overrides: &Value) -> Value {
    json_patch::merge(&mut base, overrides);
    base
}
