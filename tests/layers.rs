//! Enforces the import direction between the library's modules.

use std::fs;
use std::path::{Path, PathBuf};

fn list_source_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { list_source_files(&path) } else { vec![path] }).collect()
}

/// The modules that `file` declares, in order.
fn list_declared_modules(file: &str) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap();
    let declarations = text.lines().filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod "));
    declarations.filter_map(|name| Some(name.strip_suffix(';')?.to_owned())).collect()
}

/// The code of `file` without its comments.
fn read_code(file: &Path) -> String {
    fs::read_to_string(file)
        .unwrap()
        .lines()
        .map(|line| line.split("//").next().unwrap())
        .collect::<Vec<_>>()
        .join("\n")
}

/// The identifier after each occurrence of `prefix`.
fn list_names_after<'c>(code: &'c str, prefix: &str) -> Vec<&'c str> {
    code.split(prefix)
        .skip(1)
        .map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap())
        .collect()
}

#[test]
fn imports_only_from_lower_layers() {
    let layers = list_declared_modules("src/lib.rs");
    assert_eq!(layers.len(), 11);
    for (index, layer) in layers.iter().enumerate() {
        for file in list_source_files(&Path::new("src").join(layer)) {
            let code = read_code(&file);
            for imported in list_names_after(&code, "crate::") {
                assert!(
                    layers[..=index].iter().any(|lower| lower == imported),
                    "{} imports crate::{imported}",
                    file.display()
                );
            }
            assert!(!code.contains("super::super::"), "{} uses super::super", file.display());
        }
    }
}

#[test]
fn keeps_rules_independent_and_typed() {
    let mut rules = list_declared_modules("src/rules/mod.rs");
    rules.retain(|name| !["input", "registry", "rule_set", "test_support"].contains(&&**name));
    for file in list_source_files(Path::new("src/rules")) {
        let Some(own_rule) = rules.iter().find(|rule| file.with_extension("").starts_with(format!("src/rules/{rule}")))
        else {
            continue;
        };
        let code = read_code(&file);
        for imported in
            ["super::", "rules::", "settings::"].into_iter().flat_map(|prefix| list_names_after(&code, prefix))
        {
            assert!(
                imported == own_rule || !rules.iter().any(|rule| rule == imported),
                "{} imports {imported}",
                file.display()
            );
        }
    }
}

/// Untyped reads compile with any field name, so they stay in the code that converts or compares JSON.
#[test]
fn reads_untyped_json_only_in_listed_modules() {
    const PERMITTED_PREFIXES: [&str; 16] = [
        // Parsers of objects, lookup responses and settings.
        "src/json/",
        "src/kubernetes/",
        "src/lifecycle/exemption_inputs.rs",
        "src/model/identity.rs",
        "src/model/lookup.rs",
        "src/model/namespace.rs",
        "src/settings/",
        // Paths from the settings.
        "src/rules/fields/",
        "src/rules/input.rs",
        // Validation of a patched object.
        "src/patching/pod_constraints/",
        // Comparison of two objects.
        "src/lifecycle/cleanup.rs",
        "src/lifecycle/effective_object.rs",
        "src/lifecycle/gate.rs",
        "src/lifecycle/ratchet/",
        "src/lifecycle/reencoding.rs",
        "src/lifecycle/selected_labels.rs",
    ];
    for file in list_source_files(Path::new("src")) {
        let code = read_code(&file);
        let reads_untyped_json =
            ["get_dotted(", ".get(\"", "get_untyped_object("].iter().any(|call| code.contains(call));
        let is_permitted = PERMITTED_PREFIXES.iter().any(|prefix| file.to_str().unwrap().starts_with(prefix));
        assert!(is_permitted || !reads_untyped_json, "{} reads untyped JSON", file.display());
    }
}
