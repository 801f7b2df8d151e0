//! Runs the enabled rules for one kind.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::exemptions::ObjectExemptions;
use crate::json::{Json, ParseError, split_dotted_path};
use crate::kubernetes::views::{self, Pod};
use crate::kubernetes::{FieldPath, Kind, PathScope, RequestTarget, apply_pod_server_defaults};
use crate::lifecycle::{PatchBuilder, ValidatedObject, WritePolicy, is_controller_owned, restore_stored_writes};
use crate::model::{AppliedEdit, Disposition, LookupCache, Violation, ViolationCollector};
use crate::rules::{Rule, RuleConfiguration, RuleInput, RuleTarget, ScaleSupport, list_enabled_rules};
use crate::settings::RuleSettings;
use crate::settings::fields::MatchBudget;
use crate::settings::pod_defaults::PodDefaults;
use crate::text::get_prefix;

/// One edit can create the parent of another, so rules run in rounds until none writes.
const MAX_ROUNDS: usize = 64;

pub struct RuleSet<'a> {
    pub configuration: RuleConfiguration<'a>,
    kind: Kind<'a>,
    rules: Vec<&'a dyn Rule>,
}

impl<'a> RuleSet<'a> {
    pub fn new(configuration: RuleConfiguration<'a>, kind: Kind<'a>) -> Self {
        RuleSet { rules: list_enabled_rules(&configuration, &kind), configuration, kind }
    }

    pub fn retain_target(&mut self, target: RuleTarget) {
        self.rules.retain(|rule| rule.get_target() == target);
    }

    pub fn remove_pod_defaults(&mut self) {
        self.rules.retain(|rule| rule.get_id().rule != PodDefaults::ID);
    }

    pub fn reads_namespace(&self) -> bool {
        self.rules.iter().any(|rule| rule.reads_namespace())
    }

    /// The rules for a request. A `scale` request gets those of its parent kind that support it.
    pub fn from_target(configuration: RuleConfiguration<'a>, target: &RequestTarget<'a>) -> Self {
        let mut rule_set = Self::new(configuration, target.scaled_kind.clone().unwrap_or_else(|| target.kind.clone()));
        if target.scaled_kind.is_some() {
            rule_set.kind = target.kind.clone();
            rule_set.rules.retain(|rule| rule.get_scale_support() != ScaleSupport::None);
        }
        rule_set
    }

    pub fn reads_scaled_workload(&self) -> bool {
        self.kind.is("autoscaling", "Scale")
            && self.rules.iter().any(|rule| matches!(rule.get_scale_support(), ScaleSupport::Workload(_)))
    }

    /// Replaces each rule that needs the scaled workload with a violation that gives `cause`.
    pub fn remove_workload_rules(&mut self, cause: &str) -> Vec<Violation> {
        let mut violations = Vec::new();
        self.rules.retain(|rule| {
            let ScaleSupport::Workload(action) = rule.get_scale_support() else { return true };
            let path = FieldPath::new(PathScope::Object, "spec.replicas");
            ViolationCollector::new(rule.get_id(), action, &mut violations)
                .add_pending_lookup(path, Violation::COMPOSITE_VALUE.to_owned())
                .mark_lookup_failed(cause);
            false
        });
        violations
    }

    pub fn has_target(&self, target: RuleTarget) -> bool {
        self.rules.iter().any(|rule| rule.get_target() == target)
    }

    /// Parses every field that the rules read.
    pub fn parse_object(&self, object: &mut Json) -> Result<(), ParseError> {
        object.parse_fields(views::get_schema(&self.kind))?;
        // The API server omits 0 from a Scale.
        if self.kind.is("autoscaling", "Scale")
            && object.is_set()
            && let Some(replicas) = object.get_or_insert_path(split_dotted_path("spec.replicas"))
            && !replicas.is_set()
        {
            *replicas = Json::Integer(0);
        }
        self.rules.iter().try_for_each(|rule| rule.parse_untyped_fields(&self.kind, object))
    }

    fn build_input<'i>(&'i self, objects: [&'i Json<'i>; 2], exemptions: &'i ObjectExemptions<'i>) -> RuleInput<'i> {
        RuleInput::new(&self.kind, objects, exemptions, &self.configuration)
    }

    /// Writes the edits to the object of the request. Pod rules never patch a template.
    pub fn mutate_object(
        &self,
        object: &mut Json<'a>,
        old_object: &Json,
        exemptions: &ObjectExemptions,
        patch: &mut PatchBuilder<'_, 'a>,
    ) -> Result<(), ParseError> {
        if patch.is_read_only() {
            return Ok(());
        }
        let is_selected = |target| target == RuleTarget::Object || (target == RuleTarget::Pod && self.kind.is_pod());
        self.run_mutations(&is_selected, object, old_object, exemptions, patch)
            .map_err(|error| error.prepend_key("object").prepend_key("request"))
    }

    /// Writes again what an update undoes, if the stored object has it from the rules.
    pub fn restore_writes(
        &self,
        object: &mut Json<'a>,
        old_object: &Json<'a>,
        exemptions: &ObjectExemptions,
    ) -> Result<Vec<AppliedEdit>, ParseError> {
        let write_policy = WritePolicy::Rewrite { is_controller_owned: is_controller_owned(&self.kind, object) };
        let (mut rewritten, mut patch) = (object.clone(), PatchBuilder::new(&write_policy, exemptions));
        self.mutate_object(&mut rewritten, &Json::Null, exemptions, &mut patch)?;
        let edits = restore_stored_writes(&self.kind, object, [&rewritten, old_object], patch.applied_edits);
        if !edits.is_empty() {
            self.parse_object(object)?;
        }
        Ok(edits)
    }

    /// Each rule sees the edits of the rules before it, so a second pass writes nothing.
    fn run_mutations(
        &self,
        is_selected: &dyn Fn(RuleTarget) -> bool,
        object: &mut Json<'a>,
        old_object: &Json,
        exemptions: &ObjectExemptions,
        patch: &mut PatchBuilder<'_, 'a>,
    ) -> Result<(), ParseError> {
        let rules: Vec<_> = self.rules.iter().filter(|rule| is_selected(rule.get_target())).collect();
        let last_dependent_index = rules.iter().rposition(|rule| rule.depends_on_other_edits());
        for round in 1..=MAX_ROUNDS {
            let (mut has_written, first_edit_index) = (false, patch.applied_edits.len());
            let mut match_budget = MatchBudget::default();
            // A write that an earlier round omitted is proposed again.
            patch.omitted_edits.clear();
            for (index, rule) in rules.iter().enumerate() {
                let mut input = self.build_input([object, old_object], exemptions);
                input.match_budget = match_budget;
                rule.mutate(&input, patch);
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
        validates_pod: bool,
    ) -> ValidatedObject<'o, 'a> {
        let mut validated = ValidatedObject { object: Cow::Borrowed(object), violations: Vec::new() };
        self.run_validations(RuleTarget::Object, [object, old_object], exemptions, &mut validated.violations);
        if validates_pod && self.has_target(RuleTarget::Pod) {
            let mut old_object = Cow::Borrowed(old_object);
            if !self.kind.is_pod() {
                validated.violations.append(&mut self.apply_template_defaults(validated.object.to_mut(), exemptions));
                if old_object.is_set() && self.rules.iter().any(|rule| rule.compares_old_template()) {
                    self.apply_template_defaults(old_object.to_mut(), exemptions);
                }
            }
            self.run_validations(
                RuleTarget::Pod,
                [&validated.object, &old_object],
                exemptions,
                &mut validated.violations,
            );
        }
        self.add_container_names(&mut validated);
        validated
    }

    /// A template is never patched, so a copy gets the values that its pods will get. Returns the unconverged edits.
    fn apply_template_defaults(&self, copy: &mut Json<'a>, exemptions: &ObjectExemptions) -> Vec<Violation> {
        if self.rules.iter().any(|rule| rule.reads_server_defaults()) {
            apply_pod_server_defaults(&self.kind, copy);
            _ = self.parse_object(copy);
        }
        let mut patch = PatchBuilder::new(&WritePolicy::Create { is_controller_owned: false }, exemptions);
        _ = self.run_mutations(&|target| target == RuleTarget::Pod, copy, &Json::Null, exemptions, &mut patch);
        patch.violations
    }

    pub fn validate_deletion(&self, object: &Json, exemptions: &ObjectExemptions) -> Vec<Violation> {
        let mut violations = Vec::new();
        self.run_validations(RuleTarget::Deletion, [object, object], exemptions, &mut violations);
        violations
    }

    fn run_validations(
        &self,
        target: RuleTarget,
        objects: [&Json; 2],
        exemptions: &ObjectExemptions,
        violations: &mut Vec<Violation>,
    ) {
        let input = self.build_input(objects, exemptions);
        self.rules.iter().filter(|rule| rule.get_target() == target).for_each(|rule| rule.validate(&input, violations));
    }

    fn add_container_names(&self, validated: &mut ValidatedObject) {
        let Some(pod) = Pod::from_object_without_containers(&self.kind, &validated.object) else { return };
        let mut names = BTreeMap::new();
        for violation in &mut validated.violations {
            let Some(container) = pod.get_container(violation.place.scope) else { continue };
            // Shared and truncated, because the API server validates the length of a name only after admission.
            let name = names.entry(container.part.scope).or_insert_with(|| get_prefix(container.part.name, 253).into());
            violation.container = Some(Arc::clone(name));
        }
    }

    /// Removes the pending violations that a lookup dismisses. A value that is already denied is not looked up,
    /// so that a request cannot direct the host to a registry that is not allowed.
    pub fn resolve_lookups(&self, violations: &mut Vec<Violation>, target: &RequestTarget, lookups: &mut LookupCache) {
        if !violations.iter().any(|violation| violation.is_unresolved) {
            return;
        }
        let denied = violations
            .iter()
            .filter(|violation| violation.disposition == Disposition::Denied && !violation.is_unresolved);
        let mut denied_paths = BTreeSet::new();
        denied_paths.extend(denied.map(|violation| violation.place.to_string()));
        let rules: Vec<_> = self.rules.iter().map(|rule| (rule.get_id(), rule)).collect();
        violations.retain_mut(|violation| {
            if !violation.is_unresolved {
                return true;
            }
            let rule = rules.iter().find(|(id, _)| id.contains(&violation.control_id));
            !denied_paths.contains(&violation.place.to_string())
                && rule.is_none_or(|(_, rule)| rule.resolve_lookup(violation, target, lookups))
        });
    }
}
