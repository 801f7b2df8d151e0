//! Owner references to built-in workloads, and the stored objects that they name.

use std::borrow::Cow;
use std::rc::Rc;

use crate::json::Json;
use crate::kubernetes::metadata::Metadata;
use crate::kubernetes::views::{self, View};
use crate::kubernetes::{Kind, UserInfo, WorkloadController};
use crate::model::{CachedResult, FoundObject, LookupCache, LookupQuery, ObjectQuery, UNPARSABLE_RESPONSE};
use crate::settings::Settings;
use crate::text::Quoted;

/// A claim in an object's metadata. Any user can write one.
pub struct OwnerReference<'j> {
    pub controller: &'static WorkloadController,
    pub name: Cow<'j, str>,
    pub uid: Cow<'j, str>,
}

impl<'j> OwnerReference<'j> {
    /// The reference to the built-in workload that creates objects of `kind`.
    pub fn find(kind: &Kind, object: &'j Json) -> Option<Self> {
        Self::iter_all(kind, object).next()
    }

    /// Only a Job can have several, because the API server permits one reference with `controller: true`.
    pub fn iter_all(kind: &Kind, object: &'j Json) -> impl Iterator<Item = Self> {
        View::<Metadata>::from_object(object).get_owner_references().iter().filter_map(move |reference| {
            let [api_version, name, uid] =
                [reference.get_api_version(), reference.get_name(), reference.get_uid()].map(View::to_plain_string);
            // Older releases of `kubectl create job --from` do not set `controller`.
            let is_controller = reference.get_controller().is_true() || kind.is("batch", "Job");
            let controller = WorkloadController::find_for_owner(&api_version, reference.get_kind().as_str(), kind)
                .filter(|_| is_controller)?;
            Some(OwnerReference { controller, name, uid })
        })
    }

    pub fn describe(&self) -> String {
        format!("{} {}", self.controller.kind.name, Quoted(&self.name))
    }

    /// Fails unless the owner exists, has the referenced uid and is not terminating.
    pub fn fetch_live_owner(&self, namespace: &str, lookups: &mut LookupCache) -> Result<StoredWorkload, String> {
        let owner = StoredWorkload::fetch(self.controller, namespace, &self.name, lookups)?;
        let owner = owner.ok_or_else(|| format!("{} does not exist", self.describe()))?;
        let object = owner.parse();
        let metadata = View::<Metadata>::from_object(&object);
        let problem = if !object.is_set() {
            UNPARSABLE_RESPONSE
        } else if metadata.get_uid().to_reported_value().as_deref() != Some(&self.uid) {
            "it has another uid than the owner reference"
        } else if metadata.is_terminating() {
            "it is terminating"
        } else {
            return Ok(owner);
        };
        Err(format!("{}: {problem}", self.describe()))
    }

    /// The owner without its spec, if it is live and has the referenced uid. A uid has one creation time, so the
    /// host's cache is stale only if it has another uid.
    pub fn fetch_live_metadata(
        &self,
        namespace: &str,
        lookups: &mut LookupCache,
    ) -> Result<Option<StoredWorkload>, String> {
        let controller = self.controller;
        for disable_cache in [false, true] {
            let query = ObjectQuery::new(controller.api_version, &controller.kind.name, namespace, &self.name);
            let Some(response) = fetch_object(ObjectQuery { disable_cache, ..query }, lookups)? else { break };
            let owner = StoredWorkload { controller, response };
            let object = Some(owner.parse()).filter(Json::is_set).ok_or(UNPARSABLE_RESPONSE)?;
            let metadata = View::<Metadata>::from_object(&object);
            if metadata.get_uid().to_plain_string() == self.uid {
                let is_live = !metadata.is_terminating();
                return Ok(is_live.then_some(owner));
            }
        }
        Ok(None)
    }
}

/// The built-in controller of the owner of `object`, if that sent it. It copies a stored template.
pub fn find_sending_controller(
    settings: &Settings,
    kind: &Kind,
    object: &Json,
    user: &UserInfo,
) -> Option<&'static WorkloadController> {
    let controller = OwnerReference::find(kind, object)?.controller;
    let is_sender = match &settings.existing_workloads.0 {
        Some(workloads) => workloads.is_controller(controller, &user.username),
        None => controller.has_username(&user.username),
    };
    is_sender.then_some(controller)
}

/// `None` if the object does not exist.
pub fn fetch_object(query: ObjectQuery, lookups: &mut LookupCache) -> Result<Option<Rc<FoundObject>>, String> {
    let kind = Kind::from_api_version(&query.api_version, &query.kind).to_string();
    match lookups.get_or_fetch(LookupQuery::Object(query)) {
        CachedResult::Found(response) => Ok(Some(response)),
        CachedResult::NotFound => Ok(None),
        CachedResult::Unavailable(cause) => Err(format!("cannot read {kind}: {cause}")),
    }
}

pub struct StoredWorkload {
    pub controller: &'static WorkloadController,
    response: Rc<FoundObject>,
}

impl StoredWorkload {
    /// `None` if the object does not exist.
    pub fn fetch(
        controller: &'static WorkloadController,
        namespace: &str,
        name: &str,
        lookups: &mut LookupCache,
    ) -> Result<Option<Self>, String> {
        // The host caches by name for five seconds, which would hide a template change or a recreated owner.
        let query = ObjectQuery {
            field_masks: &["spec", "status"],
            disable_cache: true,
            ..ObjectQuery::new(controller.api_version, &controller.kind.name, namespace, name)
        };
        Ok(fetch_object(query, lookups)?.map(|response| StoredWorkload { controller, response }))
    }

    /// Null if the response is malformed.
    pub fn parse(&self) -> Json<'_> {
        Json::parse_text(self.response.as_str(), views::get_schema(&self.controller.kind)).unwrap_or_default()
    }
}
