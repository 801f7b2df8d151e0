//! A valid path survives printing and parsing. The error for an invalid path has a position.
#![no_main]

use lifecycle_guard::PathPattern;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match text.parse::<PathPattern>() {
        Ok(path) => assert_eq!(path.to_string().parse(), Ok(path)),
        Err(error) => assert!(error.contains("position ")),
    }
});
