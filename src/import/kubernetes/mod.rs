//! From Kubernetes objects to a spec. Nothing here contacts a cluster.
//!
//! Objects are read into a [`Cluster`]. Its nodes and the [`Catalogue`] make the fleet, and its pods are gathered into
//! workloads. Daemons and terminating pods become residents, which only take room; the others become roles, between
//! which the rules are derived.

mod admission;
mod api;
mod attachments;
mod catalogue;
mod cluster;
mod document;
mod fleet;
mod machines;
mod matching;
mod neighbours;
mod notes;
mod objects;
mod places;
mod quantity;
mod read;
mod requests;
mod residents;
mod roles;
mod rules;
mod shape;
mod volumes;
mod workloads;

use rustc_hash::FxHashMap;

pub use catalogue::Catalogue;
pub use cluster::Cluster;
pub use notes::{Note, Remark};
pub use read::ReadError;

use crate::yaml_text::Yaml;
use api::{PodSpec, Taint};
use cluster::Pod;
use document::Document;
use fleet::{CORDON_TAINT, Fleet, ZONE};
use notes::Notes;
use roles::Role;
use shape::Shape;
use workloads::Workload;

/// The labels by which a role says which workload it stands for.
pub(crate) const NAMESPACE_LABEL: &str = "namespace";
pub(crate) const KIND_LABEL: &str = "kind";
pub(crate) const WORKLOAD_LABEL: &str = "workload";
/// The replicas that a role was imported with, by which an export tells that it has been scaled.
pub(crate) const IMPORTED_LABEL: &str = "imported";

/// A spec, and what its reader must know.
#[derive(Clone, Debug)]
pub struct Import {
    /// YAML, which opens with the notes.
    pub spec: String,
    pub notes: Vec<Note>,
    pub nodes: usize,
    pub workloads: usize,
    /// Without those of daemons.
    pub pods: u64,
}

impl Cluster {
    /// The spec of this cluster, with the catalogue's machines to buy.
    pub fn import(&self, catalogue: &Catalogue) -> Import {
        let mut notes = Notes::default();
        notes.add_others(self);
        let catalogue = &catalogue.complete(self, &mut notes);
        let fleet = &Fleet::new(self, catalogue, &mut notes);
        let context = &Context { cluster: self, fleet };
        let workloads = &workloads::gather(self, fleet, &mut notes);
        let residents = &residents::find(context, workloads, &mut notes);
        let mut roles = roles::form(context, workloads, residents, &mut notes);
        neighbours::narrow(&mut roles, residents, context, &mut notes);
        let mut roles = roles::set_strays_apart(roles, fleet, &mut notes);
        let mut names = Names::default();
        roles::name(&mut roles, fleet, &mut names);
        note_limits(&roles, fleet, &mut notes);
        let rules = rules::derive(context, &roles, residents, &mut notes);
        let body = Document { fleet, catalogue, roles: &roles, residents }.to_yaml(rules, &mut names, &mut notes);
        let notes = notes.finish();
        Import {
            spec: format!("{}{body}", document::preamble(&notes)),
            notes,
            nodes: fleet.node_count,
            workloads: workloads.len(),
            pods: roles.iter().map(|role| u64::from(role.replicas)).sum(),
        }
    }
}

struct Context<'a> {
    cluster: &'a Cluster,
    fleet: &'a Fleet,
}

impl Context<'_> {
    /// The pod as the scheduler would see it. What it uses and a spec cannot say is noted.
    fn shape(&self, workload: &Workload, pod: &Pod, notes: &mut Notes) -> Shape {
        let namespace = &workload.id.namespace;
        let admitted = (!pod.live).then(|| admission::admit(PodSpec::clone(&pod.spec), namespace, self.cluster));
        let spec = admitted.as_ref().unwrap_or(&pod.spec);
        let class = &spec.runtime_class_name;
        let mut asked =
            spec.node_selector.keys().chain(spec.topology_spread_constraints.iter().map(|s| &s.topology_key));
        let buys_zoneless = self.fleet.sites.len() > self.fleet.node_count && !self.fleet.known.contains_key(ZONE);
        let remarks = [
            (Remark::ResourceClaims, !spec.resource_claims.is_empty()),
            (Remark::Gated, !spec.scheduling_gates.is_empty()),
            (Remark::OtherScheduler, !matches!(&*spec.scheduler_name, "" | "default-scheduler")),
            (Remark::UnknownClass, !pod.live && !class.is_empty() && !self.cluster.runtime_classes.contains_key(class)),
            (Remark::NoZones, buys_zoneless && (asked.any(|key| key == ZONE) || spec.affinity.reads(ZONE))),
        ];
        remarks.into_iter().filter(|&(_, applies)| applies).for_each(|(remark, _)| notes.add(remark, workload.title()));
        Shape::new(spec, namespace, &pod.labels, self.fleet)
    }
}

/// Notes where the scheduler has a freedom that plans do not take.
fn note_limits(roles: &[Role], fleet: &Fleet, notes: &mut Notes) {
    let lowest = roles.iter().map(|role| role.shape.priority).min();
    let cordon = Taint { key: CORDON_TAINT.into(), effect: "NoSchedule".into(), ..Taint::default() };
    let has_cordons = fleet.nodes().iter().any(|node| node.cordoned);
    for role in roles.iter().filter(|role| !role.workload.is_pinned() || role.current.is_empty()) {
        if Some(role.shape.priority) > lowest {
            notes.add(Remark::Preemption, role.workload.title());
        }
        if has_cordons && fleet::tolerates(&role.shape.tolerations, &cordon) {
            notes.add(Remark::ToleratesCordon, role.workload.title());
        }
    }
}

/// Text that a spec does not read as a reference.
fn literal(text: &str) -> Yaml {
    Yaml::Text(plan_models::without_references(text))
}

/// Hands out each name once. No name in Kubernetes has a plus sign.
#[derive(Default)]
struct Names(FxHashMap<String, u32>);

impl Names {
    fn unique(&mut self, wanted: String) -> String {
        match self.0.entry(wanted.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => wanted,
            uses => format!("{wanted}+{uses}"),
        }
    }
}
