//! The defaults that the API server gives a pod, and that its template does not show.

use plan_models::Text;

use super::api::{Limit, PodSpec};
use super::cluster::Cluster;
use super::quantity::fill;
use super::requests::{is_pod_level, of_containers};

/// In the server's order: a limit stands for a missing request before any LimitRange is asked.
pub fn admit(mut spec: PodSpec, namespace: &Text, cluster: &Cluster) -> PodSpec {
    for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
        fill(&mut container.resources.requests, &container.resources.limits);
    }
    default_pod_level(&mut spec);
    let ranges = cluster.limit_ranges.range((namespace.clone(), Text::default())..);
    let limits = ranges.take_while(|((other, _), _)| other == namespace).flat_map(|(_, range)| &range.limits);
    limits.filter(|limit| limit.r#type == "Container").for_each(|limit| apply_limit(&mut spec, limit));
    if let Some(class) = cluster.runtime_classes.get(&spec.runtime_class_name) {
        fill(&mut spec.overhead, &class.overhead.pod_fixed);
        spec.node_selector.extend(class.scheduling.node_selector.clone());
        spec.tolerations.extend(class.scheduling.tolerations.iter().cloned());
    }
    spec.priority = spec.priority.or_else(|| priority(&spec.priority_class_name, cluster));
    spec
}

/// A pod-level limit stands for a missing request only if no container requests that resource. Huge pages cannot
/// be overcommitted, so their limit always does.
fn default_pod_level(spec: &mut PodSpec) {
    let requested = of_containers(spec);
    let mut limits = spec.resources.limits.clone();
    limits.retain(|name, _| is_pod_level(name) && (name.starts_with("hugepages-") || !requested.contains_key(name)));
    fill(&mut spec.resources.requests, &limits);
}

fn apply_limit(spec: &mut PodSpec, limit: &Limit) {
    for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
        for defaults in [&limit.default_request, &limit.default, &limit.max, &limit.min] {
            fill(&mut container.resources.requests, defaults);
        }
    }
}

fn priority(class: &str, cluster: &Cluster) -> Option<i32> {
    match class {
        "system-cluster-critical" => Some(2_000_000_000),
        "system-node-critical" => Some(2_000_001_000),
        "" => cluster.priority_classes.values().filter(|class| class.global_default).map(|class| class.value).min(),
        _ => cluster.priority_classes.get(class).map(|class| class.value),
    }
}
