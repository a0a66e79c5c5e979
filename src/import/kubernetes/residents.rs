//! Pods that the plan does not place, but must allow for: daemons, and pods that are terminating.

use std::sync::Arc;

use indexmap::IndexMap;
use plan_models::Text;

use super::api::{Labels, PodSpec, Toleration};
use super::cluster::Pod;
use super::fleet::MACHINE;
use super::notes::Remark;
use super::places::Places;
use super::shape::Shape;
use super::workloads::{Member, Workload};
use super::{Context, Notes};

pub struct Resident<'a> {
    pub workload: &'a Workload<'a>,
    pub labels: Arc<Labels>,
    pub shape: Shape,
    /// It has one pod on each of these machines.
    pub places: Places,
    /// The node of a terminating pod.
    pub leaving: Option<usize>,
}

/// The taints that the DaemonSet controller makes its pods tolerate, after `node.kubernetes.io/`.
const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

pub fn find<'a>(context: &Context, workloads: &'a [Workload], notes: &mut Notes) -> Vec<Resident<'a>> {
    let mut residents = Vec::new();
    for workload in workloads {
        if workload.is_daemon(context.fleet) {
            residents.extend(daemons(context, workload, notes));
        } else if workload.id.kind != "StatefulSet" || workload.controller.is_none() {
            // A StatefulSet's pod, though, hands its room to its successor, which is counted instead.
            for &Member { name, pod, node } in workload.pods.iter().filter(|member| member.pod.terminating) {
                notes.add(Remark::Terminating, format!("{}/{name}", workload.id.namespace));
                let places = context.fleet.with(MACHINE, context.fleet.named(node));
                let shape = context.shape(workload, pod, notes);
                residents.push(Resident { workload, labels: pod.labels.clone(), shape, places, leaving: node });
            }
        }
    }
    residents
}

/// One resident for each size of pod that the daemon has. The commonest also goes to the machines that have none.
fn daemons<'a>(context: &Context, workload: &'a Workload, notes: &mut Notes) -> Vec<Resident<'a>> {
    let fleet = context.fleet;
    let mut sizes = IndexMap::<_, (&Pod, Shape, Vec<usize>)>::new();
    for member in &workload.pods {
        let shape = context.shape(workload, member.pod, notes);
        let size = (shape.needs.clone(), shape.ports.clone());
        sizes.entry(size).or_insert((member.pod, shape, Vec::new())).2.extend(member.node);
    }
    sizes.sort_by(|_, one, _, other| other.2.len().cmp(&one.2.len()));
    let template = workload.controller.map(|controller| controller.pod());
    if let Some(pod) = template.as_ref().filter(|_| sizes.is_empty()) {
        sizes.insert(Default::default(), (pod, context.shape(workload, pod, notes), Vec::new()));
    }
    let Some((_, (commonest, _, own))) = sizes.first() else { return Vec::new() };
    let admitted = admitted(context, workload, template.as_ref().unwrap_or(commonest), notes);
    let others = fleet.named(sizes.values().skip(1).flat_map(|(.., nodes)| nodes.iter().copied()));
    let beyond = fleet.named(own.iter().copied().filter(|&node| !admitted.contains(&fleet.sites[node].labels)));
    let mut wide = Some(admitted.and(&fleet.with(MACHINE, others.opposite())).or(fleet.with(MACHINE, beyond)));
    let resident = |(pod, shape, nodes): (&Pod, _, _)| {
        let places = wide.take().unwrap_or_else(|| fleet.with(MACHINE, fleet.named(nodes)));
        Resident { workload, labels: pod.labels.clone(), shape, places, leaving: None }
    };
    sizes.into_values().map(resident).collect()
}

/// The machines on which the daemon's controller would make a pod.
fn admitted(context: &Context, workload: &Workload, pod: &Pod, notes: &mut Notes) -> Places {
    let fleet = context.fleet;
    let mut spec = PodSpec::clone(&pod.spec);
    let network = spec.host_network.then_some(("network-unavailable", "NoSchedule"));
    spec.tolerations.extend(TOLERATED.into_iter().chain(network).map(|(key, effect)| Toleration {
        key: format!("node.kubernetes.io/{key}").into(),
        operator: "Exists".into(),
        effect: Text::new_static(effect),
        ..Toleration::default()
    }));
    let has_template = workload.controller.is_some();
    if !has_template {
        // The controller has replaced the template's affinity by the name of the pod's node.
        spec.affinity.node_affinity.required = None;
    }
    let shape = context.shape(workload, &Pod { spec: spec.into(), ..pod.clone() }, notes);
    let places = shape.places.and(&fleet.tolerated(&shape.tolerations));
    if has_template {
        return places;
    }
    notes.add(Remark::DaemonWithoutTemplate, workload.title());
    let mut without = (*fleet.members(&places)).clone();
    workload.pods.iter().filter_map(|member| member.node).for_each(|node| without.remove(node));
    let without = fleet.named(without.ones().take_while(|&site| site < fleet.node_count));
    places.and(&fleet.with(MACHINE, without.opposite()))
}
