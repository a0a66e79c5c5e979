//! The cluster's nodes and the catalogue's offers as machines, and which of them a pod's terms admit.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use plan_models::Text;
use rustc_hash::FxHashMap;

use super::api::{Labels, NodeSelector, NodeTerm, Operator, Requirement, Taint, Toleration};
use super::attachments;
use super::catalogue::{Catalogue, Offer};
use super::cluster::{Cluster, Node};
use super::notes::{Notes, Remark};
use super::places::{Known, Places, Test};
use super::quantity::Quantities;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
pub const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";
/// The spec's own label for a machine's name.
pub const MACHINE: &str = "machine";
/// The spec's own label for a catalogue entry's name.
pub const POOL: &str = "pool";
/// Holds all of a machine's taints as one value.
pub const TAINTS: &str = "taints";
/// A label, and its value on the machines to buy.
pub const SOURCE: &str = "source";
pub const CATALOGUE: &str = "catalogue";
/// Past this many alternatives, a selector lists its machines.
const MAX_TERMS: usize = 64;

/// A node, or a catalogue entry in one zone.
pub struct Site {
    pub name: Text,
    /// As the spec has them, with `machine` on a node and `pool` on an offer.
    pub labels: Labels,
    /// Those that keep pods away.
    pub taints: Vec<Taint>,
    pub allocatable: Quantities,
    pub cordoned: bool,
    pub down: bool,
}

impl Site {
    /// The taints that `only` stands for; the spec has a key of its own for a cordon.
    pub fn barriers(&self) -> impl Iterator<Item = &Taint> {
        self.taints.iter().filter(|taint| taint.key != CORDON_TAINT)
    }

    pub fn evicts(&self, tolerations: &[Toleration]) -> bool {
        self.taints.iter().any(|taint| taint.effect == "NoExecute" && !tolerates(tolerations, taint))
    }
}

pub struct Fleet {
    /// The nodes in the order of their names, then the offers.
    pub sites: Vec<Site>,
    pub node_count: usize,
    pub known: Known,
    /// The taints that each value of the `taints` label stands for.
    pub taint_sets: BTreeMap<Text, Vec<Taint>>,
    by_hostname: FxHashMap<Text, Vec<Text>>,
    members: RefCell<FxHashMap<Places, Rc<FixedBitSet>>>,
}

impl Fleet {
    pub fn new(cluster: &Cluster, catalogue: &Catalogue, notes: &mut Notes) -> Self {
        let mut by_hostname = FxHashMap::<Text, Vec<Text>>::default();
        for (name, node) in &cluster.nodes {
            let namesakes = by_hostname.entry(node.labels.get(HOSTNAME).unwrap_or(name).clone()).or_default();
            namesakes.push(name.clone());
            if namesakes.len() > 1 {
                notes.add(Remark::SharedHostname, name);
            }
        }
        let mut sites: Vec<_> = cluster.nodes.iter().map(|(name, node)| node_site(name, node)).collect();
        sites.extend(catalogue.offers.iter().flat_map(offer_sites));
        attachments::add_limits(cluster, &mut sites);
        let (mut known, mut taint_sets) = (Known::new(), BTreeMap::new());
        for site in &sites {
            for (label, value) in &site.labels {
                known.entry(label.clone()).or_default().insert(value.clone());
            }
            if let Some(set) = site.labels.get(TAINTS) {
                taint_sets.entry(set.clone()).or_insert_with(|| site.taints.clone());
            }
        }
        Self { sites, node_count: cluster.nodes.len(), known, taint_sets, by_hostname, members: RefCell::default() }
    }

    pub fn nodes(&self) -> &[Site] {
        &self.sites[..self.node_count]
    }

    pub fn node(&self, name: &str) -> Option<usize> {
        self.nodes().binary_search_by(|node| node.name.as_str().cmp(name)).ok()
    }

    /// The sites in `places`.
    pub fn members(&self, places: &Places) -> Rc<FixedBitSet> {
        if let Some(members) = self.members.borrow().get(places) {
            return members.clone();
        }
        let mut members = FixedBitSet::with_capacity(self.sites.len());
        members.extend((0..self.sites.len()).filter(|&site| places.contains(&self.sites[site].labels)));
        self.members.borrow_mut().entry(places.clone()).or_insert(Rc::new(members)).clone()
    }

    pub fn with(&self, label: &str, test: Test) -> Places {
        Places::with(label, test, &self.known)
    }

    /// The machines that are in a domain of `scope`.
    pub fn in_scope(&self, scope: &str) -> Places {
        if scope == MACHINE { Places::everywhere() } else { self.with(scope, Test::present()) }
    }

    pub fn named(&self, nodes: impl IntoIterator<Item = usize>) -> Test {
        Test::among(nodes.into_iter().map(|node| self.sites[node].name.clone()))
    }

    pub fn both(&self, one: &Places, other: &Places) -> Places {
        if one.term_count() * other.term_count() <= MAX_TERMS || one.is_everywhere() || other.is_everywhere() {
            return one.and(other);
        }
        self.listing(&(&*self.members(one) & &*self.members(other)))
    }

    /// The sites that share a domain of `scope` with one in `places` or, if not `inside`, all others.
    pub fn domains_of(&self, places: &Places, scope: &str, inside: bool) -> Places {
        let mut members = (*self.members(places)).clone();
        if scope == MACHINE {
            members.toggle_range(..if inside { 0 } else { self.sites.len() });
            return self.listing(&members);
        }
        let domains = Test::among(members.ones().filter_map(|site| self.sites[site].labels.get(scope).cloned()));
        self.with(scope, if inside { domains } else { domains.opposite() })
    }

    /// Exactly these sites, by name.
    fn listing(&self, members: &FixedBitSet) -> Places {
        let nodes = self.node_count;
        if members.count_ones(nodes..) == self.sites.len() - nodes && members.count_ones(..nodes) * 2 >= nodes {
            return self.with(MACHINE, self.named(members.zeroes()).opposite());
        }
        let mut pools = BTreeMap::<_, Vec<_>>::new();
        for offer in members.ones().filter(|&site| site >= nodes).map(|site| &self.sites[site]) {
            pools.entry(offer.labels.get(ZONE)).or_default().push(offer.name.clone());
        }
        let listed = self.with(MACHINE, self.named(members.ones().take_while(|&site| site < nodes)));
        pools.into_iter().fold(listed, |listed, (zone, names)| {
            let zone = zone.map_or_else(Places::everywhere, |zone| self.with(ZONE, Test::among([zone.clone()])));
            listed.or(self.with(POOL, Test::among(names)).and(&zone))
        })
    }

    /// The machines that pass all of `requirements` on their labels.
    pub fn meeting<'a>(&self, requirements: impl IntoIterator<Item = &'a Requirement>) -> Places {
        let each = requirements.into_iter().map(|requirement| self.by_label(requirement));
        each.fold(Places::everywhere(), |all, one| all.and(&one))
    }

    pub fn selected(&self, selector: &NodeSelector) -> Places {
        selector.node_selector_terms.iter().map(|term| self.term(term)).fold(Places::nowhere(), Places::or)
    }

    /// An empty term matches nothing. The only field that one can match is the node's name.
    pub fn term(&self, term: &NodeTerm) -> Places {
        if term.match_expressions.is_empty() && term.match_fields.is_empty() {
            return Places::nowhere();
        }
        term.match_fields.iter().fold(self.meeting(&term.match_expressions), |all, field| {
            let names = Test::among(field.values.iter().cloned());
            all.and(&self.with(MACHINE, if field.operator == Operator::NotIn { names.opposite() } else { names }))
        })
    }

    fn by_label(&self, requirement: &Requirement) -> Places {
        let label = spec_label(&requirement.key);
        let listed = || match requirement.key == HOSTNAME {
            true => Test::among(requirement.values.iter().filter_map(|v| self.by_hostname.get(v)).flatten().cloned()),
            false => Test::among(requirement.values.iter().cloned()),
        };
        match requirement.operator {
            Operator::In => self.with(&label, listed()),
            Operator::NotIn => self.with(&label, listed().opposite()),
            Operator::Exists => self.in_scope(&label),
            Operator::DoesNotExist if label == MACHINE => Places::nowhere(),
            Operator::DoesNotExist => self.with(&label, Test::present().opposite()),
            Operator::Gt | Operator::Lt => {
                let values = self.known.get(&label).into_iter().flatten();
                self.with(&label, Test::among(values.filter(|value| requirement.accepts(Some(value))).cloned()))
            }
        }
    }

    /// The machines whose taints are all tolerated.
    pub fn tolerated(&self, tolerations: &[Toleration]) -> Places {
        let refused = self.taint_sets.iter().filter(|(_, taints)| !taints.iter().all(|t| tolerates(tolerations, t)));
        match refused.map(|(set, _)| set.clone()).collect::<Vec<_>>() {
            sets if sets.len() == self.taint_sets.len() => self.with(TAINTS, Test::present().opposite()),
            sets => self.with(TAINTS, Test::among(sets).opposite()),
        }
    }
}

/// A toleration that runs out does not make a node a place to stay.
pub fn tolerates(tolerations: &[Toleration], taint: &Taint) -> bool {
    let lasts = |toleration: &Toleration| taint.effect != "NoExecute" || toleration.toleration_seconds.is_none();
    tolerations.iter().any(|toleration| toleration.tolerates(taint) && lasts(toleration))
}

/// The name of a node's label in the spec. A colon, which Kubernetes forbids, sets a label apart from the spec's own.
pub fn spec_label(key: &str) -> Text {
    match key {
        HOSTNAME => MACHINE.into(),
        MACHINE | POOL | TAINTS | SOURCE => format!("label:{key}").into(),
        _ => key.into(),
    }
}

fn node_site(name: &Text, node: &Node) -> Site {
    let status = &node.status;
    let allocatable = if status.allocatable.is_empty() { &status.capacity } else { &status.allocatable };
    let mut site = new_site(name, MACHINE, &node.labels, &node.spec.taints, allocatable);
    site.cordoned = node.spec.unschedulable || site.taints.iter().any(|taint| taint.key == CORDON_TAINT);
    site.down = status.condition("Ready").is_some_and(|ready| ready.status != "True");
    site
}

fn offer_sites(offer: &Offer) -> impl Iterator<Item = Site> {
    let zones = offer.zones.iter().map(Some).chain(offer.zones.is_empty().then_some(None));
    zones.map(|zone| {
        let mut site = new_site(&offer.name, POOL, &offer.labels, &offer.taints, &offer.allocatable);
        site.labels.insert(SOURCE.into(), CATALOGUE.into());
        site.labels.extend(zone.map(|zone| (ZONE.into(), zone.clone())));
        site
    })
}

fn new_site(name: &Text, named_by: &str, labels: &Labels, taints: &[Taint], allocatable: &Quantities) -> Site {
    let mut labels: Labels = labels
        .iter()
        .filter(|(key, _)| *key != HOSTNAME)
        .map(|(key, value)| (spec_label(key), value.clone()))
        .collect();
    labels.insert(named_by.into(), name.clone());
    let taints: Vec<_> = taints.iter().filter(|taint| taint.effect != "PreferNoSchedule").cloned().collect();
    if !taints.is_empty() {
        labels.insert(TAINTS.into(), taint_set(&taints));
    }
    let allocatable = allocatable.iter().map(|(name, quantity)| (name.clone(), quantity.rounded(name))).collect();
    Site { name: name.clone(), labels, taints, allocatable, cordoned: false, down: false }
}

/// The taints as kubectl writes them, in order.
pub fn taint_set<'a>(taints: impl IntoIterator<Item = &'a Taint>) -> Text {
    let written = taints.into_iter().map(|Taint { key, value, effect }| match value.is_empty() {
        true => format!("{key}:{effect}"),
        false => format!("{key}={value}:{effect}"),
    });
    Vec::from_iter(BTreeSet::from_iter(written)).join(" ").into()
}
