//! Lists the enabled rules, in the order of `with_rule_registry!`.

use std::collections::BTreeMap;

use super::{Rule, RuleConfiguration};
use crate::kubernetes::Kind;
use crate::settings::fields::FieldRules;
use crate::settings::with_rule_registry;

/// Settings that configure any number of rule instances.
trait RuleSource {
    /// `top_level` is set if `self` is from a profile.
    fn collect_rules<'s>(&'s self, top_level: Option<&'s Self>, rules: &mut Vec<&'s dyn Rule>);
}

impl<T: Rule> RuleSource for T {
    fn collect_rules<'s>(&'s self, _: Option<&'s Self>, rules: &mut Vec<&'s dyn Rule>) {
        rules.push(self);
    }
}

impl RuleSource for FieldRules {
    /// An entry that replaces another keeps its position, because entries write in order.
    fn collect_rules<'s>(&'s self, top_level: Option<&'s Self>, rules: &mut Vec<&'s dyn Rule>) {
        let Some(top_level) = top_level else { return rules.extend(self.0.iter().map(|entry| entry as &dyn Rule)) };
        let mut added = BTreeMap::new();
        added.extend(self.0.iter().map(|entry| (&*entry.name, entry)));
        rules.extend(top_level.0.iter().map(|entry| added.remove(&*entry.name).unwrap_or(entry) as &dyn Rule));
        rules.extend(self.0.iter().filter(|entry| added.contains_key(&*entry.name)).map(|entry| entry as &dyn Rule));
    }
}

macro_rules! define_list_enabled_rules {
    ($($(#[$attribute:meta])* $field:ident: $type:ty,)*) => {
        /// The rules that apply to `kind`, in mutation order.
        pub fn list_enabled_rules<'s>(configuration: &RuleConfiguration<'s>, kind: &Kind) -> Vec<&'s dyn Rule> {
            let mut rules = Vec::new();
            $(
                let top_level = configuration.settings.$field.0.as_ref();
                match configuration.profile.and_then(|profile| profile.settings.$field.as_ref()) {
                    Some(overridden) => overridden.0.iter().for_each(|source| source.collect_rules(top_level, &mut rules)),
                    None => top_level.iter().for_each(|source| source.collect_rules(None, &mut rules)),
                }
            )*
            rules.retain(|rule| rule.applies_to(kind));
            rules
        }
    };
}
with_rule_registry!(define_list_enabled_rules);
