//! The values that two pods run with, after inheritance from the pod level and after the defaults.

use std::collections::BTreeMap;

use crate::json::Json;
use crate::kubernetes::ContainerList;
use crate::kubernetes::server_defaults::is_implicit_default;

const INHERITED_KEYS: [&str; 5] = ["appArmorProfile", "runAsGroup", "runAsNonRoot", "runAsUser", "seccompProfile"];

pub struct EffectiveValues<'a> {
    /// The new and the old pod spec.
    specs: [Json<'a>; 2],
    /// By container name, the new and the old `securityContext`. `None` if that pod lacks the container.
    contexts: BTreeMap<String, [Option<Json<'a>>; 2]>,
}

impl<'a> EffectiveValues<'a> {
    /// Both pods have their defaults.
    pub fn new(pod: &Json<'a>, old_pod: &Json<'a>) -> Self {
        let (specs, mut contexts) = ([pod, old_pod].map(|pod| pod.get("spec").to_deep_parsed()), BTreeMap::new());
        for (index, spec) in specs.iter().enumerate() {
            for container in ContainerList::ALL.iter().flat_map(|list| spec.get(list.get_key()).as_array()) {
                let pair: &mut [_; 2] = contexts.entry(container.get("name").as_str().to_owned()).or_default();
                pair.get_mut(index).into_iter().for_each(|slot| *slot = Some(container.get("securityContext").clone()));
            }
        }
        EffectiveValues { specs, contexts }
    }

    pub fn get_spec(&self) -> &Json<'a> {
        let [spec, _] = &self.specs;
        spec
    }

    pub fn get_spec_values(&self, key: &str) -> [&Json<'a>; 2] {
        self.specs.each_ref().map(|spec| spec.get(key))
    }

    /// Whether the `securityContext` field `key` is the same for the container `name`.
    pub fn keeps_container_value(&self, name: &str, key: &str) -> bool {
        let Some([Some(context), Some(old_context)]) = self.contexts.get(name) else { return true };
        let [pod_context, old_pod_context] = self.get_spec_values("securityContext");
        let [value, old_value] = [(context, pod_context), (old_context, old_pod_context)].map(|(own, pod_level)| {
            if !own.get(key).is_set() && INHERITED_KEYS.contains(&key) { pod_level } else { own }.get(key)
        });
        is_equivalent(key, [value, old_value])
    }

    /// Whether the pod-level `securityContext` field `key` is the same for every container.
    pub fn keeps_pod_value(&self, key: &str) -> bool {
        if INHERITED_KEYS.contains(&key) {
            return self.contexts.keys().all(|name| self.keeps_container_value(name, key));
        }
        is_equivalent(key, self.get_spec_values("securityContext").map(|context| context.get(key)))
    }
}

/// Whether two values of the field `key` are equal, or both mean its default.
pub fn is_equivalent(key: &str, [value, other]: [&Json; 2]) -> bool {
    let is_default = |value: &Json| !value.is_set() || is_implicit_default(key, &value.to_plain_string());
    value.is_equal(other) || (is_default(value) && is_default(other))
}
