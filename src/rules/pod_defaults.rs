//! `podDefaults`: sets `securityContext` fields that neither the pod nor the container sets.
//!
//! A default is written at the pod level if it is compatible with every container, and otherwise to each
//! compatible container.

use super::{AgeLimit, Rule, RuleInput, RuleRequirements};
use crate::json::Json;
use crate::kubernetes::views::{ContainerView, Pod, PodPart, View};
use crate::kubernetes::{ContainerList, PathScope};
use crate::model::{ControlId, EditKind, Violation, ViolationCollector};
use crate::patching::PatchBuilder;
use crate::settings::RuleSettings;
use crate::settings::pod_defaults::{
    ALLOW_PRIVILEGE_ESCALATION, DROP_CAPABILITIES, PodDefaults, RUN_AS_GROUP, RUN_AS_NON_ROOT, RUN_AS_USER,
    SECCOMP_PROFILE, SeccompProfile,
};

/// A default for a field that containers inherit from the pod level.
struct InheritedDefault<'d, 'a> {
    key: &'static str,
    value: Json<'a>,
    is_set: fn(&ContainerView) -> bool,
    is_compatible: &'d dyn Fn(&ContainerView) -> bool,
    is_compatible_with_pod: bool,
}

impl Rule for PodDefaults {
    fn get_id(&self) -> ControlId {
        Self::ID.without_control()
    }

    fn get_requirements(&self) -> RuleRequirements {
        RuleRequirements { age_limit: AgeLimit::SkipDefaults, ..RuleRequirements::default() }
    }

    fn mutate<'a>(&'a self, input: &RuleInput, patch: &mut PatchBuilder<'_, 'a>) {
        let Some(pod) = input.get_pod() else { return };
        let mut write_default = |default: InheritedDefault<'_, 'a>| write_inherited_default(input, pod, default, patch);
        let accepts_other_user = |container: &ContainerView| !container.may_require_root();
        // A container that sets the field itself does not inherit it.
        let all_accept = |is_set: fn(&ContainerView) -> bool| {
            pod.containers.iter().all(|container| is_set(container) || accepts_other_user(container))
        };
        if let Some(non_root) = self.run_as_non_root {
            let is_set: fn(&ContainerView) -> bool =
                |container| container.get_effective_value(View::get_run_as_non_root).is_set();
            write_default(InheritedDefault {
                key: RUN_AS_NON_ROOT,
                value: Json::Bool(non_root),
                is_set,
                is_compatible: &|container| !non_root || accepts_other_user(container),
                is_compatible_with_pod: !non_root || pod.containers.iter().all(accepts_other_user),
            });
        }
        if pod.spec.runs_on_windows() {
            return;
        }
        if let Some(profile) = &self.seccomp_profile {
            write_default(InheritedDefault {
                key: SECCOMP_PROFILE,
                value: build_seccomp_field(profile),
                is_set: has_seccomp_profile,
                is_compatible: &|container| find_conflicting_annotation(pod, &container.part, profile).is_none(),
                is_compatible_with_pod: find_conflicting_annotation(pod, &pod.pod_level, profile).is_none(),
            });
        }
        let mut pod_has_user = pod.pod_level.context.get_run_as_user().is_set();
        if let Some(id) = self.run_as_user {
            let is_set: fn(&ContainerView) -> bool =
                |container| container.get_effective_value(View::get_run_as_user).is_set();
            pod_has_user |= write_default(InheritedDefault {
                key: RUN_AS_USER,
                value: Json::Integer(id.0),
                is_set,
                is_compatible: &accepts_other_user,
                is_compatible_with_pod: all_accept(is_set),
            });
        }
        if let Some(id) = self.run_as_group {
            let is_set: fn(&ContainerView) -> bool =
                |container| container.get_effective_value(View::get_run_as_group).is_set();
            write_default(InheritedDefault {
                key: RUN_AS_GROUP,
                value: Json::Integer(id.0),
                is_set,
                is_compatible: &accepts_other_user,
                // A runtime rejects a sandbox that has a group and no user. A container has its image's user.
                is_compatible_with_pod: pod_has_user && all_accept(is_set),
            });
        }
        pod.containers.iter().for_each(|container| self.default_privilege_escalation(container, patch));
        pod.containers.iter().for_each(|container| self.drop_default_capabilities(container, patch));
    }

    /// Reports a container that gets no seccomp profile because annotations conflict with it at both levels.
    fn validate(&self, input: &RuleInput, violations: &mut Vec<Violation>) {
        let (Some(profile), Some(pod)) = (&self.seccomp_profile, input.get_pod()) else { return };
        let control_id = Self::ID.with_control(SECCOMP_PROFILE);
        let is_pod_level_blocked = find_conflicting_annotation(pod, &pod.pod_level, profile).is_some()
            || input.exemptions.is_any_scope_exempt(&control_id);
        let mut collector = ViolationCollector::new(control_id, self.action, violations);
        for container in &pod.containers {
            let is_ephemeral = matches!(container.part.scope, PathScope::Container(ContainerList::Ephemeral, _));
            if (is_pod_level_blocked || is_ephemeral)
                && !has_seccomp_profile(container)
                && let Some((key, value)) = find_conflicting_annotation(pod, &container.part, profile)
                && !pod.spec.runs_on_windows()
            {
                let remediation =
                    "this annotation has no effect but blocks the default; remove it or set seccompProfile";
                collector.add_violation(pod.build_annotation_path(&container.part, &key), Some(value), remediation);
            }
        }
    }
}

impl PodDefaults {
    fn default_privilege_escalation(&self, container: &ContainerView, patch: &mut PatchBuilder) {
        if let Some(is_allowed) = self.allow_privilege_escalation
            && !container.part.context.get_allow_privilege_escalation().is_set()
            && (is_allowed || !container.requires_privilege_escalation())
        {
            let path = container.part.build_path("securityContext.allowPrivilegeEscalation");
            patch.set_value(
                &Self::ID.with_control(ALLOW_PRIVILEGE_ESCALATION),
                EditKind::PodSpec,
                path,
                Json::Bool(is_allowed),
            );
        }
    }

    fn drop_default_capabilities<'a>(&'a self, container: &ContainerView, patch: &mut PatchBuilder<'_, 'a>) {
        if self.drop_capabilities.is_empty()
            || container.has_all_capabilities()
            || !container.part.context.get_capabilities().get_drop().is_empty()
        {
            return;
        }
        // At run time, a drop takes precedence over an add of the same name.
        let names = self.drop_capabilities.iter().filter(|name| !container.adds_capability(name));
        let names: Vec<_> = names.map(|name| Json::from(&**name)).collect();
        if !names.is_empty() {
            let path = container.part.build_path("securityContext.capabilities.drop");
            patch.set_value(&Self::ID.with_control(DROP_CAPABILITIES), EditKind::PodSpec, path, Json::Array(names));
        }
    }
}

/// Returns whether the default was written at the pod level.
fn write_inherited_default<'a>(
    input: &RuleInput,
    pod: &Pod,
    default: InheritedDefault<'_, 'a>,
    patch: &mut PatchBuilder<'_, 'a>,
) -> bool {
    let control_id = PodDefaults::ID.with_control(default.key);
    let build_path = |part: &PodPart| part.build_path("securityContext").with_key(default.key);
    let mut unset_containers = pod.containers.iter().filter(|container| !(default.is_set)(container)).peekable();
    if unset_containers.peek().is_none() {
        return false;
    }
    let is_pod_level = default.is_compatible_with_pod
        && !input.exemptions.is_any_scope_exempt(&control_id)
        && patch.allows_edit(&control_id, EditKind::PodSpec, &build_path(&pod.pod_level));
    if is_pod_level {
        patch.set_value(&control_id, EditKind::PodSpec, build_path(&pod.pod_level), default.value);
    } else {
        for container in unset_containers.filter(|container| (default.is_compatible)(container)) {
            patch.set_value(&control_id, EditKind::PodSpec, build_path(&container.part), default.value.clone());
        }
    }
    is_pod_level
}

fn has_seccomp_profile(container: &ContainerView) -> bool {
    container.get_effective_value(View::get_seccomp_profile).is_set()
}

/// The legacy annotation of `part`, if the API server would reject `profile` beside it.
fn find_conflicting_annotation(pod: &Pod, part: &PodPart, profile: &SeccompProfile) -> Option<(String, String)> {
    let (key, value) = pod.find_legacy_seccomp_annotation(part)?;
    let is_conflicting = match profile {
        SeccompProfile::RuntimeDefault => !matches!(&*value, "runtime/default" | "docker/default"),
        SeccompProfile::Localhost(file) => value.strip_prefix("localhost/") != Some(file),
    };
    is_conflicting.then(|| (key, value.into_owned()))
}

fn build_seccomp_field(profile: &SeccompProfile) -> Json<'_> {
    match profile {
        SeccompProfile::RuntimeDefault => Json::from_members([("type", "RuntimeDefault".into())]),
        SeccompProfile::Localhost(file) => {
            Json::from_members([("localhostProfile", file.as_str().into()), ("type", "Localhost".into())])
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::test_support::run_rule;

    #[test]
    fn writes_at_pod_level_only_if_every_container_is_compatible() {
        for (context, expected) in [
            ("{}", "spec.securityContext.runAsUser=1000"),
            (r#"{"runAsUser": 0}"#, "spec.securityContext.runAsUser=1000"),
            (r#"{"privileged": true}"#, "spec.containers[1].securityContext.runAsUser=1000"),
        ] {
            let pod = format!(r#"{{"spec": {{"containers": [{{"securityContext": {context}}}, {{}}]}}}}"#);
            assert_eq!(run_rule("podDefaults", r#"{"runAsUser": 1000}"#, "Pod", &pod).edits, [expected], "{context}");
        }
    }

    #[test]
    fn keeps_added_capability_out_of_drop_list() {
        let pod = r#"{"spec": {"containers": [{"securityContext": {"capabilities": {"add": ["cap_net_raw"]}}}]}}"#;
        let result = run_rule("podDefaults", r#"{"dropCapabilities": ["NET_RAW", "MKNOD"]}"#, "Pod", pod);
        assert_eq!(result.edits, [r#"spec.containers[0].securityContext.capabilities.drop=["MKNOD"]"#]);
    }
}
