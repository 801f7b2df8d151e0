//! The `existsIn` operator: a value names an object, or a key in the `data` of one.

use crate::kubernetes::RequestTarget;
use crate::model::{CachedResult, LookupCache, LookupQuery, ObjectQuery, UNPARSABLE_RESPONSE, Violation};
use crate::settings::fields::ExistsIn;

/// Returns whether the violation remains.
pub fn resolve_lookup(
    source: &ExistsIn,
    violation: &mut Violation,
    target: &RequestTarget,
    lookups: &mut LookupCache,
) -> bool {
    let ExistsIn { api_version, kind, namespace, name: catalog } = source;
    let value = violation.value.clone().unwrap_or_default();
    let namespace = namespace.as_deref().unwrap_or(&target.namespace);
    let mut query = ObjectQuery::new(api_version, kind, namespace, catalog.as_ref().unwrap_or(&value));
    if catalog.is_some() {
        query.field_masks = &["data"];
    }
    match (lookups.get_or_fetch(LookupQuery::Object(query)), catalog) {
        (CachedResult::Found(_), None) => return false,
        (CachedResult::Found(object), Some(catalog)) => match object.get_data_keys() {
            Some(keys) if keys.contains(&value) => return false,
            Some(_) => violation.mark_confirmed(format!("it is not a key of {kind} {catalog}")),
            None => violation.mark_lookup_failed(UNPARSABLE_RESPONSE),
        },
        (CachedResult::NotFound, Some(catalog)) => {
            violation.mark_confirmed(format!("{kind} {catalog}, which must list it, does not exist"));
        }
        (CachedResult::NotFound, None) => violation.mark_confirmed(format!("no {kind} has this name")),
        (CachedResult::Unavailable(cause), _) => violation.mark_lookup_failed(&cause),
    }
    true
}
