//! Rejects the `fields` entries that could not do what they state.

use std::collections::BTreeSet;

use super::{Check, Each, ExistsIn, FieldRule, RegexPattern};
use crate::json::{PathPattern, PatternSegment};
use crate::kubernetes::Kind;
use crate::kubernetes::metadata::{CLEANUP_FIELDS, SERVER_MANAGED_FIELDS};
use crate::kubernetes::views::ContainerType;
use crate::settings::error::SettingsError;
use crate::settings::names::{NAME_SEGMENT_SYNTAX, is_name_segment};

const MAX_ENTRY_COUNT: usize = 10_000;
/// A request can compile every regular expression of the settings.
const MAX_TOTAL_COMPILED_BYTES: usize = 16 << 20;
/// Every violation contains a copy of the message.
const MAX_MESSAGE_BYTES: usize = 512;

pub(super) type ValidationResult = Result<(), SettingsError>;

pub(super) fn reject_if(is_invalid: bool, path: &str, message: &str) -> ValidationResult {
    if is_invalid { Err(SettingsError::new(path, message)) } else { Ok(()) }
}

fn validate_items<'i, T>(
    list_key: &str,
    items: &'i [T],
    validate: &mut dyn FnMut(&'i T) -> ValidationResult,
) -> ValidationResult {
    let mut items = items.iter().enumerate();
    items.try_for_each(|(index, item)| validate(item).map_err(|error| error.prepend_item(list_key, index)))
}

/// Validates everything except regular expressions, and returns the names.
pub fn validate_entries(entries: &[FieldRule]) -> Result<BTreeSet<&str>, SettingsError> {
    if entries.len() > MAX_ENTRY_COUNT {
        return Err(SettingsError::new("fields", format_args!("exceeds the limit of {MAX_ENTRY_COUNT} entries")));
    }
    let mut names = BTreeSet::new();
    validate_items("fields", entries, &mut |entry| {
        reject_if(!names.insert(&*entry.name), "name", "an earlier entry has this name")?;
        entry.validate_entry()
    })?;
    Ok(names)
}

/// Validates the regular expressions, which is too slow to repeat on every request.
#[derive(Default)]
pub struct PatternValidator {
    compiled_bytes: usize,
}

impl PatternValidator {
    pub fn validate_entries(&mut self, entries: &[FieldRule]) -> ValidationResult {
        validate_items("fields", entries, &mut |entry| {
            for (prefix, check) in entry.list_checks() {
                self.validate_pattern(&format!("{prefix}matches"), check.matches.as_deref())?;
                self.validate_pattern(&format!("{prefix}notMatches"), check.not_matches.as_deref())?;
            }
            entry.validate_written_patterns()
        })
    }

    fn validate_pattern(&mut self, location: &str, pattern: Option<&RegexPattern>) -> ValidationResult {
        let build_error = |error| SettingsError::new(location, format!("is not a valid regular expression: {error}"));
        self.compiled_bytes += pattern.map_or(Ok(0), RegexPattern::measure_compiled_bytes).map_err(build_error)?;
        let message =
            "exceeds the limit of 16 MiB for all compiled regular expressions; use fewer or smaller repetitions";
        reject_if(self.compiled_bytes > MAX_TOTAL_COMPILED_BYTES, location, message)
    }
}

impl FieldRule {
    fn validate_entry(&self) -> ValidationResult {
        reject_if(!is_name_segment(&self.name), "name", NAME_SEGMENT_SYNTAX)?;
        reject_if(self.kinds.is_empty() == self.each.is_none(), "", "needs exactly one of `kinds` and `each`")?;
        let has_unused_types = !self.container_types.is_empty() && self.each != Some(Each::Container);
        reject_if(has_unused_types, "containerTypes", "needs `each: container`")?;
        let has_unused_time = self.created_after.is_some() && self.iter_writes().next().is_none();
        reject_if(has_unused_time, "createdAfter", "needs `default`, `set` or `append`")?;
        reject_if(self.message.len() > MAX_MESSAGE_BYTES, "message", "is longer than the limit of 512 bytes")?;
        if let Some(for_each) = &self.for_each {
            self.validate_key_template("forEach", for_each)?;
            self.validate_path("forEach", None)?;
        }
        validate_items("when", &self.when, &mut |check| self.validate_check(check, true))?;
        validate_items("unless", &self.unless, &mut |check| self.validate_check(check, true))?;
        self.validate_check(&self.check, false)?;
        self.validate_container_types()?;
        self.validate_write()?;
        self.validate_exists_in()
    }

    fn validate_check(&self, check: &Check, is_nested: bool) -> ValidationResult {
        if check.is_group() {
            let is_mixed =
                check.path.is_some() || check.has_operator() || check.any_of.is_empty() == check.all_of.is_empty();
            reject_if(is_mixed, "", "needs exactly one of `anyOf`, `allOf` and a `path` with operators")?;
            validate_items("anyOf", &check.any_of, &mut |check| self.validate_check(check, true))?;
            return validate_items("allOf", &check.all_of, &mut |check| self.validate_check(check, true));
        }
        let has_write = !is_nested && self.iter_writes().next().is_some();
        reject_if(check.path.is_none() && self.for_each.is_none(), "", "missing field `path`")?;
        reject_if(!check.has_operator() && !has_write, "", NO_OPERATOR_MESSAGE)?;
        for (key, is_used) in [("immutable", check.immutable), ("existsIn", check.exists_in.is_some())] {
            reject_if(is_nested && is_used, key, "is not supported inside when, unless, anyOf and allOf")?;
        }
        let path = check.path.as_ref();
        let has_no_identity = self.for_each.is_some() || !path.is_some_and(PathPattern::is_single_field);
        reject_if(check.immutable && has_no_identity, "immutable", "is not supported with forEach, [*] or a selector")?;
        self.validate_path("path", path)?;
        reject_if(
            (check.required || !check.contains.is_empty() || has_write)
                && self.resolve_path(path).selects_metadata(&CLEANUP_FIELDS),
            "path",
            "cleanup may always empty this list, so it cannot be required or defaulted; see finalizers.ensure",
        )?;
        self.validate_operands(check)?;
        check.keys.as_deref().map_or(Ok(()), |keys| {
            reject_if(!keys.has_operator(), "keys", NO_OPERATOR_MESSAGE)?;
            self.validate_operands(keys).map_err(|error| error.prepend_key("keys"))
        })
    }

    fn validate_container_types(&self) -> ValidationResult {
        let path = self.for_each.as_ref().or(self.check.path.as_ref()).filter(|path| !path.is_absolute);
        let Some(PatternSegment::Key(key)) = path.and_then(|path| path.segments.first()) else { return Ok(()) };
        let is_forbidden = |container_type: &ContainerType| container_type.list_forbidden_fields().contains(&&**key);
        reject_if(
            !self.container_types.is_empty() && self.container_types.iter().all(is_forbidden),
            "containerTypes",
            "the API server forbids the field of this entry on each of these types, so the entry never runs",
        )
    }

    fn validate_operands(&self, check: &Check) -> ValidationResult {
        reject_if(check.required && check.forbidden, "forbidden", "contradicts `required`")?;
        if let (Some(min), Some(max)) = (&check.min, &check.max) {
            reject_if(min.path == max.path && min.amount > max.amount, "min", "is greater than `max`")?;
        }
        for (key, path) in check.list_operand_paths() {
            let Some(path) = path else { continue };
            let is_ambiguous = matches!(key, "min" | "max") && path.segments.contains(&PatternSegment::Wildcard);
            reject_if(is_ambiguous, key, "needs the path of one field, without [*]")?;
            self.validate_path(key, Some(path))?;
        }
        Ok(())
    }

    /// Cleanup can change these fields freely, so a rule on them would not hold. `None` is the `forEach` item.
    fn validate_path(&self, key: &str, path: Option<&PathPattern>) -> ValidationResult {
        path.map_or(Ok(()), |path| self.validate_key_template(key, path))?;
        let resolved = self.resolve_path(path);
        reject_if(
            resolved.selects_metadata(&SERVER_MANAGED_FIELDS) || resolved.starts_with_key("status"),
            key,
            "selects status or server-managed metadata, which is not validated",
        )?;
        reject_if(
            resolved.starts_with_key("stringData") && self.applies_to_kind(&Kind::new("", "Secret")),
            key,
            "the API server moves stringData to data, in base64, before any webhook runs",
        )
    }

    /// Under `kinds`, `{container}` is a literal part of the key.
    fn validate_key_template(&self, key: &str, path: &PathPattern) -> ValidationResult {
        reject_if(self.each == Some(Each::Pod) && path.has_key_template(), key, "{container} needs `each: container`")
    }

    fn validate_exists_in(&self) -> ValidationResult {
        let Some(ExistsIn { api_version, kind, namespace, name }) = self.check.exists_in.as_deref() else {
            return Ok(());
        };
        let values = [Some(api_version), Some(kind), namespace.as_ref(), name.as_ref()];
        reject_if(values.into_iter().flatten().any(String::is_empty), "existsIn", "has an empty value")?;
        reject_if(
            name.is_none()
                && self.applies_to_kind(&Kind::new("", "Secret"))
                && self.resolve_path(self.check.path.as_ref()).starts_with_key("data"),
            "existsIn",
            "needs a name, or a Secret's value would be sent as one and reach the host's log",
        )
    }
}

const NO_OPERATOR_MESSAGE: &str = "does nothing; give an operator such as required, forbidden, oneOf, matches or max";
