//! Classifies the errors of Kubewarden's host capabilities, which are plain text.

use crate::model::{ACCESS_PROBE_NAME, LookupQuery, LookupResult};
use crate::text::truncate_with_ellipsis;

const MAX_CAUSE_BYTES: usize = 240;

/// `capability` is such as `kubernetes/get_resource`.
pub fn classify_host_error(query: &LookupQuery, capability: &str, error: &str) -> LookupResult {
    let cause = error.trim_start_matches("Host error: ").trim_start_matches("Callback evaluation failure: ");
    // The host appends the chain of causes, or a backtrace.
    let summary = || truncate_with_ellipsis(cause.lines().next().unwrap_or_default().to_owned(), MAX_CAUSE_BYTES);
    if cause.contains("has not been granted access") {
        let format_grant = |version: &str, kind: &str| {
            format!(" and {{apiVersion: {version}, kind: {kind}}} in contextAwareResources")
        };
        let resource = match query {
            LookupQuery::Object(query) => format_grant(&query.api_version, &query.kind),
            LookupQuery::Image(_) | LookupQuery::PolicyAccess { .. } => String::new(),
            LookupQuery::Pods => format_grant("v1", "Pod"),
        };
        return LookupResult::Unavailable(format!("grant the policy the host capability {capability}{resource}"));
    }
    match query {
        LookupQuery::Object(query)
            if cause.contains(&format!("Cannot find {}/{} named", query.api_version, query.kind)) =>
        {
            LookupResult::NotFound
        }
        LookupQuery::Object(query) if cause.contains("is forbidden") => LookupResult::Unavailable(format!(
            "give policy-server's ServiceAccount an RBAC rule to get {} ({})",
            query.kind, query.api_version
        )),
        // The probe of a workload kind only tests access, so it does not depend on the wording for a missing object.
        LookupQuery::Object(query) if query.name == ACCESS_PROBE_NAME && query.kind != "Pod" && !is_outage(cause) => {
            LookupResult::NotFound
        }
        LookupQuery::Image(image) => match describe_registry_failure(image, cause) {
            Some(description) => LookupResult::Unavailable(format!("{description}: {}", summary())),
            None => LookupResult::NotFound,
        },
        LookupQuery::Object(_) | LookupQuery::Pods | LookupQuery::PolicyAccess { .. } => {
            LookupResult::Unavailable(summary())
        }
    }
}

fn is_outage(cause: &str) -> bool {
    let cause = cause.to_ascii_lowercase();
    let phrases = [
        "connect",
        "timed out",
        "timeout",
        "unavailable",
        "unauthorized",
        "too many requests",
        "internal error",
        "serviceerror",
        "hypererror",
    ];
    phrases.iter().any(|phrase| cause.contains(phrase))
}

/// `None` if the registry reports that the image does not exist.
fn describe_registry_failure(image: &str, cause: &str) -> Option<&'static str> {
    const UNAUTHORIZED: &str = "the registry rejected policy-server's credentials";
    const RATE_LIMITED: &str = "the registry's rate limit was reached";
    if let Some((_, status)) = cause.split_once("Server error:").and_then(|(_, details)| details.split_once("code: ")) {
        return match status.get(..3) {
            Some("404") => None,
            Some("401" | "403") => Some(UNAUTHORIZED),
            Some("429") => Some(RATE_LIMITED),
            _ => Some("the registry is unavailable"),
        };
    }
    let Some((_, details)) = cause.split_once("Registry error:") else {
        let is_unauthorized = cause.contains("Not authorized") || cause.contains("Authentication failure");
        return Some(if is_unauthorized { UNAUTHORIZED } else { "the registry is unavailable" });
    };
    // The host drops the status code here. Only the registry's wording remains, and it can quote the image.
    let wording = details.split_once("envelope:").map_or(details, |(_, envelope)| envelope).to_ascii_lowercase();
    let image = image.to_ascii_lowercase();
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_');
    let image_words: Vec<_> = image.split(is_separator).collect();
    let words: Vec<_> = wording.split(is_separator).filter(|word| !word.is_empty()).collect();
    let contains_any = |phrases: &[&[&str]]| {
        let mut phrases = phrases.iter().filter(|phrase| !phrase.iter().all(|word| image_words.contains(word)));
        phrases.any(|phrase| words.windows(phrase.len()).any(|window| window == *phrase))
    };
    if contains_any(&[&["rate", "limit"], &["too", "many"], &["toomanyrequests"], &["rate", "exceeded"], &["quota"]]) {
        Some(RATE_LIMITED)
    } else if contains_any(&[
        &["denied"],
        &["unauthorized"],
        &["authentication"],
        &["not", "authorized"],
        &["forbidden"],
    ]) {
        Some(UNAUTHORIZED)
    } else if contains_any(&[
        &["unknown"],
        &["not", "found"],
        &["not", "known"],
        &["not", "exist"],
        &["failed", "to", "fetch"],
    ]) {
        None
    } else {
        Some("the registry rejected the request")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ObjectQuery;

    #[test]
    fn names_missing_grant_or_rbac_rule() {
        let query = LookupQuery::Object(ObjectQuery::new("apps/v1", "ReplicaSet", "demo", "web"));
        for (error, expected) in [
            ("Policy has not been granted access", "{apiVersion: apps/v1, kind: ReplicaSet} in contextAwareResources"),
            ("replicasets.apps \"web\" is forbidden", "an RBAC rule to get ReplicaSet (apps/v1)"),
        ] {
            let result = classify_host_error(&query, "kubernetes/get_resource", error);
            assert!(matches!(&result, LookupResult::Unavailable(cause) if cause.contains(expected)), "{result:?}");
        }
    }

    #[test]
    fn fails_access_probe_only_for_denial_or_outage() {
        let query = LookupQuery::Object(ObjectQuery::new("apps/v1", "ReplicaSet", "demo", ACCESS_PROBE_NAME));
        for (error, expected) in [("no such object", false), ("a is forbidden", true), ("Connection refused", true)] {
            let result = classify_host_error(&query, "kubernetes/get_resource", error);
            assert_eq!(matches!(result, LookupResult::Unavailable(_)), expected, "{error}");
        }
    }

    #[test]
    fn omits_backtrace_of_host() {
        let query = LookupQuery::Object(ObjectQuery::new("v1", "Namespace", "", "demo"));
        for first_line in ["namespaces \"demo\" is forbidden", "connection refused"] {
            let error = format!("{first_line}\n\nStack backtrace:\n{}", "   0: frame\n".repeat(100));
            let result = classify_host_error(&query, "kubernetes/get_resource", &error);
            assert!(matches!(&result, LookupResult::Unavailable(cause) if cause.len() < 80), "{result:?}");
        }
    }

    #[test]
    fn distinguishes_missing_image_from_other_failures() {
        let build_envelope =
            |message| format!("Registry error: url https://a.io/v2/denied, envelope: OCI API errors: [{message}]");
        for (cause, expected) in [
            (build_envelope("manifest unknown"), None),
            (build_envelope("repository name not known to registry"), None),
            (build_envelope("artifact team/quota:1 not found"), None),
            (build_envelope("requested access to the resource is denied"), Some("credentials")),
            (build_envelope("Your authorization token has expired"), Some("rejected the request")),
            (build_envelope("You have reached your pull rate limit"), Some("rate limit")),
            (build_envelope("Rate exceeded"), Some("rate limit")),
            ("Not authorized: url https://a.io".to_owned(), Some("credentials")),
            ("Server error: url https://a.io, code: 404, message: ".to_owned(), None),
            ("Server error: url https://a.io, code: 429, message: ".to_owned(), Some("rate limit")),
            ("Server error: url https://a.io, code: 503, message: manifest unknown".to_owned(), Some("unavailable")),
            ("error sending request for url".to_owned(), Some("unavailable")),
        ] {
            let description = describe_registry_failure("a.io/team/quota:1", &cause);
            assert_eq!(description.is_some(), expected.is_some(), "{cause}");
            assert!(description.unwrap_or_default().contains(expected.unwrap_or_default()), "{cause}: {description:?}");
        }
    }
}
