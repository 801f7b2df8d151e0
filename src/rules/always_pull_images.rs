//! `alwaysPullImages`: the pull policy of every container and image volume is `Always`, so that a pod cannot
//! run a private image that is cached on its node.

use super::{Rule, RuleInput};
use crate::kubernetes::views::ImageField;
use crate::model::{ControlId, EditKind, Violation, ViolationCollector};
use crate::patching::PatchBuilder;
use crate::settings::RuleSettings;
use crate::settings::always_pull_images::AlwaysPullImages;

fn iter_cached_images<'i>(input: &RuleInput<'i>) -> impl Iterator<Item = ImageField<'i>> {
    let images = input.get_pod().into_iter().flat_map(|pod| pod.iter_images());
    images.filter(|image| image.pull_policy.as_str() != "Always")
}

impl Rule for AlwaysPullImages {
    fn get_id(&self) -> ControlId {
        Self::ID.without_control()
    }

    fn mutate<'a>(&'a self, input: &RuleInput, patch: &mut PatchBuilder<'_, 'a>) {
        for image in iter_cached_images(input) {
            patch.set_value(&self.get_id(), EditKind::PodSpec, image.pull_policy_path, "Always".into());
        }
    }

    fn validate(&self, input: &RuleInput, violations: &mut Vec<Violation>) {
        let mut collector = ViolationCollector::new(self.get_id(), self.get_action(), violations);
        for image in iter_cached_images(input) {
            let remediation = "set it to Always; it is immutable in an existing pod, so replace the pod";
            collector.add_violation(image.pull_policy_path, image.pull_policy.to_reported_value(), remediation);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::test_support::run_rule;

    #[test]
    fn reports_and_replaces_other_pull_policies() {
        let pod = r#"{"spec": {"containers": [{"imagePullPolicy": "Always"}, {"imagePullPolicy": "Never"}]}}"#;
        let result = run_rule("alwaysPullImages", "true", "Pod", pod);
        assert_eq!(result.violations, ["alwaysPullImages spec.containers[1].imagePullPolicy"]);
        assert_eq!(result.edits, [r#"spec.containers[1].imagePullPolicy="Always""#]);
    }
}
