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
    assert_eq!(layers.len(), 10);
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
    rules.retain(|name| !["input", "registry", "test_support"].contains(&&**name));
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
        assert!(own_rule == "fields" || !code.contains("get_untyped_object"), "{} reads untyped JSON", file.display());
    }
}
