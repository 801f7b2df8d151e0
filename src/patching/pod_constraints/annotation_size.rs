//! The API server's limit on the total size of annotations. It applies to every kind and to every template.

use crate::json::{Json, PathSegment};

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// The free space in the annotations that were measured last, so that many writes do not each measure them.
#[derive(Default)]
pub struct AnnotationBudget {
    metadata_path: Vec<PathSegment<'static>>,
    free_bytes: usize,
}

impl AnnotationBudget {
    /// Whether writing `value` at `segments` keeps the annotations within the limit, or does not enlarge them.
    pub(super) fn reserve_space(&mut self, object: &Json, segments: &[PathSegment], value: &Json) -> bool {
        let Some(index) = segments.iter().position(|segment| segment.is_key("metadata")) else { return true };
        let (metadata_path, rest) = segments.split_at(index + 1);
        let measure_field = |field: &Json| match rest {
            [] => measure_annotations(field.to_shallow_parsed().get("annotations")),
            [_, PathSegment::Key(key), ..] if field.is_set() => key.len() + field.to_plain_string().len(),
            _ => measure_annotations(field),
        };
        if rest.first().is_some_and(|segment| !segment.is_key("annotations")) {
            return true;
        }
        let added_bytes = measure_field(value).saturating_sub(measure_field(object.get_path(segments.iter().cloned())));
        if self.metadata_path != metadata_path || added_bytes > self.free_bytes {
            let metadata = object.get_path(metadata_path.iter().cloned()).to_shallow_parsed();
            self.free_bytes = MAX_ANNOTATION_BYTES.saturating_sub(measure_annotations(metadata.get("annotations")));
            self.metadata_path = metadata_path.iter().cloned().map(PathSegment::into_owned).collect();
        }
        self.free_bytes.checked_sub(added_bytes).map(|free_bytes| self.free_bytes = free_bytes).is_some()
    }
}

fn measure_annotations(annotations: &Json) -> usize {
    let annotations = annotations.to_shallow_parsed();
    let Json::Object(members) = &*annotations else { return 0 };
    members.iter().map(|(key, value)| key.len() + value.to_plain_string().len()).sum()
}
