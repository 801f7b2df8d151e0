//! Compares two pod templates, ignoring hardening and the changes that `allowChanges` permits.

use std::collections::{BTreeMap, BTreeSet};

use super::item_paths::{ItemPaths, UnnamedItems, format_item, push_key};
use crate::json::Json;
use crate::kubernetes::list_item::build_item_identity;
use crate::kubernetes::{ContainerList, FieldPath, ImageReference, Kind, PathScope};
use crate::rules::ValidatedObject;
use crate::settings::existing_workloads::{AllowedChange, ExistingWorkloads};

/// Stands for a list item in a path of keys.
const ITEM: &str = "[]";

/// A value below one of these keys decides what a container runs, so writing it is never only a fix.
const CODE_KEYS: [&str; 9] =
    ["args", "command", "env", "envFrom", "exec", "image", "volumeDevices", "volumeMounts", "workingDir"];

/// The sorted containers that differ between `[template, old_template]`, or `None` for a pod-level change.
///
/// `current` and `stored` hold the violations of the two templates, with the paths of a Pod.
pub fn list_changed_containers(
    settings: &ExistingWorkloads,
    templates: [&Json; 2],
    current: &ValidatedObject,
    stored: &ValidatedObject,
) -> Option<Vec<PathScope>> {
    let [template, old_template] = templates.map(Json::to_deep_parsed);
    let mut diff = TemplateDiff {
        settings,
        specs: [template.get("spec"), old_template.get("spec")],
        fixed_paths: BTreeSet::new(),

        keys: Vec::new(),
        item_path: String::new(),
    };
    diff.find_fixed_paths(current, stored);
    if !diff.is_unchanged(&template, &old_template, false) {
        return None;
    }
    let (mut scopes, mut paths) = (Vec::new(), ItemPaths::new(&template, UnnamedItems::ByContent));
    for list in ContainerList::ALL {
        let mut old_containers = BTreeMap::new();
        let old_list = old_template.get("spec").get(list.get_key()).as_array();
        old_containers.extend(old_list.iter().map(|container| (container.get("name").as_str(), container)));
        for (index, container) in template.get("spec").get(list.get_key()).as_array().iter().enumerate() {
            diff.keys = vec!["spec", list.get_key(), ITEM];
            diff.item_path = paths.format_path(&FieldPath::from_pod_field("", PathScope::Container(list, index), ""));
            let old_container = old_containers.get(container.get("name").as_str());
            if !old_container.is_some_and(|old_container| diff.is_unchanged(container, old_container, false)) {
                scopes.push(PathScope::Container(list, index));
            }
        }
    }
    Some(scopes)
}

/// The API server adds the selector's labels to a Job's template before validating webhooks run.
pub fn is_same_job_template(job_template: &Json, source_template: &Json) -> bool {
    let is_generated =
        |key: &str| matches!(key.trim_start_matches("batch.kubernetes.io/"), "controller-uid" | "job-name");
    let [job_template, source_template] = [job_template.to_deep_parsed(), source_template.to_deep_parsed()];
    let [metadata, source_metadata] = [job_template.get("metadata"), source_template.get("metadata")];
    job_template.get("spec").is_equal(source_template.get("spec"))
        && metadata.is_equal_ignoring(source_metadata, &|key| key == "labels")
        && metadata.get("labels").is_equal_ignoring(source_metadata.get("labels"), &is_generated)
}

/// Whether the update changes only the scheduling fields and template metadata of a suspended Job, as a queueing
/// controller does. Metadata can drive a sidecar injector, so `restricts_metadata` limits it to `*.x-k8s.io/` keys.
pub fn is_suspended_job_placement(kind: &Kind, job: &Json, old_job: &Json, restricts_metadata: bool) -> bool {
    let is_unchanged = |path: &str, is_ignored: &dyn Fn(&str) -> bool| {
        let [value, old_value] = [job, old_job].map(|job| job.get_dotted(path).to_shallow_parsed());
        value.is_equal_ignoring(&old_value, is_ignored)
    };
    let is_queue_key =
        |key: &str| !restricts_metadata || key.split_once('/').is_some_and(|(prefix, _)| prefix.ends_with(".x-k8s.io"));
    kind.is("batch", "Job")
        && old_job.get_dotted("spec.suspend").is_true()
        && is_unchanged("spec.template.spec", &|key| {
            matches!(key, "affinity" | "nodeSelector" | "schedulingGates" | "tolerations")
        })
        && is_unchanged("spec.template.metadata.labels", &is_queue_key)
        && is_unchanged("spec.template.metadata.annotations", &is_queue_key)
}

pub fn is_same_pod_spec(template: &Json, other_template: &Json) -> bool {
    template.to_deep_parsed().get("spec").is_equal(other_template.to_deep_parsed().get("spec"))
}

pub fn is_same_repository(image: &Json, other_image: &Json) -> bool {
    let images = ImageReference::parse(image.as_str()).zip(ImageReference::parse(other_image.as_str()));
    images.is_some_and(|(image, other_image)| image.has_same_repository(&other_image))
}

struct TemplateDiff<'d> {
    settings: &'d ExistingWorkloads,
    /// The new and the old pod spec.
    specs: [&'d Json<'d>; 2],
    /// The item paths of the violating fields that the update fixes.
    fixed_paths: BTreeSet<String>,

    /// The current position, with `ITEM` for each index.
    keys: Vec<&'d str>,
    /// The current position, with the identity of each item.
    item_path: String,
}

impl<'d> TemplateDiff<'d> {
    /// A violation is fixed if its control no longer reports that path. A value beyond a bound may also move.
    fn find_fixed_paths(&mut self, current: &ValidatedObject, stored: &ValidatedObject) {
        let [mut paths, mut stored_paths] =
            [&*current.object, &*stored.object].map(|object| ItemPaths::new(object, UnnamedItems::ByContent));
        let mut remaining = BTreeSet::new();
        for violation in &current.violations {
            remaining.insert(paths.format_path(&violation.path) + &violation.control_id.to_string());
        }
        for violation in stored.violations.iter().filter(|violation| !violation.is_unresolved) {
            let key = stored_paths.format_path(&violation.path) + &violation.control_id.to_string();
            let ratchet_key = violation.ratchet_key.as_deref();
            if !remaining.contains(&key) || ratchet_key.is_some_and(|ratchet_key| ratchet_key.excess.is_some()) {
                let read_paths =
                    ratchet_key.map(|ratchet_key| &*ratchet_key.read_paths).filter(|paths| !paths.is_empty());
                for path in read_paths.unwrap_or(std::slice::from_ref(&violation.path)) {
                    self.fixed_paths.insert(stored_paths.format_path(path));
                }
            }
        }
    }

    fn contains_fixed_path(&self) -> bool {
        self.fixed_paths.range(self.item_path.clone()..).next().is_some_and(|path| path.starts_with(&self.item_path))
    }

    /// `is_in_fix` says whether a parent is a violating field that the update fixes.
    fn is_unchanged(&mut self, value: &'d Json<'d>, old_value: &'d Json<'d>, is_in_fix: bool) -> bool {
        if value.is_equal(old_value) || self.is_permitted_change(value, old_value) {
            return true;
        }
        // The file of a Localhost profile belongs to its `type`.
        let is_profile = matches!(self.keys.last(), Some(&("seccompProfile" | "appArmorProfile")));
        let is_in_fix =
            is_in_fix || self.fixed_paths.contains(&self.item_path) || (is_profile && self.contains_fixed_path());
        match (value, old_value) {
            (Json::Object(_) | Json::Null, Json::Object(_) | Json::Null) => {
                let removed = old_value.as_object().iter().filter(|(key, _)| !value.get(key).is_set());
                let mut keys = value.as_object().iter().chain(removed).map(|(key, _)| &**key);
                keys.all(|key| {
                    self.visit_child(key, None, |diff| diff.is_unchanged(value.get(key), old_value.get(key), is_in_fix))
                })
            }
            (Json::Array(_) | Json::Null, Json::Array(_) | Json::Null) => {
                self.is_list_unchanged(value.as_array(), old_value.as_array(), is_in_fix)
            }
            _ => is_in_fix && (!value.is_set() || !self.is_code_path()),
        }
    }

    fn visit_child(&mut self, key: &'d str, item: Option<&Json>, visit: impl FnOnce(&mut Self) -> bool) -> bool {
        let length = self.item_path.len();
        match item {
            Some(item) => {
                self.item_path += &format_item(self.keys.last().unwrap_or(&""), item, UnnamedItems::ByContent)
            }
            None => push_key(&mut self.item_path, key),
        }
        self.keys.push(key);
        let result = visit(self);
        self.keys.pop();
        self.item_path.truncate(length);
        result
    }

    /// Items correspond by identity, and must keep their order.
    fn is_list_unchanged(&mut self, items: &'d [Json<'d>], old_items: &'d [Json<'d>], is_in_fix: bool) -> bool {
        let list_key = self.keys.last().copied().unwrap_or_default();
        let is_equal_pair = |(item, old_item): &(&Json, &Json)| item.is_equal(old_item);
        let suffix_length = items.iter().rev().zip(old_items.iter().rev()).take_while(is_equal_pair).count();
        let [changed_items, old_items] = [items, old_items].map(|list| list.split_at(list.len() - suffix_length).0);
        let prefix_length = changed_items.iter().zip(old_items).take_while(is_equal_pair).count();
        let mut old_items = old_items.iter().skip(prefix_length);
        let mut identities = BTreeSet::new();
        identities.extend(old_items.clone().map(|item| build_item_identity(list_key, item)));
        for item in changed_items.iter().skip(prefix_length) {
            let identity = build_item_identity(list_key, item);
            if !identities.contains(&identity) {
                if self.visit_child(ITEM, Some(item), |diff| diff.is_permitted_addition(is_in_fix)) {
                    continue;
                }
                return false;
            }
            loop {
                let Some(old_item) = old_items.next() else { return false };
                let is_match = build_item_identity(list_key, old_item) == identity;
                let visit = |diff: &mut Self| {
                    if is_match {
                        diff.is_unchanged(item, old_item, is_in_fix)
                    } else {
                        diff.is_permitted_removal(old_item, items, is_in_fix)
                    }
                };
                if !self.visit_child(ITEM, Some(old_item), visit) {
                    return false;
                }
                if is_match {
                    break;
                }
            }
        }
        old_items.all(|old_item| {
            self.visit_child(ITEM, Some(old_item), |diff| diff.is_permitted_removal(old_item, items, is_in_fix))
        })
    }

    fn is_code_path(&self) -> bool {
        self.keys.iter().any(|key| CODE_KEYS.contains(key))
    }

    fn is_permitted_addition(&self, is_in_fix: bool) -> bool {
        matches!(self.keys.as_slice(), [.., "securityContext", "capabilities", "drop", ITEM])
            || (is_in_fix && !self.is_code_path())
    }

    fn is_permitted_removal(&self, old_item: &Json, remaining_items: &[Json], is_in_fix: bool) -> bool {
        let has_volume = |spec: &Json| {
            spec.get("volumes").as_array().iter().any(|volume| volume.get("name").is_equal(old_item.get("name")))
        };
        let is_hardening = match self.keys.as_slice() {
            ["spec", "volumes", ITEM] | [.., "securityContext", "capabilities", "add", ITEM] => true,
            [.., "securityContext", "capabilities", "drop", ITEM] => {
                remaining_items.iter().any(|name| name.as_str() == "ALL")
            }
            ["spec", _, ITEM, "volumeMounts" | "volumeDevices", ITEM] => self.specs.map(has_volume) == [false, true],
            _ => false,
        };
        is_hardening || is_in_fix || self.contains_fixed_path()
    }

    fn is_permitted_change(&self, value: &Json, old_value: &Json) -> bool {
        let allows = |change| self.settings.allow_changes.contains(&change);
        match self.keys.as_slice() {
            // Each container is compared separately.
            ["spec", "containers" | "initContainers" | "ephemeralContainers"] => true,
            ["metadata", "annotations", "kubectl.kubernetes.io/restartedAt"]
            | ["spec", "resources"]
            | ["spec", _, ITEM, "resources"] => true,
            ["metadata", "annotations" | "labels"] => allows(AllowedChange::Metadata),
            ["spec", "affinity" | "nodeSelector" | "tolerations" | "topologySpreadConstraints"] => {
                allows(AllowedChange::Scheduling)
            }
            // Any other type of volume could supply a container with other files.
            ["spec", "volumes", ITEM] => {
                value.get("emptyDir").is_set() && !old_value.get("emptyDir").is_set() && self.contains_fixed_path()
            }
            ["spec", _, ITEM, "env" | "envFrom"] => allows(AllowedChange::Env),
            ["spec", _, ITEM, "image"] => allows(AllowedChange::ImageTags) && is_same_repository(value, old_value),
            ["spec", _, ITEM, "volumeMounts", ITEM, "readOnly"]
            | [.., "securityContext", "runAsNonRoot" | "readOnlyRootFilesystem"] => value.is_true(),
            [.., "securityContext", "allowPrivilegeEscalation"] => value.as_bool() == Some(false),
            [.., "securityContext", "seccompProfile"] => {
                // A container's own profile would replace an inherited Localhost profile, which can be stricter.
                let [_, old_spec] = self.specs;
                let inherits_localhost =
                    old_spec.get_dotted("securityContext.seccompProfile.type").as_str() == "Localhost";
                !old_value.is_set() && !inherits_localhost && value.get("type").as_str() == "RuntimeDefault"
            }
            _ => false,
        }
    }
}
