//! What the reader of an imported spec must know: what was assumed, what is broken today and what is not modelled.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::cluster::Cluster;
use super::read::is_built_in;

/// A kind of thing that an import assumes, finds broken or does not model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    Stray,
    Overloaded,
    BrokenRule,
    Down,
    LostPod,
    Terminating,
    NoMachines,
    UnknownNode,
    UnknownVolume,
    UnknownClass,
    UnknownNamespace,
    DaemonWithoutTemplate,
    UnpricedNode,
    UnpricedOffer,
    NoZones,
    Disk,
    Stricter,
    UncountedSpread,
    ToleratesCordon,
    SharedHostname,
    UnboundClaim,
    SinglePodClaim,
    ResourceClaims,
    Preemption,
    OtherScheduler,
    Gated,
    Quota,
    Autoscaler,
    CronJob,
    StorageCapacity,
    CustomResource,
    Irrelevant,
}

impl Remark {
    fn wording(self) -> (&'static str, &'static str) {
        const BROKEN: &str = "broken today";
        const ASSUMED: &str = "assumed";
        const LEFT: &str = "not modelled";
        match self {
            Self::Stray => {
                (BROKEN, "pods on a node that would not admit them now; they may stay, and no more may come")
            }
            Self::Overloaded => {
                (BROKEN, "nodes that hold more than is allocatable; their room is set to what they hold")
            }
            Self::BrokenRule => (BROKEN, "affinity or spread that does not hold; it may stay so, but not get worse"),
            Self::Down => (BROKEN, "nodes that are not ready, and count as down"),
            Self::LostPod => {
                (BROKEN, "pods left out, as their node is down or evicts them and no controller replaces them")
            }
            Self::Terminating => (ASSUMED, "terminating pods keep their room and ports, and keep other pods away"),
            Self::NoMachines => {
                (ASSUMED, "there are no nodes and no --catalogue, so a machine type stands in; edit it")
            }
            Self::UnknownNode => (ASSUMED, "pods on nodes that are not in the input are still to be placed"),
            Self::UnknownVolume => {
                (ASSUMED, "claims or their volumes are not in the input; their pods keep to their zone")
            }
            Self::UnknownClass => (ASSUMED, "RuntimeClasses that are not in the input add no overhead"),
            Self::UnknownNamespace => (ASSUMED, "namespaces that are not in the input have no label but their name"),
            Self::DaemonWithoutTemplate => {
                (ASSUMED, "pods that run on each node have no template here; new nodes get them by nodeSelector")
            }
            Self::UnpricedNode => (ASSUMED, "nodes of a type that the catalogue does not price cost nothing"),
            Self::UnpricedOffer => (ASSUMED, "catalogue rows without a price cannot be bought"),
            Self::NoZones => (ASSUMED, "machines to buy are in no zone, though pods ask for one; give --zones"),
            Self::Disk => (ASSUMED, "the catalogue gives no ephemeral-storage, so each machine to buy has"),
            Self::Stricter => (ASSUMED, "rules that are held more strictly than the scheduler holds them"),
            Self::UncountedSpread => (LEFT, "spread constraints that count daemons, or not the pod that has them"),
            Self::ToleratesCordon => (LEFT, "pods that tolerate a cordon; plans still keep them off cordoned nodes"),
            Self::SharedHostname => (LEFT, "nodes that share a hostname label; each is a domain of its own"),
            Self::UnboundClaim => (LEFT, "whether a volume can be found or made for unbound claims"),
            Self::SinglePodClaim => {
                (BROKEN, "ReadWriteOncePod claims that several pods name; only one of them can run")
            }
            Self::ResourceClaims => (LEFT, "dynamic resource claims"),
            Self::Preemption => (LEFT, "preemption: priorities count only under --best-effort"),
            Self::OtherScheduler => (LEFT, "other schedulers' rules"),
            Self::Gated => (LEFT, "scheduling gates; their pods count as demand"),
            Self::Quota => (LEFT, "resource quotas"),
            Self::Autoscaler => (LEFT, "autoscaling: replicas are as they stand"),
            Self::CronJob => (LEFT, "future runs of CronJobs"),
            Self::StorageCapacity => (LEFT, "the storage capacity that is left for new volumes"),
            Self::CustomResource => (LEFT, "custom resources, and any pods that they have yet to make"),
            Self::Irrelevant => ("skipped", "kinds with no bearing on placement"),
        }
    }
}

/// One kind of remark, and all that it is about.
#[derive(Clone, Debug)]
pub struct Note {
    pub remark: Remark,
    pub subjects: Vec<String>,
}

impl Note {
    /// Such as `not modelled: resource quotas`.
    pub fn heading(&self) -> String {
        let (class, text) = self.remark.wording();
        format!("{class}: {text}")
    }
}

/// On one line, with the first few subjects.
impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (shown, rest) = self.subjects.split_at(self.subjects.len().min(4));
        write!(f, "{}: {}", self.heading(), shown.join(", ").replace(char::is_control, " "))?;
        if rest.is_empty() { Ok(()) } else { write!(f, " and {} more", rest.len()) }
    }
}

#[derive(Default)]
pub struct Notes(BTreeMap<Remark, BTreeSet<String>>);

impl Notes {
    pub fn add(&mut self, remark: Remark, subject: impl fmt::Display) {
        self.0.entry(remark).or_default().insert(subject.to_string());
    }

    /// Lists the objects that nothing else has read.
    pub fn add_others(&mut self, cluster: &Cluster) {
        for ((group, kind), names) in &cluster.others {
            let remark = match kind.as_str() {
                _ if !is_built_in(group) => Remark::CustomResource,
                "ResourceQuota" => Remark::Quota,
                "HorizontalPodAutoscaler" | "VerticalPodAutoscaler" => Remark::Autoscaler,
                "CronJob" => Remark::CronJob,
                "CSIStorageCapacity" => Remark::StorageCapacity,
                _ if group == "resource.k8s.io" => Remark::ResourceClaims,
                // Add-ons under Kubernetes' own domain.
                _ if group.ends_with(".k8s.io") && !OWN_GROUPS.iter().any(|own| group.starts_with(own)) => {
                    Remark::CustomResource
                }
                _ => Remark::Irrelevant,
            };
            if matches!(remark, Remark::Irrelevant | Remark::StorageCapacity) {
                self.add(remark, format!("{kind} ({})", names.len()));
            } else {
                names.iter().for_each(|(namespace, name)| self.add(remark, format!("{kind} {namespace}/{name}")));
            }
        }
    }

    pub fn finish(self) -> Vec<Note> {
        self.0.into_iter().map(|(remark, subjects)| Note { remark, subjects: subjects.into_iter().collect() }).collect()
    }
}

/// How the names of Kubernetes' own API groups begin.
const OWN_GROUPS: [&str; 11] = [
    "admissionregistration.",
    "apiextensions.",
    "apiregistration.",
    "certificates.",
    "coordination.",
    "discovery.",
    "events.",
    "flowcontrol.",
    "networking.",
    "rbac.",
    "storage.",
];
