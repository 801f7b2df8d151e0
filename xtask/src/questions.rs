//! The form that Kubewarden's UI shows. Types, choices and help come from the settings' schema.

use anyhow::{Context, Result};
use serde_json::{Value, json};

/// Variable, label and default. The form would send an empty value for each other key, and
/// `podDefaults: {}` means "none", so settings without a scalar default are edited as YAML.
fn list_questions() -> [(&'static str, &'static str, Value); 10] {
    [
        ("mode", "Mode", json!("enforce")),
        ("exemptNamespaces", "Exempt namespaces", json!(["kube-system"])),
        ("podSecurity.level", "Pod Security level", json!("baseline")),
        ("podSecurity.version", "Pod Security version", json!("latest")),
        ("podSecurity.action", "On a Pod Security violation", json!("deny")),
        ("existingWorkloads.namespaces", "Namespaces whose existing workloads keep running", json!(["*"])),
        ("serviceAccountToken", "ServiceAccount tokens", json!("no-change")),
        ("alwaysPullImages", "Always pull images", json!(false)),
        ("images.mustResolve", "Images must exist", json!(false)),
        ("finalizers.dropLateAdditions", "Drop late finalizers", json!(false)),
    ]
}

pub fn build_questions(schema: &Value) -> Result<Value> {
    let question = |(variable, label, default): (&str, &str, Value)| {
        let property = variable.split('.').fold(schema, |parent, key| &parent["properties"][key]);
        let short_form = property.pointer("/anyOf/0").unwrap_or(property);
        let help = property["description"].as_str().with_context(|| format!("{variable} has no description"))?;
        let mut question = json!({
            "variable": variable, "label": label, "default": default, "group": "Settings", "required": false,
            "tooltip": help.replace('\n', " "), "type": if default.is_array() { Some("array[") } else { short_form["type"].as_str() },
        });
        let described = short_form["oneOf"]
            .as_array()
            .map(|choices| choices.iter().map(|choice| choice["const"].clone()).collect());
        if let Some(options) = short_form.get("enum").cloned().or(described) {
            question["type"] = "enum".into();
            question["options"] = options;
        }
        Ok(question)
    };
    Ok(json!({"questions": list_questions().into_iter().map(question).collect::<Result<Vec<_>>>()?}))
}

#[cfg(test)]
mod tests {
    use lifecycle_guard::Settings;
    use lifecycle_guard_e2e::fixtures::objects::JsonEdit;

    #[test]
    fn uses_policy_defaults_and_existing_workloads_in_form() {
        let form_values =
            super::list_questions().into_iter().fold(serde_json::json!({}), |form_values, (variable, _, default)| {
                form_values.with(&format!("/{}", variable.replace('.', "/")), default)
            });
        assert_eq!(
            format!("{:?}", Settings::parse(&form_values.to_string()).unwrap()),
            format!("{:?}", Settings::parse(r#"{"existingWorkloads": {"namespaces": ["*"]}}"#).unwrap())
        );
    }
}
