//! Derives the requirements by asking the rules which kinds they apply to.

use super::RequiredRequests::{Deletions, Subresource, Writes};
use super::{LookupRequirement, Necessity, RequiredRequests, Requirements, ResourceRequirement, ScaleDownReader};
use crate::kubernetes::{Kind, WORKLOAD_CONTROLLERS, WorkloadController};
use crate::lifecycle::REPLICA_ANNOTATIONS;
use crate::rules::{Rule, RuleConfiguration, RuleTarget, ScaleSupport, list_enabled_rules};
use crate::settings::fields::{FieldRule, FieldRules};
use crate::settings::finalizers::Finalizers;
use crate::settings::images::Images;
use crate::settings::{Exemption, Profile, RuleSettings, Section, Settings};

impl Settings {
    pub fn list_requirements(&self) -> Requirements {
        let mut requirements = Requirements::default();
        self.iter_sections().for_each(|section| requirements.add_section(self, &section));
        if let Some(workloads) = &self.existing_workloads.0 {
            requirements.add_existing_workloads();
            requirements.reviews_access = workloads.get_maintainers().iter().any(|entry| entry.policy_admins);
        }
        let reads_labels = self.exemptions.iter().any(|exemption| !exemption.namespace_labels.is_empty());
        if reads_labels || self.profiles.iter().any(Profile::reads_namespace) {
            requirements.add_lookup("v1", "Namespace");
        }
        if let Some(source) = &self.exemptions_from {
            requirements.add_lookup("v1", "ConfigMap").namespace = Some(source.namespace.clone());
        }
        // A pod matches `kinds`, `names` and `labels` through its workload.
        if self.exemptions_from.is_some() || self.exemptions.iter().any(Exemption::can_name_workload) {
            WORKLOAD_CONTROLLERS
                .iter()
                .for_each(|owner| _ = requirements.add_lookup(owner.api_version, &owner.kind.name));
        }
        for subresource in ["ephemeralcontainers", "resize"] {
            requirements.add_resource("", &Kind::new("", "Pod"), Subresource(subresource));
        }
        requirements
    }
}

impl Requirements {
    fn add_section(&mut self, settings: &Settings, section: &Section) {
        let configuration = RuleConfiguration { settings, profile: section.profile, namespace: None };
        let mut kinds = Vec::from(["Pod", "ServiceAccount", "Node"].map(|name| Kind::new("", name)));
        kinds.extend(WORKLOAD_CONTROLLERS.iter().map(|controller| controller.kind.clone()));
        kinds.extend(section.fields.iter().flat_map(FieldRule::iter_named_kinds));
        kinds.sort_by_cached_key(Kind::to_string);
        kinds.dedup();
        // `images` is enabled by default, with no control.
        let images = section.profile.and_then(|profile| profile.settings.images.as_ref()).unwrap_or(&settings.images);
        let has_images = images.0.iter().any(|rule| rule.must_resolve || rule.allow.len() + rule.deny.len() > 0);
        for kind in &kinds {
            for rule in list_enabled_rules(&configuration, kind) {
                let id = rule.get_id();
                if let Some((index, entry)) = section.fields.iter().enumerate().find(|(_, own)| own.get_id() == id) {
                    self.add_field_rule(&format!("{}fields[{index}]", section.prefix), entry, kind);
                } else if id.rule != FieldRules::ID
                    && id.rule != Finalizers::ID
                    && (id.rule != Images::ID || has_images)
                {
                    self.add_rule(&format!("{}{id}", section.prefix), rule, kind, None);
                }
            }
        }
        // With `dropLateAdditions`, `finalizers` applies to every kind, which hides the kinds that it names.
        for (index, entry) in section.finalizers.iter().flat_map(|rule| &rule.ensure).enumerate() {
            let location = format!("{}finalizers.ensure[{index}]", section.prefix);
            entry.kinds.iter().for_each(|kind| self.add_resource(&location, kind, Writes(Necessity::NamedForMutation)));
        }
    }

    /// `entry` is `rule` itself, if that is a `fields` entry.
    fn add_rule(&mut self, location: &str, rule: &dyn Rule, kind: &Kind<'static>, entry: Option<&FieldRule>) {
        let is_named = entry.map(|entry| entry.iter_named_kinds().any(|named| named == *kind));
        let requirements = rule.get_requirements();
        match (is_named, requirements.target) {
            // `"*"` applies to whatever the policy receives.
            (Some(false), RuleTarget::Object) => {}
            (Some(false) | None, RuleTarget::Pod) => self.add_resource(location, kind, Writes(Necessity::Optional)),
            (_, RuleTarget::Pod | RuleTarget::Object) => self.add_resource(location, kind, Writes(Necessity::Named)),
            (_, RuleTarget::Deletion) => {
                self.add_resource(location, kind, Deletions);
                self.add_lookup("v1", "Pod").is_list = true;
            }
        }
        if let Some(controller) = WorkloadController::find(kind).filter(|_| is_scalable(kind)) {
            if requirements.scale_support != ScaleSupport::None {
                self.add_resource(location, kind, Subresource("scale"));
            }
            if let ScaleSupport::Workload(_) = requirements.scale_support {
                self.add_lookup(controller.api_version, &kind.name).request_kind = Some(kind.clone());
            }
        }
        if requirements.reads_namespace {
            self.add_lookup("v1", "Namespace");
        }
    }

    fn add_field_rule(&mut self, location: &str, entry: &FieldRule, kind: &Kind<'static>) {
        self.add_rule(location, entry, kind, Some(entry));
        if let Some(source) = &entry.check.exists_in {
            let lookup = self.add_lookup(&source.api_version, &source.kind);
            (lookup.namespace, lookup.name) = (source.namespace.clone(), source.name.clone());
        }
        // The selector of a pod's owner decides whether `set` may change a label.
        let reads_owner = kind.is_pod() && entry.sets_label();
        // A pod, a ReplicaSet and a Job take their age from their owners.
        let reads_age = entry.created_after.is_some() && (kind.is_pod() || kind.is_created_from_template());
        for owner in &WORKLOAD_CONTROLLERS {
            if reads_age && (kind.is_pod() || owner.created_kind == *kind) || reads_owner && owner.created_kind.is_pod()
            {
                self.add_lookup(owner.api_version, &owner.kind.name).request_kind = Some(kind.clone());
            }
        }
        let field = if kind.group == "batch" { "suspend" } else { "replicas" };
        let reads_annotation = |key: &&str| entry.reads_field(&["metadata", "annotations", key]);
        if entry.reads_field(&["spec", field]) || REPLICA_ANNOTATIONS.iter().any(reads_annotation) {
            self.scale_down_readers.push(ScaleDownReader { kind: kind.clone(), control_id: entry.get_id() });
        }
    }

    fn add_existing_workloads(&mut self) {
        let location = "existingWorkloads";
        for controller in &WORKLOAD_CONTROLLERS {
            self.add_resource(location, &controller.kind, Writes(Necessity::Trusted));
            self.add_lookup(controller.api_version, &controller.kind.name);
        }
        self.add_lookup("apps/v1", "ControllerRevision");
        self.add_lookup("v1", "ServiceAccount");
        self.add_resource(location, &Kind::new("", "Pod"), Writes(Necessity::Optional));
        // Scaling up an old revision creates pods from its template.
        self.add_resource(location, &Kind::new("apps", "ReplicaSet"), Subresource("scale"));
    }

    fn add_resource(&mut self, location: &str, kind: &Kind<'static>, requests: RequiredRequests) {
        self.resources.push(ResourceRequirement { location: location.to_owned(), kind: kind.clone(), requests });
    }

    fn add_lookup(&mut self, api_version: &str, kind: &str) -> &mut LookupRequirement {
        let (api_version, kind) = (api_version.to_owned(), kind.to_owned());
        self.lookups.push_mut(LookupRequirement { api_version, kind, ..LookupRequirement::default() })
    }
}

fn is_scalable(kind: &Kind) -> bool {
    Kind::from_scalable_resource(&kind.group, &format!("{}s", kind.name.to_lowercase())).is_some()
}
