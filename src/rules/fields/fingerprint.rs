//! Fingerprints of what a check read, which ratcheting compares. They contain no path and no index, because a pod
//! is also compared with its owner's template.

use super::evaluator::{Evaluator, to_canonical_text};
use super::roots::Root;
use crate::json::{Json, PathPattern, PathSegment};
use crate::kubernetes::list_item::build_item_identity;
use crate::settings::fields::Check;
use crate::text::compute_digest;

/// Identifies the container and the `forEach` item, for a violation whose path is outside them.
pub fn build_root_fingerprint(root: Root) -> String {
    let list_key = match root.node.parent.map(|list| &list.segment) {
        Some(PathSegment::Key(key)) => key,
        _ => "",
    };
    let identity = match &root.node.segment {
        PathSegment::Key(key) => key.to_string(),
        PathSegment::Index(_) => build_item_identity(list_key, root.node.value),
    };
    compute_digest(root.get_container_name().unwrap_or_default()) + &compute_digest(&identity)
}

impl Evaluator<'_, '_> {
    /// Identifies every value that `check` reads.
    pub fn build_check_fingerprint(&mut self, check: &Check, root: Root) -> String {
        let mut digests = String::new();
        check.visit_paths(&mut |path, reads_only_keys| {
            digests.push_str(&self.build_path_fingerprint(path, reads_only_keys, root));
        });
        compute_digest(&digests)
    }

    fn build_path_fingerprint(&mut self, path: Option<&PathPattern>, reads_only_keys: bool, root: Root) -> String {
        let cached_path = path.filter(|path| path.is_root_independent());
        if let Some(fingerprint) = cached_path.and_then(|path| self.fingerprints.get(path)) {
            return fingerprint;
        }
        let mut values = String::new();
        root.visit_matches(self.input, path, &mut |node, _| {
            values.push_str(&match node.value {
                Json::Object(_) if reads_only_keys => super::operators::list_keys(node.value).to_json_string(),
                value => to_canonical_text(value),
            });
            values.push(',');
        });
        let fingerprint = compute_digest(&values);
        cached_path.into_iter().for_each(|path| self.fingerprints.insert(path, fingerprint.clone()));
        fingerprint
    }
}
