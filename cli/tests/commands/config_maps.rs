//! `check` with the ConfigMaps of `exemptionsFrom`.

use lifecycle_guard_e2e::fixtures::objects::*;
use serde_json::{Value, json};

use crate::common::run_check;

const CONFIG_MAP: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: demo, namespace: exemptions}
data:
  entries.yaml: |
    - {name: used, kinds: [Deployment.apps], names: [web], rules: [podSecurity/privileged]}
    - {names: [removed], rules: [podSecurity/privileged]}
    - {name: old, names: [web], expires: 2020-01-01}
";

/// Checks `config_map` and a privileged Deployment.
fn check_config_map(config_map: &str) -> Value {
    let settings = json!({"exemptionsFrom": {"namespace": "exemptions", "rules": ["podSecurity/privileged"]}});
    let input = format!("{config_map}---\n{}", build_workload("Deployment", &build_privileged_pod()));
    run_check(&settings, &["-ojson"], input).parse_json()
}

#[test]
fn applies_entries_and_lists_stale_ones() {
    let report = check_config_map(CONFIG_MAP);
    assert_eq!(report["objects"][1]["outcome"], "defaulted", "{report}");
    let stale =
        report["staleExemptions"].as_array().unwrap().iter().map(|entry| json!([entry["name"], entry["state"]]));
    let expected = json!([
        ["ConfigMap exemptions/demo: entries.yaml[1]", "unused"],
        ["ConfigMap exemptions/demo: old", "expired"]
    ]);
    assert_eq!(Value::from_iter(stale), expected);
}

#[test]
fn treats_absent_config_map_as_empty_list() {
    let report = check_config_map(&CONFIG_MAP.replace("namespace: exemptions", "namespace: demo"));
    assert_eq!(report["objects"][1]["outcome"], "denied");
    assert!(!report.to_string().contains("cannot read"), "{report}");
}

#[test]
fn reports_line_of_invalid_entry() {
    let report = check_config_map(&CONFIG_MAP.replace("names: [removed]", "nmes: [removed]"));
    assert_eq!(
        (&report["errors"][0]["file"], &report["errors"][0]["line"]),
        (&json!("<stdin>"), &json!(7)),
        "{report}"
    );
    assert_eq!(report["objects"][1]["outcome"], "denied");
}
