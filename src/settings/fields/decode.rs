//! Decodes entries and checks. An entry has the keys of a check too, and `serde(flatten)` would lose error paths.

use std::fmt;

use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Check, FieldRule};
use crate::json::PatternSegment;
use crate::settings::deserialize::{EMPTY_LIST_MESSAGE, MapOnly, deserialize_non_empty};

/// The levels of `anyOf` and `allOf`. Decoding and evaluation recurse once per level.
const MAX_GROUP_DEPTH: usize = 4;

/// Ordered so that the keys of a check, and those that `keys` accepts, are prefixes.
#[rustfmt::skip]
const ENTRY_KEYS: &[&str] = &[
    "required", "forbidden", "oneOf", "noneOf", "matches", "notMatches", "min", "max", "contains",
    "path", "keys", "anyOf", "allOf", "immutable", "existsIn",
    "name", "kinds", "each", "containerTypes", "forEach", "when", "unless", "default", "set", "append", "message", "action",
    "createdAfter", "hostAccess",
];
const KEYS_OPERAND_KEYS: &[&str] = ENTRY_KEYS.split_at(9).0;
const CHECK_KEYS: &[&str] = ENTRY_KEYS.split_at(15).0;

type ValueReader<'r, A, E> = &'r mut dyn FnMut(&'static str, &mut A) -> Result<(), E>;

/// Calls `read_value` for each member of `map`. Rejects a repeated key, and one that is not in `keys`.
pub(super) fn read_members<'de, A: MapAccess<'de>>(
    mut map: A,
    keys: &'static [&'static str],
    read_value: ValueReader<A, A::Error>,
) -> Result<(), A::Error> {
    let mut seen_mask = 0_u32;
    while let Some((index, key)) = map.next_key_seed(KeySeed(keys))? {
        if seen_mask & (1 << index) != 0 {
            return Err(Error::duplicate_field(key));
        }
        seen_mask |= 1 << index;
        read_value(key, &mut map)?;
    }
    Ok(())
}

struct KeySeed(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for KeySeed {
    type Value = (usize, &'static str);

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl Visitor<'_> for KeySeed {
    type Value = (usize, &'static str);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<Self::Value, E> {
        // Comparing the first byte avoids most calls to `memcmp`, which is slow on wasm32.
        let is_same_key = |(_, known): &(usize, &str)| known.bytes().next() == key.bytes().next() && *known == key;
        self.0.iter().copied().enumerate().find(is_same_key).ok_or_else(|| E::unknown_field(key, self.0))
    }
}

#[derive(Deserialize)]
#[serde(transparent, bound = "T: Deserialize<'de>")]
struct NonEmpty<T>(#[serde(deserialize_with = "deserialize_non_empty")] Vec<T>);

impl<'de> Deserialize<'de> for FieldRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct EntryVisitor;
        impl<'de> Visitor<'de> for EntryVisitor {
            type Value = FieldRule;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a mapping")
            }
            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<FieldRule, A::Error> {
                let (mut entry, mut has_name) = (FieldRule::default(), false);
                read_members(map, ENTRY_KEYS, &mut |key, map| {
                    has_name |= key == "name";
                    read_entry_value(&mut entry, key, map)
                })?;
                let (checks, mut next_index) =
                    ([&mut entry.check].into_iter().chain(&mut entry.when).chain(&mut entry.unless), 0);
                checks.for_each(|check| check.assign_indexes(&mut next_index));
                if has_name { Ok(entry) } else { Err(Error::missing_field("name")) }
            }
        }
        deserializer.deserialize_map(EntryVisitor)
    }
}

fn read_entry_value<'de, A: MapAccess<'de>>(entry: &mut FieldRule, key: &str, map: &mut A) -> Result<(), A::Error> {
    match key {
        "name" => entry.name = map.next_value()?,
        "kinds" => entry.kinds = map.next_value::<NonEmpty<_>>()?.0,
        "each" => entry.each = Some(map.next_value()?),
        "containerTypes" => entry.container_types = map.next_value::<NonEmpty<_>>()?.0,
        "forEach" => {
            // The stored pattern reaches the items. A final selector already does.
            let segments = &mut entry.for_each.insert(map.next_value()?).segments;
            if !matches!(segments.last(), Some(PatternSegment::Selector(_))) {
                segments.push(PatternSegment::Wildcard);
            }
        }
        "when" => entry.when = map.next_value_seed(CheckListSeed { depth: 0 })?,
        "unless" => entry.unless = map.next_value_seed(CheckListSeed { depth: 0 })?,
        "default" => entry.default = map.next_value()?,
        "set" => entry.set = Some(map.next_value()?),
        "append" => entry.append = Some(map.next_value()?),
        "message" => entry.message = map.next_value::<Option<String>>()?.unwrap_or_default(),
        "createdAfter" => entry.created_after = Some(map.next_value()?),
        "hostAccess" => entry.host_access = Some(map.next_value()?),
        "action" => entry.action = map.next_value()?,
        _ => read_check_value(&mut entry.check, key, map, 0)?,
    }
    Ok(())
}

fn read_check_value<'de, A: MapAccess<'de>>(
    check: &mut Check,
    key: &str,
    map: &mut A,
    depth: usize,
) -> Result<(), A::Error> {
    match key {
        "path" => check.path = Some(map.next_value()?),
        "required" => check.required = map.next_value()?,
        "forbidden" => check.forbidden = map.next_value()?,
        "immutable" => check.immutable = map.next_value()?,
        "oneOf" => check.one_of = Some(map.next_value()?),
        "noneOf" => check.none_of = Some(map.next_value()?),
        "matches" => check.matches = Some(map.next_value()?),
        "notMatches" => check.not_matches = Some(map.next_value()?),
        "min" => check.min = Some(map.next_value()?),
        "max" => check.max = Some(map.next_value()?),
        "contains" => check.contains = map.next_value::<NonEmpty<_>>()?.0,
        "keys" => check.keys = Some(Box::new(map.next_value_seed(CheckSeed { depth, keys: KEYS_OPERAND_KEYS })?)),
        "existsIn" => check.exists_in = Some(Box::new(map.next_value::<MapOnly<_>>()?.0)),
        "anyOf" => check.any_of = map.next_value_seed(CheckListSeed { depth: depth + 1 })?,
        "allOf" => check.all_of = map.next_value_seed(CheckListSeed { depth: depth + 1 })?,
        _ => return Err(Error::unknown_field(key, CHECK_KEYS)),
    }
    Ok(())
}

struct CheckSeed {
    depth: usize,
    keys: &'static [&'static str],
}

impl<'de> DeserializeSeed<'de> for CheckSeed {
    type Value = Check;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Check, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for CheckSeed {
    type Value = Check;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Check, A::Error> {
        let mut check = Check::default();
        read_members(map, self.keys, &mut |key, map| read_check_value(&mut check, key, map, self.depth))?;
        Ok(check)
    }
}

struct CheckListSeed {
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for CheckListSeed {
    type Value = Vec<Check>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Vec<Check>, D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for CheckListSeed {
    type Value = Vec<Check>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of checks")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<Check>, A::Error> {
        if self.depth > MAX_GROUP_DEPTH {
            return Err(Error::custom(format_args!(
                "exceeds the limit of {MAX_GROUP_DEPTH} levels of anyOf and allOf"
            )));
        }
        let mut checks = Vec::with_capacity(1);
        while let Some(check) = items.next_element_seed(CheckSeed { depth: self.depth, keys: CHECK_KEYS })? {
            checks.push(check);
        }
        if checks.is_empty() { Err(Error::custom(EMPTY_LIST_MESSAGE)) } else { Ok(checks) }
    }
}
