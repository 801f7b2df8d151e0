//! The `spec` of a custom resource, as it is stored and as a typed client writes it back.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Reencoding {
    pub stored: Value,
    pub sent: Value,
}

/// A null value is unset.
fn generate_value() -> impl Strategy<Value = Reencoding> {
    let zero_values = || select(vec![json!(0), json!(false), json!(""), json!("0s"), json!([]), json!({})]);
    prop_oneof![
        (60..3600).prop_map(|seconds| Reencoding {
            stored: json!(format!("{seconds}s")),
            sent: json!(format!("{}m{}s", seconds / 60, seconds % 60)),
        }),
        (1..1000).prop_map(|gibibytes| Reencoding {
            stored: json!(format!("{}Mi", 1024 * gibibytes)),
            sent: json!(format!("{gibibytes}Gi")),
        }),
        (1..10).prop_map(|tenths| Reencoding {
            stored: json!(f64::from(tenths) / 10.0),
            sent: json!(format!("{tenths}00m")),
        }),
        (0..12, 0..1000).prop_map(|(offset_hours, milliseconds)| Reencoding {
            stored: json!(format!("2030-06-01T{}:00:00.{milliseconds:03}+{offset_hours:02}:00", 12 + offset_hours)),
            sent: json!("2030-06-01T12:00:00Z"),
        }),
        zero_values().prop_map(|stored| Reencoding { stored, sent: Value::Null }),
        zero_values().prop_map(|sent| Reencoding { stored: Value::Null, sent }),
    ]
}

/// Generates a `spec` with a re-encoded value at `value` and at each `items[*].value`.
pub fn generate_reencoded_spec() -> impl Strategy<Value = Reencoding> {
    (generate_value(), vec(generate_value(), 1..=3)).prop_map(|(value, items)| Reencoding {
        stored: build_spec(&value.stored, items.iter().map(|item| &item.stored)),
        sent: build_spec(&value.sent, items.iter().map(|item| &item.sent)),
    })
}

fn build_spec<'v>(value: &Value, item_values: impl Iterator<Item = &'v Value>) -> Value {
    let set_value = |mut parent: Value, value: &Value| {
        if !value.is_null() {
            parent["value"] = value.clone();
        }
        parent
    };
    let items =
        item_values.enumerate().map(|(index, value)| set_value(json!({"name": format!("item-{index}")}), value));
    set_value(json!({"items": items.collect::<Value>()}), value)
}
