//! The path of a violation or an edit, and the part of the pod that contains it.

use std::borrow::Cow;
use std::fmt;

use super::Kind;
use super::views::APP_ARMOR_ANNOTATION_PREFIX;
use crate::json::{Json, PathSegment, split_dotted_path, take_first_key, write_path};
use crate::text::Quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ContainerList {
    Init,
    Regular,
    Ephemeral,
}

impl ContainerList {
    pub const ALL: [ContainerList; 3] = [Self::Init, Self::Regular, Self::Ephemeral];

    pub fn get_key(self) -> &'static str {
        match self {
            Self::Init => "initContainers",
            Self::Regular => "containers",
            Self::Ephemeral => "ephemeralContainers",
        }
    }
}

/// The part of an object that contains a path. Image exemptions and ratcheting depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathScope {
    /// Outside any pod or pod template.
    Object,
    Pod,
    Volume(usize),
    Container(ContainerList, usize),
}

/// A concrete field path. It is displayed as `spec.containers[0].image`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FieldPath {
    pub(crate) scope: PathScope,
    /// The pod template path, if `field` is relative to the pod's `spec`, a container or a volume.
    template_path: Option<&'static str>,
    /// A static prefix, which needs no allocation.
    field: &'static str,
    suffix: Vec<PathSegment<'static>>,
}

impl FieldPath {
    /// `field` is relative to the object.
    pub(crate) fn new(scope: PathScope, field: &'static str) -> Self {
        FieldPath { scope, template_path: None, field, suffix: Vec::new() }
    }

    /// `field` is relative to the container, volume or pod `spec` that `scope` identifies.
    pub(crate) fn from_pod_field(template_path: &'static str, scope: PathScope, field: &'static str) -> Self {
        FieldPath { scope, template_path: Some(template_path), field, suffix: Vec::new() }
    }

    /// `segments` is relative to an object of `kind`.
    pub(crate) fn from_segments(kind: &Kind, segments: &[PathSegment]) -> Self {
        let build_path = |scope, template_path, suffix: &[PathSegment]| {
            let suffix = suffix.iter().cloned().map(PathSegment::into_owned).collect();
            FieldPath { scope, template_path, field: "", suffix }
        };
        let template_path = kind.get_pod_template_path();
        let pod_segments = template_path.and_then(|template_path| {
            let (prefix, rest) = segments.split_at_checked(split_dotted_path(template_path).count())?;
            split_dotted_path(template_path).eq(prefix.iter().cloned()).then_some(rest)
        });
        match pod_segments {
            None => build_path(PathScope::Object, None, segments),
            // The scheduler sets `nodeName`, so it must not deny a new container in a running pod.
            Some([spec, field]) if kind.is_pod() && spec.is_key("spec") && field.is_key("nodeName") => {
                build_path(PathScope::Object, None, segments)
            }
            Some([spec, key, PathSegment::Index(index), rest @ ..]) if spec.is_key("spec") => {
                match ContainerList::ALL.into_iter().find(|list| key.is_key(list.get_key())) {
                    Some(list) => build_path(PathScope::Container(list, *index), template_path, rest),
                    None if key.is_key("volumes") => build_path(PathScope::Volume(*index), template_path, rest),
                    None => build_path(PathScope::Pod, None, segments),
                }
            }
            Some(_) => build_path(PathScope::Pod, None, segments),
        }
    }

    /// Attributes the same field to another part of the pod.
    pub(crate) fn set_scope(&mut self, scope: PathScope) {
        let suffix = self.iter_owned_segments().collect();
        *self = FieldPath { suffix, ..FieldPath::new(scope, "") };
    }

    /// The path of the same field in a Pod. `self` must be in the pod template of an object of `kind`.
    pub(crate) fn to_pod_path(&self, kind: &Kind) -> Self {
        if self.template_path.is_some() {
            return FieldPath { template_path: Some(""), ..self.clone() };
        }
        let template_length = split_dotted_path(kind.get_pod_template_path().unwrap_or_default()).count();
        Self::from_segments(&Kind::new("", "Pod"), &self.iter_segments().skip(template_length).collect::<Vec<_>>())
    }

    /// The index of the item that `self` ends in, if `sibling` ends in an item of the same list.
    pub(crate) fn find_sibling_index(&self, sibling: &FieldPath) -> Option<usize> {
        let ((PathSegment::Index(index), parent), (PathSegment::Index(_), sibling_parent)) =
            self.suffix.split_last().zip(sibling.suffix.split_last())?
        else {
            return None;
        };

        (self.scope == sibling.scope
            && self.template_path == sibling.template_path
            && self.field == sibling.field
            && parent == sibling_parent)
            .then_some(*index)
    }

    pub(crate) fn with_index(mut self, index: usize) -> Self {
        self.suffix.push(PathSegment::Index(index));
        self
    }

    pub(crate) fn with_key(mut self, key: impl Into<Cow<'static, str>>) -> Self {
        self.suffix.push(PathSegment::Key(key.into()));
        self
    }

    /// Whether the path is at or beneath a field of a pod that the baseline standard restricts.
    pub(crate) fn is_in_baseline_field(&self) -> bool {
        let keys = self
            .iter_segments()
            .filter_map(|segment| if let PathSegment::Key(key) = segment { Some(key) } else { None });
        let keys: Vec<_> = keys.collect();
        self.scope != PathScope::Object
            && keys.array_windows().any(|[parent, key]| match (&**parent, &**key) {
                ("annotations", key) => key.starts_with(APP_ARMOR_ANNOTATION_PREFIX),
                ("spec", "hostIPC" | "hostNetwork" | "hostPID")
                | ("volumes", "hostPath")
                | ("ports", "hostPort")
                | ("httpGet" | "tcpSocket", "host")
                | ("capabilities", "add")
                | ("windowsOptions", "hostProcess")
                | (
                    "securityContext",
                    "appArmorProfile" | "privileged" | "procMount" | "seLinuxOptions" | "seccompProfile" | "sysctls",
                ) => true,
                _ => false,
            })
    }

    /// Names the innermost volume or port on this path, such as `volume "logs"`.
    pub fn describe_list_item(&self, mut value: &Json) -> Option<String> {
        let (mut noun, mut description) = (None, None);
        for segment in self.iter_segments() {
            if !matches!(value, Json::Object(_) | Json::Array(_)) {
                break;
            }
            value = value.get_child(&segment);
            if let (Some(noun), PathSegment::Index(_), Json::Object(_)) = (noun, &segment, value) {
                let number = ["containerPort", "port"].into_iter().find_map(|key| value.get(key).as_i64());
                let name = value.get("name").to_reported_value().map(|name| Quoted(&name).to_string());
                description = name.or(number.map(|number| number.to_string())).map(|name| format!("{noun} {name}"));
            }
            let nouns = [("volumes", "volume"), ("volumeMounts", "volume"), ("ports", "port"), ("env", "variable")];
            noun = nouns.into_iter().find(|(key, _)| segment.is_key(key)).map(|(_, noun)| noun);
        }
        description
    }

    /// The segments, relative to the object.
    pub(crate) fn iter_segments(&self) -> impl Iterator<Item = PathSegment<'_>> {
        self.iter_static_segments().chain(self.suffix.iter().map(PathSegment::to_borrowed))
    }

    /// As `iter_segments`, for keys that are inserted into an object.
    #[expect(clippy::map_clone, reason = "the closure also shortens the lifetime")]
    pub(crate) fn iter_owned_segments<'s>(&self) -> impl Iterator<Item = PathSegment<'s>> {
        self.iter_static_segments().chain(self.suffix.iter().map(|segment| -> PathSegment<'s> { segment.clone() }))
    }

    fn iter_static_segments<'s>(&self) -> StaticSegments<'s> {
        let (list_key, index) = match (self.template_path, self.scope) {
            (None, _) | (_, PathScope::Object | PathScope::Pod) => ("", None),
            (_, PathScope::Volume(index)) => ("volumes", Some(index)),
            (_, PathScope::Container(list, index)) => (list.get_key(), Some(index)),
        };
        let [template_path, spec_key] = self.template_path.map_or(["", ""], |path| [path, "spec"]);
        StaticSegments { parent_paths: [template_path, spec_key, list_key], index, field: self.field }
    }
}

/// The segments before the suffix. Chained iterators would be several times as large and as slow.
struct StaticSegments<'s> {
    parent_paths: [&'s str; 3],
    index: Option<usize>,
    field: &'s str,
}

impl<'s> Iterator for StaticSegments<'s> {
    type Item = PathSegment<'s>;

    fn next(&mut self) -> Option<PathSegment<'s>> {
        match self.parent_paths.iter_mut().find(|path| !path.is_empty()) {
            Some(path) => take_first_key(path),
            None => self.index.take().map(PathSegment::Index).or_else(|| take_first_key(&mut self.field)),
        }
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_path(f, self.iter_segments())
    }
}

impl serde::Serialize for FieldPath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
