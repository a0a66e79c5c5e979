//! The machines of a placement: how full they are, and what they host.

use std::cmp::Reverse;
use std::hash::Hash;

use indexmap::IndexMap;
use plan_models::{Loads, MachineId, Model, Number, Placement, PoolId, ResourceId, RoleId, Table as IdTable};
use rustc_hash::FxBuildHasher;

use super::Detail;
use super::style::{ASIDE, HEADING, bar, paint, percent};
use super::table::Table;
use crate::words::{self, count, counted, plain};

const MOST_ROWS: usize = 24;
const MOST_BARS: usize = 3;

struct Usage<'a> {
    model: &'a Model,
    loads: Loads,
    /// One entry for each replica, in the order of the roles.
    hosted: IdTable<MachineId, Vec<RoleId>>,
}

/// Like machines share a row. If that still makes too many rows, each family gets one.
pub(super) fn loads(model: &Model, placement: &Placement, detail: Detail) -> String {
    let hosted = model.by_machine(placement.roles());
    let usage = Usage { model, loads: plan_models::loads(model, placement), hosted };
    let used: Vec<_> = model.machines.ids().filter(|&machine| usage.loads[machine].is_some()).collect();
    if used.is_empty() {
        return String::new();
    }
    let mut by_scarcity: Vec<_> = model.resources.ids().filter_map(|id| Some((id, usage.share(&used, id)?))).collect();
    by_scarcity.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut columns: Vec<_> = by_scarcity.iter().take(detail.limit(MOST_BARS)).map(|&(resource, _)| resource).collect();
    columns.sort_unstable();

    let limit = detail.limit(MOST_ROWS);
    let mut groups = group(&used, |machine| (family(model, machine), &usage.hosted[machine], &usage.loads[machine]));
    let by_pool = groups.len() > limit;
    if by_pool {
        groups = group(&used, |machine| family(model, machine));
        if groups.len() > limit {
            groups.sort_by_key(|machines| Reverse(machines.len()));
            let others = groups.split_off(limit - 1).concat();
            groups.push(others);
        }
    }
    let mut table = Table::default();
    table.line(paint(HEADING, if by_pool { "Machines by pool" } else { "Machines" }));
    let names = columns.iter().map(|&resource| plain(&model.resources[resource].name));
    table.row([String::new()].into_iter().chain(names.chain(["hosts".into()]).map(|name| paint(ASIDE, name))));
    for machines in &groups {
        let bars = columns.iter().map(|&resource| usage.share(machines, resource).map_or(String::new(), bar));
        let (name, hosts) = if by_pool { usage.pooled(machines) } else { usage.alike(machines, detail) };
        table.row([name].into_iter().chain(bars).chain([hosts]));
    }
    if let Some(&(resource, share)) = by_scarcity.first().filter(|(_, share)| *share > 0.0) {
        table.row([usage.scarcest(&used, resource, share)]);
    }
    table.to_string()
}

#[derive(PartialEq, Eq, Hash)]
enum Family {
    Pool(PoolId),
    /// Machines that are listed singly, as an import lists them. Those of one type differ a little in what is usable,
    /// so each amount counts to within about a tenth.
    Size(Vec<i32>),
}

fn family(model: &Model, machine: MachineId) -> Family {
    if !model.is_single(machine) {
        return Family::Pool(model.machines[machine].pool);
    }
    Family::Size(
        model.pool_of(machine).usable.iter().map(|&amount| ((amount as f64).log2() * 8.0).round() as i32).collect(),
    )
}

fn group<K: Hash + Eq>(machines: &[MachineId], key: impl Fn(MachineId) -> K) -> Vec<Vec<MachineId>> {
    let mut groups: IndexMap<K, Vec<MachineId>, FxBuildHasher> = IndexMap::default();
    machines.iter().for_each(|&machine| groups.entry(key(machine)).or_default().push(machine));
    groups.into_values().collect()
}

impl Usage<'_> {
    /// What is taken and what is usable on these machines together.
    fn totals(&self, machines: &[MachineId], resource: ResourceId) -> [i128; 2] {
        let taken = machines.iter().flat_map(|&machine| &self.loads[machine]).map(|load| load[resource.index()]);
        let usable = machines.iter().map(|&machine| self.model.pool_of(machine).usable[resource.index()]);
        [taken.map(i128::from).sum(), usable.map(i128::from).sum()]
    }

    fn share(&self, machines: &[MachineId], resource: ResourceId) -> Option<f64> {
        let [taken, usable] = self.totals(machines, resource);
        (usable > 0).then(|| taken as f64 / usable as f64)
    }

    fn scarcest(&self, machines: &[MachineId], id: ResourceId, share: f64) -> String {
        let resource = &self.model.resources[id];
        let [taken, usable] =
            self.totals(machines, id).map(|sum| resource.notation.show(resource.unit * Number::from(sum)));
        format!("Scarcest is {}: {taken} of {usable} taken ({}).", plain(&resource.name), percent(share))
    }

    fn alike(&self, machines: &[MachineId], detail: Detail) -> (String, String) {
        let roles = self.hosted[machines[0]].chunk_by(RoleId::eq).map(|replicas| match replicas.len() {
            1 => words::role(self.model, replicas[0]),
            many => format!("{} ×{}", words::role(self.model, replicas[0]), count(many)),
        });
        (words::machines(self.model, machines.iter().copied(), detail.limit(3)), words::list(roles, detail.limit(6)))
    }

    fn pooled(&self, machines: &[MachineId]) -> (String, String) {
        let (model, first) = (self.model, family(self.model, machines[0]));
        let name = match first {
            _ if machines.iter().any(|&machine| family(model, machine) != first) => "others".into(),
            Family::Pool(pool) => plain(&model.pools[pool].name),
            Family::Size(_) if machines.len() == 1 => words::machine(model, machines[0]),
            Family::Size(_) => format!("like {}", words::machine(model, machines[0])),
        };
        let mut roles: Vec<_> = machines.iter().flat_map(|&machine| &self.hosted[machine]).collect();
        let replicas = counted(roles.len(), "replica");
        roles.sort_unstable();
        roles.dedup();
        let roles = if let [&only] = roles[..] { words::role(self.model, only) } else { counted(roles.len(), "role") };
        (format!("{name} ×{}", count(machines.len())), format!("{replicas} of {roles}"))
    }
}
