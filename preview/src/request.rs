//! Builds the admission request that the API server sends for an object.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::FieldError;
use crate::object::{ObjectType, is_stored};
use crate::schema::find_plural;
use crate::schema::validation::validate_type;
use crate::server_defaults::apply_server_defaults;

/// The sender of an update that names none. The policy reviews no access for an empty user name.
pub const CURRENT_USER: &str = "<current user>";

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserInfo {
    pub username: String,
    pub groups: Vec<String>,
}

#[derive(Default)]
pub enum ApiOperation {
    #[default]
    Create,
    Update {
        old_object: Value,
    },
    Delete,
}

/// An object, and how it is sent to the API server.
#[derive(Default)]
pub struct Submission {
    /// For [`ApiOperation::Delete`], the object that is deleted.
    pub object: Value,
    pub operation: ApiOperation,
    pub subresource: String,
    pub user: UserInfo,
}

pub fn build_request(submission: Submission, default_namespace: &str) -> Result<Value, FieldError> {
    let Submission { object, operation, subresource, mut user } = submission;
    if user.username.is_empty() && matches!(operation, ApiOperation::Update { .. }) {
        user.username = CURRENT_USER.to_owned();
    }
    let object_type = ObjectType::from_object(&object)?;
    if !is_stored(&object) {
        validate_type(&object_type)?;
    }
    let namespace = object_type.resolve_namespace(&object, default_namespace).map(str::to_owned);
    let name = object["metadata"]["name"].clone();
    let is_scale = subresource == "scale";
    if is_scale && object_type.to_kind().is("autoscaling", "Scale") {
        return Err(FieldError::new("kind", "for the scale subresource, give the workload, such as a Deployment"));
    }
    let decode = |mut object: Value| {
        apply_server_defaults(&object_type, &mut object);
        if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.remove("managedFields");
            match &namespace {
                Some(namespace) => metadata.insert("namespace".to_owned(), namespace.as_str().into()),
                None => metadata.remove("namespace"),
            };
        }
        if is_scale { convert_to_scale(&object) } else { object }
    };
    let (operation, object, old_object) = match operation {
        ApiOperation::Create => ("CREATE", decode(object), Value::Null),
        ApiOperation::Update { old_object } => ("UPDATE", decode(object), decode(old_object)),
        ApiOperation::Delete => ("DELETE", Value::Null, decode(object)),
    };
    let mut request = json!({
        "operation": operation,
        "kind": if is_scale { ObjectType::new("autoscaling/v1", "Scale") } else { object_type.clone() },
        "resource": {"group": object_type.group, "version": object_type.version, "resource": find_plural(&object_type.to_kind())},
        "subResource": subresource,
        "namespace": if object_type.to_kind().is("", "Namespace") { name.clone() } else { json!(namespace) },
        "name": name,
        "userInfo": user,
    });
    // `json!` would copy them.
    (request["object"], request["oldObject"]) = (object, old_object);
    Ok(request)
}

fn convert_to_scale(workload: &Value) -> Value {
    let metadata = json!({"name": workload["metadata"]["name"], "namespace": workload["metadata"]["namespace"]});
    let replicas = &workload["spec"]["replicas"];
    let spec = if replicas == 0 { json!({}) } else { json!({"replicas": replicas}) };
    json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": spec})
}

/// The object that a request concerns: for a DELETE, the stored one.
pub fn get_subject(request: &Value) -> &Value {
    &request[if request["object"].is_null() { "oldObject" } else { "object" }]
}
