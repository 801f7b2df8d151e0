//! The identity of a violation, where its path and value do not show what the check read. It contains no path and no
//! index, so that it is equal in a pod and in its template.

use super::evaluator::{EntryEvaluator, to_canonical_text};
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

impl EntryEvaluator<'_, '_> {
    /// Identifies every value that `check` reads.
    pub fn build_check_fingerprint(&mut self, check: &Check, root: Root) -> String {
        let (mut digests, mut position) = (String::new(), 0);
        check.visit_paths(&mut |path, reads_only_keys| {
            let cache_key = (check.index, position);
            let cached = self.fingerprints.get(&cache_key).cloned();
            let digest = cached.unwrap_or_else(|| self.build_path_fingerprint(path, reads_only_keys, root));
            digests.push_str(&digest);
            self.fingerprints.extend(path.filter(|path| path.is_root_independent()).map(|_| (cache_key, digest)));
            position += 1;
        });
        compute_digest(&digests)
    }

    fn build_path_fingerprint(&self, path: Option<&PathPattern>, reads_only_keys: bool, root: Root) -> String {
        let mut values = String::new();
        root.visit_matches(self.input, path, &mut |node, _| {
            values.push_str(&match node.value {
                Json::Object(_) if reads_only_keys => super::operators::list_keys(node.value).to_json_string(),
                value => to_canonical_text(value),
            });
            values.push(',');
        });
        compute_digest(&values)
    }
}
