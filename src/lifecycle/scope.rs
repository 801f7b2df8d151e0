//! The rules and exemptions of a request, which can depend on its Namespace.

use std::rc::Rc;

use crate::exemptions::{RequestExemptions, iter_candidate_profiles, select_profile};
use crate::kubernetes::{Operation, Request};
use crate::model::{LookupCache, RequestNamespace};
use crate::rules::{RuleConfiguration, RuleSet, RuleTarget, ScaleSupport};
use crate::settings::{Profile, Settings};

pub struct RequestScope<'a> {
    pub namespace: RequestNamespace,
    pub rules: RuleSet<'a>,
    pub exemptions: RequestExemptions<'a>,
}

/// The rules that can apply to `request`. A `scale` request gets those of its workload.
fn build_rules<'a>(settings: &'a Settings, profile: Option<&'a Profile>, request: &Request<'a>) -> RuleSet<'a> {
    let Request { target, operation, .. } = request;
    let kind = target.scaled_kind.as_ref().unwrap_or(&target.kind).clone();
    let mut rules = RuleSet::new(RuleConfiguration { settings, profile, namespace: None }, kind);
    rules.retain_requirements(|requirements| match requirements.target {
        rule_target if matches!(operation, Operation::Delete { .. }) => rule_target == RuleTarget::Deletion,
        RuleTarget::Deletion => false,
        RuleTarget::Object => target.scaled_kind.is_none() || requirements.scale_support != ScaleSupport::None,
        RuleTarget::Pod => true,
    });
    rules
}

/// The top-level rules, and then those of each profile that can match without a lookup.
pub fn list_candidate_rules<'a>(
    request: &Request<'a>,
    namespace: &RequestNamespace,
    settings: &'a Settings,
) -> Vec<RuleSet<'a>> {
    let profiles = iter_candidate_profiles(settings, namespace.name.as_deref()).map(Some);
    [None].into_iter().chain(profiles).map(|profile| build_rules(settings, profile, request)).collect()
}

impl<'a> RequestScope<'a> {
    /// Selects the profile, and reads the Namespace if a profile, an exemption or a rule needs it.
    pub fn resolve_namespace(&mut self, request: &Request<'a>, lookups: &mut LookupCache) -> Result<(), Rc<str>> {
        let settings = self.rules.configuration.settings;
        if let profile @ Some(_) = select_profile(settings, &mut self.namespace, lookups)? {
            self.rules = build_rules(settings, profile, request);
        }
        if self.exemptions.needs_namespace() {
            self.namespace.fetch_metadata(lookups)?;
            self.exemptions = RequestExemptions::new(settings, &self.namespace, &request.user, lookups);
        }
        if self.rules.iter_requirements().any(|requirements| requirements.reads_namespace) {
            self.rules.configuration.namespace = Some(self.namespace.fetch_metadata(lookups)?);
        }
        Ok(())
    }
}
