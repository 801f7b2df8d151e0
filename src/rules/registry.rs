//! Lists the enabled rules, in the order of `with_rule_registry!`.

use super::{Rule, RuleConfiguration};
use crate::kubernetes::Kind;
use crate::settings::fields::FieldRules;
use crate::settings::with_rule_registry;

/// Settings that configure any number of rule instances.
trait RuleSource {
    fn iter_rules(&self) -> impl Iterator<Item = &dyn Rule>;
}

impl<T: Rule> RuleSource for T {
    fn iter_rules(&self) -> impl Iterator<Item = &dyn Rule> {
        std::iter::once(self as &dyn Rule)
    }
}

impl RuleSource for FieldRules {
    fn iter_rules(&self) -> impl Iterator<Item = &dyn Rule> {
        self.0.iter().map(|entry| entry as &dyn Rule)
    }
}

macro_rules! define_list_enabled_rules {
    ($($(#[$attribute:meta])* $field:ident: $type:ty,)*) => {
        /// The rules that apply to `kind`, in mutation order.
        pub fn list_enabled_rules<'s>(configuration: &RuleConfiguration<'s>, kind: &Kind) -> Vec<&'s dyn Rule> {
            let mut rules = Vec::new();
            $(if let Some(source) = configuration.select_rule(|settings| &settings.$field, |overrides| &overrides.$field) {
                rules.extend(source.iter_rules());
            })*
            rules.retain(|rule| rule.applies_to(kind));
            rules
        }
    };
}
with_rule_registry!(define_list_enabled_rules);
