//! Writes the spec's `machines`.

use std::collections::{BTreeMap, BTreeSet};

use plan_models::Text;

use super::catalogue::Catalogue;
use super::fleet::{Fleet, INSTANCE_TYPE, MACHINE, POOL, Site, ZONE, taint_set};
use super::notes::Remark;
use super::quantity::{self, Quantities, Quantity, add, raise};
use super::residents::Resident;
use super::roles::Role;
use super::{Notes, literal};
use crate::yaml_text::Yaml;

/// What a machine to buy is taken to have for `ephemeral-storage`, which is chosen when it is launched.
const DISK: Quantity = Quantity::whole(100 << 30);
/// The short name that the zone label also has, unless nodes use it already.
const SHORT_ZONE: &str = "zone";

/// The label of the roles that tolerate this set of taints.
pub fn tolerance_label(taints: &str) -> String {
    format!("tolerates {taints}")
}

pub struct Machines<'a> {
    pub fleet: &'a Fleet,
    pub catalogue: &'a Catalogue,
    pub roles: &'a [Role<'a>],
    pub residents: &'a [Resident<'a>],
    /// The sets of taints that some role tolerates.
    pub tolerated: BTreeSet<Text>,
}

impl Machines<'_> {
    pub fn to_yaml(&self, notes: &mut Notes) -> Yaml {
        let mut entries = Vec::new();
        let (loads, reserved) = self.loads();
        let mut resources = Resources::new(self);
        let mut strays = BTreeMap::<usize, Vec<Yaml>>::new();
        for role in self.roles {
            role.stray.into_iter().for_each(|node| strays.entry(node).or_default().push(literal(&role.name)));
        }
        let prices: BTreeMap<_, _> = self.catalogue.offers.iter().map(|offer| (&offer.name, &offer.cost)).collect();
        for (node, site) in self.fleet.nodes().iter().enumerate() {
            let mut keys = vec![("resources", resources.of(room(site, &loads[node], notes)))];
            keys.extend((!reserved[node].is_empty()).then(|| ("reserved", quantity::to_yaml(&reserved[node]))));
            keys.extend(self.labels(site, site.labels.get(ZONE).map(|zone| literal(zone))));
            if !prices.is_empty() {
                let price = site.labels.get(INSTANCE_TYPE).and_then(|name| prices.get(name));
                if price.is_none() {
                    notes.add(Remark::UnpricedNode, &site.name);
                }
                keys.push(("cost", Yaml::raw(price.map_or("0", |price| price.as_str()))));
            }
            keys.extend(self.only(site, strays.remove(&node).unwrap_or_default()));
            entries.push((site.name.as_str(), Yaml::block(keys)));
        }
        let offer_sites = self.fleet.sites[self.fleet.node_count..].chunk_by(|one, other| one.name == other.name);
        for (offer, sites) in self.catalogue.offers.iter().zip(offer_sites) {
            let mut room = sites[0].allocatable.clone();
            if resources.asked.contains("ephemeral-storage") && !room.contains_key("ephemeral-storage") {
                notes.add(Remark::Disk, "100Gi");
                room.insert("ephemeral-storage".into(), DISK);
            }
            let mut keys = vec![("count", Yaml::text("any")), ("resources", resources.of(room))];
            let zones = Yaml::one_or_list(offer.zones.iter().map(|zone| literal(zone)));
            keys.extend(self.labels(&sites[0], Some(zones).filter(|_| !offer.zones.is_empty())));
            keys.push(("cost", Yaml::raw(&offer.cost)));
            keys.extend(self.only(&sites[0], Vec::new()));
            entries.push((offer.name.as_str(), Yaml::block(keys)));
        }
        Yaml::block(entries)
    }

    /// For each node, all that it holds, and the part that terminating pods do.
    fn loads(&self) -> (Vec<Quantities>, Vec<Quantities>) {
        let mut reserved = vec![Quantities::new(); self.fleet.node_count];
        for resident in self.residents {
            resident.leaving.into_iter().for_each(|node| add(&mut reserved[node], &resident.shape.needs));
        }
        let mut loads = reserved.clone();
        for daemon in self.residents.iter().filter(|resident| resident.leaving.is_none()) {
            let members = self.fleet.members(&daemon.places);
            members
                .ones()
                .take_while(|&site| site < self.fleet.node_count)
                .for_each(|node| add(&mut loads[node], &daemon.shape.needs));
        }
        for role in self.roles {
            role.running(self.fleet).for_each(|node| add(&mut loads[node], &role.shape.needs));
        }
        (loads, reserved)
    }

    fn labels(&self, site: &Site, zones: Option<Yaml>) -> Option<(&'static str, Yaml)> {
        let short = (!self.fleet.known.contains_key(SHORT_ZONE)).then_some(SHORT_ZONE);
        let zones = zones.iter().flat_map(|zones| short.into_iter().chain([ZONE]).map(|label| (label, zones.clone())));
        let others = site.labels.iter().filter(|(label, _)| !matches!(label.as_str(), MACHINE | POOL | ZONE));
        let labels = Vec::from_iter(zones.chain(others.map(|(label, value)| (label.as_str(), literal(value)))));
        (!labels.is_empty()).then(|| ("labels", Yaml::line(labels)))
    }

    /// So that a role which is added later keeps off tainted machines, too.
    fn only(&self, site: &Site, strays: Vec<Yaml>) -> Option<(&'static str, Yaml)> {
        let taints = Some(taint_set(site.barriers())).filter(|taints| !taints.is_empty())?;
        let tolerant =
            self.tolerated.contains(&taints).then(|| Yaml::line([(tolerance_label(&taints), Yaml::raw(true))]));
        Some(("only", Yaml::one_or_list(tolerant.into_iter().chain(strays))))
    }
}

/// What is allocatable or, where that is more, what the node holds.
fn room(site: &Site, load: &Quantities, notes: &mut Notes) -> Quantities {
    let mut room = site.allocatable.clone();
    raise(&mut room, load);
    for (resource, _) in room.iter().filter(|&(resource, room)| site.allocatable.get(resource) != Some(room)) {
        notes.add(Remark::Overloaded, format!("{} ({resource})", site.name));
    }
    room
}

/// Picks the resources that are worth writing.
struct Resources {
    asked: BTreeSet<Text>,
    /// Those that pods ask for and no machine has. A spec must declare them all the same.
    undeclared: Quantities,
}

impl Resources {
    fn new(machines: &Machines) -> Self {
        let shapes = machines.roles.iter().map(|role| &*role.shape).chain(machines.residents.iter().map(|r| &r.shape));
        let asked: BTreeSet<_> = shapes.flat_map(|shape| shape.needs.keys().cloned()).collect();
        let is_missing = |name: &&Text| !machines.fleet.sites.iter().any(|site| site.allocatable.contains_key(*name));
        let undeclared = asked.iter().filter(is_missing).map(|name| (name.clone(), Quantity(0))).collect();
        Self { asked, undeclared }
    }

    fn of(&mut self, mut room: Quantities) -> Yaml {
        raise(&mut room, &std::mem::take(&mut self.undeclared));
        let is_usual = |name: &str| matches!(name, "cpu" | "memory" | "pods");
        let is_device = |name: &str, quantity: &Quantity| name.contains('/') && quantity.0 > 0;
        quantity::to_yaml(
            room.iter().filter(|(name, q)| is_usual(name) || is_device(name, q) || self.asked.contains(*name)),
        )
    }
}
