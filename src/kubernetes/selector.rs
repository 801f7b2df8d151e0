//! The label selector of a workload.

use super::Kind;
use crate::json::{Json, Member, PathSegment, split_dotted_path};

/// Whether `path` is a label of the pod template of `workload`, or all its labels, and the selector rejects `value`
/// there. The API server refuses such a template, and a controller disowns such a pod and creates another.
pub fn conflicts_with_selector(kind: &Kind, workload: &Json, path: &[PathSegment], value: &Json) -> bool {
    let Some((prefix, rest)) =
        path.split_at_checked(4).filter(|_| kind.get_pod_template_path() == Some("spec.template"))
    else {
        return false;
    };
    if !split_dotted_path("spec.template.metadata.labels").eq(prefix.iter().cloned()) {
        return false;
    }
    // `None` for a label that the write does not affect.
    let get_label = |key: &str| match (rest, value) {
        ([], Json::Object(_)) => Some(value.get(key)),
        ([label], _) => label.is_key(key).then_some(value),
        _ => None,
    };
    let Json::Object(selector) = workload.get_dotted("spec.selector").to_deep_parsed() else { return false };
    let differs = |(key, expected): &Member| get_label(key).is_some_and(|label| !label.is_equal(expected));
    let is_unmet = |expression: &Json| {
        let expression = Some(expression).filter(|expression| matches!(expression, Json::Object(_)))?;
        let label = get_label(&expression.get("key").to_plain_string())?;
        let is_listed =
            matches!(expression.get("values"), Json::Array(values) if values.iter().any(|value| value.is_equal(label)));
        Some(match &*expression.get("operator").to_plain_string() {
            "In" => !is_listed,
            "NotIn" => is_listed,
            operator => label.is_set() != (operator == "Exists"),
        })
    };
    selector.iter().any(|member| match (&*member.0, &member.1) {
        _ if kind.is_core("ReplicationController") => differs(member),
        ("matchLabels", Json::Object(labels)) => labels.iter().any(differs),
        ("matchExpressions", Json::Array(expressions)) => expressions.iter().any(|item| is_unmet(item) == Some(true)),
        _ => false,
    })
}
