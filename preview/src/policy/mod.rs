//! Plain settings, or a Kubewarden policy resource, which also determines the requests that reach the policy.

mod kubewarden_limits;
mod lint;
mod registration;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use lifecycle_guard::{Settings, extract_settings};
use serde::Deserialize;
use serde_json::Value;

use crate::documents::{DocumentError, DocumentReader};
use crate::error::{FieldError, deserialize_value};
use crate::locate::LineLocator;
use crate::object::{format_json, get_string, is_helm_preamble, is_stored};
use crate::schema::format_suggestion;
use registration::Registration;
pub use registration::{LabelSelector, WebhookRule};

const RESOURCE_KEYS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
const SPEC_KEYS: [&str; 18] = [
    "allowInsideAdmissionControllerNamespace",
    "backgroundAudit",
    "contextAwareResources",
    "failurePolicy",
    "matchConditions",
    "matchPolicy",
    "message",
    "mode",
    "module",
    "mutating",
    "namespaceSelector",
    "objectSelector",
    "policyServer",
    "rules",
    "settings",
    "sideEffects",
    "timeoutEvalSeconds",
    "timeoutSeconds",
];

/// The namespaces that the input does not state.
#[derive(Clone)]
pub struct Namespaces {
    /// For manifests that name none.
    pub default: String,
    /// Where Kubewarden runs. Its controller excludes that namespace from cluster-scoped policies.
    pub kubewarden: String,
}

impl Default for Namespaces {
    fn default() -> Self {
        Namespaces { default: "default".to_owned(), kubewarden: "kubewarden".to_owned() }
    }
}

#[derive(Default)]
pub struct Policy {
    pub settings: Settings,
    /// The settings as the user wrote them.
    pub raw_settings: Value,
    /// Likely mistakes that do not prevent a prediction.
    pub warnings: Vec<String>,
    /// `None` for plain settings, which receive every request and may look up every kind.
    pub(crate) resource: Option<Arc<PolicyResource>>,
    /// `None` once initialized if `settings` list no maintainers.
    maintainer_settings: OnceLock<Option<Settings>>,
}

pub(crate) struct PolicyResource {
    pub name: String,
    pub policy_server: String,
    pub is_mutating: bool,
    pub is_monitor_mode: bool,
    pub granted_kinds: Vec<GrantedKind>,
    /// The missing grants that cause a warning, and whose lookups fail without an error in the input.
    pub omitted_grants: Vec<&'static lint::OptionalGrant>,
    pub registration: Registration,
}

impl PolicyResource {
    pub fn is_granted(&self, api_version: &str, kind: &str) -> bool {
        self.granted_kinds.iter().any(|granted| granted.api_version == api_version && granted.kind == kind)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct GrantedKind {
    pub api_version: String,
    pub kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PolicySpec {
    rules: Vec<WebhookRule>,
    mutating: Option<bool>,
    mode: Option<String>,
    policy_server: Option<String>,
    context_aware_resources: Option<Vec<GrantedKind>>,
    namespace_selector: Option<LabelSelector>,
    object_selector: Option<LabelSelector>,
    allow_inside_admission_controller_namespace: Option<bool>,
}

impl Policy {
    pub fn from_settings(raw_settings: Value) -> Result<Self, FieldError> {
        let settings =
            Settings::parse(&format_json(&raw_settings)).map_err(|error| FieldError::new(error.path, error.message))?;
        let warnings = lint::validate_field_paths(&settings)?;
        Ok(Policy { settings, raw_settings, warnings, resource: None, maintainer_settings: OnceLock::new() })
    }

    pub fn from_resource(document: &Value, namespaces: &Namespaces) -> Result<Self, FieldError> {
        // The API server has validated a stored resource, possibly against a newer definition.
        if !is_stored(document) {
            reject_unknown_keys(document, &RESOURCE_KEYS)?;
            reject_unknown_keys(&document["spec"], &SPEC_KEYS).map_err(|error| error.prepend_path("spec"))?;
        }
        let spec: PolicySpec = deserialize_value(&document["spec"]).map_err(|error| error.prepend_path("spec"))?;
        let mut settings = extract_settings(document).cloned().unwrap_or_default();
        let is_trial = replace_trial_mode(&mut settings);
        let mut policy = Self::from_settings(settings).map_err(|error| error.prepend_path("spec.settings"))?;

        let name = get_string(&document["metadata"]["name"]);
        let namespace = (document["kind"] == "AdmissionPolicy")
            .then(|| document["metadata"]["namespace"].as_str().unwrap_or(&namespaces.default).to_owned());
        let mut namespace_selector = spec.namespace_selector.unwrap_or_default();
        if namespace.is_none() && spec.allow_inside_admission_controller_namespace != Some(true) {
            if !std::mem::take(&mut namespace_selector.match_labels).is_empty() {
                let warning = "Kubewarden ignores spec.namespaceSelector.matchLabels; use matchExpressions";
                policy.warnings.push(format!("{name}: {warning}"));
            }
            namespace_selector.exclude_namespace(&namespaces.kubewarden);
        }
        let object_selector = spec.object_selector.unwrap_or_default();
        let registration = Registration { rules: spec.rules, namespace, namespace_selector, object_selector };
        policy.warnings.extend(
            kubewarden_limits::warn_about_namespaced_policy(&registration).map(|warning| format!("{name}: {warning}")),
        );
        let mut resource = PolicyResource {
            name,
            policy_server: spec.policy_server.unwrap_or_else(|| "default".to_owned()),
            is_mutating: is_trial || spec.mutating.unwrap_or(true),
            is_monitor_mode: !is_trial && spec.mode.as_deref() == Some("monitor"),
            granted_kinds: spec.context_aware_resources.unwrap_or_default(),
            omitted_grants: Vec::new(),
            registration,
        };
        let requirements = policy.settings.list_requirements();
        lint::validate_match_conditions(&requirements, &document["spec"]["matchConditions"])?;
        requirements.resources.iter().try_for_each(|required| lint::validate_registration(required, &resource))?;
        resource.omitted_grants = lint::list_omitted_grants(&requirements, &resource);
        policy.warnings.extend(resource.omitted_grants.iter().map(|grant| grant.format_warning(&resource.name)));
        Ok(Policy { resource: Some(Arc::new(resource)), ..policy })
    }

    /// Returns this policy with other `exemptions`.
    pub fn with_exemptions(&self, exemptions: Vec<Value>) -> Result<Self, FieldError> {
        let others = self.raw_settings.as_object().into_iter().flatten().filter(|(key, _)| *key != "exemptions");
        let members =
            others.map(|(key, value)| (key.as_str(), value.clone())).chain([("exemptions", exemptions.into())]);
        Ok(Policy { resource: self.resource.clone(), ..Self::from_settings(members.collect())? })
    }

    /// With `is_maintainer`, each entry of `maintainers` has `policyAdmins` in place of its users and groups, so the
    /// access review decides. The sender keeps its name, which an exemption could otherwise match.
    pub(crate) fn select_settings(&self, is_maintainer: bool) -> &Settings {
        let replace_user_conditions = || {
            let mut settings = self.raw_settings.clone();
            for entry in settings.pointer_mut("/existingWorkloads/maintainers")?.as_array_mut()? {
                let entry = entry.as_object_mut()?;
                entry.retain(|key, _| key != "users" && key != "groups");
                entry.insert("policyAdmins".to_owned(), true.into());
            }
            Settings::parse(&format_json(&settings)).ok()
        };
        let replaced = is_maintainer.then(|| self.maintainer_settings.get_or_init(replace_user_conditions).as_ref());
        replaced.flatten().unwrap_or(&self.settings)
    }

    pub(crate) fn is_mutating(&self) -> bool {
        self.resource.as_ref().is_none_or(|resource| resource.is_mutating)
    }
}

/// A trial warns where enforcement would deny, and a prediction is for that enforcement. Returns whether it was one.
fn replace_trial_mode(settings: &mut Value) -> bool {
    let mode = settings.get_mut("mode").filter(|mode| *mode == "trial");
    mode.map(|mode| *mode = "enforce".into()).is_some()
}

fn reject_unknown_keys(mapping: &Value, known_keys: &[&str]) -> Result<(), FieldError> {
    let mut keys = mapping.as_object().into_iter().flat_map(|members| members.keys());
    keys.find(|key| !known_keys.contains(&key.as_str())).map_or(Ok(()), |key| {
        let suggestion = format_suggestion(key, known_keys.iter().copied());
        Err(FieldError::new(key, format!("unknown field `{key}`{suggestion}")))
    })
}

/// Parses one document of settings, or every policy resource in `text`. Returns none if `text` has no document.
pub fn parse_policies(text: &str, namespaces: &Namespaces) -> Result<Vec<Policy>, DocumentError> {
    let mut documents = Vec::new();
    for document in DocumentReader::default().read_documents(text) {
        let document = document?;
        documents.push((document.position, document.parse_value()?));
    }
    let is_policy = |value: &Value| value.get("kind").is_some() && extract_settings(value).is_some();
    let has_policy = documents.iter().any(|(_, value)| is_policy(value));
    documents.retain(|(_, value)| if has_policy { is_policy(value) } else { !is_helm_preamble(value) });

    let policies = documents.into_iter().enumerate().map(|(index, (position, mut value))| {
        let policy = match &value["kind"] {
            _ if has_policy => Policy::from_resource(&value, namespaces),
            Value::Null if index == 0 => {
                replace_trial_mode(&mut value);
                Policy::from_settings(value)
            }
            Value::Null => Err(FieldError::new("", "expected one document of settings, or policy resources")),
            kind => {
                Err(FieldError::new("kind", format!("expected settings or a ClusterAdmissionPolicy, not a {kind}")))
            }
        };
        policy.map_err(|error| DocumentError {
            line: LineLocator::new(text).locate_object(position).find_line(&error.path),
            message: error.to_string(),
        })
    });
    let mut policies: Vec<_> = policies.collect::<Result<_, _>>()?;
    validate_total_size(&mut policies).map_err(|message| DocumentError { line: 1, message })?;
    Ok(policies)
}

/// Plain settings can also be for a host without Kubewarden's controller, so they only get a warning.
fn validate_total_size(policies: &mut [Policy]) -> Result<(), String> {
    if let [policy @ Policy { resource: None, .. }] = policies {
        // The chart installs them in two policies.
        let excess = kubewarden_limits::find_size_excess([&*policy; 2].into_iter());
        policy.warnings.extend(excess.map(|excess| format!("in the two policies of the chart, {excess}")));
    }
    let mut policies_by_server = BTreeMap::<_, Vec<_>>::new();
    for (policy, resource) in policies.iter().filter_map(|policy| Some((policy, policy.resource.as_ref()?))) {
        policies_by_server.entry(&resource.policy_server).or_default().push(policy);
    }
    policies_by_server
        .into_values()
        .find_map(|policies| kubewarden_limits::find_size_excess(policies.into_iter()))
        .map_or(Ok(()), Err)
}

/// Sorts `policies` as the API server calls their webhooks: the mutating ones first, each group by name.
pub fn sort_policies(policies: &mut [Policy]) {
    policies
        .sort_by_key(|policy| (!policy.is_mutating(), policy.resource.as_ref().map(|resource| resource.name.clone())));
}
