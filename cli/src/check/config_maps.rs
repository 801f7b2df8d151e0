//! Reads and validates the ConfigMaps of `exemptionsFrom`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail};
use lifecycle_guard::{LookupProvider, LookupQuery, LookupResult, ObjectQuery, PathSegment, Settings};
use lifecycle_guard_preview::{LineLocator, Policy, Position};
use serde_json::{Map, Value};

use super::CheckReport;
use super::cluster::{ClusterReader, SOURCE_NAME};
use super::evaluation::EvaluationContext;
use super::input::Documents;
use crate::files::InputError;

/// By namespace and name.
pub type ConfigMaps = BTreeMap<(String, String), ConfigMap>;

pub struct ConfigMap {
    pub data: Map<String, Value>,
    /// The entries of the valid values, each with its `name` or else `<key>[<index>]`.
    pub entries: Vec<(String, Value)>,
}

/// An invalid value of `data`.
struct ValueError {
    key: String,
    /// Counted from the first line of the value, which is 1.
    line: usize,
    message: String,
}

/// Adds invalid values to the errors of `report`. A ConfigMap in the input replaces that of the cluster.
pub fn load_config_maps(
    context: &EvaluationContext,
    policies: &[Policy],
    documents: &Documents,
    is_full_scan: bool,
    report: &mut CheckReport,
) -> ConfigMaps {
    let mut config_maps = ConfigMaps::new();
    let mut seen = BTreeSet::new();
    let locators = report.create_locators();
    for Policy { settings, .. } in policies {
        let Some(namespace) = settings.get_exemptions_namespace().filter(|name| seen.insert(*name)) else { continue };
        // A ConfigMap such as `kube-root-ca.crt` is not named like a namespace, so the policy never reads it.
        let build_key = |object: &Value| {
            let object_namespace = object["metadata"]["namespace"].as_str().unwrap_or(&context.options.default_namespace);
            let is_source = object["apiVersion"] == "v1" && object["kind"] == "ConfigMap" && object_namespace == namespace;
            let name = object["metadata"]["name"].as_str().filter(|name| is_source && !name.contains('.'))?;
            Some((namespace.to_owned(), name.to_owned()))
        };
        for entry in documents.documents.iter().filter(|entry| entry.document.json.contains("\"ConfigMap\"")) {
            let object = entry.document.parse_value().unwrap_or_default();
            let Some(key) = build_key(&object) else { continue };
            let (config_map, errors) = parse_config_map(&key, &object, settings);
            let source = &report.sources[entry.source_index];
            let lines = locators[entry.source_index].locate_object(entry.document.position);
            for ValueError { key, line, message } in errors {
                let key_line = lines.find_line(&PathSegment::format_path(&["data".into(), key.as_str().into()]));
                // Only a literal block scalar has the same lines in the file as in the value.
                let key_text = source.text.lines().nth(key_line - 1).unwrap_or_default();
                let is_literal = key_text.split_once(": ").is_some_and(|(_, rest)| rest.trim_start().starts_with('|'));
                let line = (source.name != SOURCE_NAME).then_some(key_line + if is_literal { line } else { 0 });
                report.errors.push(InputError { file: source.name.clone(), line, message });
            }
            config_maps.insert(key, config_map);
        }
        let Some(cluster) = &context.cluster else { continue };
        let names = report.objects.iter().filter_map(|object| object.result.name.namespace.as_deref());
        let names = (!is_full_scan).then(|| names.collect());
        let build_error = |message| InputError::new(Path::new(SOURCE_NAME), None, message);
        let objects = fetch_config_maps(&mut cluster.lock().expect("a lookup has panicked"), namespace, names);
        let objects = objects.unwrap_or_else(|error| {
            report.errors.push(build_error(format!("cannot read the ConfigMaps in {namespace}: {error:#}")));
            Vec::new()
        });
        for object in objects {
            let Some(key) = build_key(&object).filter(|key| !config_maps.contains_key(key)) else { continue };
            let (config_map, errors) = parse_config_map(&key, &object, settings);
            report.errors.extend(errors.into_iter().map(|error| build_error(error.message)));
            config_maps.insert(key, config_map);
        }
    }
    config_maps
}

/// Lists all ConfigMaps in `namespace` if `names` is `None`.
fn fetch_config_maps(cluster: &mut ClusterReader, namespace: &str, names: Option<BTreeSet<&str>>) -> Result<Vec<Value>> {
    let Some(names) = names else {
        let mut list: Value = serde_json::from_str(&cluster.fetch_list("", "ConfigMap", Some(namespace))?)?;
        return Ok(serde_json::from_value(list["items"].take())?);
    };
    let mut objects = Vec::new();
    for name in names {
        let query = ObjectQuery {
            api_version: "v1".to_owned(),
            kind: "ConfigMap".to_owned(),
            namespace: Some(namespace.to_owned()),
            name: name.to_owned(),
            field_masks: &["data"],
            disable_cache: false,
        };
        match cluster.execute_query(&LookupQuery::Object(query)) {
            LookupResult::Found(json) => objects.push(serde_json::from_slice(&json)?),
            LookupResult::NotFound => {}
            LookupResult::Unavailable(cause) => bail!(cause),
        }
    }
    Ok(objects)
}

fn parse_config_map((namespace, name): &(String, String), object: &Value, settings: &Settings) -> (ConfigMap, Vec<ValueError>) {
    let data = object["data"].as_object().cloned().unwrap_or_default();
    let (mut entries, mut errors) = (Vec::new(), Vec::new());
    for (key, value) in &data {
        let mut add_error = |line, cause: String| {
            let message = format!("ConfigMap {namespace}/{name}: the value {key} is invalid: {cause}");
            errors.push(ValueError { key: key.clone(), line, message });
        };
        let Some(text) = value.as_str() else {
            add_error(0, "expected a string that contains a list of entries".to_owned());
            continue;
        };
        match settings.validate_delegated_exemptions(text) {
            Ok(parsed) => entries.extend(parsed.into_iter().enumerate().map(|(index, entry)| {
                (entry["name"].as_str().map_or_else(|| format!("{key}[{index}]"), str::to_owned), entry)
            })),
            Err(error) => {
                let line = LineLocator::new(text).locate_object(Position { line: 1, column: 1 }).find_line(&error.path);
                add_error(line, error.to_string());
            }
        }
    }
    (ConfigMap { data, entries }, errors)
}
