//! The built module in the embedded host, and assertions on its responses.

use std::sync::{Arc, LazyLock};

use lifecycle_guard_host::{
    CompiledModule, DEFAULT_TIMEOUT_SECONDS, FakeCluster, HostCall, PolicyModule, RecordingCapabilities, Response,
    resolve_project_path,
};
use serde_json::Value;

/// The environment variable `POLICY_MODULE` selects another build, by a path relative to the repository root.
pub static MODULE: LazyLock<CompiledModule> = LazyLock::new(|| {
    let path = std::env::var_os("POLICY_MODULE").unwrap_or_else(|| "annotated-policy.wasm".into());
    CompiledModule::load(&resolve_project_path(path)).unwrap()
});

pub static POLICY: LazyLock<PolicyModule> = LazyLock::new(|| MODULE.link(None, DEFAULT_TIMEOUT_SECONDS).unwrap());

pub fn link_with_memory_limit(max_bytes: usize) -> PolicyModule {
    MODULE.link(Some(max_bytes), DEFAULT_TIMEOUT_SECONDS).unwrap()
}

/// Validates `request` and asserts that it causes no lookup.
#[track_caller]
pub fn validate_request(request: &Value, settings: &Value) -> Response {
    let (response, calls) = validate_with_cluster(FakeCluster::default(), request, settings);
    assert_eq!(calls, [], "expected no lookup");
    response
}

/// Returns the response and the host calls that the module made.
pub fn validate_with_cluster(cluster: FakeCluster, request: &Value, settings: &Value) -> (Response, Vec<HostCall>) {
    let capabilities = Arc::new(RecordingCapabilities::new(cluster));
    let response = POLICY.validate(request, settings, capabilities.clone()).unwrap();
    (response, capabilities.list_calls())
}

/// Violations and edits have the format of the audit annotations: `rule/control path`.
pub trait ResponseAssertions {
    fn get_annotation_entries(&self, annotation: &str) -> Vec<&str>;
    fn assert_skipped(&self, reason: &str);
    /// Asserts acceptance without a patch.
    fn assert_unchanged(&self) -> &Self;
    fn assert_patched(&self, edits: &[&str]) -> &Self;
    fn assert_denied(&self, violations: &[&str]) -> &Self;
    /// Searches the message and the warnings.
    fn assert_message_contains(&self, substring: &str) -> &Self;
}

impl ResponseAssertions for Response {
    fn get_annotation_entries(&self, annotation: &str) -> Vec<&str> {
        self.get_annotation(annotation).split_terminator("; ").collect()
    }

    #[track_caller]
    fn assert_skipped(&self, reason: &str) {
        assert_eq!(self.assert_unchanged().get_annotation("reason"), reason, "{:?}", self.annotations);
    }

    #[track_caller]
    fn assert_unchanged(&self) -> &Self {
        assert!(self.accepted, "{}", self.message);
        assert!(self.patch.is_empty(), "{}", self.patch);
        self
    }

    #[track_caller]
    fn assert_patched(&self, edits: &[&str]) -> &Self {
        assert!(self.accepted, "{}", self.message);
        assert_eq!(self.get_annotation_entries("wrote"), edits);
        assert!(!self.patch.is_empty());
        self
    }

    #[track_caller]
    fn assert_denied(&self, violations: &[&str]) -> &Self {
        assert_eq!((self.accepted, self.code), (false, Some(403)), "{} {:?}", self.message, self.annotations);
        assert_eq!(self.get_annotation_entries("denied"), violations);
        assert!(self.patch.is_empty(), "{}", self.patch);
        for violation in violations {
            assert_reports_violation(&self.message, violation);
        }
        self
    }

    #[track_caller]
    fn assert_message_contains(&self, substring: &str) -> &Self {
        let text = format!("{}\n{}", self.message, self.warnings.join("\n"));
        assert!(text.contains(substring), "expected {substring:?} in {text:?}");
        self
    }
}

/// Asserts that one line of `message` has both the rule and the path of `violation`.
#[track_caller]
pub fn assert_reports_violation(message: &str, violation: &str) {
    let (rule, path) = violation.split_once(' ').expect("violation must have the format `rule path`");
    let is_reported = message.lines().any(|line| line.contains(rule) && line.contains(path));
    assert!(is_reported, "expected rule {rule:?} and path {path:?} in {message:?}");
}
