//! `plan import kubernetes`: what an imported spec allows must be what Kubernetes allows.

mod affinity;
mod catalogue;
mod controllers;
mod nodes;
mod reading;
mod requests;
mod spread;
mod volumes;

use plan::import::kubernetes::{Catalogue, Cluster, Import, Remark};
use plan::models::{Model, Number, Placement, Role, parse_quantity, verify};
use plan::{Plan, Verdict};

/// An object in flow style. `metadata` and `rest` are further keys.
fn object(kind: &str, name: &str, metadata: &str, rest: &str) -> String {
    format!("---\n{{apiVersion: v1, kind: {kind}, metadata: {{name: {name}, {metadata}}}, {rest}}}\n")
}

/// With 8 CPUs and 16Gi.
fn node(name: &str, labels: &str, spec: &str) -> String {
    sized_node(name, labels, spec, "cpu: 8, memory: 16Gi, pods: 110")
}

fn sized_node(name: &str, labels: &str, spec: &str, allocatable: &str) -> String {
    let labels = format!("labels: {{kubernetes.io/hostname: {name}, {labels}}}");
    object("Node", name, &labels, &format!("spec: {{{spec}}}, status: {{allocatable: {{{allocatable}}}}}"))
}

/// The nodes a1, a2, b1 and c1, each in the zone of its letter.
fn zones() -> String {
    ["a1", "a2", "b1", "c1"].map(|name| node(name, &format!("{ZONE}: {}", &name[..1]), "")).concat()
}

const ZONE: &str = "topology.kubernetes.io/zone";

/// A controller whose pods have the label `app: NAME`.
fn controller(kind: &str, name: &str, own: &str, pod: &str) -> String {
    let template = format!("template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{{pod}}}}}");
    object(kind, name, "", &format!("spec: {{{template}, {own}}}"))
}

fn deployment(name: &str, replicas: u32, pod: &str) -> String {
    controller("Deployment", name, &format!("replicas: {replicas}"), pod)
}

/// A live pod with the label `app: OWNER`.
fn owned(kind: &str, owner: &str, name: &str, node: &str, spec: &str) -> String {
    let metadata =
        format!("labels: {{app: {owner}}}, ownerReferences: [{{kind: {kind}, name: {owner}, controller: true}}]");
    let phase = if node.is_empty() { "Pending" } else { "Running" };
    object("Pod", name, &metadata, &format!("spec: {{nodeName: '{node}', {spec}}}, status: {{phase: {phase}}}"))
}

/// One pod of a Deployment on each of `nodes`; an empty name leaves it pending.
fn pods(app: &str, nodes: &[&str], spec: &str) -> String {
    nodes.iter().enumerate().map(|(n, node)| owned("Deployment", app, &format!("{app}-{n}"), node, spec)).collect()
}

fn terminating(pod: &str) -> String {
    pod.replace("labels:", "deletionTimestamp: '2026-01-01T00:00:00Z', labels:")
}

fn requesting(requests: &str) -> String {
    format!("containers: [{{name: app, resources: {{requests: {{{requests}}}}}}}]")
}

struct Imported {
    import: Import,
    model: Model,
}

fn import(objects: &[&str]) -> Imported {
    import_with(objects, &Catalogue::default())
}

fn import_with(objects: &[&str], catalogue: &Catalogue) -> Imported {
    let mut cluster = Cluster::default();
    cluster.read("cluster.yaml", objects.concat().as_bytes()).unwrap();
    let import = cluster.import(catalogue);
    let model = Model::from_yaml(&import.spec).unwrap_or_else(|faults| panic!("{faults}\n{}", import.spec));
    Imported { import, model }
}

impl Imported {
    /// A role in the default namespace.
    fn role(&self, name: &str) -> &Role {
        let role = self.model.roles.iter().find(|role| role.name == format!("default/{name}"));
        role.unwrap_or_else(|| panic!("no role {name} in\n{}", self.import.spec))
    }

    fn need(&self, role: &str, resource: &str) -> Number {
        let found = self.model.resources.iter().zip(&self.role(role).needs).find(|(own, _)| own.name == resource);
        found.map_or(Number::ZERO, |(resource, &amount)| resource.quantity(amount))
    }

    /// The nodes on which the one pod that is not running could start, while all others stay.
    fn open_nodes(&self) -> String {
        let model = &self.model;
        let waiting: usize = model.roles.iter().map(|role| role.replicas.max as usize - role.current.len()).sum();
        assert_eq!(waiting, 1, "{}", self.import.spec);
        let is_open = |&machine: &_| {
            let place = |role: &Role| {
                let running = role.current.iter().map(|place| place.unwrap());
                running.chain([machine]).take(role.replicas.max as usize).collect()
            };
            verify(model, &Placement { machines: model.roles.iter().map(place).collect(), ..Default::default() })
                .is_ok()
        };
        Vec::from_iter(model.machines.ids().filter(is_open).map(|id| model.machines[id].name.as_str())).join(" ")
    }

    /// With more keys at the top level of the spec.
    fn with(&self, more: &str) -> Self {
        Self { import: self.import.clone(), model: Model::from_yaml(&format!("{}\n{more}", self.import.spec)).unwrap() }
    }

    fn verdict(&self) -> Verdict {
        plan::plan(&self.model, &Default::default()).unwrap()
    }

    fn plan(&self) -> Plan {
        match self.verdict() {
            Verdict::Planned(plan) => plan,
            other => panic!("{other:?} for\n{}", self.import.spec),
        }
    }

    fn is_settled(&self) -> bool {
        self.plan().deployment.steps.is_empty()
    }

    /// Where a plan puts the role's replicas, in the order of the machines' names.
    fn planned(&self, role: &str) -> String {
        let (plan, name) = (self.plan(), &self.role(role).name);
        let (_, machines) =
            self.model.roles.iter().zip(plan.placement.machines.iter()).find(|(r, _)| r.name == *name).unwrap();
        let mut names = Vec::from_iter(machines.iter().map(|&id| self.model.machines[id].name.as_str()));
        names.sort_unstable();
        names.join(" ")
    }

    /// The machines that are charged for a daemon.
    fn charged(&self, daemon: &str) -> String {
        let role = self.model.each_roles.iter().find(|role| role.name == format!("default/{daemon}")).unwrap();
        Vec::from_iter(role.machines.iter().map(|id| self.model.machines[id].name.as_str())).join(" ")
    }

    fn noted(&self, remark: Remark) -> String {
        let note = self.import.notes.iter().find(|note| note.remark == remark);
        note.map(|note| note.subjects.join(", ")).unwrap_or_default()
    }
}

fn quantity(text: &str) -> Number {
    parse_quantity(text).unwrap()
}
