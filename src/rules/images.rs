//! `images`: the image of every container and image volume matches `allow` and not `deny`, and exists if `mustResolve` is set.

use super::{Rule, RuleInput};
use crate::kubernetes::{ImageReference, RequestTarget};
use crate::model::{CachedResult, ControlId, LookupCache, LookupQuery, Violation, ViolationCollector};
use crate::settings::RuleSettings;
use crate::settings::images::{ALLOW, DENY, Images, MUST_RESOLVE};
use crate::text::join_setting_values;

impl Rule for Images {
    fn get_id(&self) -> ControlId {
        Self::ID.without_control()
    }

    fn validate(&self, input: &RuleInput, violations: &mut Vec<Violation>) {
        let controls =
            [(DENY, !self.deny.is_empty()), (ALLOW, !self.allow.is_empty()), (MUST_RESOLVE, self.must_resolve)];
        let Some((first_control, _)) = controls.into_iter().find(|(_, is_enabled)| *is_enabled) else { return };

        for image in input.get_pod().into_iter().flat_map(|pod| pod.iter_images()) {
            let violation_count = violations.len();
            let mut add_violation = |control, value, remediation: String| {
                let mut collector = ViolationCollector::new(Self::ID.with_control(control), self.action, violations);
                collector.add_violation(image.reference_path.clone(), Some(value), remediation);
            };
            let Some(reference) = ImageReference::parse(image.reference) else {
                let control = if self.allow.is_empty() { first_control } else { ALLOW };
                add_violation(
                    control,
                    image.reference.to_owned(),
                    "use a valid image reference with a repository".into(),
                );
                continue;
            };
            if let Some(pattern) = self.deny.iter().find(|pattern| pattern.matches(&reference)) {
                add_violation(DENY, reference.to_string(), format!("use an image that does not match {pattern}"));
            }
            if !self.allow.is_empty() && !self.allow.iter().any(|pattern| pattern.matches(&reference)) {
                let patterns = join_setting_values(self.allow.iter(), violation_count);
                let hint = if image.reference == "auto" { ISTIO_HINT } else { "" };
                add_violation(ALLOW, reference.to_string(), format!("use an image from {patterns}{hint}"));
                violations
                    .last_mut()
                    .into_iter()
                    .for_each(|violation| violation.set_identity(reference.format_repository()));
            }
            if self.must_resolve {
                let mut collector =
                    ViolationCollector::new(Self::ID.with_control(MUST_RESOLVE), self.action, violations);
                collector.add_pending_lookup(image.reference_path, reference.to_string());
            }
        }
    }

    fn resolve_lookup(&self, violation: &mut Violation, _: &RequestTarget, lookups: &mut LookupCache) -> bool {
        match lookups.get_or_fetch(LookupQuery::Image(violation.value.clone().unwrap_or_default())) {
            CachedResult::Found(_) => return false,
            CachedResult::NotFound => violation.mark_confirmed("the registry has no such image".to_owned()),
            CachedResult::Unavailable(cause) => violation.mark_lookup_failed(&cause),
        }
        true
    }
}

const ISTIO_HINT: &str = "; to permit Istio's placeholder, exempt docker.io/library/auto:latest from the images rule";

#[cfg(test)]
mod tests {
    use crate::rules::test_support::run_rule;

    #[test]
    fn validates_containers_and_image_volumes() {
        let pod = r#"{"spec": {"initContainers": [{"image": "a.io/INVALID"}], "containers": [{"image": "a.io/app"}],
            "volumes": [{"name": "data", "image": {"reference": "b.io/data"}}]}}"#;
        assert_eq!(
            run_rule("images", r#"{"allow": ["a.io/*"]}"#, "Pod", pod).violations,
            ["images/allow spec.initContainers[0].image", "images/allow spec.volumes[0].image.reference"]
        );
    }
}
