//! Recognizes the errors that a CRD causes: a failed conversion, or a CEL rule.

use serde_json::Value;

/// Returns the group and kind in `conversion webhook for example.com/v1, Kind=Widget failed`.
pub fn find_conversion_kind(message: &str) -> Option<(&str, &str)> {
    let (group_version, rest) = message.split_once("conversion webhook for ")?.1.split_once(", Kind=")?;
    Some((group_version.split_once('/')?.0, rest.split(' ').next()?))
}

pub struct CelRule {
    pub expression: String,
    /// Whether the rule can reject an update that changes only metadata. Otherwise a patch made it fail.
    pub can_reject_cleanup: bool,
}

/// Finds the rule of `crd` that produced the error `message` for an object of `version`.
pub fn find_failed_rule(crd: &Value, version: &str, message: &str) -> Option<CelRule> {
    let version = crd["spec"]["versions"].as_array()?.iter().find(|entry| entry["name"] == version)?;
    let mut schemas = vec![(&version["schema"]["openAPIV3Schema"], true)];
    while let Some((schema, is_root)) = schemas.pop() {
        let mut rules = schema["x-kubernetes-validations"].as_array().into_iter().flatten();
        if let Some(rule) = rules.find(|rule| is_rule_in_message(rule, message)) {
            let expression = rule["rule"].as_str()?.trim();
            // Validation ratcheting skips an unchanged field, except for a transition rule.
            let is_immutability_rule = matches!(&*expression.replace(' ', ""), "self==oldSelf" | "oldSelf==self");
            let can_reject_cleanup = (is_root || expression.contains("oldSelf")) && !is_immutability_rule;
            return Some(CelRule { expression: expression.to_owned(), can_reject_cleanup });
        }
        let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
        let children = properties.chain(schema.get("items")).chain(schema.get("additionalProperties"));
        schemas.extend(children.map(|child| (child, false)));
    }
    None
}

/// The error quotes the rule's `message`, the result of its `messageExpression`, or else the rule.
fn is_rule_in_message(rule: &Value, message: &str) -> bool {
    let literals = rule["messageExpression"].as_str().unwrap_or_default().split(['"', '\'']).skip(1).step_by(2);
    let texts = [rule["message"].as_str(), rule["rule"].as_str(), literals.max_by_key(|literal| literal.len())];
    texts.into_iter().flatten().map(str::trim).any(|text| !text.is_empty() && message.contains(text))
}
