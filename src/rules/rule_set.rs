//! Runs the enabled rules for one kind.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{AgeLimit, Rule, RuleConfiguration, RuleInput, RuleRequirements, RuleTarget, list_enabled_rules};
use crate::exemptions::ObjectExemptions;
use crate::json::{Json, ParseError, split_dotted_path};
use crate::kubernetes::controller_fields::remove_controller_fields;
use crate::kubernetes::views::{self, Pod};
use crate::kubernetes::{Kind, PodNames, RequestTarget, WorkloadController, apply_pod_server_defaults};
use crate::model::{ControlId, Disposition, LookupCache, Violation};
use crate::patching::{PatchBuilder, WritePolicy};
use crate::settings::fields::MatchBudget;
use crate::text::get_prefix;

/// One edit can create the parent of another, so rules run in rounds until none writes.
const MAX_ROUNDS: usize = 64;

/// An object with its violations.
pub struct ValidatedObject<'o, 'a> {
    /// The object that the paths refer to. For a workload it is a copy whose template has the defaults.
    pub object: Cow<'o, Json<'a>>,
    pub violations: Vec<Violation>,
}

#[derive(Clone, Copy)]
struct EnabledRule<'a> {
    rule: &'a dyn Rule,
    requirements: RuleRequirements,
    is_read_only: bool,
}

impl EnabledRule<'_> {
    fn get_cutoff(&self, defaults_cutoff: Option<i64>) -> Option<i64> {
        match self.requirements.age_limit {
            AgeLimit::None => None,
            AgeLimit::SkipDefaults => defaults_cutoff,
            AgeLimit::WritesFrom(time) => Some(time),
        }
    }
}

#[derive(Clone)]
pub struct RuleSet<'a> {
    pub configuration: RuleConfiguration<'a>,
    /// The controller that sent the pod. Pod rules skip the fields that it writes.
    pub pod_controller: Option<&'static WorkloadController>,
    /// Those of the pod that a template is compared with.
    pub pod_names: Option<PodNames>,
    kind: Kind<'a>,
    rules: Vec<EnabledRule<'a>>,
}

impl<'a> RuleSet<'a> {
    pub fn new(configuration: RuleConfiguration<'a>, kind: Kind<'a>) -> Self {
        let rules = list_enabled_rules(&configuration, &kind).into_iter();
        let rules = rules
            .map(|rule| EnabledRule { rule, requirements: rule.get_requirements(), is_read_only: false })
            .collect();
        RuleSet { configuration, pod_controller: None, pod_names: None, kind, rules }
    }

    /// The earliest time before which an object is too old for a rule's writes.
    pub fn find_earliest_cutoff(&self, defaults_cutoff: Option<i64>) -> Option<i64> {
        self.rules.iter().filter_map(|enabled| enabled.get_cutoff(defaults_cutoff)).min()
    }

    /// Disables the writes that an object from `creation_time` is too old for.
    pub fn apply_age_limits(&mut self, creation_time: i64, defaults_cutoff: Option<i64>) {
        self.rules.retain_mut(|enabled| {
            enabled.is_read_only = enabled.get_cutoff(defaults_cutoff).is_some_and(|cutoff| creation_time < cutoff);
            !(enabled.is_read_only && matches!(enabled.requirements.age_limit, AgeLimit::SkipDefaults))
        });
    }

    pub fn retain_rules(&mut self, mut is_kept: impl FnMut(ControlId, &RuleRequirements) -> bool) {
        self.rules.retain(|enabled| is_kept(enabled.rule.get_id(), &enabled.requirements));
    }

    /// As `retain_rules`, without building the ids.
    pub fn retain_requirements(&mut self, is_kept: impl Fn(&RuleRequirements) -> bool) {
        self.rules.retain(|enabled| is_kept(&enabled.requirements));
    }

    pub fn iter_requirements(&self) -> impl Iterator<Item = &RuleRequirements> {
        self.rules.iter().map(|enabled| &enabled.requirements)
    }

    pub fn has_target(&self, target: RuleTarget) -> bool {
        self.iter_requirements().any(|requirements| requirements.target == target)
    }

    /// Parses every field that the rules read.
    pub fn parse_object(&self, object: &mut Json) -> Result<(), ParseError> {
        object.parse_fields(views::get_schema(&self.kind))?;
        self.rules.iter().try_for_each(|enabled| enabled.rule.parse_untyped_fields(&self.kind, object))
    }

    /// Writes the edits to the object of the request. Pod rules never patch a template.
    pub fn mutate_object(
        &self,
        object: &mut Json<'a>,
        old_object: &Json,
        patch: &mut PatchBuilder<'_, 'a>,
    ) -> Result<(), ParseError> {
        let rules =
            self.rules.iter().filter(|enabled| enabled.requirements.target != RuleTarget::Pod || self.kind.is_pod());
        self.run_mutations(&rules.collect::<Vec<_>>(), object, old_object, patch)
            .map_err(|error| error.prepend_key("object").prepend_key("request"))
    }

    /// Each rule sees the edits of the rules before it, so a second pass writes nothing.
    fn run_mutations(
        &self,
        rules: &[&EnabledRule<'a>],
        object: &mut Json<'a>,
        old_object: &Json,
        patch: &mut PatchBuilder<'_, 'a>,
    ) -> Result<(), ParseError> {
        let last_dependent_index = rules.iter().rposition(|enabled| enabled.requirements.depends_on_other_edits);
        for round in 1..=MAX_ROUNDS {
            let (mut has_written, first_edit_index) = (false, patch.record.applied_edits.len());
            let mut match_budget = MatchBudget::default();
            // A write that an earlier round omitted is proposed again.
            patch.record.omitted_edits.clear();
            for (index, enabled) in rules.iter().enumerate() {
                let mut input = RuleInput::new(&self.kind, [object, old_object], patch.exemptions, &self.configuration);
                input.match_budget = match_budget;
                if !enabled.is_read_only {
                    enabled.rule.mutate(&input, patch);
                }
                match_budget = input.into_match_budget();
                has_written |= patch.apply_edits(&self.kind, object);
                // The dependent rules finish before the later rules run, so that their values take precedence.
                if has_written && Some(index) == last_dependent_index {
                    break;
                }
            }
            if !has_written || last_dependent_index.is_none() {
                break;
            }
            self.parse_object(object)?;
            if round == MAX_ROUNDS {
                patch.report_unconverged_edits(first_edit_index);
            } else if round > 2 {
                patch.remove_repeated_edits();
            }
        }
        Ok(())
    }

    /// Every violation of `object`, and every value that needs a lookup.
    pub fn validate_object<'o>(
        &self,
        object: &'o Json<'a>,
        old_object: &Json<'a>,
        exemptions: &ObjectExemptions,
    ) -> ValidatedObject<'o, 'a> {
        let (mut object, mut old_object, mut violations) =
            (Cow::Borrowed(object), Cow::Borrowed(old_object), Vec::new());
        for target in [RuleTarget::Deletion, RuleTarget::Object, RuleTarget::Pod]
            .into_iter()
            .filter(|target| self.has_target(*target))
        {
            if target == RuleTarget::Pod && !self.kind.is_pod() {
                violations.append(&mut self.apply_template_defaults(object.to_mut(), exemptions));
                if old_object.is_set()
                    && self.iter_requirements().any(|requirements| requirements.compares_old_template)
                {
                    self.apply_template_defaults(old_object.to_mut(), exemptions);
                }
            }
            if let Some(controller) =
                self.pod_controller.filter(|_| target == RuleTarget::Pod && self.reads_server_defaults())
            {
                let (copy, path) = (object.to_mut(), self.kind.get_pod_template_path().unwrap_or_default());
                copy.get_or_insert_path(split_dotted_path(path))
                    .into_iter()
                    .for_each(|pod| remove_controller_fields(&controller.kind, pod));
                _ = self.parse_object(copy);
            }
            let input = RuleInput::new(&self.kind, [&object, &old_object], exemptions, &self.configuration);
            self.iter_rules(target).for_each(|enabled| enabled.rule.validate(&input, &mut violations));
        }
        self.add_container_names(&object, &mut violations);
        ValidatedObject { object, violations }
    }

    fn reads_server_defaults(&self) -> bool {
        self.iter_requirements().any(|requirements| requirements.reads_server_defaults)
    }

    fn iter_rules(&self, target: RuleTarget) -> impl Iterator<Item = &EnabledRule<'a>> {
        self.rules.iter().filter(move |enabled| enabled.requirements.target == target)
    }

    /// A template is never patched, so a copy gets the values that its pods will get. Returns the unconverged edits.
    fn apply_template_defaults(&self, copy: &mut Json<'a>, exemptions: &ObjectExemptions) -> Vec<Violation> {
        if self.reads_server_defaults() {
            apply_pod_server_defaults(&self.kind, copy, self.pod_names.as_ref());
            _ = self.parse_object(copy);
        }
        let mut patch = PatchBuilder::new(&WritePolicy::Create { is_controller_owned: false }, exemptions);
        _ = self.run_mutations(&self.iter_rules(RuleTarget::Pod).collect::<Vec<_>>(), copy, &Json::Null, &mut patch);
        patch.record.violations
    }

    fn add_container_names(&self, object: &Json, violations: &mut [Violation]) {
        let Some(pod) = Pod::from_object_without_containers(&self.kind, object) else { return };
        let mut names = BTreeMap::new();
        for violation in violations {
            let Some(container) = pod.get_container(violation.path.scope) else { continue };
            // Shared and truncated, because the API server validates the length of a name only after admission.
            let name = names.entry(container.part.scope).or_insert_with(|| get_prefix(container.part.name, 253).into());
            violation.container = Some(Arc::clone(name));
        }
    }

    /// Removes the pending violations that a lookup dismisses. A value that is already denied is not looked up,
    /// so that a request cannot direct the host to a registry that is not allowed.
    pub fn resolve_lookups(&self, violations: &mut Vec<Violation>, target: &RequestTarget, lookups: &mut LookupCache) {
        if !violations.iter().any(|violation| violation.is_pending) {
            return;
        }
        let denied = violations
            .iter()
            .filter(|violation| violation.disposition == Disposition::Denied && !violation.is_unresolved);
        let mut denied_paths = BTreeSet::new();
        denied_paths.extend(denied.map(|violation| violation.path.to_string()));
        // The violations of a revision are from pod rules, which this set can lack.
        let rules: Vec<_> =
            list_enabled_rules(&self.configuration, &self.kind).into_iter().map(|rule| (rule.get_id(), rule)).collect();
        violations.retain_mut(|violation| {
            if !violation.is_pending {
                return true;
            }
            let rule = rules.iter().find(|(id, _)| id.contains(&violation.control_id));
            !denied_paths.contains(&violation.path.to_string())
                && rule.is_none_or(|(_, rule)| rule.resolve_lookup(violation, target, lookups))
        });
    }
}
