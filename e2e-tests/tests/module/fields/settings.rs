//! Invalid entries, and the paths that valid ones read.

use lifecycle_guard::Settings;

use super::*;

#[test]
fn rejects_invalid_entry_with_path_and_cause() {
    let long_pattern = format!("path: a, matches: {}", "a".repeat(1025));
    let deep_pattern = format!("path: a, matches: '{}a{}'", "(".repeat(500), ")".repeat(500));
    let long_message = format!("path: a, required: true, message: {}", "a".repeat(513));
    let deep_groups = format!("{}path: a, required: true{}", "anyOf: [{".repeat(5), "}]".repeat(5));
    #[rustfmt::skip]
    let cases = [
        ("each: pod, kinds: [Pod], path: a, required: true", "", "exactly one of `kinds` and `each`"),
        ("each: containers, path: a, required: true", ".each", "did you mean `container`"),
        ("each: pod, containerTypes: [init], path: a, required: true", ".containerTypes", "each: container"),
        ("each: container, containerTypes: [], path: a, required: true", ".containerTypes", "is empty"),
        ("each: container, required: true", "", "missing field `path`"),
        ("each: pod, path: 'a[\"{container}\"]', required: true", ".path", "each: container"),
        ("path: 'a[b==c]', required: true", ".path", "position 5"),
        ("path: a, forbiden: true", ".forbiden", "did you mean `forbidden`"),
        ("path: a, required: true, forbidden: true", ".forbidden", "contradicts"),
        ("path: a, required: true, when: []", ".when", "is empty"),
        ("path: a, required: true, when: [{path: b}]", ".when[0]", "does nothing"),
        ("path: a, required: true, when: [{path: b, default: 1}]", ".when[0].default", "unknown field"),
        ("path: a, required: true, unless: [{path: b, immutable: true}]", ".unless[0].immutable", "not supported"),
        ("allOf: [{path: b, existsIn: {apiVersion: v1, kind: Node}}]", ".allOf[0].existsIn", "not supported"),
        ("path: a, anyOf: [{path: b, required: true}]", "", "exactly one of `anyOf`"),
        (&deep_groups, ".anyOf[0].anyOf[0].anyOf[0].anyOf[0].anyOf", "limit of 4 levels"),
        ("path: 'a[*].b', immutable: true", ".immutable", "forEach, [*] or a selector"),
        ("forEach: a, path: b, immutable: true", ".immutable", "forEach, [*] or a selector"),
        ("path: a, keys: {}", ".keys", "does nothing"),
        ("path: a, keys: {path: b}", ".keys.path", "unknown field"),
        ("path: a, keys: {matches: '['}", ".keys.matches", "regular expression"),
        ("path: a, matches: 'a)|(b'", ".matches", "regular expression"),
        ("anyOf: [{path: a, notMatches: '(?=a)'}]", ".anyOf[0].notMatches", "look-around"),
        ("path: a, matches: '(a{1000}){1000}'", ".matches", "size limit"),
        (&long_pattern, ".matches", "1024 bytes"),
        (&deep_pattern, ".matches", "nesting"),
        (&long_message, ".message", "512 bytes"),
        ("path: a, max: 4GB", ".max", "a quantity"),
        ("path: a, min: 2Gi, max: 2G", ".min", "greater than `max`"),
        ("path: a, max: {path: b, time: 2}", ".max", "did you mean `times`"),
        ("path: a, max: {path: b, times: 0}", ".max", "above 0"),
        ("path: a, max: {path: 'b[*]'}", ".max", "one field"),
        ("path: a, oneOf: {}", ".oneOf", "missing field `path`"),
        ("path: a, oneOf: {path: status.b}", ".oneOf", "status"),
        ("forEach: status.conditions, required: true", ".forEach", "status"),
        ("each: container, path: a, required: true, when: [{path: $.metadata.uid, required: true}]", ".when[0].path", "server-managed"),
        ("path: metadata.finalizers, contains: [a]", ".path", "cleanup"),
        ("path: metadata.finalizers, append: [a]", ".path", "cleanup"),
        ("kinds: ['*'], path: stringData.a, forbidden: true", ".path", "stringData"),
        ("kinds: ['*'], forEach: data, existsIn: {apiVersion: v1, kind: Node}", ".existsIn", "needs a name"),
        ("kinds: ['*'], path: spec.priorityClassName, set: a", ".set", "globalDefault"),
        ("each: container, path: $.spec.automountServiceAccountToken, default: false", ".default", "serviceAccountToken"),
        ("path: a, default: 1, set: 2", "", "at most one"),
        ("path: 'a[name=b]', set: 1", ".set", "ends in a key"),
        ("anyOf: [{path: a, required: true}], set: 1", ".set", "ends in a key"),
        ("path: a, set: null", ".set", "null"),
        ("path: a, append: x", ".append", "must be a list"),
        ("path: a, set: 5, max: 4", ".set", "itself denies"),
        ("path: a, append: [b], matches: a", ".append", "itself denies"),
        ("each: pod, path: metadata.labels.a, set: 1", ".set", "quotes"),
        ("each: container, path: securityContext.runAsUser, set: root", ".set", "wrong type"),
    ];
    for (entry, path, cause) in cases {
        let error = POLICY.validate_settings(&build_settings(&[entry])).unwrap().expect(entry);
        assert!(error.starts_with(&format!("fields[0]{path}: ")) && error.contains(cause), "{entry}: {error}");
    }
}

#[test]
fn compiles_pattern_only_when_value_reaches_it() {
    for entry in
        ["path: spec.a, notMatches: '['", "when: [{path: spec.a, matches: '['}], path: spec.z, forbidden: true"]
    {
        assert_widget_cases(&[(entry, "{}", &[]), (entry, "a: x", &["spec.a"])]);
    }
}

#[test]
fn lists_absolute_paths_of_each_entry() {
    let settings = build_settings(&[
        "each: container, forEach: ports, when: [{path: $.spec.hostNetwork, required: true}], path: hostPort, max: {path: containerPort}",
        "kinds: [Service, '*'], path: 'spec.ports[name=a].port', required: true",
    ]);
    let settings = Settings::parse(&settings.to_string()).unwrap();
    let format_entry = |entry: &lifecycle_guard::FieldRulePaths| {
        let paths: Vec<String> =
            entry.paths.iter().map(|path| path.iter().map(ToString::to_string).collect()).collect();
        format!("{} {} {}", entry.name, entry.kinds[0], paths.join(" "))
    };
    let ports = ".spec.containers[*].ports[*]";
    assert_eq!(
        settings.list_field_rule_paths().iter().map(format_entry).collect::<Vec<_>>(),
        [
            format!("r Pod {ports} .spec.hostNetwork {ports}.hostPort {ports}.containerPort"),
            "r1 Service .spec.ports[name=a].port".to_owned()
        ]
    );
}
