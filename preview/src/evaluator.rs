//! Predicts the outcome for one object: its own request, and those of the controllers that act on it.

use lifecycle_guard::{
    Disposition, LookupProvider, PathSegment, Request, find_controller_owner, format_generated_name,
};
use serde_json::Value;

use crate::admission::{Admission, AdmissionMode, admit_request, downgrade_denials};
use crate::error::FieldError;
use crate::exemption_target::ExemptionTarget;
use crate::inventory::Inventory;
use crate::lookups::{InputLookups, LookupState};
use crate::object::{ObjectKey, ObjectType, format_json, get_string, is_stored};
use crate::path::get_value_at;
use crate::policy::Policy;
use crate::request::{ApiOperation, Submission, build_request, get_subject};
use crate::result::{ObjectResult, Outcome, RequestDetails, ViolationView};
use crate::schema::validation::validate_fields;
use crate::workloads::{find_creating_user, find_inactive_reason, find_top_level_owner, list_dependents};

/// `creationTimestamp` of an object that exists but has none, and of one that does not exist yet.
/// They are before and after any time of installation, and before the `skipDefaults` time of the shipped manifests.
const EXISTING_CREATION_TIME: &str = "2000-01-01T00:00:00Z";
const NEW_CREATION_TIME: &str = "2200-01-01T00:00:00Z";
const SIMULATED_UID: &str = "00000000-0000-0000-0000-000000000000";

#[derive(Clone, Default)]
pub struct Options {
    /// For manifests that name no namespace.
    pub default_namespace: String,
    pub ignores_unknown_fields: bool,
    /// Applies defaults, and validates nothing.
    pub is_mutate_only: bool,
    /// The sender meets the user conditions of each entry of `existingWorkloads.maintainers`.
    pub is_maintainer: bool,
    pub keeps_details: bool,
    pub finds_exemption_target: bool,
    /// In Unix seconds. `None` selects the system clock, which a browser does not have.
    pub current_time: Option<i64>,
}

pub struct Evaluator<'e> {
    policies: &'e [Policy],
    lookups: InputLookups<'e>,
    options: &'e Options,
}

/// How an object relates to the state of the cluster.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Created,
    /// The object is stored. Its next pods are predicted.
    Stored,
    /// The object is updated, and its pod template is unchanged.
    WithoutNewPods,
    TemplateUpdated,
    /// The object equals its baseline.
    Unchanged,
}

impl<'e> Evaluator<'e> {
    /// Lookups are resolved from `inventory`, and then from `cluster`.
    pub fn new(
        policies: &'e [Policy],
        inventory: &'e Inventory<'e>,
        cluster: Option<&'e mut dyn LookupProvider>,
        options: &'e Options,
    ) -> Self {
        let lookups = InputLookups {
            inventory,
            cluster,
            policy: None,
            exemptions_namespace: None,
            is_maintainer: options.is_maintainer,
            current_time: options.current_time,
            state: LookupState::default(),
        };
        Evaluator { policies, lookups, options }
    }

    /// Evaluates a manifest, a stored object or an AdmissionReview, with the objects that controllers create from it.
    pub fn evaluate_object(&mut self, mut submission: Submission) -> Result<ObjectResult, FieldError> {
        if submission.object["kind"] == "AdmissionReview" {
            return self.evaluate_review(submission.object["request"].take());
        }
        let is_create = matches!(submission.operation, ApiOperation::Create);
        let is_replacement = is_create && is_stored(&submission.object);
        if is_replacement {
            submission.user = find_creating_user(&submission.object).unwrap_or(submission.user);
            // A replacement pod starts without the ephemeral containers of the pod that it replaces.
            let spec = submission.object.get_mut("spec").and_then(Value::as_object_mut);
            spec.map(|spec| spec.remove("ephemeralContainers"));
        }
        let has_dependents = submission.subresource.is_empty() && !matches!(submission.operation, ApiOperation::Delete);
        let request = self.start_request(submission)?;
        let change = match is_create {
            true if is_replacement => Change::Stored,
            true => Change::Created,
            false if is_template_updated(&request) => Change::TemplateUpdated,
            false => Change::WithoutNewPods,
        };
        self.evaluate_request(request, has_dependents.then_some(change), false)
    }

    /// Evaluates `object` as an update of `old_object`. If they are equal, every violation is reported as ratcheted.
    pub fn evaluate_against_baseline(&mut self, object: Value, old_object: Value) -> Result<ObjectResult, FieldError> {
        let submission = Submission { object, operation: ApiOperation::Update { old_object }, ..Submission::default() };
        let mut request = self.start_request(submission)?;
        let mut change = if is_template_updated(&request) { Change::TemplateUpdated } else { Change::WithoutNewPods };
        if request["object"] == request["oldObject"] {
            (request["operation"], request["oldObject"], change) = ("CREATE".into(), Value::Null, Change::Unchanged);
        }
        self.evaluate_request(request, Some(change), false)
    }

    /// Evaluates exactly one request, without the objects that controllers would create.
    pub fn evaluate_submission(&mut self, submission: Submission) -> Result<ObjectResult, FieldError> {
        let request = self.start_request(submission)?;
        self.evaluate_request(request, None, false)
    }

    /// A Scale lacks the fields of its workload, so the policy can look that up.
    fn start_request(&mut self, submission: Submission) -> Result<Value, FieldError> {
        self.lookups.state = LookupState::default();
        if let (ApiOperation::Update { old_object }, "scale") = (&submission.operation, &*submission.subresource) {
            let key = ObjectKey::from_object(old_object, &self.options.default_namespace);
            self.lookups.state.simulated_objects.extend(key.map(|key| (key, format_json(old_object))));
        }
        build_request(submission, &self.options.default_namespace)
    }

    fn evaluate_review(&mut self, request: Value) -> Result<ObjectResult, FieldError> {
        if !request.is_object() {
            return Err(FieldError::new("request", "the AdmissionReview has no request"));
        }
        self.lookups.state = LookupState::default();
        self.evaluate_request(request, None, true).map_err(|error| match error.is_in_old_object {
            true => FieldError::new(error.path, error.message).prepend_path("request.oldObject"),
            false if error.path.is_empty() || error.path.starts_with("request") => error,
            false => error.prepend_path("request.object"),
        })
    }

    /// `change` is `None` to evaluate only this request.
    fn evaluate_request(
        &mut self,
        mut request: Value,
        change: Option<Change>,
        is_delivered: bool,
    ) -> Result<ObjectResult, FieldError> {
        self.lookups.state.request_namespace = get_string(&request["namespace"]);
        self.lookups.state.owner_name =
            get_string(&find_controller_owner(get_subject(&request)).unwrap_or_default()["name"]);
        let object_type = ObjectType::from_request(&request);
        let mut result = ObjectResult::from_request(&request);
        if let Some(owner) = find_top_level_owner(get_subject(&request), self.lookups.inventory) {
            result.workload = owner;
        }
        if self.options.finds_exemption_target {
            let target = ExemptionTarget::from_object(&object_type, get_subject(&request), self.lookups.inventory);
            result.exemption_target = Some(Box::new(target));
        }
        if change == Some(Change::Stored) {
            if let Some((id, description)) = find_inactive_reason(&object_type, &request["object"], &result.workload) {
                return Ok(ObjectResult { skip_reason: Some(id), skip_description: Some(description), ..result });
            }
            result.is_running = object_type.to_kind().get_pod_template_path().is_some();
        }
        // The API server has validated a stored object, possibly against a newer schema.
        let checks_schema = !is_delivered && !self.options.ignores_unknown_fields && !is_stored(&request["object"]);
        let schema_result = if checks_schema { validate_fields(&object_type, &request["object"]) } else { Ok(()) };
        if change.is_some_and(|change| change != Change::Created) {
            copy_server_metadata(&mut request, change == Some(Change::Unchanged));
        }
        let mut details = self.options.keeps_details.then(|| describe_request(&request));

        let mode = self.select_mode(&object_type, is_delivered);
        let mut admission = admit_request(&mut request, self.policies, &mut self.lookups, mode)?;
        if let Some(details) = &mut details {
            details.is_gated = admission.is_gated;
            details.patched_object = (!admission.edits.is_empty()).then(|| request["object"].clone());
        }
        let is_cleanup = admission.skip.is_some_and(|(id, _)| id == "cleanup");
        if let Some(change) = change.filter(|_| !is_cleanup && !admission.is_gated) {
            // Nothing creates a stored object again, unless it is a pod.
            if change == Change::Unchanged || (change == Change::Stored && !object_type.to_kind().is_pod()) {
                downgrade_denials(&mut admission.violations, Disposition::Ratcheted);
            }
            result.is_running |=
                self.admit_dependents(&object_type, request["object"].take(), change, &mut admission)?
                    && change == Change::Stored;
        }
        if admission.skip.is_none() {
            schema_result?;
        }
        Ok(self.complete_result(ObjectResult { details: details.map(Box::new), ..result }, admission))
    }

    fn select_mode(&self, object_type: &ObjectType, is_delivered: bool) -> AdmissionMode {
        // No controller creates anything from a pod.
        let keeps_patched_object = self.options.keeps_details || !object_type.to_kind().is_pod();
        AdmissionMode { is_delivered, is_mutate_only: self.options.is_mutate_only, keeps_patched_object }
    }

    /// Adds the results for what `owner` would create to `admission`, and returns whether it creates anything.
    fn admit_dependents(
        &mut self,
        owner_type: &ObjectType,
        mut owner: Value,
        change: Change,
        admission: &mut Admission,
    ) -> Result<bool, FieldError> {
        let Some(metadata) = owner.as_object_mut().map(|owner| owner.entry("metadata").or_insert(Value::Null)) else {
            return Ok(false);
        };
        let creation_time = if change == Change::Created { NEW_CREATION_TIME } else { EXISTING_CREATION_TIME };
        let name = metadata["generateName"].as_str().map_or("unnamed".to_owned(), format_generated_name);
        for (key, default) in [("uid", SIMULATED_UID), ("creationTimestamp", creation_time), ("name", &name)] {
            if metadata[key].is_null() && (metadata.is_object() || metadata.is_null()) {
                metadata[key] = default.into();
            }
        }
        let dependents = list_dependents(owner_type, &owner);
        if dependents.is_empty() {
            return Ok(false);
        }
        let key = ObjectKey::from_object(&owner, &self.options.default_namespace);
        self.lookups.state.simulated_objects.extend(key.map(|key| (key, format_json(&owner))));

        for mut dependent in dependents {
            let object = dependent.object.take();
            let user = find_creating_user(&object).unwrap_or_default();
            let mut request =
                build_request(Submission { object, user, ..Submission::default() }, &self.options.default_namespace)?;
            let (object_type, kind) = (ObjectType::from_request(&request), get_string(&request["kind"]["kind"]));
            let map_error = |error: FieldError| FieldError { path: dependent.map_path(&error.path), ..error };
            let mode = self.select_mode(&object_type, false);
            let mut nested = admit_request(&mut request, self.policies, &mut self.lookups, mode).map_err(map_error)?;
            nested.violations.iter_mut().for_each(|violation| violation.created_kind = Some(kind.clone()));
            nested.iter_edits_mut().for_each(|edit| edit.created_kind = Some(kind.clone()));
            // A stored Deployment has its ReplicaSet, whereas a CronJob needs a new Job for every run.
            if matches!(change, Change::WithoutNewPods | Change::Unchanged)
                || (change == Change::Stored && kind == "ReplicaSet")
            {
                downgrade_denials(&mut nested.violations, Disposition::Ratcheted);
            }
            self.admit_dependents(&object_type, request["object"].take(), change, &mut nested).map_err(map_error)?;

            nested.violations.iter_mut().for_each(|violation| violation.path = dependent.map_path(&violation.path));
            nested.iter_edits_mut().for_each(|edit| edit.path = dependent.map_path(&edit.path));
            admission.skip = admission.skip.filter(|_| nested.skip.is_some());
            admission.merge_violations(nested.violations);
            admission.edits.extend(nested.edits);
            admission.omitted_edits.extend(nested.omitted_edits);
            admission.exemptions.extend(nested.exemptions);
            admission.imminent_expiries.extend(nested.imminent_expiries);
        }
        Ok(true)
    }

    fn complete_result(&mut self, result: ObjectResult, admission: Admission) -> ObjectResult {
        let Admission {
            skip, mut violations, mut edits, omitted_edits, warnings, exemptions, imminent_expiries, ..
        } = admission;
        let state = std::mem::take(&mut self.lookups.state);
        violations.sort_by_key(ViolationView::get_outcome);
        let outcomes = [
            violations.first().map(ViolationView::get_outcome),
            state.has_assumed_namespace.then_some(Outcome::NotChecked),
            (!edits.is_empty()).then_some(Outcome::Defaulted),
            skip.is_none().then_some(Outcome::Passed),
        ];
        let outcome = outcomes.into_iter().flatten().min().unwrap_or(Outcome::Skipped);
        if outcome == Outcome::Denied {
            edits.clear();
        }
        let (skip_reason, skip_description) = skip.unzip();
        let unknown_inputs =
            if outcome < Outcome::Passed { state.unknown_inputs.into_iter().collect() } else { Vec::new() };
        ObjectResult {
            outcome,
            skip_reason,
            skip_description,
            violations,
            edits,
            omitted_edits,
            warnings,
            exemptions,
            imminent_expiries,
            unknown_inputs,
            ..result
        }
    }
}

fn is_template_updated(request: &Value) -> bool {
    let path = ObjectType::from_request(request).to_kind().get_pod_template_path().unwrap_or("spec");
    let path = PathSegment::parse_path(path);
    get_value_at(&request["object"], &path) != get_value_at(&request["oldObject"], &path)
}

/// Gives both objects of an update the `uid` and `creationTimestamp` that a stored object has.
fn copy_server_metadata(request: &mut Value, is_unchanged: bool) {
    if request["oldObject"].is_null() && !is_unchanged {
        return;
    }
    for (key, default) in [("uid", SIMULATED_UID), ("creationTimestamp", EXISTING_CREATION_TIME)] {
        let value = request["oldObject"]["metadata"][key].as_str().unwrap_or(default).to_owned();
        for pointer in ["/object/metadata", "/oldObject/metadata"] {
            if let Some(Value::Object(metadata)) = request.pointer_mut(pointer) {
                metadata.entry(key).or_insert_with(|| value.as_str().into());
            }
        }
    }
}

fn describe_request(request: &Value) -> RequestDetails {
    // The decision for a skipped request has no phase.
    let phase = Request::parse(&format_json(request)).ok().and_then(Request::into_phase).map(|phase| phase.get_id());
    RequestDetails { phase, object: request["object"].clone(), ..RequestDetails::default() }
}
