//! The constraints between requests and limits, of a container and of the pod.

use super::counting::count_leaves;
use super::input::{ConstraintInput, ContainerInput};
use crate::json::Json;
use crate::kubernetes::Quantity;

const HUGE_PAGES_PREFIX: &str = "hugepages-";

fn parse_quantity(value: &Json) -> Option<Quantity> {
    Quantity::parse(&value.to_plain_string())
}

/// The API server defaults a missing request to the limit.
fn get_effective_request(resources: &Json, name: &str) -> Quantity {
    let amounts = ["requests", "limits"].into_iter().map(|key| resources.get(key).get(name));
    amounts.filter_map(parse_quantity).next().unwrap_or_default()
}

fn is_huge_pages(name: &str) -> bool {
    name.starts_with(HUGE_PAGES_PREFIX)
}

fn iter_amounts<'j>(resources: &'j Json<'j>) -> impl Iterator<Item = (&'j str, &'j Json<'j>)> {
    let members = ["requests", "limits"].into_iter().flat_map(|key| resources.get(key).as_object());
    members.map(|(name, amount)| (&**name, amount))
}

/// `part` is the pod's `spec` or a container.
pub fn count_invalid_requests(part: &Json) -> usize {
    let (requests, limits) = (part.get_dotted("resources.requests"), part.get_dotted("resources.limits"));
    let invalid_requests = requests.as_object().iter().filter(|(name, request)| {
        let (request, limit) = (parse_quantity(request), parse_quantity(limits.get(name)));
        // Extended resources and huge pages cannot be overcommitted.
        let needs_equal_limit = is_huge_pages(name) || (name.contains('/') && !name.contains("kubernetes.io/"));
        if needs_equal_limit { request != limit } else { limit.is_some() && request > limit }
    });
    invalid_requests.count()
}

/// `part` is the pod's `spec` or a container.
pub fn count_huge_pages_without_cpu_or_memory(part: &Json) -> usize {
    let amounts = ["resources.requests", "resources.limits"].map(|path| part.get_dotted(path));
    let has_huge_pages = amounts.iter().any(|amounts| {
        let members = amounts.as_object();
        let first_index = members.partition_point(|(name, _)| &**name < HUGE_PAGES_PREFIX);
        members.get(first_index).is_some_and(|(name, _)| is_huge_pages(name))
    });
    let has_resource = |name: &&str| amounts.iter().any(|amounts| amounts.get(name).is_set());
    usize::from(has_huge_pages && !["cpu", "memory"].iter().any(has_resource))
}

/// Counts the pod-level amounts that do not cover the requests of the containers.
pub fn count_amounts_below_aggregate(pod: &ConstraintInput) -> usize {
    let amounts = iter_amounts(pod.spec.get("resources")).filter(|(name, amount)| {
        compute_aggregate_request(pod.spec, name).is_none_or(|aggregate| Some(aggregate) > parse_quantity(amount))
    });
    amounts.count()
}

pub fn count_limits_below_container_limit(pod: &ConstraintInput) -> usize {
    let limits = pod.spec.get_dotted("resources.limits").as_object().iter().filter(|(name, limit)| {
        let mut container_limits = pod.iter_containers().map(|container| container.get_dotted("resources.limits"));
        container_limits.any(|limits| parse_quantity(limits.get(name)) > parse_quantity(limit))
    });
    limits.count()
}

/// Pod-level resources bound each container and their sum, so a container takes no further amount.
pub fn count_amounts_beside_pod_level(container: &ContainerInput) -> usize {
    if container.pod.spec.get("resources").is_empty() { 0 } else { count_leaves(container.get("resources")) }
}

/// The peak of the containers' requests: sidecars run beside everything that starts after them.
fn compute_aggregate_request(spec: &Json, name: &str) -> Option<Quantity> {
    let (mut running, mut peak) = (Quantity::default(), Quantity::default());
    for container in spec.get("initContainers").as_array() {
        let total = running.checked_add(get_effective_request(container.get("resources"), name))?;
        peak = peak.max(total);
        if container.get("restartPolicy").as_str() == "Always" {
            running = total;
        }
    }
    for container in spec.get("containers").as_array() {
        running = running.checked_add(get_effective_request(container.get("resources"), name))?;
    }
    Some(peak.max(running))
}
