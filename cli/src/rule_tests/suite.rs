//! The file format of `test`.

use lifecycle_guard_preview::{ApiOperation, FieldError, Submission, UserInfo};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    #[serde(default, rename = "description")]
    _description: String,
    pub settings: Value,
    /// The objects that lookups find.
    #[serde(default)]
    pub cluster: Vec<Value>,
    /// The images that `images.mustResolve` finds.
    #[serde(default)]
    pub images: Vec<String>,
    pub tests: Vec<TestCase>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TestCase {
    pub name: String,
    object: Option<Value>,
    old_object: Option<Value>,
    #[serde(default)]
    subresource: String,
    user: Option<User>,
    #[serde(default, rename = "maintainer")]
    pub is_maintainer: bool,
    pub expect: Expectation,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a user name, or a mapping with `username` and `groups`")]
enum User {
    Name(String),
    Info(UserInfo),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    pub outcome: TestOutcome,
    /// If given, every violation that denies or warns.
    pub violations: Option<Vec<ExpectedViolation>>,
    /// If given, applying it must yield the patched object.
    pub patch: Option<json_patch::Patch>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TestOutcome {
    Accepted,
    Patched,
    Denied,
    Skipped,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ExpectedViolation {
    pub rule: String,
    pub path: String,
}

impl TestCase {
    pub fn build_submission(&self) -> Result<Submission, FieldError> {
        let (object, operation) = match (self.object.clone(), self.old_object.clone()) {
            (Some(object), None) => (object, ApiOperation::Create),
            (Some(object), Some(old_object)) => (object, ApiOperation::Update { old_object }),
            (None, Some(old_object)) => (old_object, ApiOperation::Delete),
            (None, None) => return Err(FieldError::new("", "give `object`, `oldObject` or both")),
        };
        let user = match &self.user {
            Some(User::Name(username)) => UserInfo { username: username.clone(), groups: Vec::new() },
            Some(User::Info(user)) => user.clone(),
            None => UserInfo::default(),
        };
        Ok(Submission { object, operation, subresource: self.subresource.clone(), user })
    }
}
