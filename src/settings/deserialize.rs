//! Deserializers for forms that serde's derived code lacks, or reports without a path.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{BoolDeserializer, MapAccessDeserializer, StrDeserializer};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};

pub const EMPTY_LIST_MESSAGE: &str = "is empty; add an entry or omit the key";

/// A struct that must be written as a mapping. Derived code also accepts a list of its fields.
pub struct MapOnly<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for MapOnly<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct MapVisitor<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for MapVisitor<T> {
            type Value = T;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a mapping")
            }
            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map))
            }
        }
        deserializer.deserialize_map(MapVisitor(PhantomData)).map(MapOnly)
    }
}

pub fn deserialize_map<'de, T: Deserialize<'de>, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    MapOnly::deserialize(deserializer).map(|MapOnly(value)| value)
}

pub fn deserialize_maps<'de, T: Deserialize<'de>, D: Deserializer<'de>>(list: D) -> Result<Vec<T>, D::Error> {
    Ok(Vec::deserialize(list)?.into_iter().map(|MapOnly(value)| value).collect())
}

/// Rejects null and `[]`. A template that renders nothing produces them, and they could mean all or none.
pub fn deserialize_non_empty<'de, T: Deserialize<'de>, D: Deserializer<'de>>(list: D) -> Result<Vec<T>, D::Error> {
    match Vec::deserialize(list)? {
        list if list.is_empty() => Err(D::Error::custom(EMPTY_LIST_MESSAGE)),
        list => Ok(list),
    }
}

/// Rejects null, which a template that renders nothing produces, where an absent key would permit more.
pub fn deserialize_non_null<'de, T: Deserialize<'de>, D: Deserializer<'de>>(value: D) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

/// Treats null as an absent key.
pub fn deserialize_or_default<'de, T: Default + Deserialize<'de>, D: Deserializer<'de>>(
    value: D,
) -> Result<T, D::Error> {
    Option::deserialize(value).map(Option::unwrap_or_default)
}

/// A rule that is written as a scalar, or as a mapping when it needs an `action`.
#[derive(Debug)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(untagged, inline))]
pub enum ScalarOrMap<Scalar, Map> {
    Scalar(Scalar),
    Map(Map),
}

impl<'de, Scalar: Deserialize<'de>, Map: Deserialize<'de>> Deserialize<'de> for ScalarOrMap<Scalar, Map> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct EitherVisitor<Scalar, Map>(PhantomData<(Scalar, Map)>);
        impl<'de, Scalar: Deserialize<'de>, Map: Deserialize<'de>> Visitor<'de> for EitherVisitor<Scalar, Map> {
            type Value = ScalarOrMap<Scalar, Map>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a scalar or a mapping")
            }
            fn visit_bool<E: Error>(self, value: bool) -> Result<Self::Value, E> {
                Scalar::deserialize(BoolDeserializer::new(value)).map(ScalarOrMap::Scalar)
            }
            fn visit_str<E: Error>(self, value: &str) -> Result<Self::Value, E> {
                Scalar::deserialize(StrDeserializer::new(value)).map(ScalarOrMap::Scalar)
            }
            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                Map::deserialize(MapAccessDeserializer::new(map)).map(ScalarOrMap::Map)
            }
        }
        deserializer.deserialize_any(EitherVisitor(PhantomData))
    }
}

pub fn deserialize_optional_map<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    deserialize_map(deserializer).map(Some)
}
