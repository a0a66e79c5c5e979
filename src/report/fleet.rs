//! The machines, each with its place, its load and its replicas.

use plan_models::{LabelId, MachineId, Model, Placement, RoleId, Scope, Supply, Table};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct FleetView {
    title: &'static str,
    resources: Vec<String>,
    roles: Vec<String>,
    /// The labels that make the large and the small groups.
    scopes: [String; 2],
    /// Whether machines have a `before`.
    has_before: bool,
    machines: Vec<MachineView>,
}

#[derive(Serialize)]
struct MachineView {
    id: u32,
    name: String,
    pool: String,
    place: [Option<String>; 2],
    #[serde(skip_serializing_if = "Option::is_none")]
    closed: Option<&'static str>,
    after: Burden,
    /// Only if it differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Burden>,
}

#[derive(PartialEq, Serialize)]
struct Burden {
    /// Roles, each with its number of replicas.
    hosts: Vec<(u32, usize)>,
    /// For each resource that the machine has: the percentage taken, and that in words.
    load: Vec<Option<(u32, String)>>,
}

/// The role of each replica on each machine, in the order of the roles.
type Hosted = Table<MachineId, Vec<RoleId>>;

fn as_running(model: &Model) -> Hosted {
    model.by_machine(model.running().filter(|&(_, on)| !model.machines[on].down).map(|(it, on)| (it.role, on)))
}

impl FleetView {
    pub fn running(model: &Model) -> Self {
        Self::new(model, &as_running(model), None, None, None).titled("The fleet now")
    }

    pub fn titled(self, title: &'static str) -> Self {
        Self { title, ..self }
    }

    pub fn planned(model: &Model, placement: &Placement) -> Self {
        Self::of(model, placement, None, None)
    }

    /// With `members`, no other machines are shown. Machines are grouped by `scope`, too.
    pub fn of(model: &Model, placement: &Placement, members: Option<&[MachineId]>, scope: Option<Scope>) -> Self {
        let (after, before) = (model.by_machine(placement.roles()), as_running(model));
        let differs = before != after && before.iter().any(|roles| !roles.is_empty());
        Self::new(model, &after, differs.then_some(&before), members, scope)
    }

    fn new(
        model: &Model,
        after: &Hosted,
        before: Option<&Hosted>,
        members: Option<&[MachineId]>,
        scope: Option<Scope>,
    ) -> Self {
        let labels = grouping(model, scope);
        let is_shown = |&id: &MachineId| {
            let exists =
                members.map_or(model.pool_of(id).supply == Supply::Listed, |all| all.binary_search(&id).is_ok());
            exists || !after[id].is_empty() || before.is_some_and(|before| !before[id].is_empty())
        };
        let view = |id: MachineId| {
            let (machine, now) = (&model.machines[id], Burden::new(model, id, &after[id], false));
            let value =
                |label: LabelId| Some(model.labels[label].values[model.labels[label].value_of[id]? as usize].clone());
            let closures = [(machine.down, "down"), (machine.drain, "drained"), (machine.cordon, "cordoned")];
            MachineView {
                id: id.0,
                name: machine.name.clone(),
                pool: model.pool_of(id).name.clone(),
                place: labels.map(|label| label.and_then(value)),
                closed: closures.into_iter().find_map(|(applies, word)| applies.then_some(word)),
                before: before.map(|before| Burden::new(model, id, &before[id], true)).filter(|before| *before != now),
                after: now,
            }
        };
        Self {
            title: "The fleet",
            resources: model.resources.iter().map(|resource| resource.name.clone()).collect(),
            roles: model.roles.iter().map(|role| role.name.clone()).collect(),
            scopes: labels.map(|label| label.map_or(String::new(), |label| model.labels[label].name.clone())),
            has_before: before.is_some(),
            machines: model.machines.ids().filter(is_shown).map(view).collect(),
        }
    }
}

/// Zone and rack, or the nearest that the spec has. Pools make groups only where they hold several machines.
fn grouping(model: &Model, scope: Option<Scope>) -> [Option<LabelId>; 2] {
    let named = |word: &str| model.labels.ids().find(|&id| model.labels[id].name.rsplit('/').next() == Some(word));
    let studied = if let Some(Scope::Label(label)) = scope { Some(label) } else { None };
    let pool = named("pool").filter(|_| 2 * model.pools.len() <= model.machines.len());
    let outer = named("zone").or_else(|| named("region"));
    [outer, studied.filter(|_| studied != outer).or_else(|| named("rack")).or(pool)]
}

impl Burden {
    fn new(model: &Model, machine: MachineId, replicas: &[RoleId], runs_now: bool) -> Self {
        let mut taken = if replicas.is_empty() { vec![0; model.resources.len()] } else { model.overhead(machine) };
        for role in replicas.iter().map(|&role| &model.roles[role]) {
            let needs = if runs_now { &role.running_needs } else { &role.needs };
            taken.iter_mut().zip(needs).for_each(|(sum, &need)| *sum = sum.saturating_add(need));
        }
        let load = model.resources.iter().zip(taken).zip(&model.pool_of(machine).usable).map(
            |((resource, taken), &usable)| {
                let percent = (100.0 * taken as f64 / usable as f64).ceil() as u32;
                (usable > 0).then(|| (percent, format!("{} of {}", resource.show(taken), resource.show(usable))))
            },
        );
        Self { hosts: replicas.chunk_by(RoleId::eq).map(|run| (run[0].0, run.len())).collect(), load: load.collect() }
    }
}
