//! Compares two pod templates, ignoring hardening and the changes that `allowChanges` permits.

use std::collections::{BTreeMap, BTreeSet};

use super::effective_values::{EffectiveValues, is_equivalent};
use super::item_paths::{ItemPaths, UnnamedItems, format_item, push_key};
use crate::json::Json;
use crate::kubernetes::controller_fields::is_controller_label;
use crate::kubernetes::list_item::build_item_identity;
use crate::kubernetes::{ContainerList, FieldPath, ImageReference, PathScope};
use crate::rules::ValidatedObject;
use crate::settings::existing_workloads::AllowedChange;

pub const RESTART_ANNOTATION: &str = "kubectl.kubernetes.io/restartedAt";

/// Stands for a list item in a path of keys.
const ITEM: &str = "[]";

/// A value below one of these keys decides what a container runs, so writing it is never only a fix.
const CODE_KEYS: [&str; 9] =
    ["args", "command", "env", "envFrom", "exec", "image", "volumeDevices", "volumeMounts", "workingDir"];

/// What an editor may change in this request, in addition to the fixed table.
#[derive(Clone, Copy)]
pub struct Permissions<'p> {
    pub allowed_changes: &'p [AllowedChange],
    /// The object is a pod or a suspended Job, which a queueing controller can manage.
    pub is_queued: bool,
    /// The sender may choose its nodes.
    pub may_place: bool,
    /// `automountServiceAccountToken` has the same effect.
    pub keeps_token: bool,
}

pub struct TemplateChanges {
    /// The containers that differ, or `None` for a pod-level change.
    pub containers: Option<Vec<PathScope>>,
    /// Such as `spec.volumes` and `spec.containers[app].image`.
    pub fields: BTreeSet<String>,
}

/// The two templates are fully parsed. `current` and `stored` hold their violations, with the paths of a Pod.
pub fn diff_templates(
    permissions: Permissions,
    values: &EffectiveValues,
    [template, old_template]: &[Json; 2],
    current: &ValidatedObject,
    stored: &ValidatedObject,
) -> TemplateChanges {
    let mut diff = TemplateDiff {
        permissions,
        values,
        specs: [template.get("spec"), old_template.get("spec")],
        fixed_paths: BTreeSet::new(),
        keys: Vec::new(),
        item_path: String::new(),
        container_name: "",
        changed_fields: BTreeSet::new(),
    };
    diff.find_fixed_paths(current, stored);
    let keeps_pod_level = diff.is_unchanged(template, old_template, false);
    let (mut scopes, mut paths) = (Vec::new(), ItemPaths::new(template, UnnamedItems::ByContent));
    for list in ContainerList::ALL {
        let mut old_containers = BTreeMap::new();
        let old_list = old_template.get("spec").get(list.get_key()).as_array();
        old_containers.extend(old_list.iter().map(|container| (container.get("name").as_str(), container)));
        for (index, container) in template.get("spec").get(list.get_key()).as_array().iter().enumerate() {
            diff.keys = vec!["spec", list.get_key(), ITEM];
            diff.item_path = paths.format_path(&FieldPath::from_pod_field("", PathScope::Container(list, index), ""));
            diff.container_name = container.get("name").as_str();
            let old_container = old_containers.get(diff.container_name);
            diff.changed_fields.extend(old_container.is_none().then(|| format!("spec.{}", list.get_key())));
            if !old_container.is_some_and(|old_container| diff.is_unchanged(container, old_container, false)) {
                scopes.push(PathScope::Container(list, index));
            }
        }
    }
    TemplateChanges { containers: keeps_pod_level.then_some(scopes), fields: diff.changed_fields }
}

/// Whether a label or an annotation belongs to a queueing controller such as Kueue.
pub fn is_queue_key(key: &str) -> bool {
    key.split_once('/').is_some_and(|(prefix, _)| prefix.ends_with(".x-k8s.io"))
}

pub fn is_same_repository(image: &str, other_image: &str) -> bool {
    let images = ImageReference::parse(image).zip(ImageReference::parse(other_image));
    images.is_some_and(|(image, other_image)| image.has_same_repository(&other_image))
}

struct TemplateDiff<'d> {
    permissions: Permissions<'d>,
    values: &'d EffectiveValues<'d>,
    /// The new and the old pod spec.
    specs: [&'d Json<'d>; 2],
    /// The item paths of the violating fields that the update fixes.
    fixed_paths: BTreeSet<String>,
    /// The current position, with `ITEM` for each index.
    keys: Vec<&'d str>,
    /// The current position, with the identity of each item.
    item_path: String,
    container_name: &'d str,
    changed_fields: BTreeSet<String>,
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
                let keys = value.as_object().iter().chain(removed).map(|(key, _)| &**key);
                // Every member is visited, so that a denial names all changed fields.
                let changed_keys = keys.filter(|key| {
                    !self
                        .visit_child(key, None, |diff| diff.is_unchanged(value.get(key), old_value.get(key), is_in_fix))
                });
                changed_keys.count() == 0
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
        self.changed_fields.extend(match self.keys.as_slice() {
            _ if result => None,
            ["spec", key] => Some(format!("spec.{key}")),
            ["spec", list, ITEM, key] if !self.container_name.is_empty() => {
                Some(format!("spec.{list}[{}].{key}", self.container_name))
            }
            ["metadata", map @ ("annotations" | "labels"), key] => Some(format!("metadata.{map}[{key}]")),
            ["metadata", key] if !matches!(*key, "annotations" | "labels") => Some(format!("metadata.{key}")),
            _ => None,
        });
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
        self.keeps_effective_value(value, old_value) || self.is_listed_change(value, old_value)
    }

    /// Whether the change only writes or removes a default.
    fn keeps_effective_value(&self, value: &Json, old_value: &Json) -> bool {
        match self.keys.as_slice() {
            ["spec", "automountServiceAccountToken"] => self.permissions.keeps_token,
            ["spec", "securityContext", key] => self.values.keeps_pod_value(key),
            ["spec", _, ITEM, "securityContext", key] => self.values.keeps_container_value(self.container_name, key),
            ["spec", key] => {
                is_equivalent(key, [value, old_value]) && is_equivalent(key, self.values.get_spec_values(key))
            }
            ["spec", "nodeSelector", _] => false,
            ["spec", .., key] => is_equivalent(key, [value, old_value]),
            _ => false,
        }
    }

    fn is_listed_change(&self, value: &Json, old_value: &Json) -> bool {
        let Permissions { allowed_changes, is_queued, may_place, .. } = self.permissions;
        let allows = |change| allowed_changes.contains(&change);
        match self.keys.as_slice() {
            // Each container is compared separately.
            ["spec", "containers" | "initContainers" | "ephemeralContainers"] => true,
            ["metadata", "annotations", RESTART_ANNOTATION]
            | ["metadata", "labels", "app.kubernetes.io/version" | "chart" | "helm.sh/chart"]
            | ["spec", "resources" | "schedulingGates"]
            | ["spec", _, ITEM, "resources"] => true,
            ["metadata", _, key] if is_queued && is_queue_key(key) => true,
            ["metadata", "annotations", key] => key.starts_with("checksum/"),
            ["metadata", "labels", key] => is_controller_label(key),
            ["spec", _, ITEM, "livenessProbe" | "readinessProbe" | "startupProbe", key] => {
                key.ends_with("Seconds") || key.ends_with("Threshold")
            }
            ["metadata", "annotations" | "labels"] => allows(AllowedChange::Metadata),
            ["spec", "affinity" | "nodeSelector" | "tolerations" | "topologySpreadConstraints"] => {
                may_place || allows(AllowedChange::Scheduling)
            }
            // Any other type of volume could supply a container with other files.
            ["spec", "volumes", ITEM] => {
                value.get("emptyDir").is_set() && !old_value.get("emptyDir").is_set() && self.contains_fixed_path()
            }
            ["spec", _, ITEM, "env" | "envFrom"] => allows(AllowedChange::Env),
            ["spec", _, ITEM, "image"] => {
                allows(AllowedChange::ImageTags) && is_same_repository(value.as_str(), old_value.as_str())
            }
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
