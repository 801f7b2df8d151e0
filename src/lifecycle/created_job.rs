//! Validates a CronJob under the rules for the Jobs that it will create.

use std::borrow::Cow;

use super::Evaluation;
use crate::exemptions::ObjectExemptions;
use crate::json::{Json, split_dotted_path};
use crate::kubernetes::{FieldPath, Kind, build_job_from_cron_job};
use crate::rules::{RuleSet, RuleTarget, ValidatedObject};

const JOB: Kind = Kind::new("batch", "Job");

impl<'a> Evaluation<'a> {
    /// Every violation of `object`. With `existingWorkloads`, those of a CronJob include those of its Jobs.
    pub fn validate_object<'o>(
        &self,
        object: &'o Json<'a>,
        old_object: &Json<'a>,
        exemptions: &ObjectExemptions,
    ) -> ValidatedObject<'o, 'a> {
        let (kind, mut validated) = (&self.target.kind, self.rules.validate_object(object, old_object, exemptions));
        let is_cron_job = self.workloads.is_some() && kind.is("batch", "CronJob");
        let job = is_cron_job.then(|| self.validate_created_job(object, None)).flatten();
        // A Job's own request makes the lookups.
        for mut violation in job.into_iter().flat_map(|job| job.violations).filter(|violation| !violation.is_unresolved)
        {
            let read_paths = violation.ratchet_key.iter_mut().flat_map(|key| &mut key.read_paths);
            for path in read_paths.chain([&mut violation.path]) {
                let segments: Vec<_> = split_dotted_path("spec.jobTemplate").chain(path.iter_segments()).collect();
                *path = FieldPath::from_segments(kind, &segments);
            }
            validated.violations.push(violation);
        }
        validated
    }

    /// The Job of `cron_job`, with its violations of the rules on that kind. `None` if there is no such rule.
    pub(super) fn validate_created_job<'j>(
        &self,
        cron_job: &Json<'j>,
        name: Option<&Json<'j>>,
    ) -> Option<ValidatedObject<'j, 'j>>
    where
        'a: 'j,
    {
        let mut rules = RuleSet::new(self.rules.configuration.clone(), JOB);
        rules.retain_requirements(|requirements| requirements.target == RuleTarget::Object);
        let mut job = rules.has_target(RuleTarget::Object).then(|| build_job_from_cron_job(cron_job))?;
        name.into_iter().for_each(|name| job.set_path(split_dotted_path("metadata.name"), name.clone()));
        rules.parse_object(&mut job).ok()?;
        let violations = rules.validate_object(&job, &Json::Null, &ObjectExemptions::default()).violations;
        Some(ValidatedObject { object: Cow::Owned(job), violations })
    }
}
