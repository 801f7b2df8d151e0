//! Runs each settings example of the manual on the objects that it is meant for, from manual_examples.yaml.

use std::fs;

use lifecycle_guard_host::{list_files, read_yaml, resolve_project_path};

use crate::prelude::*;

/// The file name of each page, with the settings in its YAML blocks.
pub fn extract_settings_from_docs() -> Vec<(String, Vec<Value>)> {
    let pages = [list_files("docs").unwrap(), vec![resolve_project_path("README.md")]].concat();
    let pages = pages.iter().filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    let extract_blocks = |text: String| -> Vec<Value> {
        let blocks = text.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        blocks.map(|yaml| serde_saphyr::from_str(yaml).expect(yaml)).collect()
    };
    pages
        .map(|page| {
            (page.file_name().unwrap().display().to_string(), extract_blocks(fs::read_to_string(page).unwrap()))
        })
        .collect()
}

/// Applies the merge patch `patch` to `object`, unless it is absent.
fn apply_patch(mut object: Value, patch: &Value) -> Value {
    if !patch.is_null() {
        json_patch::merge(&mut object, patch);
    }
    object
}

fn build_request(case: &Value) -> Value {
    if let Some(name) = case["recorded"].as_str() {
        return apply_patch(load_recorded_request(name), &case["request"]);
    }
    let pod = build_pod().with("/spec/containers/0", apply_patch(build_container("app"), &case["container"]));
    let base = if case["object"]["kind"].is_null() { pod } else { build_object("v1", "", "web") };
    apply_patch(build_create_request(&apply_patch(base, &case["object"])), &case["request"])
}

#[test]
fn gives_expected_result_for_every_example() {
    let cases = read_yaml(resolve_project_path("e2e-tests/tests/module/manual_examples.yaml")).unwrap();
    for (page, examples) in extract_settings_from_docs() {
        assert_eq!(cases[&page].as_array().map_or(0, Vec::len), examples.len(), "{page}: each example needs cases");
        for (index, settings) in examples.iter().enumerate() {
            for case in cases[&page][index].as_array().unwrap() {
                let mut cluster = FakeCluster::from_objects(case["cluster"].as_array().cloned().unwrap_or_default());
                cluster.images.push("registry.example.com/app:1".to_owned());
                let (response, _) = validate_with_cluster(cluster, &build_request(case), settings);
                for (key, expected) in case["expect"].as_object().unwrap() {
                    assert!(
                        response.get_annotation_entries(key).contains(&expected.as_str().unwrap()),
                        "{page}, example {index}: expected {key}: {expected} in {:?} {}",
                        response.annotations,
                        response.message
                    );
                }
            }
        }
    }
}
