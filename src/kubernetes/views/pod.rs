//! A pod or pod template, with the paths of its parts.

use std::borrow::Cow;

use super::pod_spec::Volume;
use super::{ContainerView, Opaque, PodSpec, PodTemplate, SecurityContext, Text, View};
use crate::json::Json;
use crate::kubernetes::metadata::Metadata;
use crate::kubernetes::{ContainerList, FieldPath, Kind, PathScope};

/// The container name follows.
pub const APP_ARMOR_ANNOTATION_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";

pub struct Pod<'p> {
    pub metadata: View<'p, Metadata>,
    pub spec: View<'p, PodSpec>,
    pub pod_level: PodPart<'p>,
    /// Sorted by scope.
    pub containers: Vec<ContainerView<'p>>,
}

/// The pod level or a container: a part that has a `securityContext`.
#[derive(Clone, Copy)]
pub struct PodPart<'p> {
    template_path: &'static str,
    pub scope: PathScope,
    /// Empty at the pod level.
    pub name: &'p str,
    pub context: View<'p, SecurityContext>,
}

impl PodPart<'_> {
    /// `field` is relative to the container, or to the pod's `spec`.
    pub fn build_path(&self, field: &'static str) -> FieldPath {
        FieldPath::from_pod_field(self.template_path, self.scope, field)
    }
}

#[derive(Clone, Copy)]
pub struct VolumeView<'p> {
    template_path: &'static str,
    pub scope: PathScope,
    pub fields: View<'p, Volume>,
}

impl VolumeView<'_> {
    pub fn build_path(&self, field: &'static str) -> FieldPath {
        FieldPath::from_pod_field(self.template_path, self.scope, field)
    }
}

/// The image of a container or an image volume.
pub struct ImageField<'p> {
    pub reference_path: FieldPath,
    pub reference: &'p str,
    pub pull_policy_path: FieldPath,
    pub pull_policy: View<'p, Text>,
}

impl<'p> Pod<'p> {
    /// `object` must be parsed with the schema of `kind`.
    pub fn from_object(kind: &Kind, object: &'p Json<'p>) -> Option<Self> {
        let mut pod = Self::from_object_without_containers(kind, object)?;
        let lists = ContainerList::ALL.map(|list| (list, pod.spec.get_container_list(list).iter()));
        let mut containers = Vec::with_capacity(lists.iter().map(|(_, items)| items.len()).sum());
        for (list, items) in lists {
            containers.extend(items.enumerate().map(|(index, fields)| pod.build_container(list, index, fields)));
        }
        pod.containers = containers;
        Some(pod)
    }

    /// Takes constant time. `containers` is empty; use [`Pod::get_container`].
    pub fn from_object_without_containers(kind: &Kind, object: &'p Json<'p>) -> Option<Self> {
        let template_path = kind.get_pod_template_path()?;
        let template = View::<PodTemplate>::new(object.get_dotted(template_path));
        let spec = template.get_spec();
        let pod_level =
            PodPart { template_path, scope: PathScope::Pod, name: "", context: spec.get_security_context() };
        Some(Pod { metadata: template.get_metadata(), spec, pod_level, containers: Vec::new() })
    }

    fn build_container(
        &self,
        list: ContainerList,
        index: usize,
        fields: View<'p, super::container::Container>,
    ) -> ContainerView<'p> {
        let (scope, name) = (PathScope::Container(list, index), fields.get_name().as_str());
        let part = PodPart { scope, name, context: fields.get_security_context(), ..self.pod_level };
        ContainerView { part, fields, pod_context: self.pod_level.context }
    }

    pub fn get_container(&self, scope: PathScope) -> Option<ContainerView<'p>> {
        let PathScope::Container(list, index) = scope else { return None };
        Some(self.build_container(list, index, self.spec.get_container_list(list).get_item(index)?))
    }

    pub fn iter_volumes(&self) -> impl Iterator<Item = VolumeView<'p>> {
        let (volumes, template_path) = (self.spec.get_volumes().iter().enumerate(), self.pod_level.template_path);
        volumes.map(move |(index, fields)| VolumeView { template_path, scope: PathScope::Volume(index), fields })
    }

    /// The pod level, and then each container.
    pub fn iter_security_contexts(&self) -> impl Iterator<Item = &PodPart<'p>> {
        std::iter::once(&self.pod_level).chain(self.containers.iter().map(|container| &container.part))
    }

    /// The path of an annotation that configures `part`.
    pub fn build_annotation_path(&self, part: &PodPart, key: &str) -> FieldPath {
        let template = FieldPath::new(part.scope, part.template_path);
        template.with_key("metadata").with_key("annotations").with_key(key.to_owned())
    }

    /// The key and value of the seccomp annotation for `part`. The API server validates it, but it has no effect.
    pub fn find_legacy_seccomp_annotation(&self, part: &PodPart) -> Option<(String, Cow<'p, str>)> {
        // Longer than any profile path. Containers with the same name would each scan the value again.
        const MAX_VALUE_BYTES: usize = 4200;
        let annotations = self.metadata.get_annotations();
        annotations.iter().next()?;
        let key = match part.scope {
            PathScope::Container(..) => ["container.seccomp.security.alpha.kubernetes.io/", part.name].concat(),
            _ => "seccomp.security.alpha.kubernetes.io/pod".to_owned(),
        };
        let value: View<Opaque> = Some(annotations.get_entry(&key)).filter(|value| value.is_set())?;
        Some((key, if value.is_longer_than(MAX_VALUE_BYTES) { "(too long)".into() } else { value.to_plain_string() }))
    }

    pub fn iter_images(&self) -> impl Iterator<Item = ImageField<'p>> {
        let container_images = self.containers.iter().map(|container| ImageField {
            reference_path: container.part.build_path("image"),
            reference: container.get_image(),
            pull_policy_path: container.part.build_path("imagePullPolicy"),
            pull_policy: container.fields.get_image_pull_policy(),
        });
        let image_volumes = self.iter_volumes().filter(|volume| volume.fields.get_image().is_set());
        container_images.chain(image_volumes.map(|volume| ImageField {
            reference_path: volume.build_path("image.reference"),
            reference: volume.fields.get_image().get_reference().as_str(),
            pull_policy_path: volume.build_path("image.pullPolicy"),
            pull_policy: volume.fields.get_image().get_pull_policy(),
        }))
    }
}
