//! Sets machines aside as spares, so that the room for a recovery is whole machines and is where it will be needed.

use indexmap::IndexMap;
use plan_models::{MachineId, Model, RuleKind, Scope};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Usage;

/// A group smaller than this has too few machines to give up its own share of them.
const LEAST_GROUP: usize = 3;

/// Drains machines for as long as the rest have the share `margin` of each resource to spare. Each domain of `scope`,
/// and of the spreads, gives up the same part of its machines, and so does each size of machine within it.
pub(super) fn set_aside(model: &mut Model, scope: Scope, margin: f64) {
    let open: Vec<_> =
        model.machines.ids().filter(|&id| !model.machines[id].down && !model.machines[id].drain).collect();
    let whole = Usage::all(model, |role| model.roles[role].replicas.min as usize, open.iter().copied());
    let spreads =
        model.rules.iter().filter(|rule| rule.weight.is_none() && matches!(rule.kind, RuleKind::Spread { .. }));
    let mut scopes: Vec<_> = spreads.filter_map(|rule| rule.kind.scope()).chain([scope]).collect();
    scopes.sort_unstable();
    scopes.dedup();
    scopes.retain(|&scope| LEAST_GROUP * model.domain_count(scope) <= open.len());
    let mut groups = IndexMap::<Vec<_>, Vec<_>, FxBuildHasher>::default();
    for machine in open {
        groups.entry(scopes.iter().map(|&scope| model.domain(scope, machine)).collect()).or_default().push(machine);
    }
    for group in groups.into_values() {
        let room = |machine: MachineId| {
            let usable = model.pool_of(machine).usable.iter().zip(model.overhead(machine));
            usable.map(|(usable, overhead)| (usable - overhead).max(0) as f64).collect::<Vec<_>>()
        };
        let mut surplus = vec![0.0; whole.len()];
        for &machine in &group {
            let spare =
                room(machine).into_iter().zip(&whole).map(|(has, all)| has * (1.0 - all.share() * (1.0 + margin)));
            surplus.iter_mut().zip(spare).for_each(|(sum, spare)| *sum += spare);
        }
        let is_spare = |&machine: &MachineId| {
            let room = room(machine);
            let can_go = surplus.iter().zip(&room).all(|(surplus, &has)| has == 0.0 || has <= *surplus);
            surplus.iter_mut().zip(room).filter(|_| can_go).for_each(|(surplus, has)| *surplus -= has);
            can_go
        };
        let spares: Vec<_> = interleaved(model, group).into_iter().filter(is_spare).collect();
        spares.into_iter().for_each(|machine| model.machines[machine].drain = true);
    }
}

/// Every part of the list has the sizes of machine in their proportions. Within a size, the last come first.
fn interleaved(model: &Model, machines: Vec<MachineId>) -> Vec<MachineId> {
    let mut sizes = FxHashMap::<&[i64], Vec<MachineId>>::default();
    machines.into_iter().rev().for_each(|id| sizes.entry(&model.pool_of(id).usable).or_default().push(id));
    let mut ranked = Vec::new();
    for (size, all) in sizes {
        ranked.extend(all.iter().enumerate().map(|(at, &id)| ((at << 20) / all.len(), std::cmp::Reverse(size), id)));
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(.., machine)| machine).collect()
}
