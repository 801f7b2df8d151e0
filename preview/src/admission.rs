//! Passes one request through the policies, as the API server and Kubewarden do.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use lifecycle_guard::{Decision, Disposition, ParseError, Request, apply_defaults, decide};
use serde_json::Value;

use crate::error::FieldError;
use crate::lookups::InputLookups;
use crate::object::format_json;
use crate::policy::Policy;
use crate::result::{EditView, Outcome, ViolationView};

/// An id, and its description.
pub type SkipDescription = (&'static str, &'static str);

const NOT_REGISTERED: SkipDescription =
    ("not-registered", "the rules or selectors of the policy do not match this request");

#[derive(Default)]
pub struct Admission {
    /// `None` once any policy has run its rules.
    pub skip: Option<SkipDescription>,
    pub is_gated: bool,
    pub violations: Vec<ViolationView>,
    pub edits: Vec<EditView>,
    pub omitted_edits: Vec<EditView>,
    pub warnings: Vec<String>,
    pub exemptions: BTreeSet<String>,
    pub imminent_expiries: BTreeMap<String, String>,
}

impl Admission {
    pub fn iter_edits_mut(&mut self) -> impl Iterator<Item = &mut EditView> {
        self.edits.iter_mut().chain(&mut self.omitted_edits)
    }

    /// Adds violations. Of two with the same rule, path and value, the more severe one is kept.
    pub fn merge_violations(&mut self, violations: Vec<ViolationView>) {
        if self.violations.is_empty() || violations.is_empty() {
            return self.violations.extend(violations);
        }
        let build_key =
            |violation: &ViolationView| (violation.rule.clone(), violation.path.clone(), violation.value.clone());
        let mut indices: HashMap<_, _> = self.violations.iter().map(build_key).zip(0..).collect();
        for violation in violations {
            match indices.entry(build_key(&violation)) {
                Entry::Occupied(entry) => {
                    let existing: &mut ViolationView = &mut self.violations[*entry.get()];
                    let is_overdue = existing.is_overdue || violation.is_overdue;
                    if violation.get_outcome() < existing.get_outcome() {
                        *existing = violation;
                    }
                    existing.is_overdue = is_overdue;
                }
                Entry::Vacant(entry) => {
                    entry.insert(self.violations.len());
                    self.violations.push(violation);
                }
            }
        }
    }
}

/// Lowers every denial to `disposition`.
pub fn downgrade_denials(violations: &mut [ViolationView], disposition: Disposition) {
    let denials = violations.iter_mut().filter(|violation| violation.get_outcome() == Outcome::Denied);
    denials.for_each(|violation| violation.disposition = disposition);
}

#[derive(Clone, Copy, Default)]
pub struct AdmissionMode {
    /// Whether the request is known to have reached the policy, as a recorded one has.
    pub is_delivered: bool,
    pub is_mutate_only: bool,
    /// Whether the caller reads the patched object.
    pub keeps_patched_object: bool,
}

/// With `mode.keeps_patched_object`, leaves the patched object in `request`.
pub fn admit_request<'l>(
    request: &mut Value,
    policies: &'l [Policy],
    lookups: &mut InputLookups<'l>,
    mode: AdmissionMode,
) -> Result<Admission, FieldError> {
    let mut admission = Admission { skip: Some(NOT_REGISTERED), ..Admission::default() };
    for (index, policy) in policies.iter().enumerate() {
        let resource = policy.resource.as_deref();
        let registration = resource.filter(|_| !mode.is_delivered).map(|resource| &resource.registration);
        if registration.is_some_and(|rules| !rules.matches_request(request, |name| lookups.find_namespace(name))) {
            continue;
        }
        lookups.policy = resource;
        lookups.exemptions_namespace = policy.settings.get_exemptions_namespace();
        // Kubewarden sends sorted keys, so a different order is no change.
        request.sort_all_objects();
        let text = format_json(request);
        let settings = policy.select_settings(lookups.is_maintainer);
        let mutate = || Request::parse(&text).and_then(|request| apply_defaults(request, settings));
        let decision = match mode.is_mutate_only {
            true => mutate(),
            false => Request::parse(&text).and_then(|request| decide(request, settings, lookups)),
        };
        let mut decision = decision.map_err(convert_parse_error)?;
        if let Some(message) = lookups.state.missing_grant.take() {
            return Err(FieldError::new("", message));
        }
        for exemption in decision.get_context().into_iter().flat_map(|context| &context.exemptions) {
            admission.exemptions.insert(exemption.to_string());
            admission
                .imminent_expiries
                .extend(exemption.imminent_expiry.clone().map(|time| (exemption.to_string(), time)));
        }
        admission.warnings.extend(decision.get_warnings().iter().cloned());
        if let Some(reason) = decision.get_skip_reason() {
            admission.skip = admission.skip.map(|_| (reason.get_id(), reason.get_description()));
            continue;
        }
        (admission.skip, admission.is_gated) = (None, matches!(decision, Decision::Gated));

        let omitted_edits = decision.get_context().into_iter().flat_map(|context| &context.omitted_edits);
        admission.omitted_edits.extend(omitted_edits.map(|edit| EditView {
            cause: Some(edit.cause.to_string()),
            ..EditView::new(&edit.control_id, &edit.path)
        }));
        let mut violations = ViolationView::from_violations(decision.list_violations(), request);
        if resource.is_some_and(|resource| resource.is_monitor_mode) {
            downgrade_denials(&mut violations, Disposition::Warned);
            admission.merge_violations(violations);
            continue;
        }
        let is_denied = violations.iter().any(|violation| violation.get_outcome() == Outcome::Denied);
        admission.merge_violations(violations);
        if matches!(decision, Decision::Denied { .. }) && !is_denied {
            // Only an unresolved lookup denies, so the defaults are still of interest.
            decision = mutate().map_err(convert_parse_error)?;
        }
        if let Some(patch) = decision.get_patch() {
            if let Some(resource) = resource.filter(|resource| !resource.is_mutating) {
                let remediation = "set spec.mutating to true, or settings.mode to validate";
                let message = format!("Kubewarden denies the patch of the policy {}: {remediation}", resource.name);
                return Err(FieldError::new("", message));
            }
            admission.edits.extend(patch.edits.iter().map(|edit| EditView::new(&edit.control_id, &edit.path)));
            if mode.keeps_patched_object || index + 1 < policies.len() {
                request["object"] =
                    serde_json::from_str(&patch.to_json()).map_err(|error| FieldError::new("", error.to_string()))?;
            }
        }
        if is_denied && policy.is_mutating() {
            break;
        }
    }
    Ok(admission)
}

/// Makes the path relative to the object, if it is in one.
fn convert_parse_error(error: ParseError) -> FieldError {
    let path = error.get_path();
    let strip = |prefix| path.strip_prefix(prefix).map(|rest: &str| rest.trim_start_matches('.'));
    let old_path = strip("request.oldObject");
    let relative_path = old_path.or(strip("request.object")).unwrap_or(&path);
    FieldError { is_in_old_object: old_path.is_some(), ..FieldError::new(relative_path, error.get_message()) }
}
