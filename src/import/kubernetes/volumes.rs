//! How a pod's persistent volumes limit where it runs, and whether two copies of it can.

use plan_models::Text;

use super::api::{ClaimSpec, ClaimTemplate, Labels};
use super::attachments;
use super::cluster::Cluster;
use super::fleet::{Fleet, ZONE};
use super::notes::{Notes, Remark};
use super::places::{Places, Test};
use super::quantity::{Quantities, Quantity, add};

/// The labels that tie a volume to a place, each after its former name.
const TOPOLOGY: [(&str, &str); 2] = [
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
];

pub struct Storage {
    pub places: Places,
    /// The claims that only one node can mount, and whether only one pod can.
    pub exclusive: Vec<(Text, bool)>,
    /// What it needs of the nodes' limits on attached volumes.
    pub attached: Quantities,
}

/// The volumes of one workload's pods.
pub struct Volumes<'a> {
    pub cluster: &'a Cluster,
    pub fleet: &'a Fleet,
    pub namespace: &'a Text,
    /// A StatefulSet's, from which it makes the claims that do not exist yet.
    pub templates: &'a [ClaimTemplate],
}

impl Volumes<'_> {
    pub fn storage(&self, claims: &[Text], node: Option<usize>, notes: &mut Notes) -> Storage {
        let mut storage = Storage { places: Places::everywhere(), exclusive: Vec::new(), attached: Quantities::new() };
        for name in claims {
            let claim = self.cluster.claims.get(&(self.namespace.clone(), name.clone()));
            let planned = || self.templates.iter().find(|t| name.starts_with(&*t.metadata.name)).map(|t| &t.spec);
            let claim = claim.or_else(|| planned().filter(|_| node.is_none()));
            let label = format!("{}/{name}", self.namespace);
            let places = claim.and_then(|claim| self.reach(claim, &label, notes)).unwrap_or_else(|| {
                notes.add(Remark::UnknownVolume, &label);
                let zone = node.and_then(|node| self.fleet.sites[node].labels.get(ZONE));
                zone.map_or_else(Places::everywhere, |zone| self.fleet.with(ZONE, Test::among([zone.clone()])))
            });
            storage.places = self.fleet.both(&storage.places, &places);
            let is_limited = |name: &Text| self.fleet.sites.first().is_some_and(|it| it.allocatable.contains_key(name));
            if let Some(resource) =
                claim.and_then(|claim| attachments::taken_by(claim, self.cluster)).filter(is_limited)
            {
                add(&mut storage.attached, &[(resource, Quantity::whole(1))].into());
            }
            let allows = |mode: &str| claim.is_some_and(|claim| claim.access_modes.iter().any(|other| other == mode));
            if !allows("ReadWriteMany") && !allows("ReadOnlyMany") {
                storage.exclusive.push((name.clone(), allows("ReadWriteOncePod")));
            }
        }
        storage
    }

    /// None if the claim is bound to a volume that was not read.
    fn reach(&self, claim: &ClaimSpec, label: &str, notes: &mut Notes) -> Option<Places> {
        if !claim.volume_name.is_empty() {
            let (labels, volume) = self.cluster.volumes.get(&claim.volume_name)?;
            let required = volume.node_affinity.required.as_ref();
            let affinity = required.map_or_else(Places::everywhere, |selector| self.fleet.selected(selector));
            return Some(self.fleet.both(&affinity, &self.by_labels(labels)));
        }
        notes.add(Remark::UnboundClaim, label);
        let class = self.cluster.storage_classes.get(&claim.storage_class_name);
        let topologies = class.into_iter().flat_map(|class| &class.allowed_topologies);
        let allowed = topologies.map(|topology| self.fleet.meeting(&topology.match_label_expressions));
        Some(allowed.reduce(Places::or).unwrap_or_else(Places::everywhere))
    }

    /// A label may list several zones, as `a__b`. A node with none of these labels takes any volume.
    fn by_labels(&self, labels: &Labels) -> Places {
        let absent = |label: &str| self.fleet.with(label, Test::present().opposite());
        let (mut matching, mut unlabelled) = (Places::everywhere(), Places::everywhere());
        for (former, present) in TOPOLOGY {
            let among =
                |label: &str, values: &Text| self.fleet.with(label, Test::among(values.split("__").map(Text::new)));
            if let Some(values) = labels.get(present) {
                matching = matching.and(&among(present, values));
            }
            if let Some(values) = labels.get(former) {
                matching = matching.and(&among(former, values).or(absent(former).and(&among(present, values))));
            }
            unlabelled = unlabelled.and(&absent(former)).and(&absent(present));
        }
        if self.fleet.members(&unlabelled).is_clear() { matching } else { matching.or(unlabelled) }
    }
}
