//! The objects that were read, by kind and name. One that is read again replaces the earlier copy.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::Arc;

use plan_models::Text;
use rustc_hash::FxHashSet;

use super::api::{
    BudgetSpec, ClaimSpec, ControllerSpec, CsiNodeSpec, Labels, LimitRangeSpec, Metadata, NodeSpec, Owner, PodSpec,
    PriorityClass, RuntimeClass, Status, StorageClass, VolumeSpec,
};
use super::requests;

/// A namespace and a name.
pub type Name = (Text, Text);

/// Names a controller or a workload.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    pub namespace: Text,
    pub name: Text,
    pub kind: Text,
}

/// Kubernetes objects, from any number of files.
#[derive(Default)]
pub struct Cluster {
    pub(super) nodes: BTreeMap<Text, Node>,
    pub(super) pods: BTreeMap<Name, Pod>,
    pub(super) controllers: BTreeMap<Identity, Controller>,
    pub(super) budgets: BTreeMap<Name, BudgetSpec>,
    pub(super) claims: BTreeMap<Name, ClaimSpec>,
    pub(super) volumes: BTreeMap<Text, (Labels, VolumeSpec)>,
    pub(super) csi_nodes: BTreeMap<Text, CsiNodeSpec>,
    pub(super) storage_classes: BTreeMap<Text, StorageClass>,
    pub(super) limit_ranges: BTreeMap<Name, LimitRangeSpec>,
    pub(super) runtime_classes: BTreeMap<Text, RuntimeClass>,
    pub(super) priority_classes: BTreeMap<Text, PriorityClass>,
    pub(super) namespaces: BTreeMap<Text, Labels>,
    /// The objects of all other kinds, by API group and kind.
    pub(super) others: BTreeMap<(Text, Text), BTreeSet<Name>>,
    /// The pods of one controller are mostly alike, and share these.
    specs: FxHashSet<Arc<PodSpec>>,
    labels: FxHashSet<Arc<Labels>>,
}

pub(super) struct Node {
    pub labels: Labels,
    pub spec: NodeSpec,
    pub status: Status,
}

pub(super) struct Controller {
    pub owner: Option<Owner>,
    pub spec: ControllerSpec,
    /// It makes no more pods: it is being deleted, or is a Job that has ended.
    pub finished: bool,
}

#[derive(Clone)]
pub(super) struct Pod {
    pub owner: Option<Owner>,
    pub labels: Arc<Labels>,
    /// Without its node and volumes.
    pub spec: Arc<PodSpec>,
    /// Empty until the pod is bound.
    pub node: Text,
    pub claims: Vec<Text>,
    /// It comes from a cluster, so admission has already filled in its defaults.
    pub live: bool,
    pub finished: bool,
    pub terminating: bool,
}

impl Cluster {
    pub(super) fn add_pod(&mut self, name: Name, metadata: Metadata, mut spec: PodSpec, status: &Status) {
        requests::hold_resized(&mut spec, status);
        let pod = Pod {
            owner: metadata.controller().cloned(),
            node: std::mem::take(&mut spec.node_name),
            claims: take_claims(&mut spec),
            live: !status.phase.is_empty(),
            finished: matches!(&*status.phase, "Succeeded" | "Failed"),
            terminating: metadata.deletion_timestamp.is_some(),
            labels: share(&mut self.labels, metadata.labels),
            spec: share(&mut self.specs, spec),
        };
        self.pods.insert(name, pod);
    }

    /// Adds what was read later.
    pub(super) fn absorb(&mut self, later: Self) {
        self.nodes.extend(later.nodes);
        self.pods.extend(later.pods);
        self.controllers.extend(later.controllers);
        self.budgets.extend(later.budgets);
        self.claims.extend(later.claims);
        self.volumes.extend(later.volumes);
        self.csi_nodes.extend(later.csi_nodes);
        self.storage_classes.extend(later.storage_classes);
        self.limit_ranges.extend(later.limit_ranges);
        self.runtime_classes.extend(later.runtime_classes);
        self.priority_classes.extend(later.priority_classes);
        self.namespaces.extend(later.namespaces);
        later.others.into_iter().for_each(|(kind, names)| self.others.entry(kind).or_default().extend(names));
    }
}

impl Controller {
    /// The pod that its template asks for.
    pub fn pod(&self) -> Pod {
        let mut spec = self.spec.template.spec.clone();
        Pod {
            owner: None,
            labels: Arc::new(self.spec.template.metadata.labels.clone()),
            node: Text::default(),
            claims: take_claims(&mut spec),
            spec: Arc::new(spec),
            live: false,
            finished: false,
            terminating: false,
        }
    }
}

fn take_claims(spec: &mut PodSpec) -> Vec<Text> {
    let volumes = std::mem::take(&mut spec.volumes);
    volumes.iter().filter_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.clone())).collect()
}

fn share<T: Hash + Eq>(known: &mut FxHashSet<Arc<T>>, value: T) -> Arc<T> {
    known.get(&value).cloned().unwrap_or_else(|| {
        let shared = Arc::new(value);
        known.insert(shared.clone());
        shared
    })
}
