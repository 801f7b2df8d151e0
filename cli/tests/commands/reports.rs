//! The output formats.

use lifecycle_guard_e2e::fixtures::objects::*;
use serde_json::{Value, json};

use crate::common::{format_list, run_check, run_cli};
use crate::helpers::*;

#[test]
fn prints_each_object_with_location_and_summary() {
    let output = run_cli(&["check", "--verbose"], MANIFESTS);
    assert_eq!((output.exit_code, &*output.stderr), (1, ""));
    assert_eq!(
        output.stdout,
        "\
<stdin>:2: Pod default/wéb
  denied      podSecurity/privileged: spec.containers[0].securityContext.privileged (container \"a\") is true: remove it
  denied      podSecurity/privileged: spec.containers[1].securityContext.privileged (container \"b\") is true: remove it

<stdin>:17: Pod team/fine
  defaulted   podDefaults/seccompProfile: spec.securityContext.seccompProfile
  defaulted   podDefaults/allowPrivilegeEscalation: spec.containers[0].securityContext.allowPrivilegeEscalation

By rule
  podDefaults/allowPrivilegeEscalation  1 defaulted
  podDefaults/seccompProfile            1 defaulted
  podSecurity/privileged                1 denied

By namespace
  default  1 denied, 1 skipped
  team     1 defaulted

Not validated
  v1 ConfigMap (no-rule)  1 skipped

3 objects: 1 denied, 1 defaulted, 1 skipped
"
    );
}

#[test]
fn groups_objects_by_violation_and_workload() {
    let build_replica = |index: usize| {
        let pod = with_uid(build_privileged_pod())
            .with("/metadata/name", format!("pod-{index}"))
            .with_controller_owner("DaemonSet");
        pod.with("/metadata/ownerReferences/0/name", format!("agent-{:02}", index % 25))
    };
    let input = format_list(&Vec::from_iter((0..500).map(build_replica)));
    let text = run_cli(&["check"], &input).stdout;
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines[0], "denied: podSecurity/privileged");
    assert!(
        lines[1].contains("DaemonSet demo/agent-00 (20 objects): spec.containers[0].securityContext.privileged"),
        "{text}"
    );
    assert_eq!(lines[21], "  and 5 more; --verbose lists them");
    assert!(lines.len() < 60 && text.contains("Running workloads: 0 compliant, 0 ratcheted, 25 will break"), "{text}");
    assert_eq!(
        run_cli(&["check", "--verbose"], &input).stdout.matches("  denied      podSecurity/privileged").count(),
        500
    );
}

#[test]
fn reports_field_lines_in_sarif_and_junit() {
    let pods = format_list(&[build_pod(), build_pod().with("/spec/hostPID", true)]);
    let host_pid_line = pods.lines().position(|line| line.contains("hostPID")).unwrap() + 1;
    let directory =
        create_directory(&[("a b.yaml", MANIFESTS), ("list.json", &pods), ("z.yaml", "apiVersion: v1\nkind: Pood\n")]);
    let root = format_path(&directory, "");

    let log = run_cli(&["check", &root, "-o", "sarif"], "").parse_json();
    let results = log["runs"][0]["results"].as_array().unwrap().iter().map(|result: &Value| {
        let location = &result["locations"][0]["physicalLocation"];
        let file = location["artifactLocation"]["uri"].as_str().unwrap().rsplit('/').next();
        json!([result["ruleId"], result["level"], file, location["region"]["startLine"]])
    });
    let expected = [
        json!(["podSecurity/privileged", "error", "a%20b.yaml", 7]),
        json!(["podSecurity/privileged", "error", "a%20b.yaml", 8]),
        json!(["podSecurity/hostNamespaces", "error", "list.json", host_pid_line]),
        json!(["invalidInput", "error", "z.yaml", 2]),
    ];
    assert_eq!(Vec::from_iter(results), expected);

    let xml = run_cli(&["check", &root, "-o", "junit"], "").stdout;
    assert!(xml.contains(r#"tests="6""#) && xml.contains(r#"failures="2""#) && xml.contains(r#"errors="1""#), "{xml}");
    assert!(
        xml.contains(r#"a b.yaml" line="2">"#)
            && xml.contains(&format!("list.json:{host_pid_line}: denied: podSecurity/hostNamespaces")),
        "{xml}"
    );
}

#[test]
fn escapes_control_characters_in_every_format() {
    let name = "a\u{1b}[2J\u{202e}\u{9b}\n";
    let pod = build_privileged_pod()
        .with("/metadata/name", name)
        .with("/spec/containers/0/name", name)
        .with("/metadata/namespace", name);
    let input = format_list(&[with_uid(pod.clone()), pod.with("/spec", 1)]);
    for flag in ["--verbose", "-otext", "-ojson", "-osarif", "-ojunit", "--suggest-exemptions"] {
        let output = run_cli(&["check", flag], &input);
        assert!(!(output.stdout + &output.stderr).contains(['\u{1b}', '\u{202e}', '\u{9b}']), "{flag}");
    }
    assert!(run_cli(&["check"], &input).stdout.contains(r"a\u{1b}[2J\u{202e}\u{9b}\n"));
    assert_eq!(run_check(&json!({}), &["-ojson"], &input).parse_json()["objects"][0]["name"], name);
}

#[test]
fn runs_as_kubectl_plugin() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_kubectl-lifecycle_guard"))
        .args(["check", "--help"])
        .output()
        .unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("--suggest-exemptions"));
}
