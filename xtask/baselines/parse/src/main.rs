//! Parses a JSON or YAML file into a tree and exits: the baseline for `lifecycle-guard check`.

use serde_json::Value;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: parse FILE")?;
    let text = std::fs::read_to_string(&path)?;
    let tree: Value = if path.ends_with(".json") {
        serde_json::from_str(&text)?
    } else {
        serde_saphyr::from_str_with_options(&text, serde_saphyr::options! { budget: None })?
    };
    // Deallocation is excluded from the measurement.
    std::mem::forget(std::hint::black_box(tree));
    Ok(())
}
