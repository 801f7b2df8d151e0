//! `podSecurity`: the controls of the Pod Security Standards, with upstream's ids.
//!
//! Upstream replaces a baseline control with its restricted counterpart. Here both run, and a field that violates
//! both is reported once, under baseline. So an exemption from a restricted control never weakens baseline.

mod capabilities;
mod host;
mod levels;
mod privileges;
mod profiles;
mod sysctls;
mod users;
mod volumes;

use std::collections::BTreeSet;

use levels::Standard;

use super::{Rule, RuleInput, RuleRequirements};
use crate::kubernetes::views::Pod;
use crate::model::{Action, ControlId, Violation, ViolationCollector};
use crate::settings::RuleSettings;
use crate::settings::pod_security::Level::{self, Baseline, Privileged, Restricted};
use crate::settings::pod_security::{PodSecurity, Version};

type Check = fn(&Pod, Version, &mut ViolationCollector);

/// The control id, its level, the first minor version that has it, and its check.
const CONTROLS: [(&str, Level, u32, Check); 20] = [
    ("allowPrivilegeEscalation", Restricted, 8, privileges::check_privilege_escalation),
    ("appArmorProfile", Baseline, 0, profiles::check_app_armor),
    ("capabilities_baseline", Baseline, 0, capabilities::check_baseline),
    ("capabilities_restricted", Restricted, 22, capabilities::check_restricted),
    ("cgroupOptions", Restricted, 0, privileges::check_cgroup_options),
    ("hostNamespaces", Baseline, 0, host::check_host_namespaces),
    ("hostPathVolumes", Baseline, 0, volumes::check_host_path),
    ("hostPorts", Baseline, 0, host::check_host_ports),
    ("hostProbesAndHostLifecycle", Baseline, 34, host::check_handler_hosts),
    ("privileged", Baseline, 0, privileges::check_privileged),
    ("procMount", Baseline, 0, privileges::check_proc_mount_baseline),
    ("procMount_restricted", Restricted, 35, privileges::check_proc_mount_restricted),
    ("restrictedVolumes", Restricted, 0, volumes::check_volume_types),
    ("runAsNonRoot", Restricted, 0, users::check_run_as_non_root),
    ("runAsUser", Restricted, 23, users::check_run_as_user),
    ("seLinuxOptions", Baseline, 0, profiles::check_se_linux),
    ("seccompProfile_baseline", Baseline, 0, profiles::check_seccomp_baseline),
    ("seccompProfile_restricted", Restricted, 19, profiles::check_seccomp_restricted),
    ("sysctls", Baseline, 0, sysctls::check_sysctls),
    ("windowsHostProcess", Baseline, 0, privileges::check_host_process),
];

impl Rule for PodSecurity {
    fn get_id(&self) -> ControlId {
        Self::ID.without_control()
    }

    fn get_requirements(&self) -> RuleRequirements {
        RuleRequirements { reads_namespace: self.namespace_label_prefix.is_some(), ..RuleRequirements::default() }
    }

    fn validate(&self, input: &RuleInput, violations: &mut Vec<Violation>) {
        let Some(pod) = input.get_pod() else { return };
        let [enforced, warned] = levels::select_standards(self, input.namespace);
        let first_index = violations.len();
        run_checks(pod, &enforced, Privileged, self.action, violations);
        if warned.version == enforced.version {
            return run_checks(pod, &warned, enforced.level, Action::Warn, violations);
        }
        // Another version repeats most of the enforced checks.
        let mut reported_paths = BTreeSet::new();
        reported_paths.extend(violations.iter().skip(first_index).map(|violation| violation.path.to_string()));
        let mut warnings = Vec::new();
        run_checks(pod, &warned, Privileged, Action::Warn, &mut warnings);
        violations.extend(warnings.into_iter().filter(|warning| !reported_paths.contains(&warning.path.to_string())));
    }
}

/// Runs the controls of `standard` that are not part of `skipped_level`.
fn run_checks(pod: &Pod, standard: &Standard, skipped_level: Level, action: Action, violations: &mut Vec<Violation>) {
    for (control, level, first_version, check) in CONTROLS {
        if skipped_level < level && level <= standard.level && first_version <= standard.version.minor {
            let (control_id, first_index) = (PodSecurity::ID.with_control(control), violations.len());
            check(pod, standard.version, &mut ViolationCollector::new(control_id, action, violations));
            violations.iter_mut().skip(first_index).for_each(|violation| violation.is_host_access = level == Baseline);
            if let Some(note) = &standard.invalid_label_note {
                violations.iter_mut().skip(first_index).for_each(|violation| violation.append_note(note));
            }
        }
    }
}

/// Whether the restricted controls on Linux-only fields are disabled. A node selector is not enough.
fn is_relaxed_for_windows(pod: &Pod, version: Version) -> bool {
    version.minor >= 25 && pod.spec.get_declared_os() == "windows"
}

/// Whether root in the pod is known not to be root on the node. An older API server drops `hostUsers`, and
/// only a pinned version rules one out.
fn is_relaxed_for_user_namespace(pod: &Pod, version: Version) -> bool {
    version.is_pinned && version.minor >= 35 && pod.spec.has_user_namespace()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declares_every_control_in_settings() {
        assert_eq!(CONTROLS.map(|(control, ..)| control), PodSecurity::CONTROLS);
    }
}
