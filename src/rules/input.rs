//! What a rule can read. The JSON is private, so typed rules reach it only through views.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::exemptions::ObjectExemptions;
use crate::json::Json;
use crate::kubernetes::Kind;
use crate::kubernetes::metadata::{Metadata, diff_metadata_list};
use crate::kubernetes::toleration::DEFAULT_SECONDS;
use crate::kubernetes::views::{Node, Pod, ServiceAccount, Toleration, View};

use crate::model::NamespaceMetadata;
use crate::settings::fields::MatchBudget;
use crate::settings::toleration_seconds::TolerationSeconds;
use crate::settings::{Profile, Settings};

/// The settings that apply in one namespace.
#[derive(Clone)]
pub struct RuleConfiguration<'s> {
    pub settings: &'s Settings,
    pub profile: Option<&'s Profile>,
    /// Present if a rule reads it.
    pub namespace: Option<Rc<NamespaceMetadata>>,
}

pub struct RuleInput<'i> {
    pub match_budget: MatchBudget,
    pub namespace: Option<&'i NamespaceMetadata>,
    pub kind: &'i Kind<'i>,
    pub exemptions: &'i ObjectExemptions<'i>,
    toleration_settings: Option<&'i TolerationSeconds>,
    object: &'i Json<'i>,
    /// Null unless the request is an update.
    old_object: &'i Json<'i>,
    pod: OnceCell<Option<Pod<'i>>>,
    has_only_injected_tolerations: OnceCell<bool>,
}

impl<'i> RuleInput<'i> {
    /// The objects must be parsed with the schema of `kind`.
    pub fn new(
        kind: &'i Kind<'i>,
        [object, old_object]: [&'i Json<'i>; 2],
        exemptions: &'i ObjectExemptions<'i>,
        configuration: &'i RuleConfiguration<'i>,
    ) -> Self {
        let namespace = configuration.namespace.as_deref();
        let overridden = configuration.profile.and_then(|profile| profile.settings.toleration_seconds.as_ref());
        let toleration_settings = overridden.unwrap_or(&configuration.settings.toleration_seconds).0.as_ref();
        let (pod, has_only_injected_tolerations) = (OnceCell::new(), OnceCell::new());
        RuleInput {
            match_budget: MatchBudget::default(),
            namespace,
            kind,
            exemptions,
            toleration_settings,
            object,
            old_object,
            pod,
            has_only_injected_tolerations,
        }
    }

    pub fn into_match_budget(self) -> MatchBudget {
        self.match_budget
    }

    pub fn get_pod(&self) -> Option<&Pod<'i>> {
        self.pod.get_or_init(|| Pod::from_object(self.kind, self.object)).as_ref()
    }

    pub fn get_metadata(&self) -> View<'i, Metadata> {
        View::<Metadata>::from_object(self.object)
    }

    pub fn get_service_account(&self) -> Option<View<'i, ServiceAccount>> {
        View::<ServiceAccount>::from_object(self.kind, self.object)
    }

    pub fn get_node(&self) -> Option<View<'i, Node>> {
        View::<Node>::from_object(self.kind, self.object)
    }

    /// Only for a rule that implements `Rule::parse_untyped_fields`.
    pub fn get_untyped_object(&self) -> &'i Json<'i> {
        self.object
    }

    /// Null unless the request is an update. Only for a rule that implements `Rule::parse_untyped_fields`.
    pub fn get_untyped_old_object(&self) -> &'i Json<'i> {
        self.old_object
    }

    /// The finalizers that the request adds.
    pub fn list_added_finalizers(&self) -> Vec<String> {
        diff_metadata_list(self.object, self.old_object, "finalizers").map(String::from).collect()
    }

    /// Whether the API server's DefaultTolerationSeconds plugin added `toleration`, and not the pod's author.
    pub fn is_injected_toleration(&self, toleration: View<Toleration>) -> bool {
        let Some((_, seconds)) = toleration.match_plugin_form().filter(|_| self.kind.is_pod()) else { return false };
        self.toleration_settings.map_or(seconds == DEFAULT_SECONDS, |settings| settings.is_api_server_value(seconds))
            || *self.has_only_injected_tolerations.get_or_init(|| {
                // The API server records the fields of the request before any admission plugin runs.
                let managed_fields = self.get_metadata().get_managed_fields().to_reported_value().unwrap_or_default();
                managed_fields.contains("\"f:containers\"") && !managed_fields.contains("\"f:tolerations\"")
            })
    }

    /// Whether `toleration` is what the `tolerationSeconds` rule writes.
    pub fn is_configured_toleration(&self, toleration: View<Toleration>) -> bool {
        let mut configured = self.toleration_settings.into_iter().flat_map(TolerationSeconds::iter_configured_seconds);
        let plugin_form = toleration.match_plugin_form();
        self.kind.is_pod() && configured.any(|(_, taint_key, seconds)| plugin_form == Some((taint_key, seconds)))
    }
}
