//! A plan for an imported cluster as a script of kubectl commands. `kubernetes.sh` defines the verbs that it uses.

use std::collections::{BTreeMap, BTreeSet};

use plan_models::{Action, MachineId, Model, Role, RoleId};

use crate::Plan;
use crate::import::kubernetes::{IMPORTED_LABEL, KIND_LABEL, NAMESPACE_LABEL, WORKLOAD_LABEL};
use crate::words::{self, shell_word};
use crate::yaml_text::comment;

/// The longest name that a label may have after its prefix.
const MAX_LABEL_NAME: usize = 63;

/// The spec does not say which workloads its roles stand for.
#[derive(Debug, thiserror::Error)]
#[error("no role says which workload it is; `--as kubernetes` is for a spec from `plan import kubernetes`")]
pub struct NotImported;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Workload<'a> {
    namespace: &'a str,
    kind: &'a str,
    name: &'a str,
}

/// What the plan does to one workload, over all its roles.
#[derive(Default)]
struct Change {
    /// Its replicas in the cluster, whether they run or not.
    before: usize,
    runs: bool,
    after: usize,
    machines: BTreeSet<MachineId>,
    /// The wave of its first step, if it has any.
    wave: Option<u32>,
    gains_pods: bool,
}

/// A shell script of the kubectl commands that carry out a plan for an imported cluster.
pub fn kubernetes(model: &Model, plan: &Plan) -> Result<String, NotImported> {
    let changes = changes(model, plan);
    if changes.is_empty() && !model.roles.is_empty() {
        return Err(NotImported);
    }
    let leaving = leaving(model, plan);
    let closed = model.machines.entries().filter(|(id, machine)| machine.cordon || leaving.contains_key(id));
    let cordons =
        closed.filter(|&(id, _)| model.is_single(id)).map(|(id, _)| format!("k cordon {}\n", node(model, id)));
    let mut moves = Vec::from_iter(
        changes.iter().filter_map(|(workload, change)| Some((change.wave?, workload.commands(change, model)))),
    );
    moves.extend(leaving.iter().map(|(&id, (wave, hosted))| (*wave, drain(model, id, hosted))));
    moves.sort_by_key(|&(wave, _)| wave);
    let removals = leaving.keys().map(|&id| comment(&model.machines[id].name));
    let sections = [
        ("Add these nodes.", additions(model, plan)),
        ("Close the nodes that take no more pods.", cordons.collect()),
        ("Move the pods.", moves.into_iter().map(|(_, commands)| commands).collect()),
        ("Roles that stand for no workload are left to you.", strangers(model, plan)),
        ("The plan leaves these nodes empty, so they can be removed:", removals.collect()),
    ];
    let mut script = String::from(include_str!("kubernetes.sh"));
    for (number, (title, commands)) in (1..).zip(sections.iter().filter(|(_, commands)| !commands.is_empty())) {
        script += &format!("\n# {number}. {title}\n{commands}");
    }
    Ok(if plan.deployment.steps.is_empty() { script + "\n# No pod has to move.\n" } else { script })
}

fn changes<'a>(model: &'a Model, plan: &Plan) -> BTreeMap<Workload<'a>, Change> {
    let mut changes = BTreeMap::<_, Change>::new();
    for (role, machines) in model.roles.iter().zip(plan.placement.machines.iter()) {
        let Some(workload) = Workload::of(role) else { continue };
        let change = changes.entry(workload).or_default();
        change.before += label(role, IMPORTED_LABEL).and_then(|count| count.parse().ok()).unwrap_or(role.current.len());
        change.runs |= !role.current.is_empty();
        change.after += machines.len();
        change.machines.extend(machines);
    }
    for step in &plan.deployment.steps {
        let workload = step.action.replica().and_then(|replica| Workload::of(&model.roles[replica.role]));
        if let Some(change) = workload.and_then(|workload| changes.get_mut(&workload)) {
            change.wave = Some(change.wave.map_or(step.wave, |first| first.min(step.wave)));
            change.gains_pods |= matches!(step.action, Action::Start(_) | Action::Move { .. });
        }
    }
    changes
}

/// The nodes to drain, each with the wave by which the plan has emptied it and the roles that it had.
fn leaving(model: &Model, plan: &Plan) -> BTreeMap<MachineId, (u32, BTreeSet<RoleId>)> {
    let asked = model.machines.entries().filter(|(_, machine)| machine.drain && !machine.down).map(|(id, _)| (id, 0));
    let released = plan.deployment.steps.iter().filter(|step| step.action == Action::Release);
    let all = asked.chain(released.map(|step| (step.machine, step.wave))).filter(|&(id, _)| model.is_single(id));
    let mut leaving: BTreeMap<_, _> = all.map(|(id, wave)| (id, (wave, BTreeSet::new()))).collect();
    for (id, role) in model.roles.entries() {
        for machine in role.current.iter().flatten() {
            leaving.entry(*machine).and_modify(|(_, hosted)| _ = hosted.insert(id));
        }
    }
    leaving
}

fn additions(model: &Model, plan: &Plan) -> String {
    let prepared = plan.deployment.steps.iter().filter(|step| step.action == Action::Prepare).map(|step| step.machine);
    let line = |id: MachineId| {
        let zone =
            model.labels_of(id).find(|(label, _)| label.ends_with("zone")).map(|(_, zone)| format!(" in {zone}"));
        let description = format!("{}{}", model.pool_of(id).name, zone.unwrap_or_default());
        format!("added {} {}\n", shell_word(&label_name(&model.machines[id].name)), shell_word(&description))
    };
    BTreeSet::from_iter(prepared).into_iter().filter(|&id| !model.is_single(id)).map(line).collect()
}

fn drain(model: &Model, id: MachineId, hosted: &BTreeSet<RoleId>) -> String {
    let workloads = BTreeSet::from_iter(hosted.iter().filter_map(|&role| Workload::of(&model.roles[role])));
    let waits = workloads.iter().filter(|workload| workload.rolls_out()).map(|w| format!("settle {}\n", w.arguments()));
    format!("drain {}\n{}", node(model, id), String::from_iter(waits))
}

fn strangers(model: &Model, plan: &Plan) -> String {
    let stepping = plan.deployment.steps.iter().filter_map(|step| Some(step.action.replica()?.role));
    let unknown = BTreeSet::from_iter(stepping.filter(|&role| Workload::of(&model.roles[role]).is_none()));
    let places = |role: RoleId| words::machines(model, plan.placement.machines[role].iter().copied(), usize::MAX);
    unknown.into_iter().map(|role| comment(&format!("{}: {}", model.roles[role].name, places(role)))).collect()
}

fn label<'a>(role: &'a Role, name: &str) -> Option<&'a str> {
    role.labels.iter().find(|(label, _)| label == name).map(|(_, value)| value.as_str())
}

impl<'a> Workload<'a> {
    fn of(role: &'a Role) -> Option<Self> {
        let label = |name| label(role, name);
        Some(Self { namespace: label(NAMESPACE_LABEL)?, kind: label(KIND_LABEL)?, name: label(WORKLOAD_LABEL)? })
    }

    /// Whether its pods follow a change of its template.
    fn rolls_out(&self) -> bool {
        matches!(self.kind, "Deployment" | "StatefulSet")
    }

    fn target(&self) -> String {
        shell_word(&format!("{}/{}", self.kind.to_lowercase(), self.name))
    }

    fn arguments(&self) -> String {
        format!("{} {}", shell_word(self.namespace), self.target())
    }

    fn commands(&self, change: &Change, model: &Model) -> String {
        let Self { namespace, kind, name } = self;
        let places = words::machines(model, change.machines.iter().copied(), 8);
        let pods = words::counted(change.after, "pod");
        let mut text = comment(&format!(
            "{kind} {namespace}/{name}: {pods}{}{places}",
            if change.after > 0 { ", on " } else { "" }
        ));
        if !self.rolls_out() {
            return text + &comment("  This kind cannot be steered or scaled from here.");
        }
        if !change.runs {
            text += &comment("  It has no pods yet: it must have been applied by now.");
        }
        if change.gains_pods {
            let label = format!("{}.steer.plan/{}", label_name(namespace), label_name(name));
            let nodes = Vec::from_iter(change.machines.iter().map(|&id| node(model, id))).join(" ");
            text += &format!("steer {} {} {nodes}\n", self.arguments(), shell_word(&label));
        }
        if change.after != change.before {
            text += &format!("scale {} {} {}\n", self.arguments(), change.before, change.after);
        }
        text
    }
}

/// `node/NAME` or, for a machine of a pool or a catalogue, which is still to be added, a selector.
fn node(model: &Model, id: MachineId) -> String {
    let name = &model.machines[id].name;
    shell_word(&if model.is_single(id) { format!("node/{name}") } else { format!("plan/machine={}", label_name(name)) })
}

/// `text` as the name or value of a label. If that changes it, a hash keeps it apart from others.
fn label_name(text: &str) -> String {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    if text.len() <= MAX_LABEL_NAME
        && text.chars().all(is_allowed)
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
    {
        return text.into();
    }
    let hash = text.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    let kept = text.chars().skip_while(|&c| !is_edge(c)).filter(|&c| is_allowed(c));
    format!("{}{hash:08x}", String::from_iter(kept.take(MAX_LABEL_NAME - 8)))
}
