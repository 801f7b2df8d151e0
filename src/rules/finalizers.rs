//! `finalizers`: adds the finalizers in `ensure`. With `dropLateAdditions`, removes those that an update adds.

use std::collections::BTreeSet;

use super::{Rule, RuleInput, RuleRequirements, RuleTarget};
use crate::json::Json;
use crate::kubernetes::{FieldPath, Kind, PathScope};
use crate::model::{ControlId, EditKind};
use crate::patching::PatchBuilder;
use crate::settings::RuleSettings;
use crate::settings::finalizers::{DROP_LATE_ADDITIONS, ENSURE, Finalizers};
use crate::text::{Quoted, join_with_limit};

fn build_path() -> FieldPath {
    FieldPath::new(PathScope::Object, "metadata.finalizers")
}

impl Rule for Finalizers {
    fn get_id(&self) -> ControlId {
        Self::ID.without_control()
    }

    fn get_requirements(&self) -> RuleRequirements {
        RuleRequirements { target: RuleTarget::Object, ..RuleRequirements::default() }
    }

    fn applies_to(&self, kind: &Kind) -> bool {
        self.drop_late_additions || self.ensure.iter().any(|entry| entry.kinds.contains(kind))
    }

    fn mutate<'a>(&'a self, input: &RuleInput, patch: &mut PatchBuilder<'_, 'a>) {
        let finalizers = input.get_metadata().get_finalizers().iter().map(|finalizer| finalizer.as_str());
        let mut added_names = Vec::new();
        for name in self.ensure.iter().filter(|entry| entry.kinds.contains(input.kind)).map(|entry| &*entry.name.0) {
            if !added_names.contains(&name) && !finalizers.clone().any(|finalizer| finalizer == name) {
                patch.append_item(&Self::ID.with_control(ENSURE), EditKind::AddFinalizer, build_path(), name.into());
                added_names.push(name);
            }
        }

        let control_id = Self::ID.with_control(DROP_LATE_ADDITIONS);
        if !self.drop_late_additions || !patch.allows_edit(&control_id, EditKind::DropNewFinalizers, &build_path()) {
            return;
        }
        let mut late_names = BTreeSet::new();
        late_names.extend(input.list_added_finalizers());
        if !late_names.is_empty() {
            let kept =
                finalizers.filter(|name| !late_names.contains(*name)).map(|name| Json::String(name.to_owned().into()));
            patch.set_value(&control_id, EditKind::DropNewFinalizers, build_path(), Json::Array(kept.collect()));
            let names = join_with_limit(late_names.iter().map(|name| Quoted(name)), ", ", 140);
            patch.record.warnings.push(format!("{control_id}: the object is being deleted, so {names} was not added"));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::test_support::run_rule;

    #[test]
    fn appends_each_missing_finalizer_of_kind_once() {
        let settings = r#"{"ensure": [
            {"kinds": ["Service"], "name": "a.io/present"}, {"kinds": ["Secret"], "name": "a.io/other"},
            {"kinds": ["Service"], "name": "a.io/new"}, {"kinds": ["Pod", "Service"], "name": "a.io/new"}]}"#;
        let result = run_rule("finalizers", settings, "Service", r#"{"metadata": {"finalizers": ["a.io/present"]}}"#);
        assert_eq!(result.edits, [r#"metadata.finalizers=["a.io/present","a.io/new"]"#]);
    }
}
