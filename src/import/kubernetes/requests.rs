//! What a pod takes from its node: resources and host ports.

use plan_models::Text;

use super::api::{Container, PodSpec, Status};
use super::quantity::{Quantities, Quantity, add, raise};

/// What the scheduler charges for the pod. A resource requested at 0 is left out, as it is not checked.
pub fn needs(spec: &PodSpec) -> Quantities {
    let mut needs = of_containers(spec);
    needs.extend(spec.resources.requests.clone().into_iter().filter(|(name, _)| is_pod_level(name)));
    add(&mut needs, &spec.overhead);
    needs.insert("pods".into(), Quantity::whole(1));
    needs.retain(|_, quantity| quantity.0 > 0);
    needs.iter_mut().for_each(|(name, quantity)| *quantity = quantity.rounded(name));
    needs
}

/// max(apps + all sidecars, each init container + the sidecars listed before it)
pub fn of_containers(spec: &PodSpec) -> Quantities {
    let (mut running, mut starting) = (Quantities::new(), Quantities::new());
    for container in &spec.init_containers {
        if container.is_sidecar() {
            add(&mut running, &container.resources.requests);
        } else {
            let mut together = running.clone();
            add(&mut together, &container.resources.requests);
            raise(&mut starting, &together);
        }
    }
    spec.containers.iter().for_each(|container| add(&mut running, &container.resources.requests));
    raise(&mut running, &starting);
    running
}

pub fn is_pod_level(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory") || resource.starts_with("hugepages-")
}

/// A container that is being resized holds the larger of its old and new requests, or the old if the node refused.
pub fn hold_resized(spec: &mut PodSpec, status: &Status) {
    let refused = status.condition("PodResizePending").is_some_and(|condition| condition.reason == "Infeasible");
    for report in status.container_statuses.iter().chain(&status.init_container_statuses) {
        let mut containers = spec.containers.iter_mut().chain(&mut spec.init_containers);
        let Some(container) = containers.find(|container| container.name == report.name) else { continue };
        if refused && !report.resources.requests.is_empty() {
            container.resources.requests.clear();
        }
        raise(&mut container.resources.requests, &report.resources.requests);
        raise(&mut container.resources.requests, &report.allocated_resources);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct HostPort {
    pub number: u16,
    pub protocol: Text,
    /// None for all addresses.
    pub address: Option<Text>,
}

impl HostPort {
    pub fn clashes(&self, other: &Self) -> bool {
        (self.number, &self.protocol) == (other.number, &other.protocol)
            && (self.address.is_none() || other.address.is_none() || self.address == other.address)
    }
}

pub fn host_ports(spec: &PodSpec) -> Vec<HostPort> {
    let sidecars = spec.init_containers.iter().filter(|container| container.is_sidecar());
    let ports = spec.containers.iter().chain(sidecars).flat_map(|container: &Container| &container.ports);
    let ports = ports.map(|port| HostPort {
        number: if spec.host_network && port.host_port == 0 { port.container_port } else { port.host_port },
        protocol: if port.protocol.is_empty() { "TCP".into() } else { port.protocol.clone() },
        address: Some(port.host_ip.clone()).filter(|address| !matches!(address.as_str(), "" | "0.0.0.0")),
    });
    ports.filter(|port| port.number != 0).collect()
}
