//! The older revision of a StatefulSet, from which its controller creates pods until a rollout reaches them.

use super::{WorkloadRatchet, build_denial};
use crate::json::{Json, Schema, split_dotted_path};
use crate::lifecycle::Evaluation;
use crate::lifecycle::owner::fetch_object;
use crate::model::{LookupCache, ObjectQuery, UNPARSABLE_RESPONSE, Violation};

const STRATEGY_PATH: &str = "spec.updateStrategy";

impl WorkloadRatchet<'_, '_> {
    /// `owner` with the template of the older revision, if it is a StatefulSet and `pod` comes from that.
    pub fn fetch_revision_of_pod<'j>(
        self,
        pod: &Json,
        owner: &Json<'j>,
        lookups: &mut LookupCache,
    ) -> Result<Option<Json<'j>>, String> {
        let labels = pod.get_dotted("metadata.labels").to_shallow_parsed();
        let name = find_older_revision(owner)
            .filter(|name| labels.get("controller-revision-hash").to_plain_string() == **name);
        name.map_or(Ok(None), |name| self.fetch_revision(&name, owner, lookups))
    }

    /// `stateful_set` with the template of the ControllerRevision `name`, whose data is immutable.
    fn fetch_revision<'j>(
        self,
        name: &str,
        stateful_set: &Json<'j>,
        lookups: &mut LookupCache,
    ) -> Result<Option<Json<'j>>, String> {
        let query = ObjectQuery::new("apps/v1", "ControllerRevision", &self.evaluation.target.namespace, name);
        let Some(response) = fetch_object(ObjectQuery { field_masks: &["data"], ..query }, lookups)? else {
            return Ok(None);
        };
        let revision = Json::parse_text(response.as_str(), Schema::DEEP).map_err(|_| UNPARSABLE_RESPONSE)?;
        let (mut template, mut copy) =
            (revision.get_dotted("data.spec.template").clone().into_owned(), stateful_set.clone());
        template.remove_member("$patch");
        copy.set_path(split_dotted_path("spec.template"), template);
        Ok(Some(copy))
    }

    /// The host access that another `updateStrategy` can bring back from the older revision.
    pub fn check_update_strategy(self, object: &Json, lookups: &mut LookupCache) -> Vec<Violation> {
        let Evaluation { target, old_object, .. } = self.evaluation;
        let [strategy, old_strategy] =
            [object, old_object].map(|object| object.get_dotted(STRATEGY_PATH).to_deep_parsed());
        let [partition, old_partition] =
            [&strategy, &old_strategy].map(|strategy| strategy.get_dotted("rollingUpdate.partition").as_i64());
        let is_permitted = strategy.is_equal(&old_strategy)
            || partition.is_some_and(|partition| partition <= old_partition.unwrap_or(0));
        let Some(name) = find_older_revision(old_object).filter(|_| !is_permitted) else { return Vec::new() };
        let mut violations = match self.fetch_revision(&name, old_object, lookups) {
            Ok(None) => Vec::new(),
            Ok(Some(revision)) => {
                let mut violations = self.compare_revision(
                    object,
                    (&target.kind, revision),
                    Some((&target.kind, old_object.clone())),
                    lookups,
                );
                violations.retain(|violation| violation.is_host_access && !violation.is_unresolved);
                violations
            }
            Err(cause) => vec![build_denial(
                STRATEGY_PATH,
                Violation::COMPOSITE_VALUE,
                format!("the older revision could not be checked: {cause}"),
            )],
        };
        let change = format!("{STRATEGY_PATH}, which can create pods from the older revision").into();
        violations.iter_mut().for_each(|violation| violation.maintainer_change = Some(Clone::clone(&change)));
        violations
    }
}

/// `status.currentRevision`, unless that is known to have the current template.
fn find_older_revision(stateful_set: &Json) -> Option<String> {
    let status = stateful_set.get("status").to_deep_parsed();
    let is_rolled_out = status.get("observedGeneration").is_equal(stateful_set.get_dotted("metadata.generation"))
        && status.get("currentRevision").is_equal(status.get("updateRevision"));
    status.get("currentRevision").to_reported_value().filter(|_| !is_rolled_out)
}
