//! The suites of `lifecycle-guard test` in library/ and test_data/suites, in the built module.

use lifecycle_guard_host::{list_files, read_yaml};
use lifecycle_guard_preview::{ApiOperation, Submission, UserInfo, build_request};

use crate::prelude::*;

fn build_test_request(test: &Value) -> Value {
    let operation = match test["oldObject"].clone() {
        Value::Null => ApiOperation::Create,
        old_object => ApiOperation::Update { old_object },
    };
    let user = match &test["user"] {
        Value::String(username) => UserInfo { username: username.clone(), groups: Vec::new() },
        user => serde_json::from_value(user.clone()).unwrap_or_default(),
    };
    let subresource = test["subresource"].as_str().unwrap_or_default().to_owned();
    build_request(Submission { object: test["object"].clone(), operation, subresource, user }, "default").unwrap()
}

#[test]
fn returns_expected_result_for_every_test() {
    let files = [list_files("library").unwrap(), list_files("test_data/suites").unwrap()].concat();
    let mut test_count = 0;
    for file in files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "yaml")) {
        let suite = read_yaml(file).unwrap();
        for test in suite["tests"].as_array().unwrap() {
            println!("{}: {}", file.display(), test["name"]);
            let response = validate_request(&build_test_request(test), &suite["settings"]);
            assert_eq!(response.get_annotation("outcome"), test["expect"]["outcome"], "{}", response.message);
            let violations = test["expect"]["violations"].as_array().into_iter().flatten();
            let mut expected: Vec<_> = violations
                .map(|violation| {
                    format!("{} {}", violation["rule"].as_str().unwrap(), violation["path"].as_str().unwrap())
                })
                .collect();
            let mut denied = response.get_annotation_entries("denied");
            expected.sort();
            denied.sort();
            assert_eq!(denied, expected);
            test_count += 1;
        }
    }
    assert!(test_count > 100, "{test_count}");
}
