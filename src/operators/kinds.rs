//! Groups machines by the operators that they have.

use indexmap::IndexMap;
use plan_models::{MachineId, Model, Operators, Placement, Supply};

use super::{Agents, Analysis, Patience, analyse};

/// Machines that have the same operators.
pub struct Kind {
    pub machines: Vec<MachineId>,
    pub operators: Operators,
}

/// Leaves out machines that are down, that have no operators, or that stay in a catalogue.
pub fn kinds(model: &Model, placement: &Placement) -> Vec<Kind> {
    let hosted = model.by_machine(placement.roles());
    let mut kinds = IndexMap::new();
    for (id, machine) in model.machines.entries().filter(|(_, machine)| !machine.down) {
        let roles = hosted[id].iter().copied();
        if roles.len() > 0 || model.pool_of(id).supply == Supply::Listed {
            let own = model.operators.pools.contains_key(&machine.pool).then_some(machine.pool);
            let new = || Kind { machines: Vec::new(), operators: model.operators_on(id, roles.clone()) };
            kinds.entry((own, model.roles_with_operators(id, roles.clone()))).or_insert_with(new).machines.push(id);
        }
    }
    // Pools that extend one prototype have the same operators, written in the same place.
    let mut merged: IndexMap<Vec<_>, Kind> = IndexMap::new();
    for Kind { machines, operators } in kinds.into_values().filter(|kind| !kind.operators.0.is_empty()) {
        let meaning = operators.0.iter().map(|it| {
            let facts = [&it.requires, &it.ensures].map(|all| Vec::from_iter(all.iter().map(|it| it.values.clone())));
            let names = Vec::from_iter(it.requires.iter().chain(&it.ensures).map(|it| it.name.clone()));
            (it.span, it.name.clone(), it.steps, it.after.clone(), names, facts)
        });
        merged.entry(meaning.collect()).or_insert(Kind { machines: Vec::new(), operators }).machines.extend(machines);
    }
    merged.into_values().collect()
}

/// All that can be said of one kind of machine.
pub struct Finding<'a> {
    pub kind: &'a Kind,
    pub analysis: Analysis<'a>,
    pub patience: Option<Patience>,
}

impl<'a> Finding<'a> {
    pub fn new(kind: &'a Kind, agents: Option<Agents>) -> Self {
        let analysis = analyse(&kind.operators);
        let patience =
            agents.filter(|_| analysis.passes()).map(|it| it.patience(&kind.operators, analysis.chain.len()));
        Self { kind, analysis, patience }
    }
}
