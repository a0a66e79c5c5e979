//! A node can attach only so many volumes of each CSI driver. That is a resource, of which each claim needs one.

use std::collections::{BTreeMap, BTreeSet};

use plan_models::Text;

use super::api::ClaimSpec;
use super::cluster::Cluster;
use super::fleet::{INSTANCE_TYPE, Site};
use super::quantity::Quantity;

/// More than the pods of a node can mount.
const UNLIMITED: u32 = 100_000;

fn resource(driver: &str) -> Text {
    format!("attachable-volumes-csi-{driver}").into()
}

/// The resource that a claim takes, if its volume or class names a driver.
pub fn taken_by(claim: &ClaimSpec, cluster: &Cluster) -> Option<Text> {
    let driver = match claim.volume_name.is_empty() {
        true => &cluster.storage_classes.get(&claim.storage_class_name)?.provisioner,
        false => &cluster.volumes.get(&claim.volume_name)?.1.csi.driver,
    };
    Some(resource(driver))
}

/// Gives all sites the resource of each driver that any node limits. A machine to buy gets the lowest limit among the
/// nodes of its type or, if there are none, among all.
pub fn add_limits(cluster: &Cluster, sites: &mut [Site]) {
    let drivers = cluster.csi_nodes.values().flat_map(|node| &node.drivers);
    let limited = BTreeSet::from_iter(drivers.filter(|it| it.allocatable.count.is_some()).map(|it| &it.name));
    let (nodes, offers) = sites.split_at_mut(cluster.nodes.len());
    for driver in limited {
        let mut lowest = BTreeMap::new();
        for node in &mut *nodes {
            let own = cluster.csi_nodes.get(&node.name).and_then(|it| it.drivers.iter().find(|it| it.name == *driver));
            let limit = Quantity::whole(own.and_then(|it| it.allocatable.count).unwrap_or(UNLIMITED).into());
            node.allocatable.insert(resource(driver), limit);
            let least = lowest.entry(node.labels.get(INSTANCE_TYPE).cloned()).or_insert(limit);
            *least = limit.min(*least);
        }
        for offer in &mut *offers {
            let limit = lowest.get(&offer.labels.get(INSTANCE_TYPE).cloned()).or(lowest.values().min());
            offer.allocatable.extend(limit.map(|&limit| (resource(driver), limit)));
        }
    }
}
