//! The type and identity of an object in the input.

use lifecycle_guard::Kind;
use serde::Serialize;
use serde_json::Value;

use crate::error::FieldError;
use crate::schema::list_versions;

pub const NAMESPACE_NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Serializes as the `kind` of an admission request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ObjectType {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl ObjectType {
    pub fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        ObjectType { group: group.to_owned(), version: version.to_owned(), kind: kind.to_owned() }
    }

    pub fn from_object(object: &Value) -> Result<Self, FieldError> {
        if is_kustomization(object) {
            return Err(FieldError::new(
                "",
                "this kustomization is not rendered; use the output of `kubectl kustomize`",
            ));
        }
        let get_field = |field| {
            let value = object[field].as_str().filter(|value| !value.is_empty());
            value.ok_or_else(|| {
                FieldError::new("", format!("invalid Kubernetes object: missing required field {field}"))
            })
        };
        let (api_version, kind) = (get_field("apiVersion")?, get_field("kind")?);
        if !kind.chars().all(|character| character.is_ascii_alphanumeric() || character == '-') {
            return Err(FieldError::new("kind", format!("`{kind}` is not a valid kind")));
        }
        if object["items"].is_array() {
            return Err(FieldError::new("", "a list inside a list is not supported"));
        }
        Ok(Self::new(api_version, kind))
    }

    pub fn from_request(request: &Value) -> Self {
        let [group, version, kind] = ["group", "version", "kind"].map(|key| get_string(&request["kind"][key]));
        ObjectType { group, version, kind }
    }

    pub fn format_api_version(&self) -> String {
        format!("{}{}{}", self.group, if self.group.is_empty() { "" } else { "/" }, self.version)
    }

    pub fn to_kind(&self) -> Kind<'_> {
        Kind { group: self.group.as_str().into(), name: self.kind.as_str().into() }
    }

    /// `None` for a cluster-scoped object. The scope of a custom resource is known only once it is stored.
    pub fn resolve_namespace<'o>(&self, object: &'o Value, default_namespace: &'o str) -> Option<&'o str> {
        let named = object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty());
        match list_versions(&self.group, &self.kind).next() {
            Some(resource) => resource.is_namespaced.then(|| named.unwrap_or(default_namespace)),
            None => named.or((!is_stored(object)).then_some(default_namespace)),
        }
    }
}

/// Identifies an object across API versions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectKey {
    pub group: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl ObjectKey {
    pub fn new(object_type: ObjectType, namespace: Option<&str>, name: &str) -> Self {
        let ObjectType { group, kind, .. } = object_type;
        ObjectKey { group, kind, namespace: namespace.map(str::to_owned), name: name.to_owned() }
    }

    pub fn from_object(object: &Value, default_namespace: &str) -> Option<Self> {
        let object_type = ObjectType::from_object(object).ok()?;
        let namespace = object_type.resolve_namespace(object, default_namespace);
        Some(Self::new(object_type, namespace, object["metadata"]["name"].as_str()?))
    }
}

/// Whether the object comes from a cluster.
pub fn is_stored(object: &Value) -> bool {
    object["metadata"]["uid"].as_str().is_some_and(|uid| !uid.is_empty())
}

/// Whether a document is meant as a Kubernetes object, even with a misspelt or missing `apiVersion` or `kind`.
pub fn resembles_manifest(document: &Value) -> bool {
    let keys = document.as_object().into_iter().flat_map(|members| members.keys());
    let is_object_key = |key: &&String| ["apiversion", "kind", "metadata", "spec"].contains(&&*key.to_lowercase());
    let is_kubeconfig = document["apiVersion"] == "v1" && document["kind"] == "Config";
    keys.filter(is_object_key).count() >= 2 && !is_kubeconfig && !is_kustomization(document)
}

fn is_kustomization(document: &Value) -> bool {
    document["apiVersion"].as_str().is_some_and(|version| version.starts_with("kustomize.config.k8s.io/"))
}

/// Whether a document is the progress output that `helm template` prints before a chart from a registry.
pub fn is_helm_preamble(document: &Value) -> bool {
    let is_preamble_key = |key: &String| key == "Pulled" || key == "Digest";
    document.as_object().is_some_and(|members| !members.is_empty() && members.keys().all(is_preamble_key))
}

/// Faster than `Value::to_string`, which writes each token through a formatter.
pub fn format_json(value: &Value) -> String {
    serde_json::to_string(value).expect("a Value has only string keys")
}

pub fn get_string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn iter_items(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().into_iter().flatten()
}
