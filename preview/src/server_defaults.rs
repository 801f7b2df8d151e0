//! What the API server does to an object before a webhook sees it: typed decoding, defaults and built-in plugins.

use base64::prelude::{BASE64_STANDARD, Engine};
use lifecycle_guard::{ImageReference, OMITTED_WHEN_ZERO, build_default_tolerations, canonicalize_quantity};
use serde_json::{Map, Value, json};

use crate::object::ObjectType;
use crate::schema::{Field, FieldType, find_resource, get_struct};

type Members = Map<String, Value>;

/// Optional strings that are pointers in Go and have a meaning when empty, so `""` is kept.
const POINTER_STRINGS: [&str; 7] = [
    "apiGroup",
    "appProtocol",
    "ingressClassName",
    "path",
    "runtimeClassName",
    "storageClassName",
    "volumeAttributesClassName",
];

pub fn apply_server_defaults(object_type: &ObjectType, object: &mut Value) {
    if let Some(resource) = find_resource(&object_type.group, &object_type.version, &object_type.kind) {
        normalize_value(resource.root_type, object);
        object_type.to_kind().apply_pod_defaults(object);
    }
}

/// A value of the wrong type, or an unknown field, is left for validation to report.
fn normalize_value(field_type: FieldType, value: &mut Value) {
    match (field_type, &mut *value) {
        (FieldType::Quantity, Value::String(_) | Value::Number(_)) => {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            *value = canonicalize_quantity(&text).unwrap_or(text).into();
        }
        (FieldType::Array(item_type), Value::Array(items)) => {
            items.iter_mut().for_each(|item| normalize_value(*item_type, item));
        }
        (FieldType::Map(value_type), Value::Object(members)) => {
            for member in members.values_mut() {
                if member.is_null() && matches!(value_type, FieldType::Scalar) {
                    *member = "".into();
                }
                normalize_value(*value_type, member);
            }
        }
        (FieldType::Struct(index), Value::Object(members)) => {
            let struct_type = get_struct(index);
            members.retain(|key, member| {
                let Some(field) = struct_type.find_field(key) else { return true };
                normalize_value(field.field_type, member);
                !is_omitted(field, member)
            });
            apply_struct_defaults(struct_type.name, members);
        }
        _ => {}
    }
}

fn is_omitted(field: &Field, value: &Value) -> bool {
    match (field.field_type, value) {
        (_, Value::Null) => true,
        _ if field.is_required => false,
        (FieldType::Scalar, Value::String(text)) => text.is_empty() && !POINTER_STRINGS.contains(&field.name),
        (FieldType::Scalar, _) => (value == false || value == 0) && OMITTED_WHEN_ZERO.contains(&field.name),
        (FieldType::Array(_), Value::Array(items)) => items.is_empty(),
        (FieldType::Map(_), Value::Object(members)) => members.is_empty(),
        _ => false,
    }
}

fn apply_struct_defaults(struct_name: &str, members: &mut Members) {
    let defaults = match struct_name {
        "Container" | "EphemeralContainer" => json!({
            "imagePullPolicy": get_pull_policy(members.get("image")), "resources": {},
            "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
        }),
        "ContainerPort" | "NetworkPolicyPort" => json!({"protocol": "TCP"}),
        "CronJobSpec" => json!({
            "concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1,
        }),
        "DaemonSetSpec" => json!({"revisionHistoryLimit": 10, "updateStrategy": {"type": "RollingUpdate"}}),
        "DeploymentSpec" => json!({
            "replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600,
            "strategy": {"type": "RollingUpdate"},
        }),
        "HTTPGetAction" => json!({"path": "/", "scheme": "HTTP"}),
        "HorizontalPodAutoscalerSpec" => json!({"minReplicas": 1}),
        "HostPathVolumeSource" => json!({"type": ""}),
        "ImageVolumeSource" => json!({"pullPolicy": get_pull_policy(members.get("reference"))}),
        "Job" if members.contains_key("spec") => json!({"spec": {"parallelism": 1, "suspend": false}}),
        "Namespace" => {
            let name = members.get("metadata").map(|metadata| &metadata["name"]);
            json!({"metadata": {"labels": {crate::object::NAMESPACE_NAME_LABEL: name}}})
        }
        "PersistentVolumeClaimSpec" => json!({"volumeMode": "Filesystem"}),
        "Pod" => return members.get_mut("spec").and_then(Value::as_object_mut).map_or((), append_default_tolerations),
        "PodSpec" => json!({
            "dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
            "securityContext": {}, "terminationGracePeriodSeconds": 30,
            "serviceAccountName": members.get("serviceAccount"), "serviceAccount": members.get("serviceAccountName"),
        }),
        "Probe" => json!({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}),
        "ReplicaSetSpec" | "ReplicationControllerSpec" => json!({"replicas": 1}),
        "Secret" => {
            move_string_data(members);
            json!({"type": "Opaque"})
        }
        "ServicePort" => json!({"protocol": "TCP", "targetPort": members.get("port")}),
        "ServiceSpec" => json!({"type": "ClusterIP", "sessionAffinity": "None"}),
        "StatefulSetSpec" => json!({
            "replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady",
            "updateStrategy": {"type": "RollingUpdate"},
        }),
        "Volume" if members.keys().all(|key| key == "name") => json!({"emptyDir": {}}),
        _ => return,
    };
    merge_defaults(members, defaults);
}

/// Inserts each non-null member of `defaults` that `members` lacks, at any depth.
fn merge_defaults(members: &mut Members, defaults: Value) {
    let Value::Object(defaults) = defaults else { return };
    for (key, default) in defaults.into_iter().filter(|(_, default)| !default.is_null()) {
        match members.get_mut(&key) {
            Some(Value::Object(nested)) => merge_defaults(nested, default),
            Some(_) => {}
            None => _ = members.insert(key, default),
        }
    }
}

fn get_pull_policy(image: Option<&Value>) -> &'static str {
    let image = image.and_then(Value::as_str).and_then(ImageReference::parse);
    if image.is_some_and(|image| image.get_tag() == Some("latest")) { "Always" } else { "IfNotPresent" }
}

fn move_string_data(secret: &mut Members) {
    let Some(Value::Object(string_data)) = secret.remove("stringData") else { return };
    if let Value::Object(data) = secret.entry("data").or_insert(json!({})) {
        let encode = |text: &Value| BASE64_STANDARD.encode(text.as_str().unwrap_or_default()).into();
        data.extend(string_data.into_iter().map(|(key, text)| (key, encode(&text))));
    }
}

fn append_default_tolerations(spec: &mut Members) {
    if let Value::Array(tolerations) = spec.entry("tolerations").or_insert(json!([])) {
        tolerations.extend(build_default_tolerations(tolerations));
    }
}
