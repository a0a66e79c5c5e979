//! Splits each workload into roles: its pods that are alike in all that bears on placement.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use plan_models::Text;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::api::Labels;
use super::cluster::Pod;
use super::fleet::{Fleet, MACHINE, tolerates};
use super::matching::{Index, Read};
use super::notes::Remark;
use super::places::Places;
use super::quantity::add;
use super::residents::Resident;
use super::shape::{Clause, Shape};
use super::volumes::{Storage, Volumes};
use super::workloads::Workload;
use super::{Context, Names, Notes};

#[derive(Clone)]
pub struct Role<'a> {
    pub name: String,
    pub workload: &'a Workload<'a>,
    /// Of its pods, as far as selectors read them.
    pub labels: Labels,
    pub shape: Rc<Shape>,
    /// Where it may run, taints aside.
    pub places: Places,
    /// The node that its pods run on, if that would not admit them now.
    pub stray: Option<usize>,
    pub replicas: u32,
    /// The node of each replica that has one; these come first.
    pub current: Vec<usize>,
    /// Its claims that only one node can mount, and whether only one pod can.
    pub exclusive: Vec<(Text, bool)>,
    /// The name of its pod, while it has only one.
    pod: Option<Text>,
}

impl Role<'_> {
    /// The nodes that its pods are running on.
    pub fn running(&self, fleet: &Fleet) -> impl Iterator<Item = usize> {
        self.current.iter().copied().filter(|&node| !fleet.sites[node].down)
    }
}

pub fn index<'a>(roles: &'a [Role], context: &'a Context) -> Index<'a> {
    Index::new(roles.iter().map(|role| (&role.workload.id.namespace, &role.labels)), &context.cluster.namespaces)
}

/// Pods with one spec and the same labels.
struct Batch {
    pod: Pod,
    shape: Rc<Shape>,
    name: Option<Text>,
    node: Option<usize>,
    count: u32,
}

/// The roles of one workload are next to each other, the largest first.
pub fn form<'a>(
    context: &Context,
    workloads: &'a [Workload],
    residents: &[Resident],
    notes: &mut Notes,
) -> Vec<Role<'a>> {
    let mut read = Read::default();
    for ((namespace, _), budget) in &context.cluster.budgets {
        read.add(&Clause::within(namespace, budget.selector.as_ref()));
    }
    residents.iter().flat_map(|resident| resident.shape.terms()).flat_map(|term| &term.pods).for_each(|c| read.add(c));
    let placed = workloads.iter().filter(|workload| !workload.is_daemon(context.fleet));
    let batches: Vec<_> = placed.map(|workload| (workload, batches(context, workload, &mut read, notes))).collect();
    let mut roles = Vec::new();
    for (workload, batches) in batches {
        if read.namespaces && !context.cluster.namespaces.contains_key(&workload.id.namespace) {
            notes.add(Remark::UnknownNamespace, &workload.id.namespace);
        }
        roles.extend(merge(context, workload, batches, &read, notes));
    }
    roles
}

fn batches(context: &Context, workload: &Workload, read: &mut Read, notes: &mut Notes) -> Vec<Batch> {
    let present = workload.pods.iter().filter(|member| !member.pod.terminating);
    let present = present.map(|member| (member.pod.clone(), Some(member.name.clone()), member.node, 1));
    let missing = workload.missing().into_iter().map(|missing| (missing.pod, missing.name, None, missing.count));
    let mut shapes = FxHashMap::default();
    let batch = |(pod, name, node, count): (Pod, _, _, _)| {
        let shape = shapes.entry((Arc::as_ptr(&pod.spec), Arc::as_ptr(&pod.labels))).or_insert_with(|| {
            let shape = context.shape(workload, &pod, notes);
            shape.terms().flat_map(|term| &term.pods).for_each(|clause| read.add(clause));
            Rc::new(shape)
        });
        Batch { shape: shape.clone(), pod, name, node, count }
    };
    present.chain(missing).map(batch).collect()
}

fn merge<'a>(
    context: &Context,
    workload: &'a Workload,
    batches: Vec<Batch>,
    read: &Read,
    notes: &mut Notes,
) -> Vec<Role<'a>> {
    let Context { cluster, fleet } = *context;
    let templates = workload.controller.map_or(&[][..], |controller| &controller.spec.volume_claim_templates);
    let volumes = Volumes { cluster, fleet, namespace: &workload.id.namespace, templates };
    let mut roles = IndexMap::<_, Role, FxBuildHasher>::default();
    for Batch { pod, mut shape, name, node, count } in batches {
        let Storage { places, exclusive, attached } = volumes.storage(&pod.claims, node, notes);
        if !attached.is_empty() {
            add(&mut Rc::make_mut(&mut shape).needs, &attached);
        }
        let key = (read.reduce(&pod.labels), shape, places);
        let role = roles.entry(key).or_insert_with_key(|(labels, shape, storage)| Role {
            name: String::new(),
            workload,
            labels: labels.clone(),
            shape: shape.clone(),
            places: fleet.both(&shape.places, storage),
            stray: None,
            replicas: 0,
            current: Vec::new(),
            exclusive: Vec::new(),
            pod: None,
        });
        role.replicas = role.replicas.saturating_add(count);
        role.pod = name.filter(|_| role.replicas == 1);
        role.current.extend(node);
        // Twice stands for any number of pods that share the claim.
        (0..count.min(2)).for_each(|_| role.exclusive.extend(exclusive.iter().cloned()));
    }
    roles.sort_by(|_, one, _, other| other.replicas.cmp(&one.replicas));
    roles.into_values().collect()
}

/// Gives the pods on each node that would not admit them now a role of their own, which alone may be there.
pub fn set_strays_apart<'a>(roles: Vec<Role<'a>>, fleet: &Fleet, notes: &mut Notes) -> Vec<Role<'a>> {
    let mut all = Vec::new();
    for mut role in roles {
        let mut strays = BTreeMap::<usize, u32>::new();
        let is_stray = |node: usize| {
            let (site, tolerations) = (&fleet.sites[node], &role.shape.tolerations);
            let admits = role.places.contains(&site.labels) && site.barriers().all(|t| tolerates(tolerations, t));
            !admits && !site.down && (role.workload.is_pinned() || !site.evicts(tolerations))
        };
        let (astray, at_home): (Vec<_>, _) = role.current.iter().partition(|&&node| is_stray(node));
        astray.iter().for_each(|&node| *strays.entry(node).or_default() += 1);
        role.current = at_home;
        role.replicas -= astray.len() as u32;
        let claims = std::mem::take(&mut role.exclusive);
        let split = strays.into_iter().map(|(node, replicas)| {
            notes.add(Remark::Stray, format!("{} on {}", role.workload.title(), fleet.sites[node].name));
            let places = role.places.clone().or(fleet.with(MACHINE, fleet.named([node])));
            let (current, exclusive) = (vec![node; replicas as usize], claims.clone());
            Role { places, stray: Some(node), replicas, current, exclusive, ..role.clone() }
        });
        let split: Vec<_> = split.collect();
        // An emptied role stays, to be scaled.
        if role.replicas > 0 || split.is_empty() || !role.workload.is_pinned() {
            all.push(Role { exclusive: claims, ..role });
        }
        all.extend(split);
    }
    all
}

/// A workload's first role has its name. The others are named after their only pod, their node, or by number.
pub fn name(roles: &mut [Role], fleet: &Fleet, names: &mut Names) {
    let same_workload = |one: &Role, other: &Role| std::ptr::eq(one.workload, other.workload);
    for family in roles.chunk_by_mut(same_workload) {
        family[0].name = names.unique(family[0].workload.title());
    }
    for role in roles.iter_mut().filter(|role| role.name.is_empty()) {
        role.name = names.unique(match (role.stray, &role.pod) {
            (Some(node), _) => format!("{}@{}", role.workload.title(), fleet.sites[node].name),
            (None, Some(pod)) => format!("{}/{pod}", role.workload.id.namespace),
            (None, None) => role.workload.title(),
        });
    }
}
