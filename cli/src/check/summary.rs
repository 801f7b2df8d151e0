//! Counts of objects, and what happens to the workloads that run today.

use std::collections::{BTreeMap, BTreeSet};

use lifecycle_guard_preview::{ObjectResult, Outcome, WorkloadName};
use serde::Serialize;

/// How many objects had each outcome.
pub type Counts = BTreeMap<Outcome, usize>;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary<'r> {
    pub total: Counts,
    pub by_rule: BTreeMap<&'r str, Counts>,
    pub by_exemption: BTreeMap<&'r str, Counts>,
    /// Cluster-scoped objects are under "".
    pub by_namespace: BTreeMap<&'r str, Counts>,
    /// By type and reason.
    pub skipped: BTreeMap<String, Counts>,
    /// The running workloads whose next pod would be denied.
    #[serde(rename = "atRisk")]
    pub at_risk: Vec<&'r WorkloadName>,
    /// Those that violate a rule, and whose next pod would be admitted.
    pub ratcheted: Vec<&'r WorkloadName>,
    /// Those whose next pod depends on a lookup that has no result.
    pub not_checked: Vec<&'r WorkloadName>,
    pub compliant: Vec<&'r WorkloadName>,
    /// The exemptions that expire within 14 days and had an effect, by name or else by index.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub expiring: BTreeMap<&'r str, ExpiringExemption<'r>>,
    /// The workloads with a violation that an expired exemption matches.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub overdue: BTreeSet<&'r WorkloadName>,
}

#[derive(Serialize)]
pub struct ExpiringExemption<'r> {
    pub expires: &'r str,
    pub workloads: BTreeSet<&'r WorkloadName>,
}

impl<'r> Summary<'r> {
    pub fn from_results(results: impl Iterator<Item = &'r ObjectResult>) -> Self {
        let mut summary = Summary::default();
        let mut workloads = BTreeMap::new();
        let increment = |counts: &mut Counts, outcome| *counts.entry(outcome).or_default() += 1;
        for result in results {
            increment(&mut summary.total, result.outcome);
            let namespace = result.name.namespace.as_deref().unwrap_or_default();
            increment(summary.by_namespace.entry(namespace).or_default(), result.outcome);
            for name in &result.exemptions {
                increment(summary.by_exemption.entry(name).or_default(), result.outcome);
            }
            for (name, expires) in &result.imminent_expiries {
                let entry =
                    summary.expiring.entry(name).or_insert(ExpiringExemption { expires, workloads: BTreeSet::new() });
                entry.workloads.insert(&result.workload);
            }
            if result.violations.iter().any(|violation| violation.is_overdue) {
                summary.overdue.insert(&result.workload);
            }
            if let Some(reason) = result.skip_reason {
                let key = format!("{} {} ({reason})", result.api_version, result.name.kind);
                increment(summary.skipped.entry(key).or_default(), Outcome::Skipped);
            }
            let violations = result.violations.iter().map(|violation| (&*violation.rule, violation.get_outcome()));
            let edits = result.edits.iter().map(|edit| (&*edit.rule, Outcome::Defaulted));
            for (rule, outcome) in BTreeSet::from_iter(violations.chain(edits)) {
                if outcome != Outcome::Passed {
                    increment(summary.by_rule.entry(rule).or_default(), outcome);
                }
            }
            if result.is_running && result.outcome != Outcome::Skipped {
                let worst = workloads.entry(&result.workload).or_insert(result.outcome);
                *worst = result.outcome.min(*worst);
            }
        }
        for (workload, outcome) in workloads {
            match outcome {
                Outcome::Denied => summary.at_risk.push(workload),
                Outcome::NotChecked => summary.not_checked.push(workload),
                Outcome::Warned | Outcome::Ratcheted => summary.ratcheted.push(workload),
                Outcome::Defaulted | Outcome::Passed | Outcome::Skipped => summary.compliant.push(workload),
            }
        }
        summary
    }
}
