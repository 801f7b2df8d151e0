//! The `test` command.

use lifecycle_guard_e2e::fixtures::library::list_rule_names;

use crate::common::{CommandOutput, run_cli};
use crate::helpers::{create_directory, format_path};

const SUITE: &str = "\
description: Services are internal and name a known team.
settings:
  exemptions: [{users: [admin]}]
  fields:
    - {name: type, kinds: [Service], path: spec.type, noneOf: [NodePort]}
    - {name: team, kinds: [Service], path: metadata.labels.team, default: none, existsIn: {apiVersion: v1, kind: ConfigMap, name: teams}}
cluster:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: teams, namespace: default}, data: {none: '', web: ''}}
tests:
  - name: denies a node port
    object: &node-port {apiVersion: v1, kind: Service, metadata: {name: a, labels: {team: web}}, spec: {type: NodePort}}
    expect: {outcome: denied, violations: [{rule: fields/type, path: spec.type}]}
  - name: defaults the team
    object: {apiVersion: v1, kind: Service, metadata: {name: a}}
    expect: {outcome: patched, patch: [{op: add, path: /metadata/labels, value: {team: none}}]}
  - name: ratchets an update
    oldObject: *node-port
    object: {<<: *node-port, spec: {type: NodePort, externalName: b}}
    expect: {outcome: accepted, violations: []}
  - {name: exempts a user, object: *node-port, user: admin, expect: {outcome: skipped}}
  - name: denies an unknown team
    object: {apiVersion: v1, kind: Service, metadata: {name: a, labels: {team: other}}}
    expect: {outcome: denied, violations: [{rule: fields/team, path: metadata.labels.team}]}
";

fn run_suite(suite: &str) -> CommandOutput {
    let directory = create_directory(&[("suite.yaml", suite)]);
    let root = format_path(&directory, "");
    let output = run_cli(&["test", &root], "");
    CommandOutput { stdout: output.stdout.replace(&root, ""), stderr: output.stderr.replace(&root, ""), ..output }
}

#[test]
fn passes_suite_with_matching_expectations() {
    let output = run_suite(SUITE);
    assert_eq!((output.exit_code, &*output.stdout, &*output.stderr), (0, "5 passed, 0 failed\n", ""));
}

#[test]
fn passes_example_in_manual() {
    let (_, rest) = include_str!("../../../docs/cli.md").split_once("```yml\ndescription").unwrap();
    let output = run_suite(&format!("description{}", rest.split("```").next().unwrap()));
    assert_eq!((output.exit_code, &*output.stdout), (0, "2 passed, 0 failed\n"));
}

#[test]
fn prints_diff_for_each_kind_of_mismatch() {
    for (original, replacement, expected_lines) in [
        (
            "outcome: skipped",
            "outcome: denied",
            &["suite.yaml:20: failed: exempts a user", "  -denied", "  +skipped"][..],
        ),
        ("type, path: spec.type}", "type, path: spec.ports}", &["  -  path: spec.ports", "  +  path: spec.type"]),
        ("value: {team: none}", "value: {team: web}", &["  -    team: web", "  +    team: none"]),
    ] {
        let output = run_suite(&SUITE.replace(original, replacement));
        assert!(
            expected_lines.iter().all(|expected| output.stdout.lines().any(|line| line == *expected)),
            "{}",
            output.stdout
        );
        assert!(output.exit_code == 1 && output.stdout.ends_with("4 passed, 1 failed\n"));
    }
}

#[test]
fn reports_invalid_suite_with_line() {
    for (original, replacement, message) in [
        ("violations: []", "violation: []", "suite.yaml:19: tests[2].expect.violation: unknown field"),
        ("spec.type, noneOf", "spec.typo, noneOf", "suite.yaml:5: settings.fields[0].path: spec.typo is not in the"),
        ("metadata: {name: a}}", "metadata: {nane: a}}", "suite.yaml:14: tests[1].object.metadata.nane: unknown field"),
        (SUITE, "settings: {}\ntests: []", "the input holds no test"),
    ] {
        let output = run_suite(&SUITE.replace(original, replacement));
        assert!(output.exit_code == 2 && output.stderr.contains(message), "{}", output.stderr);
    }
}

#[test]
fn passes_examples_of_every_library_rule() {
    let output = run_cli(&["test", "library"], "");
    assert_eq!((output.exit_code, &*output.stderr), (0, ""), "{}", output.stdout);
    let report = run_cli(&["test", "library", "--output", "json"], "").parse_json();
    for name in list_rule_names() {
        let file = format!("library/{name}.yaml");
        let test_count = report["tests"].as_array().unwrap().iter().filter(|test| test["file"] == *file).count();
        assert!(test_count >= 2, "{file} has {test_count} examples, expected at least 2");
    }
}

#[test]
fn sends_only_marked_cases_as_maintainer() {
    let output = run_suite(
        "\
settings: {existingWorkloads: {}}
tests:
  - name: accepts a maintainer's upgrade
    maintainer: true
    oldObject: &old
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: agent}
      spec: {template: {spec: {hostPID: true, containers: [{name: app, image: 'agent:1'}]}}}
    object: &upgraded
      <<: *old
      spec: {template: {spec: {hostPID: true, containers: [{name: app, image: 'agent:2'}]}}}
    expect: {outcome: accepted}
  - {name: denies an editor's upgrade, oldObject: *old, object: *upgraded, expect: {outcome: denied}}
",
    );
    assert_eq!((output.exit_code, output.stdout.trim()), (0, "2 passed, 0 failed"), "{}", output.stderr);
}
