//! The one list of rules, and what each rule's settings type declares.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{BoolDeserializer, MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Unexpected, Visitor};

use crate::model::RuleId;

/// Passes every rule, in mutation order, to the macro `$callback`.
///
/// The settings keys, the names that exemptions accept and the pipeline's rule list are all generated from it.
macro_rules! with_rule_registry {
    ($callback:ident) => {
        $callback! {
            toleration_seconds: crate::settings::toleration_seconds::TolerationSeconds,
            fields: crate::settings::fields::FieldRules,
            pod_defaults: crate::settings::pod_defaults::PodDefaults,
            /// Sets the pull policy of every image in a new pod to Always.
            always_pull_images: crate::settings::always_pull_images::AlwaysPullImages,
            /// Sets automountServiceAccountToken to false where it is unset: on the default ServiceAccount, or on all.
            service_account_token: crate::settings::service_account_token::ServiceAccountToken,
            finalizers: crate::settings::finalizers::Finalizers,
            pod_security: crate::settings::pod_security::PodSecurity,
            images: crate::settings::images::Images,
            node_drain: crate::settings::node_drain::NodeDrain,
        }
    };
}
pub(crate) use with_rule_registry;

pub trait RuleSettings: Sized {
    const ID: RuleId;
    /// The controls that an exemption can name.
    const CONTROLS: &'static [&'static str] = &[];
    const SYNTAX: Syntax = Syntax::Map;

    /// The settings when the key is absent. `None` disables the rule.
    fn build_implicit_settings() -> Option<Self> {
        None
    }
}

#[derive(PartialEq)]
pub enum Syntax {
    Map,
    List,
    ScalarOrMap,
}

macro_rules! define_rule_controls {
    ($($(#[$attribute:meta])* $field:ident: $type:ty,)*) => {
        pub(super) const RULE_CONTROLS: &[(RuleId, &[&str])] = &[$((<$type>::ID, <$type>::CONTROLS)),*];
    };
}
with_rule_registry!(define_rule_controls);

/// The settings of a rule, or `None` if the rule is disabled. Any rule can be written as `false`.
#[derive(Debug)]
pub struct Toggle<T>(pub Option<T>);

impl<'de, T: RuleSettings + Deserialize<'de>> Deserialize<'de> for Toggle<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ToggleVisitor(PhantomData)).map(Toggle)
    }
}

struct ToggleVisitor<T>(PhantomData<T>);

impl<'de, T: RuleSettings + Deserialize<'de>> Visitor<'de> for ToggleVisitor<T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match T::SYNTAX {
            Syntax::Map => "a mapping or false",
            Syntax::List => "a list or false",
            Syntax::ScalarOrMap => "a scalar or a mapping",
        })
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Option<T>, E> {
        match T::SYNTAX {
            _ if !value => Ok(None),
            Syntax::ScalarOrMap => T::deserialize(BoolDeserializer::new(value)).map(Some),
            Syntax::Map | Syntax::List => Err(E::invalid_type(Unexpected::Bool(value), &self)),
        }
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Option<T>, E> {
        match T::SYNTAX {
            Syntax::ScalarOrMap => T::deserialize(StrDeserializer::new(value)).map(Some),
            Syntax::Map | Syntax::List => Err(E::invalid_type(Unexpected::Str(value), &self)),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Option<T>, A::Error> {
        match T::SYNTAX {
            Syntax::List => T::deserialize(SeqAccessDeserializer::new(items)).map(Some),
            Syntax::Map | Syntax::ScalarOrMap => Err(A::Error::invalid_type(Unexpected::Seq, &self)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Option<T>, A::Error> {
        match T::SYNTAX {
            Syntax::Map | Syntax::ScalarOrMap => T::deserialize(MapAccessDeserializer::new(map)).map(Some),
            Syntax::List => Err(A::Error::invalid_type(Unexpected::Map, &self)),
        }
    }
}

#[cfg(feature = "schema")]
impl<T: schemars::JsonSchema> schemars::JsonSchema for Toggle<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        T::schema_name()
    }

    /// Widens the schema of `T` in place, so that `properties` stays where editors and forms look for it.
    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        use serde_json::{Value, json};
        let mut schema = T::json_schema(generator);
        if let Some(Value::Array(alternatives)) = schema.get_mut("anyOf") {
            alternatives.push(json!({"const": false}));
        } else if let Some(own_type) = schema.remove("type") {
            schema.insert("type".to_owned(), json!([own_type, "boolean"]));
            schema.insert("not".to_owned(), json!({"const": true}));
        }
        schema
    }
}
