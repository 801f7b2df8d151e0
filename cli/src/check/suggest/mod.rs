//! `--suggest-exemptions`: prints the `exemptions` setting, or the ConfigMaps of `exemptionsFrom`, with added entries.

mod entries;
mod risk;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;

use anyhow::{Result, bail, ensure};
use k8s_openapi::jiff::Timestamp;
use lifecycle_guard::text::Glob;
use lifecycle_guard_preview::Policy;
use serde::Serialize;
use serde_json::{Value, json};

use super::CheckedObject;
use super::config_maps::ConfigMaps;
use super::report::ReportFormat;
use crate::output::{self, Format, PLAIN_STYLE, TextWriter};
use entries::{Suggestion, SuggestionBuilder};

/// Client-side `kubectl apply` copies the policy into an annotation, and annotations are limited to 256 KiB.
/// The difference is for the rest of the policy resource.
const MAX_APPLY_BYTES: usize = 250_000;
/// The keys of an entry that are printed first, in this order.
const KEY_ORDER: [&str; 9] =
    ["name", "namespaces", "kinds", "names", "users", "images", "rules", "values", "readOnlyMounts"];

#[derive(clap::Args)]
pub struct SuggestionArgs {
    /// Print only the `exemptions` setting, with the narrowest entries added for what is denied
    #[arg(long, help_heading = "Suggestions")]
    pub suggest_exemptions: bool,
    /// Also suggest the entries that give control of a node, which are otherwise commented out
    #[arg(long, requires = "suggest_exemptions", help_heading = "Suggestions")]
    include_unsafe: bool,
    /// Also record the ratcheted violations, so that --for-user can restore the objects into a new cluster
    #[arg(long, requires = "for_user", help_heading = "Suggestions")]
    include_ratcheted: bool,
    /// Limit the entries to the requests of this user
    #[arg(long, value_name = "NAME", value_parser = parse_user, requires = "suggest_exemptions", help_heading = "Suggestions")]
    for_user: Option<String>,
    /// Let the entries expire after this duration, such as 30d or 12h
    #[arg(long, value_name = "DURATION", value_parser = parse_expiry, requires = "suggest_exemptions", help_heading = "Suggestions")]
    expires: Option<String>,
}

fn parse_user(name: &str) -> Result<String> {
    ensure!(!name.is_empty() && !Glob::from(name).has_wildcard(), "expected one user name, without `*` or `?`");
    Ok(name.to_owned())
}

/// Returns the time that is `duration` from now.
fn parse_expiry(duration: &str) -> Result<String> {
    let duration = humantime::parse_duration(duration)?;
    ensure!(duration.as_secs() > 0, "expected a duration of at least 1s");
    Ok(format!("{:.0}", Timestamp::now().checked_add(duration)?))
}

impl SuggestionArgs {
    /// Returns the namespace that `--output configmap` writes to.
    pub fn select_config_map_namespace<'p>(&self, policies: &'p [Policy]) -> Result<&'p str> {
        ensure!(self.suggest_exemptions, "--output configmap needs --suggest-exemptions");
        let namespaces = BTreeSet::from_iter(policies.iter().map(|policy| policy.settings.get_exemptions_namespace()));
        match Vec::from_iter(namespaces)[..] {
            [Some(namespace)] => Ok(namespace),
            [None] => bail!("--output configmap needs exemptionsFrom in the settings"),
            _ => bail!("--output configmap needs the same exemptionsFrom.namespace in every policy"),
        }
    }
}

#[derive(Default, Serialize)]
struct EntryList {
    exemptions: Vec<Value>,
    /// Entries that need `--include-unsafe`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    withheld: Vec<Suggestion>,
}

impl EntryList {
    fn add_suggestion(&mut self, suggestion: Suggestion) {
        match suggestion.risk {
            Some(_) => self.withheld.push(suggestion),
            None => self.exemptions.push(suggestion.entry),
        }
    }

    fn write_entries(&self, writer: &mut TextWriter, indentation: &str) -> io::Result<()> {
        self.exemptions.iter().try_for_each(|entry| write_entry(writer, indentation, entry))?;
        for Suggestion { entry, risk, .. } in &self.withheld {
            let risk = risk.as_deref().unwrap_or_default();
            writer.write_line(PLAIN_STYLE, format_args!("{indentation}# Risk: {risk}"))?;
            write_entry(writer, &format!("{indentation}# "), entry)?;
        }
        Ok(())
    }
}

pub fn print_settings(
    objects: &[CheckedObject],
    policies: &[Policy],
    args: &SuggestionArgs,
    format: ReportFormat,
) -> io::Result<()> {
    let mut seen = HashSet::new();
    let existing =
        policies.iter().flat_map(|policy| policy.raw_settings["exemptions"].as_array().into_iter().flatten());
    let exemptions = existing.filter(|entry| seen.insert(entry.to_string())).cloned().collect();
    let mut list = EntryList { exemptions, withheld: Vec::new() };
    let builder = SuggestionBuilder { args, policies, is_delegated: false };
    let (suggestions, mut warnings) = builder.build_suggestions(objects, list.exemptions.iter());
    suggestions.into_iter().for_each(|suggestion| list.add_suggestion(suggestion));
    if serde_json::to_string(&list.exemptions)?.len() > MAX_APPLY_BYTES {
        warnings.push(
            "these entries exceed the size limit of client-side apply; use `kubectl apply --server-side`".to_owned(),
        );
    }
    let format = if format == ReportFormat::Json { Format::Json } else { Format::Text };
    print_with_warnings(format, &list, &warnings, |writer| {
        writer.write_line(PLAIN_STYLE, if list.exemptions.is_empty() { "exemptions: []" } else { "exemptions:" })?;
        list.write_entries(writer, "  ")
    })
}

/// Each ConfigMap keeps the values that it has in `config_maps`, and gets the entries under a new key.
pub fn print_config_maps(
    objects: &[CheckedObject],
    policies: &[Policy],
    args: &SuggestionArgs,
    namespace: &str,
    config_maps: &ConfigMaps,
) -> io::Result<()> {
    let existing = config_maps.values().flat_map(|config_map| &config_map.entries).map(|(_, entry)| entry);
    let builder = SuggestionBuilder { args, policies, is_delegated: true };
    let (suggestions, warnings) = builder.build_suggestions(objects, existing);
    let mut lists = BTreeMap::<_, EntryList>::new();
    for suggestion in suggestions {
        lists.entry(suggestion.namespace.clone().unwrap_or_default()).or_default().add_suggestion(suggestion);
    }
    print_with_warnings(Format::Text, &(), &warnings, |writer| {
        for (name, list) in lists {
            let metadata = format_value(&json!({"name": name, "namespace": namespace}));
            for line in ["---", "apiVersion: v1", "kind: ConfigMap", &format!("metadata: {metadata}"), "data:"] {
                writer.write_line(PLAIN_STYLE, line)?;
            }
            let data = config_maps.get(&(namespace.to_owned(), name)).map(|config_map| &config_map.data);
            for (key, value) in data.into_iter().flatten() {
                let (key, value) = (format_value(&json!(key)), format_value(value));
                writer.write_line(PLAIN_STYLE, format_args!("  {key}: {value}"))?;
            }
            let mut keys = (1..).map(|number| format!("suggested-{number}.yaml"));
            let key = keys.find(|key| data.is_none_or(|data| !data.contains_key(key))).unwrap_or_default();
            writer.write_line(PLAIN_STYLE, format_args!("  {key}: |"))?;
            list.write_entries(writer, "    ")?;
        }
        Ok(())
    })
}

/// `warnings` go to standard error, and into YAML as comments.
fn print_with_warnings(
    format: Format,
    data: &impl Serialize,
    warnings: &[String],
    write_yaml: impl FnOnce(&mut TextWriter) -> io::Result<()>,
) -> io::Result<()> {
    output::print_report(format, data, |writer| {
        warnings.iter().try_for_each(|warning| writer.write_line(PLAIN_STYLE, format_args!("# {warning}")))?;
        write_yaml(writer)
    })?;
    warnings.iter().for_each(|warning| output::print_warning(warning));
    Ok(())
}

fn write_entry(writer: &mut TextWriter, prefix: &str, entry: &Value) -> io::Result<()> {
    let mut members: Vec<_> = entry.as_object().into_iter().flatten().collect();
    members.sort_by_key(|(key, _)| KEY_ORDER.iter().position(|known| known == key).unwrap_or(KEY_ORDER.len()));
    members.into_iter().enumerate().try_for_each(|(index, (key, value))| {
        let marker = if index == 0 { '-' } else { ' ' };
        writer.write_line(PLAIN_STYLE, format_args!("{prefix}{marker} {key}: {}", format_value(value)))
    })
}

/// Returns JSON, which every YAML version reads alike.
fn format_value(value: &Value) -> String {
    let escape = |c: char| if output::is_hidden_character(c) { format!("\\U{:08x}", c as u32) } else { c.to_string() };
    value.to_string().chars().map(escape).collect()
}
