//! Which requests the webhook of a Kubewarden policy resource receives.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::object::{NAMESPACE_NAME_LABEL, ObjectType};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WebhookRule {
    #[serde(default)]
    api_groups: Vec<String>,
    /// Not compared, because by default the API server converts between versions.
    #[serde(default, rename = "apiVersions")]
    _api_versions: Vec<String>,
    resources: Vec<String>,
    operations: Vec<String>,
    scope: Option<String>,
}

impl WebhookRule {
    /// A custom resource, whose `plural` is unknown, matches if its group does.
    pub fn matches(&self, operation: &str, group: &str, plural: Option<&str>, subresource: &str) -> bool {
        let matches_entry = |entry: &String| {
            let (resource, entry_subresource) = entry.split_once('/').unwrap_or((entry, ""));
            (resource == "*" || plural.is_none_or(|plural| plural == resource))
                && (entry_subresource == "*" || entry_subresource == subresource)
        };
        contains_or_wildcard(&self.operations, operation)
            && contains_or_wildcard(&self.api_groups, group)
            && self.resources.iter().any(matches_entry)
    }

    /// Each group and resource, without its subresource.
    pub fn iter_parent_resources(&self) -> impl Iterator<Item = (&str, &str)> {
        let resources = self.resources.iter().filter_map(|entry| entry.split('/').next());
        resources.flat_map(|resource| self.api_groups.iter().map(move |group| (&**group, resource)))
    }
}

fn contains_or_wildcard(entries: &[String], expected: &str) -> bool {
    entries.iter().any(|entry| entry == expected || entry == "*")
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct LabelSelector {
    pub match_labels: BTreeMap<String, String>,
    match_expressions: Vec<LabelExpression>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct LabelExpression {
    key: String,
    operator: Operator,
    values: Option<Vec<String>>,
}

#[derive(Clone, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl LabelSelector {
    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    pub fn exclude_namespace(&mut self, name: &str) {
        let (key, values) = (NAMESPACE_NAME_LABEL.to_owned(), Some(vec![name.to_owned()]));
        self.match_expressions.push(LabelExpression { key, operator: Operator::NotIn, values });
    }

    /// `get_label` takes a key and returns its value. Its outer `None` means unknown, which satisfies any requirement.
    pub fn matches_labels(&self, mut get_label: impl FnMut(&str) -> Option<Option<String>>) -> bool {
        self.match_labels
            .iter()
            .all(|(key, expected)| get_label(key).is_none_or(|value| value.as_ref() == Some(expected)))
            && self.match_expressions.iter().all(|LabelExpression { key, operator, values }| {
                get_label(key).is_none_or(|value| {
                    let is_listed = values.iter().flatten().any(|listed| Some(listed) == value.as_ref());
                    match operator {
                        Operator::In => is_listed,
                        Operator::NotIn => !is_listed,
                        Operator::Exists => value.is_some(),
                        Operator::DoesNotExist => value.is_none(),
                    }
                })
            })
    }
}

pub struct Registration {
    pub rules: Vec<WebhookRule>,
    /// The namespace of an AdmissionPolicy.
    pub namespace: Option<String>,
    pub namespace_selector: LabelSelector,
    pub object_selector: LabelSelector,
}

impl Registration {
    /// `get_namespace` returns the Namespace of the given name, or `None` if it is unknown.
    pub fn matches_request(&self, request: &Value, mut get_namespace: impl FnMut(&str) -> Option<Value>) -> bool {
        let object_type = ObjectType::from_request(request);
        let is_namespace = object_type.to_kind().is("", "Namespace");
        let namespace = request["namespace"].as_str();
        let scope = if namespace.is_some() && !is_namespace { "Namespaced" } else { "Cluster" };
        let group = request["resource"]["group"].as_str().unwrap_or(&object_type.group);
        let plural = request["resource"]["resource"].as_str();
        let [operation, subresource] =
            ["operation", "subResource"].map(|key| request[key].as_str().unwrap_or_default());
        let matches_rule = |rule: &WebhookRule| {
            rule.matches(operation, group, plural, subresource)
                && rule.scope.as_deref().is_none_or(|expected| expected == "*" || expected == scope)
        };
        let read_label = |object: &Value, key: &str| object["metadata"]["labels"][key].as_str().map(str::to_owned);
        let mut objects = [&request["object"], &request["oldObject"]].into_iter().filter(|object| object.is_object());
        let matches_namespace = |name: &str| {
            self.namespace_selector.matches_labels(|key| match key {
                NAMESPACE_NAME_LABEL => Some(Some(name.to_owned())),
                _ if is_namespace && request["object"].is_object() => Some(read_label(&request["object"], key)),
                _ => Some(read_label(&get_namespace(name)?, key)),
            })
        };
        self.rules.iter().any(matches_rule)
            && self.namespace.as_deref().is_none_or(|own| scope == "Namespaced" && namespace == Some(own))
            && objects.any(|object| self.object_selector.matches_labels(|key| Some(read_label(object, key))))
            && namespace.is_none_or(matches_namespace)
    }
}
