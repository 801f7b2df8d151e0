//! Typed, read-only views of JSON.
//!
//! [`define_view!`] generates the accessors of a type and its [`Schema`] from one declaration. A field
//! that is not declared has no accessor, so a rule cannot read a field that was never parsed.

/// Declares a type with its fields: `get_name: "name" => Text`.
macro_rules! define_view {
    ($(#[$attribute:meta])* $name:ident { $($accessor:ident: $key:literal => $type:ty,)* }) => {
        $(#[$attribute])*
        pub struct $name;

        impl $crate::kubernetes::views::Declared for $name {
            const SCHEMA: $crate::json::Schema<'static> =
                $crate::json::Schema::Object(&[$(($key, <$type as $crate::kubernetes::views::Declared>::SCHEMA)),*]);
        }

        impl<'j> $crate::kubernetes::views::View<'j, $name> {
            $(pub fn $accessor(self) -> $crate::kubernetes::views::View<'j, $type> {
                self.get_declared_field($key)
            })*
        }
    };
}
pub(crate) use define_view;

mod container;
mod objects;
mod pod;
mod pod_spec;

use std::borrow::Cow;
use std::marker::PhantomData;

pub use container::{CONTAINER_SCHEMA, ContainerType, ContainerView, SecurityContext, SecurityProfile};
pub use objects::{Node, PodList, ServiceAccount, get_schema};
pub use pod::{APP_ARMOR_ANNOTATION_PREFIX, ImageField, Pod, PodPart};
pub use pod_spec::{PodSpec, PodTemplate, Toleration};

use crate::json::{Json, Schema};

/// A type whose schema is known.
pub trait Declared {
    const SCHEMA: Schema<'static>;
}

/// A value that was parsed with the schema of `T`.
pub struct View<'j, T>(&'j Json<'j>, PhantomData<T>);

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<'j, T> View<'j, T> {
    pub(super) fn new(json: &'j Json<'j>) -> Self {
        View(json, PhantomData)
    }

    /// Only for `define_view!`, which guarantees that `key` is in the schema.
    pub(super) fn get_declared_field<F>(self, key: &str) -> View<'j, F> {
        View::new(self.0.get(key))
    }

    pub fn is_set(self) -> bool {
        self.0.is_set()
    }

    pub fn is_equal(self, other: &Json) -> bool {
        self.0.is_equal(other)
    }

    pub fn to_reported_value(self) -> Option<String> {
        self.0.to_reported_value()
    }

    /// Identifies the content, whatever its key order and whitespace are.
    pub fn compute_digest(self) -> String {
        crate::text::compute_digest(&self.0.to_deep_parsed().to_json_string())
    }

    /// The keys of an object whose value is set, including undeclared ones.
    pub fn iter_set_keys(self) -> impl Iterator<Item = &'j str> {
        self.0.as_object().iter().filter(|(_, value)| value.is_set()).map(|(key, _)| &**key)
    }
}

pub struct Text;
pub struct Bool;
pub struct Integer;
/// A value of any type, which is not parsed.
pub struct Opaque;
/// An object with arbitrary keys.
pub struct Map;
pub struct List<T>(PhantomData<T>);
/// A `T` that few requests read. It is parsed on access.
pub struct Lazy<T>(PhantomData<T>);

impl Declared for Text {
    const SCHEMA: Schema<'static> = Schema::String;
}
impl Declared for Bool {
    const SCHEMA: Schema<'static> = Schema::Bool;
}
impl Declared for Integer {
    const SCHEMA: Schema<'static> = Schema::Integer;
}
impl Declared for Opaque {
    const SCHEMA: Schema<'static> = Schema::Raw;
}
impl Declared for Map {
    const SCHEMA: Schema<'static> = Schema::SHALLOW_OBJECT;
}
impl<T: Declared> Declared for List<T> {
    const SCHEMA: Schema<'static> = Schema::Array(&T::SCHEMA);
}
impl<T> Declared for Lazy<T> {
    const SCHEMA: Schema<'static> = Schema::Raw;
}

impl<'j> View<'j, Text> {
    /// Empty if the field is unset.
    pub fn as_str(self) -> &'j str {
        self.0.as_str()
    }
}

impl View<'_, Bool> {
    pub fn as_bool(self) -> Option<bool> {
        self.0.as_bool()
    }

    pub fn is_true(self) -> bool {
        self.0.is_true()
    }
}

impl View<'_, Integer> {
    pub fn as_i64(self) -> Option<i64> {
        self.0.as_i64()
    }
}

impl<'j> View<'j, Opaque> {
    pub fn to_plain_string(self) -> Cow<'j, str> {
        self.0.to_plain_string()
    }

    /// Whether the value is still raw and longer than `max_bytes`. The check does not scan the value.
    pub fn is_longer_than(self, max_bytes: usize) -> bool {
        matches!(self.0, Json::Raw(text) if text.len() > max_bytes)
    }
}

impl<'j> View<'j, Map> {
    pub fn get_entry(self, key: &str) -> View<'j, Opaque> {
        View::new(self.0.get(key))
    }

    pub fn iter(self) -> impl Iterator<Item = (&'j str, View<'j, Opaque>)> {
        self.0.as_object().iter().map(|(key, value)| (&**key, View::new(value)))
    }
}

impl<'j, T> View<'j, List<T>> {
    pub fn iter(self) -> impl ExactSizeIterator<Item = View<'j, T>> + Clone {
        self.0.as_array().iter().map(View::new)
    }

    pub fn get_item(self, index: usize) -> Option<View<'j, T>> {
        self.0.as_array().get(index).map(View::new)
    }

    pub fn is_empty(self) -> bool {
        self.0.as_array().is_empty()
    }
}

impl<'j, T: Declared> View<'j, Lazy<T>> {
    /// A value of another type reads as unset. The API server rejects it before admission.
    pub fn parse(self) -> Parsed<'j, T> {
        Parsed::from_json(self.0.clone()).unwrap_or_default()
    }
}

/// An owned value that was parsed with the schema of `T`.
pub struct Parsed<'j, T>(Json<'j>, PhantomData<T>);

impl<T> Default for Parsed<'_, T> {
    fn default() -> Self {
        Parsed(Json::Null, PhantomData)
    }
}

impl<'j, T: Declared> Parsed<'j, T> {
    pub fn from_json(mut json: Json<'j>) -> Option<Self> {
        json.parse_fields(T::SCHEMA).ok().map(|()| Parsed(json, PhantomData))
    }

    pub fn from_text(text: &'j str) -> Option<Self> {
        Json::parse_text(text, T::SCHEMA).ok().map(|json| Parsed(json, PhantomData))
    }

    pub fn get_view(&self) -> View<'_, T> {
        View::new(&self.0)
    }
}
