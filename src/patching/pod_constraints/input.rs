//! The pod or container in which a constraint counts conflicts.

use crate::json::Json;
use crate::kubernetes::views::{ContainerView, Pod};
use crate::kubernetes::{ContainerList, Kind, PathScope};

pub struct ConstraintInput<'i> {
    pub kind: &'i Kind<'i>,
    pub view: &'i Pod<'i>,
    /// Fully parsed.
    pub spec: &'i Json<'i>,
    pub metadata: &'i Json<'i>,
}

impl<'i> ConstraintInput<'i> {
    pub fn new(kind: &'i Kind<'i>, view: &'i Pod<'i>, template: &'i Json<'i>) -> Self {
        ConstraintInput { kind, view, spec: template.get("spec"), metadata: template.get("metadata") }
    }

    pub fn iter_containers(&self) -> impl Iterator<Item = &'i Json<'i>> + use<'i> {
        let spec = self.spec;
        ContainerList::ALL.into_iter().flat_map(move |list| spec.get(list.get_key()).as_array())
    }

    pub fn with_container(&'i self, view: &'i ContainerView<'i>) -> ContainerInput<'i> {
        let json = match view.part.scope {
            PathScope::Container(list, index) => self.spec.get(list.get_key()).as_array().get(index),
            _ => None,
        };
        ContainerInput { pod: self, view, json: json.unwrap_or(&Json::Null) }
    }
}

pub struct ContainerInput<'i> {
    pub pod: &'i ConstraintInput<'i>,
    pub view: &'i ContainerView<'i>,
    pub json: &'i Json<'i>,
}

impl<'i> ContainerInput<'i> {
    pub fn get(&self, dotted_path: &str) -> &'i Json<'i> {
        self.json.get_dotted(dotted_path)
    }
}
