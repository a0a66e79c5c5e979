//! Gathers pods under the controller that a person would name, and adds those that it has yet to make.

use std::collections::{BTreeMap, BTreeSet};

use plan_models::Text;

use super::api::Owner;
use super::cluster::{Cluster, Controller, Identity, Pod};
use super::fleet::Fleet;
use super::notes::{Notes, Remark};

pub const BARE: &str = "Pod";
pub const STATIC: &str = "StaticPod";

pub struct Workload<'a> {
    pub id: Identity,
    pub controller: Option<&'a Controller>,
    /// Those that have not ended.
    pub pods: Vec<Member<'a>>,
    /// Whether one has ended.
    had_pods: bool,
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub name: &'a Text,
    pub pod: &'a Pod,
    pub node: Option<usize>,
}

/// Pods that a controller is still to make.
pub struct Missing {
    pub pod: Pod,
    /// Known only in a StatefulSet.
    pub name: Option<Text>,
    pub count: u32,
}

pub fn gather<'a>(cluster: &'a Cluster, fleet: &Fleet, notes: &mut Notes) -> Vec<Workload<'a>> {
    let new = |id: &Identity| Workload {
        id: id.clone(),
        controller: cluster.controllers.get(id),
        pods: Vec::new(),
        had_pods: false,
    };
    let tops =
        cluster.controllers.iter().filter(|(id, controller)| id.kind != "ReplicaSet" || controller.owner.is_none());
    let mut workloads: BTreeMap<_, _> = tops.map(|(id, _)| (id.clone(), new(id))).collect();
    for ((namespace, name), pod) in &cluster.pods {
        let workload = workloads.entry(identify(cluster, namespace, name, pod)).or_insert_with_key(new);
        let node = fleet.node(&pod.node);
        let is_gone = node.map_or(pod.terminating, |node| workload.ends_on(pod, node, fleet));
        if pod.finished || (is_gone && pod.terminating) {
            workload.had_pods = true;
        } else if is_gone {
            notes.add(Remark::LostPod, format!("{namespace}/{name}"));
        } else {
            if node.is_none() && !pod.node.is_empty() {
                notes.add(Remark::UnknownNode, &pod.node);
            }
            workload.pods.push(Member { name, pod, node });
        }
    }
    workloads.into_values().collect()
}

fn identify(cluster: &Cluster, namespace: &Text, name: &Text, pod: &Pod) -> Identity {
    let id = |kind: &str, name: &str| Identity { namespace: namespace.clone(), name: name.into(), kind: kind.into() };
    let Some(Owner { kind, name: owner, .. }) = &pod.owner else { return id(BARE, name) };
    match kind.as_str() {
        "Node" => id(STATIC, name.strip_suffix(&format!("-{owner}")).unwrap_or(name)),
        "ReplicaSet" => match cluster.controllers.get(&id(kind, owner)) {
            Some(set) => set.owner.as_ref().map_or_else(|| id(kind, owner), |top| id(&top.kind, &top.name)),
            // A Deployment names each of its ReplicaSets after itself and this label.
            None => (pod.labels.get("pod-template-hash").and_then(|hash| owner.strip_suffix(&format!("-{hash}"))))
                .map_or_else(|| id(kind, owner), |deployment| id("Deployment", deployment)),
        },
        _ => id(kind, owner),
    }
}

impl Workload<'_> {
    /// `NAMESPACE/NAME`
    pub fn title(&self) -> String {
        format!("{}/{}", self.id.namespace, self.id.name)
    }

    /// Nothing makes its pods again elsewhere.
    pub fn is_pinned(&self) -> bool {
        matches!(&*self.id.kind, BARE | STATIC)
    }

    /// It runs once on each node that admits it. So does a static pod that all nodes have, such as kube-proxy.
    pub fn is_daemon(&self, fleet: &Fleet) -> bool {
        let working = || fleet.nodes().iter().filter(|node| !node.down).count();
        self.id.kind == "DaemonSet" || (self.id.kind == STATIC && self.pods.len() > 2 && self.pods.len() == working())
    }

    /// Whether the pod is as good as gone from its node, with nothing to take its place.
    fn ends_on(&self, pod: &Pod, node: usize, fleet: &Fleet) -> bool {
        let site = &fleet.sites[node];
        let evicted = || self.id.kind == BARE && site.evicts(&pod.spec.tolerations);
        (site.down && (self.is_pinned() || pod.terminating)) || evicted()
    }

    /// What the controller wants beyond the pods that it has. They are like those, if there are any.
    pub fn missing(&self) -> Vec<Missing> {
        let Some(controller) = self.controller.filter(|controller| !controller.finished) else { return Vec::new() };
        let spec = &controller.spec;
        let staying = || self.pods.iter().filter(|member| !member.pod.terminating);
        let wanted = match self.id.kind.as_str() {
            "Job" if spec.suspend || self.had_pods || !self.pods.is_empty() => return Vec::new(),
            "Job" => spec.parallelism.unwrap_or(1).min(spec.completions.unwrap_or(u32::MAX)),
            _ => spec.replicas.unwrap_or(1),
        };
        let template = || {
            let fresh = controller.pod();
            let like = |member: &Member| Pod { claims: fresh.claims.clone(), ..member.pod.clone() };
            staying().next().map(like).unwrap_or(fresh)
        };
        if self.id.kind != "StatefulSet" || wanted == 0 || wanted > MAX_NAMED {
            let count = wanted.saturating_sub(staying().count() as u32);
            let is_needed = count > 0 || staying().next().is_none();
            return Vec::from_iter(is_needed.then(|| Missing { pod: template(), name: None, count }));
        }
        let present: BTreeSet<_> = staying().map(|member| member.name.as_str()).collect();
        let names = (0..wanted).map(|n| format!("{}-{}", self.id.name, u64::from(spec.ordinals.start) + u64::from(n)));
        let mut pod = None;
        let absent = names.filter(|name| !present.contains(name.as_str())).map(|name| {
            let mut pod = pod.get_or_insert_with(template).clone();
            pod.claims.extend(spec.volume_claim_templates.iter().map(|t| format!("{}-{name}", t.metadata.name).into()));
            Missing { pod, name: Some(name.into()), count: 1 }
        });
        absent.collect()
    }
}

/// The most pods of a StatefulSet whose claims are looked up by name: more than a cluster holds.
const MAX_NAMED: u32 = 200_000;
