//! The identity of a list item, which matches it across two versions of an object.

use crate::json::Json;

/// The lists whose items Kubernetes identifies by fields other than `name` alone. The first field must be set.
const MERGE_KEYS: [(&str, &[&str]); 12] = [
    ("conditions", &["type"]),
    ("hostAliases", &["ip"]),
    ("ownerReferences", &["uid"]),
    ("ports", &["containerPort", "protocol"]),
    ("ports", &["port", "protocol"]),
    ("resizePolicy", &["resourceName"]),
    ("rules", &["host"]),
    // A subject's name is unique only within its kind and namespace.
    ("subjects", &["name", "kind", "namespace"]),
    ("tls", &["secretName"]),
    ("topologySpreadConstraints", &["topologyKey", "whenUnsatisfiable"]),
    ("volumeDevices", &["devicePath", "name"]),
    ("volumeMounts", &["mountPath", "name"]),
];

/// The merge key or `name` of an item of the list `list_key`. Without one, the whole item is its identity.
pub fn build_item_identity(list_key: &str, item: &Json) -> String {
    find_item_name(list_key, item).unwrap_or_else(|| item.to_deep_parsed().to_json_string())
}

/// The merge key or `name` of an item. No JSON text starts with `=`, so it differs from every whole item.
pub fn find_item_name(list_key: &str, item: &Json) -> Option<String> {
    let item = item.to_shallow_parsed();
    let merge_keys = MERGE_KEYS.iter().filter(|(list, _)| *list == list_key).map(|(_, keys)| *keys);
    let mut candidates = merge_keys.chain([&["name"][..]]).filter(|_| matches!(*item, Json::Object(_)));
    let keys = candidates.find(|keys| keys.first().is_some_and(|key| item.get(key).is_set()))?;
    Some(keys.iter().fold(String::new(), |name, key| match item.get(key) {
        // The API server's default.
        value if *key == "protocol" && !value.is_set() => name + "=\"TCP\"",
        value => name + "=" + &value.to_shallow_parsed().to_json_string(),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifies_items_by_merge_key_name_or_content() {
        for (list_key, a, b, expected) in [
            ("ports", r#"{"port":80,"name":"a"}"#, r#"{"port":80,"name":"b"}"#, true),
            ("ports", r#"{"port":80,"name":"a"}"#, r#"{"port":81,"name":"a"}"#, false),
            ("ports", r#"{"port":80}"#, r#"{"port":80,"protocol":"TCP"}"#, true),
            ("env", r#"{"name":"a","value":"1"}"#, r#"{"name":"a","value":"2"}"#, true),
            ("subjects", r#"{"name":"a","kind":"User"}"#, r#"{"name":"a","kind":"Group"}"#, false),
            ("rules", r#"{"verbs":["a"]}"#, r#"{"verbs":["a"],"resources":["b"]}"#, false),
            ("rules", r#"{"host":"a","http":1}"#, r#"{"host":"a","http":2}"#, true),
            ("args", r#""a""#, r#""a""#, true),
        ] {
            let [a, b] = [a, b].map(|text| build_item_identity(list_key, &Json::Raw(text)));
            assert_eq!(a == b, expected, "{a} and {b}");
        }
    }
}
