//! Spelling suggestions for unknown names.

const MIN_SIMILARITY: f64 = 0.85;
/// The comparison is quadratic in the length of the name.
const MAX_NAME_BYTES: usize = 100;

/// The candidate that `name` most likely misspells, if one is similar enough. Case is ignored.
pub fn find_nearest_name<'c>(name: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let name = (name.len() < MAX_NAME_BYTES).then(|| name.to_ascii_lowercase())?;
    let mut best = (MIN_SIMILARITY, None);
    for candidate in candidates {
        let similarity = strsim::jaro_winkler(&name, &candidate.to_ascii_lowercase());
        if similarity > best.0 {
            best = (similarity, Some(candidate));
        }
    }
    best.1
}
