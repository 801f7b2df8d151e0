//! Selects the profile of a request's namespace.

use std::rc::Rc;

use crate::model::{LookupCache, RequestNamespace};
use crate::settings::{Profile, Settings};
use crate::text::matches_any;

/// The profiles whose name condition matches, without reading the Namespace.
pub fn iter_candidate_profiles<'s>(
    settings: &'s Settings,
    namespace: Option<&str>,
) -> impl Iterator<Item = &'s Profile> {
    settings.profiles.iter().filter(move |profile| {
        namespace.is_some_and(|name| profile.namespaces.is_empty() || matches_any(&profile.namespaces, name))
    })
}

/// The first matching profile. The error is the cause of a failed lookup.
pub fn select_profile<'s>(
    settings: &'s Settings,
    namespace: &mut RequestNamespace,
    lookups: &mut LookupCache,
) -> Result<Option<&'s Profile>, Rc<str>> {
    let candidates: Vec<_> = iter_candidate_profiles(settings, namespace.name.as_deref()).collect();
    for profile in candidates {
        if !profile.reads_namespace() {
            return Ok(Some(profile));
        }
        let metadata = namespace.fetch_metadata(lookups)?;
        if profile.namespace_labels.matches(&metadata.labels)
            && profile.namespace_annotations.matches(&metadata.annotations)
        {
            return Ok(Some(profile));
        }
    }
    Ok(None)
}
