//! Owner references to built-in workloads, and the stored objects that they name.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::rc::Rc;

use jiff::Timestamp;

use crate::json::{Json, split_dotted_path};
use crate::kubernetes::views::APP_ARMOR_ANNOTATION_PREFIX;
use crate::kubernetes::{ContainerList, Kind, UserInfo, WorkloadController, views};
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
        object.get_dotted("metadata.ownerReferences").as_array().iter().filter_map(move |reference| {
            let [api_version, owner_kind, name, uid] =
                ["apiVersion", "kind", "name", "uid"].map(|key| reference.get(key).to_plain_string());
            // Older releases of `kubectl create job --from` do not set `controller`.
            let is_controller = reference.get("controller").is_true() || kind.is("batch", "Job");
            let controller =
                WorkloadController::find_for_owner(&api_version, &owner_kind, kind).filter(|_| is_controller)?;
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
        let problem = if !object.is_set() {
            UNPARSABLE_RESPONSE
        } else if object.get_dotted("metadata.uid").to_reported_value().as_deref() != Some(&self.uid) {
            "it has another uid than the owner reference"
        } else if object.get_dotted("metadata.deletionTimestamp").is_set() {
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

/// Sets the field that the API server derives from an `unconfined` annotation in a pod, but not in its template.
pub fn copy_app_armor_annotations(owner: &mut Json) {
    let annotations = owner.get_dotted("spec.template.metadata.annotations").to_shallow_parsed();
    let unconfined = annotations.as_object().iter().filter(|(_, value)| value.to_plain_string() == "unconfined");
    let mut names = BTreeSet::new();
    names.extend(unconfined.filter_map(|(key, _)| key.strip_prefix(APP_ARMOR_ANNOTATION_PREFIX).map(str::to_owned)));
    if names.is_empty() {
        return;
    }
    let Some(spec) = owner.get_or_insert_path(split_dotted_path("spec.template.spec")) else { return };
    for list in ContainerList::ALL {
        let Some(Json::Array(containers)) = spec.get_mut(list.get_key()) else { continue };
        for container in containers.iter_mut().filter(|container| names.contains(container.get("name").as_str())) {
            let path = split_dotted_path("securityContext.appArmorProfile.type");
            container.set_path(path, Json::String("Unconfined".into()));
        }
    }
}

/// In Unix seconds.
pub fn get_creation_time(stored_object: &Json) -> Option<i64> {
    let text = stored_object.get_dotted("metadata.creationTimestamp").to_plain_string();
    text.parse::<Timestamp>().ok().map(Timestamp::as_second)
}
