//! Undoes a typed client's re-encoding of unchanged values in an update that removes a finalizer or an owner.
//!
//! The API server stores a custom resource as it was sent. A Go client decodes it into structs and writes it
//! back with canonical durations, quantities and timestamps, and with zero values omitted or added. Built-in
//! kinds are normalized by the API server, so there every difference is a real change.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::cleanup::removes_cleanup_entry;
use crate::exemptions::ObjectExemptions;
use crate::json::{Json, PathSegment};
use crate::kubernetes::{Kind, canonicalize_quantity};
use crate::model::Disposition;
use crate::rules::RuleSet;

/// Deeper values are compared as they are. The bound limits recursion.
const MAX_DEPTH: usize = 32;

/// `object` with the stored encoding of each re-encoded value, or `None` if there is no such value.
pub fn restore_stored_encoding<'a>(kind: &Kind, object: &Json<'a>, old_object: &Json<'a>) -> Option<Json<'a>> {
    if kind.is_in_built_in_group() || !removes_cleanup_entry(object, old_object) {
        return None;
    }
    let mut restored = object.clone();
    restore_members(&mut restored, old_object, 0).then_some(restored)
}

/// Whether `sent` has a violation that `restored` lacks. A rule can tell a zero value from an unset field, or `1.10` from
/// `1100m`. Patching the stored encoding back neither denies the update nor admits the value.
pub fn adds_violation<'a>(rules: &RuleSet<'a>, sent: &Json<'a>, restored: &Json<'a>, old_object: &Json<'a>) -> bool {
    let mut objects = [sent, restored, old_object].map(Json::clone);
    if objects.iter_mut().any(|object| rules.parse_object(object).is_err()) {
        return true;
    }
    let [sent, restored, old_object] = &objects;
    let list_keys = |object| {
        let violations = rules.validate_object(object, old_object, &ObjectExemptions::default()).violations;
        let denied = violations.into_iter().filter(|violation| violation.disposition == Disposition::Denied);
        // Another encoding of a value to look up is another value.
        BTreeSet::from_iter(denied.map(|violation| {
            (violation.control_id, violation.path, violation.value.filter(|_| violation.is_unresolved))
        }))
    };
    !list_keys(sent).is_subset(&list_keys(restored))
}

/// Returns whether anything was restored.
fn restore_value<'a>(value: &mut Json<'a>, stored: &Json<'a>, depth: usize) -> bool {
    if depth == MAX_DEPTH || value.is_equal(stored) {
        return false;
    }
    let parsed_stored = stored.to_shallow_parsed();
    match (value.parse_top_level(), &*parsed_stored) {
        (object @ Json::Object(_), Json::Object(_)) => restore_members(object, &parsed_stored, depth),
        (Json::Array(items), Json::Array(stored_items)) if !stored_items.is_empty() => {
            let pairs = items.iter_mut().zip(stored_items);
            pairs.fold(false, |is_restored, (item, stored)| restore_value(item, stored, depth + 1) | is_restored)
        }
        (value, parsed_stored) => {
            let is_reencoded = is_reencoding(value, parsed_stored, depth);
            if is_reencoded {
                *value = stored.clone();
            }
            is_reencoded
        }
    }
}

fn restore_members<'a>(object: &mut Json<'a>, stored: &Json<'a>, depth: usize) -> bool {
    let is_compared = |key: &str| depth > 0 || !matches!(key, "metadata" | "status");
    let mut is_restored = false;
    let omitted = stored.as_object().iter().filter(|(key, value)| {
        is_compared(key) && value.is_set() && !object.get(key).is_set() && is_zero_value(value, depth)
    });
    let omitted: Vec<_> = omitted.cloned().collect();
    if let Json::Object(members) = object {
        members.retain_mut(|(key, value)| {
            let is_value_restored =
                is_compared(key) && value.is_set() && restore_value(value, stored.get(key), depth + 1);
            is_restored |= is_value_restored;
            !is_value_restored || value.is_set()
        });
    }
    is_restored |= !omitted.is_empty();
    omitted.into_iter().for_each(|(key, value)| object.set_path([PathSegment::Key(key)], value));
    is_restored
}

fn is_reencoding(value: &Json, stored: &Json, depth: usize) -> bool {
    if !value.is_set() || !stored.is_set() {
        return is_zero_value(value, depth) && is_zero_value(stored, depth);
    }
    let Json::String(text) = value else { return false };
    let stored_text = stored.to_plain_string();
    canonicalize_quantity(&stored_text).is_some_and(|canonical| canonical == *text)
        || canonicalize_duration(&stored_text).is_some_and(|canonical| canonical == *text)
        || is_canonical_timestamp(text, &stored_text)
}

fn is_zero_value(value: &Json, depth: usize) -> bool {
    match &*value.to_shallow_parsed() {
        Json::Object(members) => depth < MAX_DEPTH && members.iter().all(|(_, value)| is_zero_value(value, depth + 1)),
        Json::Array(items) => items.is_empty(),
        // A quantity, a duration and a time that are not pointers.
        Json::String(text) => matches!(&**text, "" | "0" | "0s" | "0001-01-01T00:00:00Z"),
        scalar => !scalar.is_set() || scalar.as_bool() == Some(false) || scalar.as_i64() == Some(0),
    }
}

/// The form in which Go prints a duration: `90s` is `1m30s`.
fn canonicalize_duration(text: &str) -> Option<String> {
    let nanos = if text == "0" { 0 } else { text.parse::<SignedDuration>().ok()?.as_nanos() };
    let (sign, nanos) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs());
    let (unit, digit_count) = match nanos {
        1..1_000 => ("ns", 0),
        1_000..1_000_000 => ("µs", 3),
        1_000_000..1_000_000_000 => ("ms", 6),
        _ => ("s", 9),
    };
    let (whole, fraction) = (nanos / 10_u128.pow(digit_count), nanos % 10_u128.pow(digit_count));
    let whole = match (unit, whole) {
        ("s", 3600..) => format!("{}h{}m{}", whole / 3600, whole / 60 % 60, whole % 60),
        ("s", 60..) => format!("{}m{}", whole / 60, whole % 60),
        _ => whole.to_string(),
    };
    let fraction = format!(".{fraction:0width$}", width = digit_count as usize);
    Some([sign, &whole, fraction.trim_end_matches('0').trim_end_matches('.'), unit].concat())
}

/// `metav1.Time` truncates to seconds, and `metav1.MicroTime` to microseconds.
fn is_canonical_timestamp(text: &str, stored: &str) -> bool {
    let (Ok(time), Ok(stored_time)) = (text.parse::<Timestamp>(), stored.parse::<Timestamp>()) else { return false };
    time.as_second() == stored_time.as_second()
        && (!text.contains('.') || time.subsec_microsecond() == stored_time.subsec_microsecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_restored(stored: &str, sent: &str) -> bool {
        let mut value = Json::Raw(sent);
        restore_value(&mut value, &Json::Raw(stored), 1) && value.is_equal(&Json::Raw(stored).to_shallow_parsed())
    }

    #[test]
    fn restores_reencoded_values() {
        for (stored, sent) in [
            (r#""720h""#, r#""720h0m0s""#),
            (r#""1.5h""#, r#""1h30m0s""#),
            (r#""90s""#, r#""1m30s""#),
            (r#""1500ms""#, r#""1.5s""#),
            (r#""0.5s""#, r#""500ms""#),
            (r#""1.10""#, r#""1100m""#),
            (r#""4000m""#, r#""4""#),
            ("0.5", r#""500m""#),
            (r#""1024Mi""#, r#""1Gi""#),
            (r#""2030-06-01T14:00:00.250+02:00""#, r#""2030-06-01T12:00:00Z""#),
            (r#"{"a":false,"b":[],"c":1}"#, r#"{"c":1,"d":{"e":0,"f":""},"g":"0s"}"#),
            (r#"[{"a":"60s"}]"#, r#"[{"a":"1m0s","b":0}]"#),
        ] {
            assert!(is_restored(stored, sent), "{stored} to {sent}");
        }
    }

    #[test]
    fn keeps_real_changes() {
        for (stored, sent) in [
            (r#""720h""#, r#""721h0m0s""#),
            (r#""1.10""#, r#""1.1""#),
            (r#""7""#, r#""007""#),
            (r#""0123""#, r#""123""#),
            (r#""1k""#, r#""1000""#),
            (r#""1Gi""#, r#""1024Mi""#),
            (r#""1m30s""#, r#""90s""#),
            (r#""2030-06-01T12:00:00Z""#, r#""2030-06-01T12:00:01Z""#),
            (r#"{"a":true}"#, "{}"),
            (r#"{"a":1}"#, r#"{"a":0}"#),
            ("{}", r#"{"a":{"b":1}}"#),
            ("[]", "[0]"),
        ] {
            assert!(!is_restored(stored, sent), "{stored} to {sent}");
        }
    }
}
