//! Explains a denial by the exemption that fails in exactly one condition.

use super::candidate::{EntryMatcher, Mismatch};
use super::object::MatchedEntry;
use super::{ObjectExemptions, RequestExemptions};
use crate::json::Json;
use crate::kubernetes::views::{ContainerView, Pod};
use crate::kubernetes::{ImageReference, Kind, PathScope, UserInfo};
use crate::model::{Disposition, LookupCache, RequestNamespace, Violation};
use crate::settings::SettingsSource;
use crate::text::{Quoted, join_setting_values};

/// A denial message has room for fewer violations than this.
const MAX_EXPLAINED_VIOLATIONS: usize = 64;

/// Prepends the cause to the remediation of each denied violation that an exemption nearly covers.
pub fn explain_near_misses(
    source: &dyn SettingsSource,
    (namespace, user, request_exemptions): (&RequestNamespace, &UserInfo, &RequestExemptions),
    (kind, object): (&Kind, &Json),
    violations: &mut [Violation],
    lookups: &mut LookupCache,
) {
    let mut denied = violations.iter_mut().filter(|violation| violation.disposition == Disposition::Denied).peekable();
    let Some(settings) = denied.peek().and_then(|_| source.load_complete()) else { return };
    let matcher = EntryMatcher { namespace: namespace.clone(), keeps_near_misses: true };
    let mut near_misses = RequestExemptions::from_matcher(settings, matcher, user, lookups);
    near_misses.share_inputs(request_exemptions);
    let mut exemptions = ObjectExemptions::new(&near_misses, kind, object);
    if exemptions.entries.is_empty() {
        return;
    }
    // An entry for another namespace or user comes last.
    let others: Vec<_> =
        exemptions.entries.extract_if(.., |matched| !matched.candidate.is_for_this_request()).collect();
    exemptions.entries.extend(others);
    let pod = Pod::from_object(kind, object);
    for violation in denied.take(MAX_EXPLAINED_VIOLATIONS) {
        let explanation = exemptions.entries.iter().find_map(|matched| {
            let cause = describe_only_mismatch(&exemptions, matched, pod.as_ref(), violation)?;
            Some(format!("exemption {} does not apply: {cause}", matched.candidate.describe()))
        });
        if let Some(explanation) = explanation {
            violation.remediation = format!("{explanation}; otherwise {}", violation.remediation).into();
        }
    }
}

fn describe_only_mismatch(
    exemptions: &ObjectExemptions,
    matched: &MatchedEntry,
    pod: Option<&Pod>,
    violation: &Violation,
) -> Option<String> {
    let entry = matched.candidate.entry;
    if !entry.rules.matches_control(&violation.control_id) {
        return None;
    }
    let conditions = (
        matched.covers_part(violation.path.scope, violation.is_host_access),
        matched.covers_value(violation),
        exemptions.covers_mounts(matched, violation),
    );
    match (matched.candidate.mismatch, conditions) {
        (None, (true, true, true)) if !exemptions.permits_entry(matched, violation) => {
            Some("a ConfigMap may not exempt this rule".to_owned())
        }
        (Some(Mismatch::Expired), (true, true, true)) => {
            Some(format!("it expired (expires: {})", entry.expires.as_ref()?.text))
        }
        (Some(Mismatch::Namespace), (true, true, true)) => Some("it is for other namespaces".to_owned()),
        (Some(Mismatch::User), (true, true, true)) => Some("it is for other users or groups".to_owned()),
        (None, (false, true, true)) => describe_image_mismatch(matched, pod?, violation.path.scope),
        (None, (true, false, true)) => Some(format!(
            "it permits only the values {}",
            join_setting_values(entry.values.iter().map(|glob| &glob.0), 0)
        )),
        (None, (true, true, false)) => Some("it requires every mount of the volume to be readOnly".to_owned()),
        _ => None,
    }
}

/// `None` unless a container in `scope` has a repository that the entry names.
fn describe_image_mismatch(matched: &MatchedEntry, pod: &Pod, scope: PathScope) -> Option<String> {
    let patterns = &matched.candidate.entry.images;
    let is_in_scope =
        |container: &&ContainerView| !matches!(scope, PathScope::Container(..)) || container.part.scope == scope;
    let mut containers = pod.containers.iter().filter(is_in_scope);
    let mut images = containers.clone().filter_map(|container| ImageReference::parse(container.get_image()));
    let is_related = images.any(|image| patterns.iter().any(|pattern| pattern.matches_repository(&image)));
    let container = containers.find(|container| is_related && !matched.covers_scope(container.part.scope))?;
    let (image, name) = (Quoted(container.get_image()), Quoted(container.part.name));
    Some(format!("the image {image} of container {name} does not match {}", join_setting_values(patterns.iter(), 0)))
}
