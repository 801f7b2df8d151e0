//! `tolerationSeconds`: how long a pod tolerates a node that is not ready or unreachable.

use super::{Rule, RuleInput};
use crate::json::Json;
use crate::kubernetes::Kind;
use crate::kubernetes::toleration::build_toleration;
use crate::model::{ControlId, EditKind};
use crate::patching::PatchBuilder;
use crate::settings::RuleSettings;
use crate::settings::toleration_seconds::TolerationSeconds;

impl Rule for TolerationSeconds {
    fn get_id(&self) -> ControlId {
        Self::ID.without_control()
    }

    fn applies_to(&self, kind: &Kind) -> bool {
        kind.is_pod()
    }

    fn mutate<'a>(&'a self, input: &RuleInput, patch: &mut PatchBuilder<'_, 'a>) {
        let Some(pod) = input.get_pod() else { return };
        let tolerations = pod.spec.get_tolerations().parse();
        let (tolerations, list_path) = (tolerations.get_view(), pod.pod_level.build_path("tolerations"));

        for (control, taint_key, seconds) in self.iter_configured_seconds() {
            let control_id = Self::ID.with_control(control);
            if !tolerations.tolerates_taint(taint_key) {
                patch.append_item(
                    &control_id,
                    EditKind::AppendToleration,
                    list_path.clone(),
                    build_toleration(taint_key, seconds),
                );
            }
            // The API server's plugin runs before any webhook, so its value counts as unset.
            for (index, toleration) in tolerations.iter().enumerate() {
                let differs =
                    toleration.get_key().as_str() == taint_key && toleration.get_seconds().as_i64() != Some(seconds);
                if differs && input.is_injected_toleration(toleration) {
                    let path = list_path.clone().with_index(index).with_key("tolerationSeconds");
                    patch.set_value(&control_id, EditKind::PodSpec, path, Json::Integer(seconds));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::test_support::run_rule;

    #[test]
    fn replaces_only_value_of_api_server() {
        for (api_server_seconds, seconds, expected_count) in
            [("[]", 300, 1), ("[]", 120, 0), ("[120]", 120, 1), ("[120]", 300, 0)]
        {
            let settings = format!(r#"{{"notReady": 60, "apiServerSeconds": {api_server_seconds}}}"#);
            let pod = format!(
                r#"{{"spec": {{"tolerations": [{{"key": "node.kubernetes.io/not-ready", "operator": "Exists",
                    "effect": "NoExecute", "tolerationSeconds": {seconds}}}]}}}}"#
            );
            let edits = run_rule("tolerationSeconds", &settings, "Pod", &pod).edits;
            assert_eq!(edits, vec!["spec.tolerations[0].tolerationSeconds=60"; expected_count], "{settings} {seconds}");
        }
    }
}
