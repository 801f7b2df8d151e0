//! Detects cleanup: an update that only removes finalizers or owner references.

use crate::json::{Json, Schema};
use crate::kubernetes::RequestTarget;
use crate::kubernetes::metadata::{CLEANUP_FIELDS, SERVER_MANAGED_FIELDS, diff_metadata_list};
use crate::kubernetes::toleration::DEFAULT_SECONDS;
use crate::kubernetes::views::{List, Parsed, Toleration};

/// Whether the update only removes finalizers or owner references, or changes nothing.
pub fn is_cleanup(target: &RequestTarget, object: &mut Json, old_object: &mut Json) -> bool {
    let ignores_status = match &*target.subresource {
        "" => true,
        "status" => false,
        _ => return false,
    };
    is_cleanup_metadata_change(object, old_object, &|_| false)
        && (ignores_status || object.get("status").is_equal(old_object.get("status")))
        && is_content_unchanged(target.kind.is_pod(), object, old_object)
}

pub(super) fn removes_cleanup_entry(object: &Json, old_object: &Json) -> bool {
    CLEANUP_FIELDS.iter().any(|key| diff_metadata_list(old_object, object, key).next().is_some())
}

pub(super) fn is_cleanup_metadata_change(object: &Json, old_object: &Json, is_ignored: &dyn Fn(&str) -> bool) -> bool {
    let is_ignored =
        |key: &str| SERVER_MANAGED_FIELDS.contains(&key) || CLEANUP_FIELDS.contains(&key) || is_ignored(key);
    object.get("metadata").is_equal_ignoring(old_object.get("metadata"), &is_ignored)
        && CLEANUP_FIELDS.iter().all(|key| diff_metadata_list(object, old_object, key).next().is_none())
}

/// Whether everything except metadata and status is unchanged.
pub(super) fn is_content_unchanged(is_pod: bool, object: &mut Json, old_object: &mut Json) -> bool {
    is_unchanged_outside_spec(object, old_object)
        && (object.get("spec").is_equal(old_object.get("spec"))
            || (is_pod && only_gained_injected_tolerations(object, old_object)))
}

pub(super) fn is_unchanged_outside_spec(object: &Json, old_object: &Json) -> bool {
    object.is_equal_ignoring(old_object, &|key| matches!(key, "metadata" | "spec" | "status"))
}

/// Whether the only change to `spec` is what the DefaultTolerationSeconds plugin appends on any update.
fn only_gained_injected_tolerations(pod: &mut Json, old_pod: &mut Json) -> bool {
    const SCHEMA: Schema = Schema::Object(&[("spec", Schema::Object(&[("tolerations", Schema::Array(&Schema::Raw))]))]);
    if pod.parse_fields(SCHEMA).and_then(|()| old_pod.parse_fields(SCHEMA)).is_err() {
        return false;
    }
    let (spec, old_spec) = (pod.get("spec"), old_pod.get("spec"));
    let appended = spec.get("tolerations").strip_array_prefix(old_spec.get("tolerations")).unwrap_or_default();
    if appended.is_empty() || !spec.is_equal_ignoring(old_spec, &|key| key == "tolerations") {
        return false;
    }
    let Some(old_tolerations) = Parsed::<List<Toleration>>::from_json(old_spec.get("tolerations").clone()) else {
        return false;
    };
    // The plugin's value is an API server flag. Any other value than the default is accepted only together with a
    // removal, so that an update which only adds these tolerations is still validated.
    let accepts_any_seconds = removes_cleanup_entry(pod, old_pod);
    let appended_keys = appended.iter().map(|toleration| {
        let (taint_key, seconds) =
            Parsed::<Toleration>::from_json(toleration.clone())?.get_view().match_plugin_form()?;
        (accepts_any_seconds || seconds == DEFAULT_SECONDS).then_some(taint_key)
    });
    appended_keys.eq(old_tolerations.get_view().iter_missing_taint_keys().map(Some))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kubernetes::{Operation, Request};

    fn is_pod_cleanup(subresource: &str, old_object: &str, object: &str) -> bool {
        let text = format!(
            r#"{{"operation": "UPDATE", "kind": {{"kind": "Pod"}}, "subResource": "{subresource}",
                "object": {object}, "oldObject": {old_object}}}"#
        );
        let Request { target, mut operation, .. } = Request::parse(&text).unwrap();
        let Operation::Update { object, old_object } = &mut operation else { panic!("expected an update") };
        is_cleanup(&target, object, old_object)
    }

    #[test]
    fn accepts_only_removals_and_server_managed_changes() {
        let stored = r#"{"metadata":{"finalizers":["a","b"],"ownerReferences":[{"uid":"1"}]},"status":1}"#;
        for (subresource, object, expected) in [
            ("", stored, true),
            ("", r#"{"metadata":{"finalizers":["b"],"generation":2},"status":2}"#, true),
            ("", r#"{"metadata":{"finalizers":["b","a"]}}"#, true),
            ("", r#"{"metadata":{"finalizers":["c"]}}"#, false),
            ("", r#"{"metadata":{"ownerReferences":[{"controller":true,"uid":"1"}]}}"#, false),
            ("", r#"{"metadata":{"labels":{"a":"b"}}}"#, false),
            ("", r#"{"metadata":{},"spec":{"hostPID":true}}"#, false),
            ("", r#"{"metadata":{},"data":1}"#, false),
            ("status", r#"{"metadata":{},"status":1}"#, true),
            ("status", r#"{"metadata":{},"status":2}"#, false),
            ("resize", stored, false),
        ] {
            assert_eq!(is_pod_cleanup(subresource, stored, object), expected, "{subresource} {object}");
        }
    }

    #[test]
    fn ignores_injected_tolerations_with_other_seconds_only_beside_removal() {
        let stored = r#"{"metadata":{"finalizers":["a"]},"spec":{}}"#;
        for (finalizers, seconds, expected) in [(r#"["a"]"#, 300, true), (r#"["a"]"#, 60, false), ("[]", 60, true)] {
            let tolerations = ["not-ready", "unreachable"].map(|taint| {
                format!(
                    r#"{{"effect":"NoExecute","key":"node.kubernetes.io/{taint}","operator":"Exists","tolerationSeconds":{seconds}}}"#
                )
            });
            let tolerations = tolerations.join(",");
            let pod =
                format!(r#"{{"metadata":{{"finalizers":{finalizers}}},"spec":{{"tolerations":[{tolerations}]}}}}"#);
            assert_eq!(is_pod_cleanup("", stored, &pod), expected, "{pod}");
        }
    }
}
