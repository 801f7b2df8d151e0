//! Owner references to built-in workloads, and the stored objects that they name.

use std::borrow::Cow;

use std::rc::Rc;

use crate::json::Json;
use crate::kubernetes::metadata::Metadata;
use crate::kubernetes::views::{self, View};
use crate::kubernetes::{Kind, UserInfo, WorkloadController};
use crate::model::{CachedResult, FoundObject, LookupCache, LookupQuery, ObjectQuery, UNPARSABLE_RESPONSE};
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
}

/// Whether `object` comes from the built-in controller of its owner, which copies a stored template.
pub fn is_sent_by_owner_controller(kind: &Kind, object: &Json, user: &UserInfo) -> bool {
    OwnerReference::find(kind, object).is_some_and(|owner| owner.controller.has_username(&user.username))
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
        match lookups.get_or_fetch(LookupQuery::Object(query)) {
            CachedResult::Found(response) => Ok(Some(StoredWorkload { controller, response })),
            CachedResult::NotFound => Ok(None),
            CachedResult::Unavailable(cause) => Err(format!("cannot read {}: {cause}", controller.kind)),
        }
    }

    /// Null if the response is malformed.
    pub fn parse(&self) -> Json<'_> {
        Json::parse_text(self.response.as_str(), views::get_schema(&self.controller.kind)).unwrap_or_default()
    }
}
